//! runit: a folder for each service, which is supervised while it is linked where `runsvdir` looks.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use brine_function::prelude::*;
use brine_host::process::is_executable;

use super::{Attempt, Manner, Provider, Verb, names_in, plain};

const SUPERVISED: [&str; 4] = ["/service", "/var/service", "/etc/service", "/run/runit/service"];
const DEFINED: [&str; 2] = ["/etc/sv", "/etc/runit/sv"];
/// `runsvdir` looks for new services every five seconds.
const PICK_UP_TRIES: u32 = 80;
const PICK_UP_PAUSE: Duration = Duration::from_millis(100);

pub struct Runit<'a> {
    cx: &'a Context,
    supervised: PathBuf,
}

impl<'a> Runit<'a> {
    pub fn find(cx: &'a Context) -> Result<Self> {
        let chosen = cx.surroundings().environment.get(OsStr::new("SVDIR")).map(PathBuf::from);
        let mut candidates = chosen.into_iter().chain(SUPERVISED.map(PathBuf::from));
        let supervised = candidates.find(|folder| folder.is_dir());
        let problem =
            || format!("runit supervises nothing: none of {} exists", SUPERVISED.join(", "));
        Ok(Self { cx, supervised: supervised.explain(problem)? })
    }

    fn link(&self, name: &str) -> Result<PathBuf> {
        Ok(self.supervised.join(plain(name)?))
    }

    /// Puts a service under supervision, neither started nor set to start at boot.
    fn supervise(&self, name: &str) -> Result<()> {
        let link = self.link(name)?;
        if link.exists() {
            return Ok(());
        }
        let folder =
            DEFINED.iter().map(|base| Path::new(base).join(name)).find(|folder| is_service(folder));
        let folder = folder.explain(|| format!("runit has no service `{name}`"))?;
        brine_host::fs::write(folder.join("down"), "")?;
        symlink(&folder, &link).explain(|| format!("cannot make the link {}", link.display()))?;
        for _ in 0..PICK_UP_TRIES {
            if self.cx.command("sv").arg("status").arg(&link).run()?.success() {
                return Ok(());
            }
            thread::sleep(PICK_UP_PAUSE);
        }
        bail!("no `runsvdir` has picked up {}", link.display())
    }
}

impl Provider for Runit<'_> {
    fn is_running(&self, name: &str) -> Result<bool> {
        let status = self.cx.command("sv").arg("status").arg(self.link(name)?).run()?;
        Ok(status.stdout.starts_with(b"run: "))
    }

    fn is_enabled(&self, name: &str, _: &Manner) -> Result<bool> {
        let link = self.link(name)?;
        Ok(is_service(&link) && !link.join("down").exists())
    }

    fn control(&self, verb: Verb, name: &str, _: &Manner) -> Result<Attempt> {
        if matches!(verb, Verb::Start | Verb::Restart) {
            self.supervise(name)?;
        }
        Attempt::of(self.cx, self.cx.command("sv").arg(verb.as_str()).arg(self.link(name)?))
    }

    fn enable(&self, name: &str, _: &Manner) -> Result<Attempt> {
        self.supervise(name)?;
        let down = self.link(name)?.join("down");
        if down.exists() {
            fs::remove_file(&down).explain(|| format!("cannot remove {}", down.display()))?;
        }
        Ok(Attempt::Done)
    }

    fn disable(&self, name: &str, manner: &Manner) -> Result<Attempt> {
        if self.is_enabled(name, manner)? {
            brine_host::fs::write(self.link(name)?.join("down"), "")?;
        }
        Ok(Attempt::Done)
    }

    fn all(&self, _: &Manner) -> Result<BTreeSet<String>> {
        let bases = DEFINED.iter().map(Path::new).chain([self.supervised.as_path()]);
        Ok(bases
            .flat_map(|base| names_in(base).filter(|name| is_service(&base.join(name))))
            .collect())
    }
}

fn is_service(folder: &Path) -> bool {
    is_executable(&folder.join("run"))
}
