//! Installing Brine on a machine, taking over from Salt, and upgrading.

mod init;
mod install;
mod layout;
mod manifest;
mod placing;
pub mod probe;
mod settings;
mod stored;
mod uninstall;
pub mod upgrade;

use brine_value::choice;

pub use install::{Request, Scope, Start, install};
pub use layout::{Layout, Release};
pub use uninstall::uninstall;

/// The names that the binary answers to, beside `brine`.
pub const SALT_COMMANDS: [&str; 10] = [
    "salt",
    "salt-api",
    "salt-call",
    "salt-cloud",
    "salt-cp",
    "salt-key",
    "salt-master",
    "salt-minion",
    "salt-run",
    "salt-ssh",
];

/// Where the services that an install writes find their configuration.
pub const CONFIG_FOLDER: &str = "/etc/salt";

/// Is told each thing that was done, as a sentence.
pub type Report<'a> = &'a mut dyn FnMut(String);

choice! {
    /// A daemon that a machine runs.
    pub enum Role {
        Master = "master",
        Api = "api",
        Minion = "minion",
    }
}

impl Role {
    /// The minion is last, because restarting it may end the job that is installing.
    const IN_STARTING_ORDER: [Self; 3] = [Self::Master, Self::Api, Self::Minion];

    /// The name of its command and of its service.
    pub fn daemon(self) -> &'static str {
        match self {
            Self::Master => "salt-master",
            Self::Api => "salt-api",
            Self::Minion => "salt-minion",
        }
    }
}
