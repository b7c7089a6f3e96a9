//! How a command ends.

use std::io::Write;

use brine_diagnostic::Diagnostic;

/// An exit status, with Salt's meanings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(u8);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const FAILURE: Self = Self(1);
    pub const USAGE: Self = Self(64);
    pub const NO_SUCH_USER: Self = Self(67);
    pub const INTERNAL_ERROR: Self = Self(70);
    pub const CANNOT_WRITE: Self = Self(73);
    pub const NO_SUCH_FUNCTION: Self = Self(255);

    /// A function's return code as the system would cut it to a byte, except that a failure never becomes zero.
    pub fn from_retcode(retcode: i32) -> Self {
        match retcode.to_le_bytes() {
            [0, ..] if retcode != 0 => Self::FAILURE,
            [low, ..] => Self(low),
        }
    }

    /// Ends the process at once. Giving back its memory and threads first would be a tenth of a short run.
    pub fn exit(self) -> ! {
        let _ = std::io::stdout().flush();
        signal_hook::low_level::exit(self.0.into())
    }

    /// Ends the command with this status and a message.
    pub fn because(self, reason: impl Into<Diagnostic>) -> Stop {
        Stop { status: self, reason: Some(reason.into()) }
    }
}

/// Why a command ends early.
pub struct Stop {
    status: Status,
    reason: Option<Diagnostic>,
}

pub type Ending = Result<Status, Stop>;

impl Stop {
    /// Tells the reason on standard error.
    pub fn report(self) -> Status {
        if let Some(reason) = self.reason {
            // With standard error gone, the status is all that is left to tell.
            let _ = writeln!(std::io::stderr(), "{reason}");
        }
        self.status
    }
}

impl From<Diagnostic> for Stop {
    fn from(reason: Diagnostic) -> Self {
        Status::FAILURE.because(reason)
    }
}

/// For a reason that has been told already.
impl From<Status> for Stop {
    fn from(status: Status) -> Self {
        Self { status, reason: None }
    }
}
