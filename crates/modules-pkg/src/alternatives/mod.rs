//! The alternatives system, which decides what a generic name such as `editor` points to.

mod states;

use std::fs;
use std::path::Path;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;

use crate::request::operand;
use crate::tool::Tool;

pub const MODULE: Module = Module {
    name: "alternatives",
    doc: "What generic names such as `editor` point to.",
    functions: &[
        DISPLAY,
        SHOW_LINK,
        SHOW_CURRENT,
        CHECK_EXISTS,
        CHECK_INSTALLED,
        INSTALL,
        REMOVE,
        AUTO,
        SET,
    ],
    states: &[states::INSTALL_STATE, states::REMOVE_STATE, states::AUTO_STATE, states::SET_STATE],
};

/// Where Debian, Red Hat and SUSE keep one file for each name.
const DATABASES: [&str; 3] =
    ["/var/lib/dpkg/alternatives", "/var/lib/alternatives", "/var/lib/rpm/alternatives"];

/// Gives the alternatives program's report on a name, or its complaint.
#[function]
pub fn display(
    cx: &Context,
    /// The generic name.
    name: String,
) -> Result<String> {
    let output = program(cx).args(["--display", operand(&name)?]).output()?;
    Ok(if output.success() || output.stderr.is_empty() {
        output.text()
    } else {
        output.error_text()
    })
}

/// Gives the link that users run for a name, or false.
#[function]
pub fn show_link(
    /// The generic name.
    name: String,
) -> Result<Value> {
    Ok(Record::read(&name)?.map_or(false.into(), |record| record.link.into()))
}

/// Gives the alternative that a name points to, or false.
#[function]
pub fn show_current(
    /// The generic name.
    name: String,
) -> Value {
    current(&name).unwrap_or(false.into())
}

/// Tells whether a path is registered as an alternative.
#[function]
pub fn check_exists(
    /// The generic name.
    name: String,
    /// The alternative.
    path: String,
) -> Result<bool> {
    let is_listed = Record::read(&name)?.is_some_and(|record| record.paths.contains(&path));
    // The programs pass over an alternative whose file is gone.
    Ok(is_listed && Path::new(&path).exists())
}

/// Tells whether a name points to a path.
#[function]
pub fn check_installed(
    /// The generic name.
    name: String,
    /// The alternative.
    path: String,
) -> bool {
    current(&name).is_some_and(|current| current == *path)
}

/// Registers an alternative.
#[function]
pub fn install(
    cx: &Context,
    /// The generic name.
    name: String,
    /// The link that users run, such as `/usr/bin/editor`.
    link: String,
    /// The alternative.
    path: String,
    /// In automatic mode the alternative with the highest priority is used.
    priority: i32,
) -> Result<String> {
    program(cx).args(["--install", &link, &name, &path, &priority.to_string()]).read()
}

/// Removes an alternative.
#[function]
pub fn remove(
    cx: &Context,
    /// The generic name.
    name: String,
    /// The alternative.
    path: String,
) -> Result<String> {
    program(cx).args(["--remove", &name, &path]).read()
}

/// Lets a name follow the alternative with the highest priority.
#[function]
pub fn auto(
    cx: &Context,
    /// The generic name.
    name: String,
) -> Result<String> {
    program(cx).args(["--auto", &name]).read()
}

/// Points a name to one of its alternatives.
#[function]
pub fn set(
    cx: &Context,
    /// The generic name.
    name: String,
    /// The alternative.
    path: String,
) -> Result<String> {
    program(cx).args(["--set", &name, &path]).read()
}

fn program(cx: &Context) -> Tool<'_> {
    Tool::new(
        cx,
        if cx.which("alternatives").is_some() { "alternatives" } else { "update-alternatives" },
    )
}

fn current(name: &str) -> Option<Value> {
    fs::read_link(format!("/etc/alternatives/{name}")).ok().map(Value::from)
}

#[derive(Debug, PartialEq, Eq)]
struct Record {
    is_automatic: bool,
    link: String,
    paths: Vec<String>,
}

impl Record {
    fn read(name: &str) -> Result<Option<Self>> {
        if name.is_empty() || name.contains('/') {
            return Ok(None);
        }
        for folder in DATABASES {
            if let Some(record) = Self::parse(&read_text(format!("{folder}/{name}"))?) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// The mode and the link; a name and a link for each follower; a blank line; then for each alternative
    /// its path, its priority and a path for each follower.
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let (mode, link) = (lines.next()?, lines.next()?);
        let followers = lines.by_ref().take_while(|line| !line.is_empty()).count() / 2;
        let paths =
            lines.step_by(2 + followers).take_while(|path| !path.is_empty()).map(String::from);
        Some(Self { is_automatic: mode == "auto", link: link.into(), paths: paths.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn followers_are_not_alternatives() {
        let text =
            "manual\n/usr/bin/vi\nvi.1\n/man/vi.1\n\n/bin/ed\n-100\n\n/bin/vim\n30\n/man/vim.1\n\n";
        let paths = vec!["/bin/ed".into(), "/bin/vim".into()];
        assert_eq!(
            Record::parse(text),
            Some(Record { is_automatic: false, link: "/usr/bin/vi".into(), paths })
        );
    }
}
