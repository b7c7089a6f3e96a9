//! Reading the members of tar, zip and rar archives.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brine_function::prelude::*;
use brine_host::accounts;
use brine_host::fs::{Mode, Owner, Temporary, makedirs};
use zip::ZipArchive;

use crate::member::{Kind, Member};
use crate::programs::{rar_program, split_options};

/// The longest path that a link can hold.
const MAX_TARGET: u64 = 4096;
/// In KiB; `xz -9` needs a sixteenth of it.
const MAX_DICTIONARY: u32 = 1024 * 1024;

choice! {
    pub enum Format { Tar = "tar", Zip = "zip", Rar = "rar" }
}

impl Format {
    pub fn guess(name: &str) -> Result<Self> {
        const TAR: [&str; 12] = [
            ".tar",
            ".tar.gz",
            ".tgz",
            ".tar.bz2",
            ".tbz2",
            ".tbz",
            ".tar.xz",
            ".txz",
            ".tar.lzma",
            ".tlz",
            ".tar.zst",
            ".tzst",
        ];
        match name.to_lowercase() {
            name if TAR.iter().any(|ending| name.ends_with(ending)) => Ok(Self::Tar),
            name if name.ends_with(".zip") => Ok(Self::Zip),
            name if name.ends_with(".rar") => Ok(Self::Rar),
            _ => bail!(
                "The name {name} does not tell the format: set `archive_format` to tar, zip or rar"
            ),
        }
    }
}

#[derive(Clone)]
pub struct Archive {
    pub path: PathBuf,
    pub format: Format,
    pub password: Option<String>,
    /// A command that prints a tar archive whose compression is not known here.
    pub decompressor: Option<String>,
}

type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

impl Archive {
    pub fn members(&self, cx: &Context) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        let mut collect = |member, _: &mut dyn Read| {
            members.push(member);
            Ok(())
        };
        match self.format {
            Format::Tar => self.visit_tar(cx, &mut collect),
            Format::Zip => self.visit_zip(false, &mut collect),
            Format::Rar => self.list_rar(cx).map(|listed| members = listed),
        }
        .explain(|| format!("cannot read {} as a {} archive", self.path.display(), self.format))?;
        Ok(members)
    }

    /// Hands over each member with its content.
    pub fn visit(&self, cx: &Context, visitor: Visitor<'_>) -> Result<()> {
        match self.format {
            Format::Tar => self.visit_tar(cx, visitor),
            Format::Zip => self.visit_zip(true, visitor),
            Format::Rar => bail!("only the unrar program can extract a rar archive"),
        }
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        let mut zip =
            self.open_zip().explain(|| format!("{} is not a zip archive", self.path.display()))?;
        Ok((0..zip.len()).any(|index| zip.by_index_raw(index).is_ok_and(|entry| entry.encrypted())))
    }

    fn visit_tar(&self, cx: &Context, visitor: Visitor<'_>) -> Result<()> {
        let mut tar = tar::Archive::new(self.decompressed(cx)?);
        for entry in tar.entries()? {
            let mut entry = entry?;
            let header = entry.header();
            let target = || entry.link_name().map(|target| target.unwrap_or_default().into_owned());
            let kind = match header.entry_type() {
                tar::EntryType::XGlobalHeader => continue,
                tar::EntryType::Directory => Kind::Folder,
                tar::EntryType::Symlink => Kind::Symlink(target()?),
                tar::EntryType::Link => Kind::HardLink(target()?),
                tar::EntryType::Char | tar::EntryType::Block | tar::EntryType::Fifo => {
                    Kind::Special
                }
                _ if entry.path_bytes().ends_with(b"/") => Kind::Folder,
                _ => Kind::File,
            };
            let member = Member {
                mode: Some(Mode::new(header.mode()?)),
                owner: owner_in(header),
                modified: header.mtime().ok().and_then(|seconds| {
                    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
                }),
                ..Member::new(without_final_slash(&entry.path()?), kind)
            };
            visitor(member, &mut entry)?;
        }
        // The compression's checksum comes after the last member.
        io::copy(&mut tar.into_inner(), &mut io::sink())?;
        Ok(())
    }

    fn decompressed(&self, cx: &Context) -> Result<Box<dyn Read>> {
        let mut file = BufReader::with_capacity(128 * 1024, File::open(&self.path)?);
        Ok(match (file.fill_buf()?, self.decompressor.as_deref()) {
            (start, _) if start.get(257..262) == Some(b"ustar") => Box::new(file),
            ([0x1f, 0x8b, ..], _) => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            ([b'B', b'Z', b'h', ..], _) => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
            ([0xfd, b'7', b'z', b'X', b'Z', ..], _) => {
                Box::new(lzma_rust2::XzReader::new(file, true))
            }
            ([0x5d, 0, 0, ..], _) => {
                Box::new(lzma_rust2::LzmaReader::new_mem_limit(file, MAX_DICTIONARY, None)?)
            }
            (_, Some(command)) => Box::new(self.printed_by(cx, command)?),
            ([0x28, 0xb5, 0x2f, 0xfd, ..], None) => {
                Box::new(self.printed_by(cx, "zstd --decompress --stdout")?)
            }
            _ => Box::new(file),
        })
    }

    /// The file has no name any more, so it goes when it is closed.
    fn printed_by(&self, cx: &Context, command: &str) -> Result<impl Read + use<>> {
        let words = split_options(command)?;
        let (program, arguments) =
            words.split_first().explain(|| "the command to decompress with is empty")?;
        makedirs(&cx.config().cachedir)?;
        let mut output = Temporary::private(&cx.config().cachedir, ".tar")?.file().try_clone()?;
        cx.command(program)
            .args(arguments)
            .arg(&self.path)
            .stdout_file(output.try_clone()?)
            .succeed()?;
        output.rewind()?;
        Ok(BufReader::new(output))
    }

    /// A listing reads only the targets of links, and so needs a password only for those.
    fn visit_zip(&self, with_content: bool, visitor: Visitor<'_>) -> Result<()> {
        const TYPE: u32 = 0o170_000;
        const LINK: u32 = 0o120_000;
        let mut zip = self.open_zip()?;
        for index in 0..zip.len() {
            let raw = zip.by_index_raw(index)?;
            let (name, unix_mode, encrypted) =
                (raw.name()?.into_owned(), raw.external_attributes() >> 16, raw.encrypted());
            drop(raw);
            let kind = if name.ends_with('/') { Kind::Folder } else { Kind::File };
            let mut member = Member {
                mode: (unix_mode != 0).then_some(Mode::new(unix_mode)),
                ..Member::new(name, kind)
            };
            let is_link = unix_mode & TYPE == LINK;
            let mut content: Box<dyn Read> = match (encrypted, &self.password) {
                _ if !with_content && !is_link => Box::new(io::empty()),
                (true, None) if !with_content => Box::new(io::empty()),
                (true, None) => bail!("The archive is encrypted, and needs a `password`"),
                (true, Some(password)) => {
                    Box::new(zip.by_index_decrypt(index, password.as_bytes())?)
                }
                (false, _) => Box::new(zip.by_index(index)?),
            };
            if is_link {
                member.kind =
                    Kind::Symlink(io::read_to_string(content.by_ref().take(MAX_TARGET))?.into());
            }
            visitor(member, &mut content)?;
        }
        Ok(())
    }

    fn open_zip(&self) -> Result<ZipArchive<BufReader<File>>> {
        Ok(ZipArchive::new(BufReader::new(File::open(&self.path)?))?)
    }

    fn list_rar(&self, cx: &Context) -> Result<Vec<Member>> {
        Ok(parse_rar_listing(
            &cx.command(rar_program(cx)).args(["lt", "--"]).arg(&self.path).succeed()?.text(),
        ))
    }
}

/// A name that this machine knows wins over the number, as with `tar`.
fn owner_in(header: &tar::Header) -> Owner {
    let number = |field: io::Result<u64>| field.ok().and_then(|number| number.try_into().ok());
    let user = header
        .username()
        .ok()
        .flatten()
        .filter(|name| !name.is_empty())
        .and_then(accounts::user_by_name);
    let group = header
        .groupname()
        .ok()
        .flatten()
        .filter(|name| !name.is_empty())
        .and_then(accounts::group_by_name);
    Owner {
        uid: user.map(|user| user.uid).or(number(header.uid())),
        gid: group.map(|group| group.gid).or(number(header.gid())),
    }
}

fn without_final_slash(path: &Path) -> &Path {
    use std::os::unix::ffi::OsStrExt;
    let bytes = path.as_os_str().as_bytes();
    Path::new(std::ffi::OsStr::from_bytes(bytes.strip_suffix(b"/").unwrap_or(bytes)))
}

fn parse_rar_listing(listing: &str) -> Vec<Member> {
    let mut members: Vec<Member> = Vec::new();
    for (field, value) in listing.lines().filter_map(|line| line.trim_start().split_once(": ")) {
        match (field, members.last_mut()) {
            ("Name", _) => members.push(Member::new(value, Kind::File)),
            ("Type", Some(member)) if value == "Directory" => member.kind = Kind::Folder,
            ("Type", Some(member)) if value.contains("symbolic") => {
                member.kind = Kind::Symlink(PathBuf::new())
            }
            ("Target", Some(Member { kind: Kind::Symlink(target), .. })) => *target = value.into(),
            ("Target", Some(member)) => member.kind = Kind::HardLink(value.into()),
            _ => {}
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_unrars_technical_listing() {
        let listing = "Archive: a.rar\n\n  Name: a/l\n  Type: Unix symbolic link\nTarget: f\n\n  Name: a\n  Type: Directory\n";
        let kinds: Vec<_> =
            parse_rar_listing(listing).into_iter().map(|member| member.kind).collect();
        assert_eq!(kinds, [Kind::Symlink("f".into()), Kind::Folder]);
    }
}
