//! The inode flags that `lsattr` shows and `chattr` sets.

use std::fs::File;
use std::path::Path;

use brine_function::prelude::*;
use rustix::fs::{IFlags, OFlags, ioctl_getflags, ioctl_setflags};
use rustix::io::Errno;

/// The file system chooses whether to use extents, so this flag is never asked for or cleared.
const EXTENTS: u32 = 0x8_0000;

/// In the order of `lsattr`.
const LETTERS: [(char, u32); 15] = [
    ('s', 0x1),
    ('u', 0x2),
    ('S', 0x8),
    ('D', 0x1_0000),
    ('i', 0x10),
    ('a', 0x20),
    ('d', 0x40),
    ('A', 0x80),
    ('c', 0x4),
    ('j', 0x4000),
    ('t', 0x8000),
    ('T', 0x2_0000),
    ('e', EXTENTS),
    ('C', 0x80_0000),
    ('P', 0x2000_0000),
];

#[derive(Clone, Debug)]
pub struct Flags {
    pub letters: String,
    bits: u32,
}

impl Flags {
    /// None are set on a file system that has no flags.
    pub fn of(path: &Path) -> Result<Self> {
        let all = match ioctl_getflags(open(path)?) {
            Err(Errno::NOTTY | Errno::NOTSUP) => 0,
            read => {
                read.explain(|| format!("cannot read the attributes of {}", path.display()))?.bits()
            }
        };
        let set = LETTERS.iter().filter(|(_, bit)| all & bit != 0);
        Ok(Self {
            letters: set.clone().map(|(letter, _)| letter).collect(),
            bits: set.map(|(_, bit)| bit).sum(),
        })
    }

    pub fn satisfy(&self, wanted: &Self) -> bool {
        self.bits | EXTENTS == wanted.bits | EXTENTS
    }

    /// Sets these flags and clears the others that have a letter.
    pub fn apply(&self, path: &Path) -> Result<()> {
        let managed = LETTERS.iter().map(|(_, bit)| bit).sum::<u32>() & !EXTENTS;
        let file = open(path)?;
        ioctl_getflags(&file)
            .and_then(|old| {
                ioctl_setflags(
                    &file,
                    IFlags::from_bits_retain(old.bits() & !managed | self.bits & managed),
                )
            })
            .explain(|| format!("cannot set the attributes of {}", path.display()))?;
        if !Self::of(path)?.satisfy(self) {
            bail!(
                "The file system does not let {} have the attributes `{}`",
                path.display(),
                self.letters
            );
        }
        Ok(())
    }
}

fn open(path: &Path) -> Result<File> {
    rustix::fs::open(path, OFlags::NONBLOCK | OFlags::CLOEXEC, rustix::fs::Mode::empty())
        .map(File::from)
        .explain(|| format!("cannot open {}", path.display()))
}

impl FromValue for Flags {
    const EXPECTED: &'static str = "letters from `aAcCdDeijPsStTu`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let letters: String = value.parse()?;
        let bit = |letter| LETTERS.iter().find(|(known, _)| *known == letter).map(|(_, bit)| bit);
        let bits = letters.chars().try_fold(0, |bits, letter| Some(bits | bit(letter)?));
        Ok(Self { bits: bits.ok_or_else(|| TypeError::expected::<Self>(value))?, letters })
    }
}

impl From<&Flags> for Value {
    fn from(flags: &Flags) -> Self {
        (&flags.letters).into()
    }
}

impl From<Flags> for Value {
    fn from(flags: Flags) -> Self {
        flags.letters.into()
    }
}
