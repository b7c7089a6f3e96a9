//! Permission bits, in the forms that Salt accepts.

use std::fmt;
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;

use brine_diagnostic::{Explain, Result};
use brine_value::{FromValue, TypeError, Value};

/// Shown as four octal digits. The number `644` and the texts `0644` and `0o644` are all the same mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode(u32);

impl Mode {
    /// Drops the bits that tell a file's type.
    pub const fn new(bits: u32) -> Self {
        Self(bits & 0o7777)
    }

    pub fn of(file: &Metadata) -> Self {
        Self::new(file.permissions().mode())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_matches(['"', '\'']);
        let bits = u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(digits), 8).ok()?;
        (bits <= 0o7777).then_some(Self(bits))
    }

    pub const fn bits(self) -> u32 {
        self.0
    }

    pub fn apply(self, path: &Path) -> Result<()> {
        fs::set_permissions(path, Permissions::from_mode(self.0))
            .explain(|| format!("cannot change the mode of {}", path.display()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o}", self.0)
    }
}

impl FromValue for Mode {
    const EXPECTED: &'static str = "an octal mode such as 0644";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Self::parse(&value.to_text()).ok_or_else(|| TypeError::expected::<Self>(value))
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        mode.to_string().into()
    }
}

/// Read from /proc, since the system call can only read it by changing it.
pub fn process_umask() -> u32 {
    static UMASK: LazyLock<Option<Mode>> = LazyLock::new(|| {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        Mode::parse(status.lines().find_map(|line| line.strip_prefix("Umask:"))?)
    });
    UMASK.map_or(0o022, Mode::bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_as_octal() {
        for form in
            [Value::from(644), "644".into(), "0644".into(), "0o644".into(), "'00644'".into()]
        {
            assert_eq!(form.parse(), Ok(Mode::new(0o644)));
        }
        assert_eq!(Mode::parse("0").unwrap().to_string(), "0000");
        for wrong in ["", "888", "u+x", "17777", "-1"] {
            assert_eq!(Mode::parse(wrong), None);
        }
    }
}
