//! Reading source files, and not again while they stay the same.
//!
//! Facts are dropped after every action, but few actions touch a template. So a run keeps the small
//! files that it has read, and one look at a file's times tells whether that copy is still good.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use brine_function::services::SourceFile;
use brine_function::{Context, Explain, Result};

/// How many bytes are kept at most. The store starts afresh when full.
const CAPACITY: usize = 4 << 20;
/// File times move in ticks, so a file that changed this lately may change again and keep its times.
const FINE_TICK: Duration = Duration::from_millis(30);
/// The same where times are whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Kept {
    size: usize,
    /// By device and inode.
    files: foldhash::HashMap<(u64, u64), (Stamp, Arc<SourceFile>)>,
}

/// The size and the times of change. No program can set the second back.
type Stamp = (u64, [i64; 2], [i64; 2]);

/// `found` must have been looked up just now.
pub(crate) fn read(cx: &Context, path: PathBuf, found: &Metadata) -> Result<Arc<SourceFile>> {
    let kept = cx.memory().get_or_default::<Mutex<Kept>>();
    let kept = || kept.lock().unwrap_or_else(PoisonError::into_inner);
    let inode = (found.dev(), found.ino());
    let stamp =
        (found.len(), [found.mtime(), found.mtime_nsec()], [found.ctime(), found.ctime_nsec()]);
    if let Some((known, file)) = kept().files.get(&inode)
        && *known == stamp
        && file.path.as_os_str() == path.as_os_str()
    {
        return Ok(Arc::clone(file));
    }
    let is_settled = is_settled(found);
    let content = File::open(&path)
        .and_then(|file| read_to_end(file, found.len()))
        .explain(|| format!("cannot read {}", path.display()))?;
    let size = content.len();
    let file = Arc::new(SourceFile { path, content, mode: found.mode() & 0o7777 });
    // The kernel's own files are not as long as they claim, and change without a trace.
    if is_settled && size as u64 == found.len() && (1..CAPACITY).contains(&size) {
        let mut kept = kept();
        if kept.size + size > CAPACITY {
            *kept = Kept::default();
        }
        kept.size += size;
        kept.files.insert(inode, (stamp, Arc::clone(&file)));
    }
    Ok(file)
}

/// Whether any further change will show in the file's times.
fn is_settled(file: &Metadata) -> bool {
    let tick = if file.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
    let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    now.saturating_sub(changed) > tick
}

fn read_to_end(mut file: File, expected: u64) -> io::Result<Vec<u8>> {
    // Asking for one byte more, and not getting it, shows the end without a second read.
    let mut content = vec![0; usize::try_from(expected.saturating_add(1)).unwrap_or(0)];
    let length = match file.read(&mut content) {
        Err(problem) if problem.kind() == io::ErrorKind::Interrupted => None,
        length => Some(length?),
    };
    content.truncate(length.unwrap_or(0));
    if length.is_none_or(|length| length as u64 != expected) {
        // Through `take`, which spares the system calls that ask for the size again.
        file.take(u64::MAX).read_to_end(&mut content)?;
    }
    Ok(content)
}
