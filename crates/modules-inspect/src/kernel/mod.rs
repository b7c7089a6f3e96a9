//! What the kernel tells through `/proc`, parsed once for the modules that present it differently.

pub mod processes;
pub mod sessions;

use std::path::{Path, PathBuf};

use brine_function::{Explain, Result};

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let bytes = std::fs::read(path).explain(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The words of each line.
pub fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect())
}

/// Lines that are a name, perhaps with a colon, and then numbers.
pub struct Counters(pub Vec<(String, Vec<u64>)>);

impl Counters {
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::parse(&read(path)?))
    }

    fn parse(text: &str) -> Self {
        let counter = |line: &str| {
            let (name, rest) = line.rsplit_once(':').or_else(|| line.split_once(' '))?;
            let numbers: Vec<u64> =
                rest.split_whitespace().map_while(|word| word.parse().ok()).collect();
            (!numbers.is_empty()).then(|| (name.trim().to_owned(), numbers))
        };
        Self(text.lines().filter_map(counter).collect())
    }

    pub fn all(&self, name: &str) -> &[u64] {
        self.0.iter().find(|(other, _)| other == name).map_or(&[], |(_, numbers)| numbers)
    }

    /// The first number of a line, or 0.
    pub fn get(&self, name: &str) -> u64 {
        self.all(name).first().copied().unwrap_or(0)
    }
}

pub fn boot_time() -> Result<u64> {
    Ok(Counters::read("/proc/stat")?.get("btime"))
}

pub fn seconds(ticks: u64) -> f64 {
    ticks as f64 / rustix::param::clock_ticks_per_second() as f64
}

pub struct Mount {
    pub device: String,
    pub point: PathBuf,
    pub kind: String,
    pub options: String,
}

pub fn mounts() -> Result<Vec<Mount>> {
    let unescaped = |field: &str| {
        [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")]
            .iter()
            .fold(field.to_owned(), |text, (code, character)| text.replace(code, character))
    };
    let mount = |row: Vec<&str>| match row[..] {
        [device, point, kind, options, ..] => Some(Mount {
            device: unescaped(device),
            point: unescaped(point).into(),
            kind: kind.into(),
            options: options.into(),
        }),
        _ => None,
    };
    Ok(rows(&read("/proc/self/mounts")?).filter_map(mount).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_have_three_layouts() {
        let counters =
            Counters::parse("Inter-| Receive\n  eth0:12 3\nMemTotal:   8 kB\ncpu  1 2\n");
        assert_eq!(counters.0.len(), 3);
        assert_eq!(
            (counters.all("eth0"), counters.get("MemTotal"), counters.all("cpu")),
            (&[12, 3][..], 8, &[1, 2][..])
        );
    }
}
