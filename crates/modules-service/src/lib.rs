//! Services, under whichever init system the machine has, and under Supervisor.

mod functions;
mod provider;
mod states;
mod supervisord;
mod units;
mod watch;

use brine_function::Module;

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    Module {
        name: "service",
        doc: "Services under systemd, SysV init, OpenRC or runit.",
        functions: &[
            functions::AVAILABLE,
            functions::DISABLE,
            functions::DISABLED,
            functions::ENABLE,
            functions::ENABLED,
            functions::FORCE_RELOAD,
            functions::GET_ALL,
            functions::GET_DISABLED,
            functions::GET_ENABLED,
            functions::GET_RUNNING,
            functions::MISSING,
            functions::OFFLINE,
            functions::RELOAD,
            functions::RESTART,
            functions::START,
            functions::STATUS,
            functions::STOP,
            functions::ZAP,
            units::EXECS,
            units::FIRSTBOOT,
            units::GET_STATIC,
            units::MASK,
            units::MASKED,
            units::SHOW,
            units::SYSTEMCTL_RELOAD,
            units::UNMASK,
        ],
        states: &[
            states::DEAD,
            states::DISABLED,
            states::ENABLED,
            states::RUNNING,
            units::MASKED_STATE,
            units::UNMASKED,
            watch::MOD_WATCH,
        ],
    },
    supervisord::MODULE,
];
