//! The `test` functions and states.

mod functions;
mod pillar;
mod states;

use brine_function::Module;

pub const MODULE: Module = Module {
    name: "test",
    doc: "Checking that a minion answers, and states with a chosen result.",
    functions: &[
        functions::ARG,
        functions::ARG_CLEAN,
        functions::ARG_REPR,
        functions::ARG_TYPE,
        functions::ATTR_CALL,
        functions::COLLATZ,
        functions::CONF_TEST,
        functions::CROSS_TEST,
        functions::DEPRECATION_WARNING,
        functions::ECHO,
        functions::EXCEPTION,
        functions::ALWAYS_FALSE,
        functions::ALWAYS_TRUE,
        functions::ASSERTION,
        functions::ATTEMPT,
        functions::FIB,
        functions::GET_OPTS,
        functions::KWARG,
        functions::OPTS_PKG,
        functions::OUTPUTTER,
        functions::PING,
        functions::PROVIDER,
        functions::PROVIDERS,
        functions::RAISE_EXCEPTION,
        functions::RAND_SLEEP,
        functions::RANDOM_HASH,
        functions::RETCODE,
        functions::SLEEP,
        functions::VERSION,
        functions::VERSIONS_INFORMATION,
        functions::VERSIONS_REPORT,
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
