//! The accounts of this machine, or those in the files under another root folder.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use brine_function::prelude::*;
use brine_host::accounts::{self, Group, Record, Shadow, User};
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;

/// As long as `lckpwdf` waits.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);
const LOCK_RETRY: Duration = Duration::from_millis(100);

#[derive(Args, Clone, Default)]
pub struct Database {
    /// The folder whose `etc` holds the accounts, if not this machine's own.
    pub root: Option<PathBuf>,
}

impl Database {
    /// With `local`, accounts from a directory service are left out.
    pub fn of_this_machine(local: bool) -> Self {
        Self { root: local.then(|| "/".into()) }
    }

    pub fn user(&self, name: &str) -> Option<Arc<User>> {
        self.find(name, accounts::user_by_name)
    }

    pub fn group(&self, name: &str) -> Option<Arc<Group>> {
        self.find(name, accounts::group_by_name)
    }

    pub fn shadow(&self, name: &str) -> Option<Arc<Shadow>> {
        self.find(name, accounts::shadow_by_name)
    }

    pub fn require_user(&self, name: &str) -> Result<Arc<User>> {
        self.user(name).explain(|| format!("the user `{name}` does not exist"))
    }

    pub fn require_group(&self, name: &str) -> Result<Arc<Group>> {
        self.group(name).explain(|| format!("the group `{name}` does not exist"))
    }

    pub fn require_shadow(&self, name: &str) -> Result<Arc<Shadow>> {
        self.shadow(name).explain(|| format!("the user `{name}` has no entry in /etc/shadow"))
    }

    pub fn users(&self) -> Vec<Arc<User>> {
        if self.root.is_some() { self.in_file() } else { accounts::users() }
    }

    pub fn groups(&self) -> Vec<Arc<Group>> {
        if self.root.is_some() { self.in_file() } else { accounts::groups() }
    }

    /// The id of a group that is given by name or by number.
    pub fn gid(&self, group: &str) -> Option<u32> {
        group.parse().ok().or_else(|| Some(self.group(group)?.gid))
    }

    /// Every name of every group that the user is in, the primary one too.
    pub fn group_names(&self, user: &User) -> BTreeSet<String> {
        let (local, mut joined) = match self.other_root() {
            Some(_) => (self.in_file::<Group>(), Vec::new()),
            None => (accounts::local_groups(), accounts::groups_of(user)),
        };
        joined.extend(local.iter().filter(|group| group.members.contains(&user.name)).cloned());
        let is_joined = |gid| gid == user.gid || joined.iter().any(|group| group.gid == gid);
        let all = local.iter().filter(|group| is_joined(group.gid)).chain(&joined);
        all.map(|group| group.name.clone()).collect()
    }

    /// The root, unless it is this machine's own.
    pub fn other_root(&self) -> Option<&Path> {
        self.root.as_deref().filter(|root| *root != Path::new("/"))
    }

    pub fn in_file<R: Record>(&self) -> Vec<Arc<R>> {
        let content = fs::read(self.path(R::DATABASE)).unwrap_or_default();
        R::parse_all(&String::from_utf8_lossy(&content)).into_iter().map(Arc::new).collect()
    }

    /// Sets fields of one account's line, by their position, under the lock that account tools honour.
    pub fn set_fields<R: Record>(&self, name: &str, fields: &[(usize, &str)]) -> Result<()> {
        // A record lock belongs to the process, so it does not keep parallel states apart.
        static EDITING: Mutex<()> = Mutex::new(());

        if fields.iter().map(|(_, text)| *text).chain([name]).any(|text| text.contains([':', '\n']))
        {
            bail!("a field of /etc/{} cannot hold a colon or a line break", R::DATABASE);
        }
        let _editing = EDITING.lock().unwrap_or_else(PoisonError::into_inner);
        let _lock = self.lock()?;
        let path = self.path(R::DATABASE);
        let content = fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
        let edited = with_fields(&content, name, fields).or_else(|| {
            // A user may lack a line here, as after `pwunconv` or from a directory service.
            let separator = if content.is_empty() || content.ends_with(b"\n") { "" } else { "\n" };
            let line = format!("{separator}{name}:!:::::::\n");
            let extended =
                (R::DATABASE == Shadow::DATABASE).then(|| [&content, line.as_bytes()].concat());
            with_fields(&extended?, name, fields)
        });
        let edited = edited.explain(|| format!("{} has no line for `{name}`", path.display()))?;
        brine_host::fs::write(&path, edited)
    }

    fn lock(&self) -> Result<fs::File> {
        let path = self.path(".pwd.lock");
        let failure = || format!("cannot lock {}", path.display());
        let file = OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .explain(failure)?;
        let mut waited = Duration::ZERO;
        loop {
            match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::AGAIN | Errno::ACCESS) if waited < LOCK_PATIENCE => {
                    thread::sleep(LOCK_RETRY)
                }
                result => return result.map(|()| file).explain(failure),
            }
            waited += LOCK_RETRY;
        }
    }

    fn find<R: Record>(
        &self,
        name: &str,
        on_machine: fn(&str) -> Option<Arc<R>>,
    ) -> Option<Arc<R>> {
        match self.root {
            Some(_) => self.in_file::<R>().into_iter().find(|record| record.name() == name),
            None => on_machine(name),
        }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.root.as_deref().unwrap_or(Path::new("/")).join("etc").join(file)
    }
}

/// Every other byte of the file is kept.
fn with_fields(content: &[u8], name: &str, fields: &[(usize, &str)]) -> Option<Vec<u8>> {
    let mut lines: Vec<Vec<&[u8]>> = content
        .split(|&byte| byte == b'\n')
        .map(|line| line.split(|&byte| byte == b':').collect())
        .collect();
    let line = lines.iter_mut().find(|line| line.len() > 1 && line[0] == name.as_bytes())?;
    for &(position, text) in fields {
        line.resize(line.len().max(position + 1), b"");
        line[position] = text.as_bytes();
    }
    Some(lines.iter().map(|line| line.join(&b':')).collect::<Vec<_>>().join(&b'\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_one_line_and_keeps_the_rest() {
        let content = b"# note\nanne:x:caf\xe9\nann:x\n";
        let edited = with_fields(content, "ann", &[(1, "!"), (3, "7")]).unwrap();
        assert_eq!(edited, b"# note\nanne:x:caf\xe9\nann:!::7\n");
        assert_eq!(with_fields(content, "an", &[(1, "!")]), None);
    }
}
