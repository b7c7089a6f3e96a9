//! The `test` functions and states.

mod about;
mod arguments;
mod functions;
mod pillar;
mod states;

use brine_function::Module;
use brine_value::{List, ListKind, Value};

pub const MODULE: Module = Module {
    name: "test",
    doc: "Checking that a minion answers, and states with a chosen result.",
    functions: &[
        about::ATTR_CALL,
        about::CONF_TEST,
        about::GET_OPTS,
        about::OPTS_PKG,
        about::PROVIDER,
        about::PROVIDERS,
        about::VERSION,
        about::VERSIONS_INFORMATION,
        about::VERSIONS_REPORT,
        arguments::ARG,
        arguments::ARG_CLEAN,
        arguments::ARG_REPR,
        arguments::ARG_TYPE,
        arguments::KWARG,
        arguments::RAISE_EXCEPTION,
        functions::ALWAYS_FALSE,
        functions::ALWAYS_TRUE,
        functions::ASSERTION,
        functions::ATTEMPT,
        functions::COLLATZ,
        functions::CROSS_TEST,
        functions::DEPRECATION_WARNING,
        functions::ECHO,
        functions::EXCEPTION,
        functions::FIB,
        functions::OUTPUTTER,
        functions::PING,
        functions::RANDOM_HASH,
        functions::RAND_SLEEP,
        functions::RETCODE,
        functions::SLEEP,
    ],
    states: &[
        pillar::CHECK_PILLAR,
        states::CONFIGURABLE_TEST_STATE,
        states::FAIL_WITH_CHANGES,
        states::FAIL_WITHOUT_CHANGES,
        states::MOD_WATCH,
        states::NOP,
        states::SHOW_NOTIFICATION,
        states::SUCCEED_WITH_CHANGES,
        states::SUCCEED_WITHOUT_CHANGES,
    ],
};

fn tuple(items: Vec<Value>) -> List {
    List::from(items).with_kind(ListKind::Tuple)
}
