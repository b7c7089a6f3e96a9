//! Stock minions do not keep a return that fails, so while the database is away the master keeps it for them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_host::fs::{Mode, NewFolders, WholeFile};
use brine_store::Return;
use brine_value::{Map, map};
use brine_wire::{crypto, pack, unpack};

use super::Membership;
use crate::net::complain;
use crate::{Master, requests};

const INTERVAL: Duration = Duration::from_secs(1);
const ENDING: &str = "return";

pub struct HeldReturns {
    /// Its name has the version of its files' format.
    folder: PathBuf,
    max_bytes: u64,
    bytes: AtomicU64,
    may_have_some: AtomicBool,
}

impl HeldReturns {
    pub fn in_cache(cachedir: &Path, max_bytes: u64) -> Self {
        Self {
            folder: cachedir.join("held-returns-1"),
            max_bytes,
            bytes: AtomicU64::new(0),
            may_have_some: AtomicBool::new(true),
        }
    }

    pub fn add(&self, Return { jid, minion, load }: &Return) -> Result<()> {
        let packed = pack(&map! { "jid" => jid, "minion" => minion, "load" => load }.into())?;
        if self.bytes.fetch_add(packed.len() as u64, Ordering::Relaxed) > self.max_bytes {
            bail!("the returns that wait for the database fill `job_cache_max_size`");
        }
        NewFolders::default().mode(Mode::new(0o700)).create(&self.folder)?;
        let path = self.folder.join(format!("{}.{ENDING}", crypto::nonce()?));
        WholeFile::at(&path).mode(Mode::new(0o600)).write(packed)?;
        self.may_have_some.store(true, Ordering::SeqCst);
        Ok(())
    }

    fn files(&self) -> Vec<PathBuf> {
        let paths =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|ending| ending == ENDING)).collect()
    }
}

pub async fn forward(master: Arc<Master>, membership: Arc<Membership>) {
    let held = &membership.held;
    loop {
        tokio::time::sleep(INTERVAL).await;
        if !membership.is_in_touch() || !held.may_have_some.swap(false, Ordering::SeqCst) {
            continue;
        }
        match forward_all(&master, &membership).await {
            Ok(()) => held.bytes.store(0, Ordering::Relaxed),
            Err(_still_away) => held.may_have_some.store(true, Ordering::SeqCst),
        }
    }
}

async fn forward_all(master: &Arc<Master>, membership: &Arc<Membership>) -> Result<()> {
    let membership = Arc::clone(membership);
    for path in master.offload(move |_| Ok(membership.held.files())).await? {
        let file = path.clone();
        match master.offload(move |_| read(&file)).await {
            Ok(returned) => {
                requests::keep_return(master, returned).await?;
                master.offload(move |_| Ok(fs::remove_file(path)?)).await?;
            }
            Err(problem) => complain(format_args!("A held return stays where it is: {problem}")),
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<Return> {
    let parse = || {
        let held: Map = unpack(&fs::read(path)?)?.parse()?;
        let field = |name| held.get(name).explain(|| format!("it has no `{name}`"));
        let (jid, minion) = (field("jid")?.parse()?, field("minion")?.parse()?);
        Ok::<_, brine_diagnostic::Diagnostic>(Return { jid, minion, load: field("load")?.parse()? })
    };
    parse().explain(|| format!("cannot read {}", path.display()))
}
