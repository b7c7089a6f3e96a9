//! Logical volumes, their groups, and the physical volumes below them.

mod functions;
mod report;
mod states;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "lvm",
    doc: "The Logical Volume Manager.",
    functions: functions::ALL,
    states: states::ALL,
};
