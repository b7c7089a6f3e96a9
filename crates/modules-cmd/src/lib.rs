//! Running commands, and their environment.

mod chroot;
mod environ;
mod execute;
mod functions;
mod options;
mod programs;
mod script;
mod stateful;
mod states;
mod words;

use brine_function::Module;
pub use words::split_words;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    Module {
        name: "cmd",
        doc: "Commands and scripts.",
        functions: &[
            chroot::RUN_CHROOT,
            functions::RETCODE,
            functions::RUN,
            functions::RUN_ALL,
            functions::RUN_BG,
            functions::RUN_STDERR,
            functions::RUN_STDOUT,
            functions::SHELL,
            programs::HAS_EXEC,
            programs::SHELL_INFO,
            programs::SHELLS,
            programs::TTY,
            programs::WHICH,
            programs::WHICH_BIN,
            script::EXEC_CODE,
            script::EXEC_CODE_ALL,
            script::SCRIPT,
            script::SCRIPT_RETCODE,
        ],
        states: &[states::RUN, states::SCRIPT, states::WAIT, states::WAIT_SCRIPT],
    },
    Module {
        name: "environ",
        doc: "The environment variables that commands inherit.",
        functions: &[
            environ::GET,
            environ::HAS_VALUE,
            environ::ITEM,
            environ::ITEMS,
            environ::SETENV,
            environ::SETVAL,
        ],
        states: &[environ::SETENV_STATE],
    },
];
