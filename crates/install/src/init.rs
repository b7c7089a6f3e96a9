//! The init systems that services are written for.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use brine_diagnostic::{Result, bail};
use brine_host::fs::Mode;
use brine_host::process::{Command, which};
use brine_value::choice;

use crate::placing::MARK;
use crate::{Layout, Role};

/// A daemon that cannot listen, or cannot read its keys, has ended by then.
const TIME_TO_FAIL: Duration = Duration::from_secs(1);
/// Longer than systemd takes to give up on a stop and on a start.
const TIME_TO_ACT: Duration = Duration::from_mins(4);

/// Something that an init system runs.
pub trait Unit: Copy {
    fn name(self) -> &'static str;
}

impl Unit for Role {
    fn name(self) -> &'static str {
        self.daemon()
    }
}

choice! {
    pub enum Init {
        Systemd = "systemd",
        Scripts = "scripts",
    }
}

impl Init {
    /// The one that can start a service now.
    pub fn running() -> Self {
        if brine_host::runs_systemd() { Self::Systemd } else { Self::Scripts }
    }

    /// The one that will run at the next boot, as when an image is built.
    pub fn installed() -> Self {
        if which("systemctl", None).is_some() { Self::Systemd } else { Self::Scripts }
    }

    pub fn file(self, unit: impl Unit) -> PathBuf {
        match self {
            Self::Systemd => format!("/etc/systemd/system/{}.service", unit.name()).into(),
            Self::Scripts => format!("/etc/init.d/{}", unit.name()).into(),
        }
    }

    pub fn definition(self, role: Role, layout: &Layout) -> (String, Mode) {
        let (template, mode) = match self {
            Self::Systemd => (include_str!("../templates/unit"), 0o644),
            Self::Scripts => (include_str!("../templates/init-script"), 0o755),
        };
        // What a minion's jobs have started must outlive it.
        let kill_mode = if role == Role::Minion { "process" } else { "mixed" };
        let text = template
            .replace("@MARK@", MARK)
            .replace("@NAME@", role.daemon())
            .replace("@KILL_MODE@", kill_mode)
            .replace("@BIN@", &layout.current_commands().to_string_lossy());
        (text, Mode::new(mode))
    }

    pub fn reread_files(self) -> Result<()> {
        if self.is_live_systemd() {
            Command::new("systemctl").arg("daemon-reload").succeed()?;
        }
        Ok(())
    }

    /// Fails if a drop-in makes the unit start something else.
    pub fn check_not_overridden(self, role: Role, layout: &Layout) -> Result<()> {
        if self.is_live_systemd() {
            let start = systemctl("show", role).arg("--property=ExecStart").succeed()?.text();
            let commands = layout.current_commands();
            let ours = [commands.join(role.daemon()), Path::new("/usr/bin").join(role.daemon())];
            if !ours.iter().any(|path| start.contains(&format!("path={} ", path.display()))) {
                let name = role.daemon();
                bail!("a drop-in makes {name} start another program; see `systemctl cat {name}`");
            }
        }
        Ok(())
    }

    pub fn is_running(self, role: Role) -> bool {
        match self {
            Self::Systemd => self.is_live_systemd() && says_yes(&systemctl("is-active", role)),
            Self::Scripts => says_yes(&self.action("status", role)),
        }
    }

    pub fn is_enabled(self, role: Role) -> bool {
        match self {
            Self::Systemd => says_yes(&systemctl("is-enabled", role)),
            Self::Scripts => ["/etc/rc3.d/S??", "/etc/runlevels/default/"].iter().any(|start| {
                !brine_config::expand_glob(&format!("{start}{}", role.daemon())).is_empty()
            }),
        }
    }

    /// Tells whether the machine has a tool for it.
    pub fn set_enabled(self, unit: impl Unit, enabled: bool) -> Result<bool> {
        let name = unit.name();
        let either = |on, off| if enabled { on } else { off };
        let has = |tool| which(tool, None).is_some();
        let command = match self {
            Self::Systemd => systemctl(either("enable", "disable"), unit),
            Self::Scripts if has("update-rc.d") => {
                Command::new("update-rc.d").args(["-f", name, either("defaults", "remove")])
            }
            Self::Scripts if has("rc-update") => {
                Command::new("rc-update").args([either("add", "del"), name, "default"])
            }
            Self::Scripts if has("chkconfig") => {
                Command::new("chkconfig").args([either("--add", "--del"), name])
            }
            Self::Scripts => return Ok(false),
        };
        command.succeed().map(|_| true)
    }

    /// One request, which systemd carries through even if stopping the old daemon ends this process.
    pub fn restart(self, role: Role) -> Result<()> {
        if self.is_live_systemd() {
            // After a few quick failures, systemd refuses even a start that would work.
            systemctl("reset-failed", role).run()?;
        }
        self.action("restart", role).succeed()?;
        thread::sleep(TIME_TO_FAIL);
        if !self.is_running(role) {
            let name = role.daemon();
            bail!("{name} started and ended; see /var/log/salt, or `journalctl --unit {name}`");
        }
        Ok(())
    }

    /// Also calls off a restart that systemd has pending.
    pub fn stop(self, role: Role) -> Result<()> {
        if self.is_live_systemd() || self.is_running(role) {
            self.action("stop", role).succeed()?;
        }
        Ok(())
    }

    pub fn action(self, verb: &str, unit: impl Unit) -> Command {
        let command = match self {
            Self::Systemd => systemctl(verb, unit),
            Self::Scripts => Command::new(self.file(unit))
                .arg(verb)
                .env_clear()
                .env("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
        };
        command.timeout(TIME_TO_ACT)
    }

    fn is_live_systemd(self) -> bool {
        self == Self::Systemd && self == Self::running()
    }
}

fn systemctl(verb: &str, unit: impl Unit) -> Command {
    Command::new("systemctl").arg(verb).arg(format!("{}.service", unit.name()))
}

fn says_yes(question: &Command) -> bool {
    question.run().is_ok_and(|answer| answer.success())
}
