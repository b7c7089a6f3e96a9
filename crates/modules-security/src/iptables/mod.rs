//! The `iptables` module.

mod dump;
mod functions;
mod rule;
mod states;
mod tool;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "iptables",
    doc: "The packet filter, through `iptables` and `ip6tables`. Lines that match a pattern in the \
          setting `iptables.save_filters` are not saved.",
    functions: functions::ALL,
    states: states::ALL,
};
