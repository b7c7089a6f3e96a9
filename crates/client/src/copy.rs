//! Sending files to minions inside jobs, as `salt-cp` does.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Arguments;
use brine_function::services::{Fleet, FleetJob, FleetTarget};
use brine_value::{Map, Value};
use flate2::write::GzEncoder;

pub struct Copying<'a> {
    pub fleet: &'a dyn Fleet,
    pub target: FleetTarget,
    pub sources: &'a [PathBuf],
    pub destination: &'a str,
}

#[derive(Clone, Copy)]
pub struct Chunking {
    pub bytes: u64,
    pub compressed: bool,
}

/// A file or an empty folder, and where it goes.
struct Item {
    source: PathBuf,
    destination: PathBuf,
    is_folder: bool,
}

impl Copying<'_> {
    /// Sends text files in one job. Returns, for each minion, what became of each file.
    pub fn whole(&self) -> Result<Map> {
        let mut files = Map::new();
        for source in self.sources {
            if source.is_dir() {
                bail!("{} is a folder, which needs --chunked", source.display());
            }
            let content =
                fs::read(source).explain(|| format!("cannot read {}", source.display()))?;
            let text = String::from_utf8(content).ok();
            files.insert(
                source,
                text.explain(|| format!("{} is not text, and needs --chunked", source.display()))?,
            );
        }
        let arguments = Arguments::new().arg(files).arg(self.destination);
        Ok(self.fleet.gather(&FleetJob::new(self.target.clone(), "cp.recv", arguments))?.values())
    }

    /// Sends any files and folders, a piece at a time.
    pub fn in_chunks(&self, chunking: Chunking) -> Result<Map> {
        let mut results = Map::new();
        for item in self.items()? {
            let outcomes = if item.is_folder {
                self.send(self.target.clone(), Arguments::new().arg(&item.destination).arg(()))?
            } else {
                self.send_file(&item, chunking)
                    .explain(|| format!("cannot send {}", item.source.display()))?
            };
            for (minion, outcome) in outcomes {
                results.child(minion).insert(&item.destination, outcome);
            }
        }
        Ok(results)
    }

    fn send_file(&self, item: &Item, chunking: Chunking) -> Result<Map> {
        let mut file = File::open(&item.source)?;
        let mode = file.metadata()?.mode() & 0o7777;
        let (mut outcomes, mut target) = (Map::new(), self.target.clone());
        for index in 0_u64.. {
            let mut chunk = Vec::new();
            Read::take(&mut file, chunking.bytes.max(1)).read_to_end(&mut chunk)?;
            if chunk.is_empty() && index > 0 {
                break;
            }
            let arguments = Arguments::new()
                .arg(&item.destination)
                .arg(Value::Bytes(encoded(&chunk, chunking)?.as_bytes().into()))
                .arg(index > 0)
                .arg(chunking.compressed)
                .arg(mode);
            outcomes.extend(self.send(target, arguments)?);
            // A minion that missed a piece gets no more, or its copy would look whole and have a hole.
            let sound: Vec<_> =
                outcomes.iter().filter(|(_, outcome)| is_done(outcome)).map(|(id, _)| id).collect();
            if sound.is_empty() {
                break;
            }
            target = FleetTarget::new(sound, "list");
        }
        Ok(outcomes)
    }

    fn send(&self, target: FleetTarget, arguments: Arguments) -> Result<Map> {
        Ok(self.fleet.gather(&FleetJob::new(target, "cp.recv_chunked", arguments))?.values())
    }

    fn items(&self) -> Result<Vec<Item>> {
        let destination = Path::new(self.destination);
        let is_into_folder = self.sources.len() > 1 || self.destination.ends_with('/');
        let mut items = Vec::new();
        for source in self.sources {
            // As in Salt, `folder/` stands for what is in the folder.
            let name = source.file_name().filter(|_| !source.to_string_lossy().ends_with('/'));
            let destination = match name {
                Some(name) if is_into_folder || source.is_dir() => destination.join(name),
                _ => destination.to_owned(),
            };
            collect(source.clone(), destination, &mut items)?;
        }
        Ok(items)
    }
}

/// Whether a result, at any depth, says that all went well.
pub fn is_done(outcome: &Value) -> bool {
    match outcome {
        Value::Map(outcomes) => outcomes.values().all(is_done),
        outcome => outcome.as_bool() == Some(true),
    }
}

fn collect(source: PathBuf, destination: PathBuf, items: &mut Vec<Item>) -> Result<()> {
    let unreadable = || format!("cannot read {}", source.display());
    let is_folder = source.metadata().explain(unreadable)?.is_dir();
    let mut names = Vec::new();
    if is_folder {
        for entry in fs::read_dir(&source).explain(unreadable)? {
            names.push(entry.explain(unreadable)?.file_name());
        }
    }
    if names.is_empty() {
        items.push(Item { source, destination, is_folder });
        return Ok(());
    }
    names.sort();
    names.iter().try_for_each(|name| collect(source.join(name), destination.join(name), items))
}

fn encoded(chunk: &[u8], chunking: Chunking) -> Result<String> {
    if !chunking.compressed {
        return Ok(BASE64_STANDARD.encode(chunk));
    }
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(chunk)?;
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}
