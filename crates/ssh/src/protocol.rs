//! What a controller and its agent say to each other: frames of a 4-byte length and that many bytes.
//!
//! The controller sends the job. From then on the agent asks and the controller answers, each in one
//! msgpack map, until the agent says `done`. A file follows its answer as frames, ending with an empty one.

use std::fs::Metadata;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::msgpack::{self, Binary};
use brine_host::digest::Algorithm;
use brine_value::{FromValue, Map, Value, choice};

/// A configured binary for another architecture may be of another release.
pub const VERSION: i64 = 1;

const MAX_FRAME: u32 = 256 << 20;
const FILE_FRAME: u64 = 1 << 20;
/// A file this young can change again without its times changing.
const TOO_YOUNG: Duration = Duration::from_secs(1);

choice! {
    pub enum Ask {
        /// The environments, and which of the files that the agent holds are still right.
        Survey = "survey",
        File = "file",
        List = "list",
        Pillar = "pillar",
        Done = "done",
    }
}

pub fn send(to: &mut impl Write, message: Map) -> Result<()> {
    write_frame(to, &msgpack::dump(&message.into())?)
}

pub fn receive(from: &mut impl Read) -> Result<Map> {
    Ok(msgpack::load(&read_frame(from)?, Binary::Bytes)?.parse()?)
}

pub fn field<T: FromValue>(message: &Map, name: &str) -> Result<T> {
    message.get(name).unwrap_or(&Value::Null).parse().explain(|| format!("the field `{name}`"))
}

pub fn send_file(to: &mut impl Write, mut file: impl Read) -> Result<()> {
    loop {
        let mut part = Vec::new();
        file.by_ref().take(FILE_FRAME).read_to_end(&mut part)?;
        write_frame(to, &part)?;
        if part.is_empty() {
            return Ok(());
        }
    }
}

/// Reads the whole file even if `keep` fails, so that the next message is found.
pub fn receive_file(from: &mut impl Read, mut keep: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut kept = Ok(());
    loop {
        let part = read_frame(from)?;
        if part.is_empty() {
            return kept;
        }
        kept = kept.and_then(|()| keep(&part));
    }
}

/// Hexadecimal digits that are the same only while a file's content and mode are.
pub fn stamp(file: &Metadata) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let seconds = u64::try_from(file.ctime()).unwrap_or_default();
    let changed = Duration::new(seconds, u32::try_from(file.ctime_nsec()).unwrap_or_default());
    let unrepeatable = (now.saturating_sub(changed) < TOO_YOUNG).then_some(now);
    let facts = (file.dev(), file.ino(), file.size(), file.mtime(), changed, unrepeatable);
    format!("{:.20}", Algorithm::Sha256.hex(format!("{facts:?}")))
}

fn write_frame(to: &mut impl Write, bytes: &[u8]) -> Result<()> {
    let length = u32::try_from(bytes.len()).ok().filter(|length| *length <= MAX_FRAME);
    let length = length.explain(|| format!("a message of {} bytes is too large", bytes.len()))?;
    to.write_all(&[&length.to_be_bytes(), bytes].concat()).explain(|| "the connection was lost")
}

fn read_frame(from: &mut impl Read) -> Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length).explain(|| "the connection was lost")?;
    let length = u32::from_be_bytes(length);
    if length > MAX_FRAME {
        bail!("a message of {length} bytes is too large");
    }
    let mut bytes = Vec::new();
    if from.take(length.into()).read_to_end(&mut bytes)? < length as usize {
        bail!("the connection was lost");
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use brine_diagnostic::error;
    use brine_value::map;

    use super::*;

    #[test]
    fn a_file_that_cannot_be_kept_does_not_garble_the_next_message() {
        let mut stream = Vec::new();
        send_file(&mut stream, std::io::repeat(7).take(2 * FILE_FRAME + 1)).unwrap();
        send(&mut stream, map! { "ask" => "done" }).unwrap();
        let mut from = stream.as_slice();
        assert!(receive_file(&mut from, |_| Err(error!("the disk is full"))).is_err());
        assert_eq!(field::<Ask>(&receive(&mut from).unwrap(), "ask").unwrap(), Ask::Done);
    }

    #[test]
    fn a_message_that_is_cut_short_is_an_error() {
        let mut stream = Vec::new();
        send(&mut stream, map! { "ask" => "file", "path" => "top.sls" }).unwrap();
        for length in 0..stream.len() {
            assert!(receive(&mut &stream[..length]).is_err());
        }
    }
}
