//! Keys, certificates and signing requests, as Salt's `x509_v2` manages them.

mod certificate;
mod der;
mod describe;
mod encryption;
mod extension;
mod extension_kinds;
mod functions;
mod general_name;
mod key;
mod managed;
mod name;
mod old_names;
mod order;
mod pem;
mod pem_functions;
mod policy;
mod private_key;
mod states;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "x509",
    doc: "Private keys, certificates and signing requests. Each may be given as a path, as PEM text, or as DER in base64.",
    functions: functions::ALL,
    states: states::ALL,
};
