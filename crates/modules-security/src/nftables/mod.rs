//! The `nftables` module.

mod functions;
mod rule;
mod states;
mod tool;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "nftables",
    doc: "The packet filter, through `nft`.",
    functions: functions::ALL,
    states: states::ALL,
};
