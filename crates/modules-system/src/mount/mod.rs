//! Mounted file systems, swap, and their entries in `/etc/fstab`.

mod active;
mod fstab;
mod functions;
mod mounted;
mod options;
mod record;
mod states;
mod swap;
mod table;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "mount",
    doc: "File systems, swap and /etc/fstab.",
    functions: functions::ALL,
    states: states::ALL,
};
