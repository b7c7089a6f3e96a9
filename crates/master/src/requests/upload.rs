//! Files that minions push, which stay inside each minion's own folder.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{FileExt, OpenOptionsExt};

use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_value::Value;

use crate::Master;
use crate::net::complain;
use crate::sessions::Request;

#[derive(Args)]
struct Piece {
    /// The parts of the path.
    path: Vec<String>,
    /// Where in the file this piece goes.
    loc: u64,
    /// The piece.
    data: Value,
}

/// Answers false to a refusal, as minions expect.
pub fn receive(master: &Master, request: &Request) -> Result<Value> {
    let written = write(master, request);
    Ok(written
        .inspect_err(|problem| {
            complain(format_args!("Refused an upload from {}: {problem}", request.session.id))
        })
        .is_ok()
        .into())
}

fn write(master: &Master, request: &Request) -> Result<()> {
    let Piece { path, loc, data } = request.fields()?;
    let (data, limit) =
        (data.as_bytes().explain(|| "its data is not bytes")?, master.settings.file_recv_max_size);
    if !master.settings.file_recv {
        bail!("`file_recv` is off");
    }
    if loc.saturating_add(data.len() as u64) > limit.saturating_mul(1 << 20) {
        bail!("the file is over `file_recv_max_size`, {limit} MiB");
    }
    let is_plain =
        |part: &String| !matches!(part.as_str(), "" | "." | "..") && !part.contains(['/', '\0']);
    let (name, folders) = path
        .split_last()
        .filter(|_| path.iter().all(is_plain))
        .explain(|| "its path is not a plain list of names")?;

    let mut folder =
        master.config.cachedir.join("minions").join(request.session.id.as_str()).join("files");
    fs::create_dir_all(&folder)?;
    for part in folders {
        folder.push(part);
        match folder.symlink_metadata() {
            Ok(existing) if existing.is_dir() => {}
            Ok(_) => bail!("{} is not a folder", folder.display()),
            Err(_) => fs::create_dir(&folder)?,
        }
    }
    let no_follow = rustix::fs::OFlags::NOFOLLOW.bits().cast_signed();
    let file = OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(loc == 0)
        .mode(0o600)
        .custom_flags(no_follow)
        .open(folder.join(name))?;
    Ok(file.write_all_at(data, loc)?)
}
