//! Running `iptables` and `iptables-save`.

use std::path::{Path, PathBuf};

use brine_formats::regex::{Flags, Regex};
use brine_function::prelude::*;
use brine_host::fs;
use brine_host::process::Command;

use super::{dump, rule};

choice! {
    #[derive(Default)]
    pub enum Family {
        #[default]
        V4 = "ipv4",
        V6 = "ipv6",
    }
}

impl Family {
    pub fn program(self) -> &'static str {
        if self == Self::V6 { "ip6tables" } else { "iptables" }
    }

    pub fn locate(self, cx: &Context) -> Result<PathBuf> {
        cx.which(self.program()).ok_or_else(|| error!("`{}` is not installed", self.program()))
    }

    fn saver(self, cx: &Context) -> Command {
        cx.command(format!("{}-save", self.program()))
    }

    pub fn dump(self, cx: &Context) -> Result<String> {
        Ok(self.saver(cx).succeed()?.text() + "\n")
    }

    /// Where the distribution loads rules from at boot, unless another file is given.
    pub fn file(self, cx: &Context, given: Option<&Path>) -> Result<PathBuf> {
        let (v4, v6) = match (given, cx.grains().text("os_family").as_str()) {
            (Some(path), _) => return Ok(path.into()),
            (_, "Debian") => ("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
            (_, "RedHat") => ("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
            (_, "Arch" | "Void") => {
                ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules")
            }
            (_, "Alpine") => ("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
            (_, "Gentoo") => ("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
            (_, "Suse") if self == Self::V4 => {
                return Ok("/etc/sysconfig/scripts/SuSEfirewall2-custom".into());
            }
            (_, other) => bail!("{other} has no usual file for {self} rules; name one"),
        };
        Ok(if self == Self::V6 { v6 } else { v4 }.into())
    }

    pub fn save(self, cx: &Context, path: &Path) -> Result<()> {
        let text = self.to_save(cx)?;
        path.parent().map_or(Ok(()), fs::makedirs)?;
        fs::write(path, text)
    }

    pub fn is_saved(self, cx: &Context, path: &Path) -> Result<bool> {
        let saved = fs::read_if_exists(path)?.unwrap_or_default();
        Ok(dump::essence(&String::from_utf8_lossy(&saved)) == dump::essence(&self.to_save(cx)?))
    }

    fn to_save(self, cx: &Context) -> Result<String> {
        let setting = cx.call(
            "config.option",
            &Arguments::new().arg("iptables.save_filters").arg(List::new()),
        )?;
        let patterns: OneOrMany<String> =
            setting.parse().map_err(|problem| error!("`iptables.save_filters`: {problem}"))?;
        let text = self.dump(cx)?;
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        for pattern in patterns.iter() {
            let filter = Regex::new(pattern, Flags::default())
                .map_err(|problem| error!("`iptables.save_filters`: {problem}"))?;
            lines.retain(|line| !filter.is_found(*line).unwrap_or(false));
        }
        Ok(lines.concat())
    }
}

#[derive(Args, Clone)]
pub struct Chain {
    /// The table.
    #[arg(default = "filter")]
    pub table: String,
    /// The chain.
    pub chain: String,
}

/// A chain in one family's tables. With no name, every chain of the table.
#[derive(Clone)]
pub struct Place {
    pub family: Family,
    pub table: String,
    pub chain: String,
}

impl Chain {
    pub fn of(self, family: Family) -> Place {
        Place { family, table: self.table, chain: self.chain }
    }
}

impl Place {
    fn command(&self, cx: &Context, action: &str, rest: &str) -> Result<Command> {
        let chain = Some(&self.chain).filter(|chain| !chain.is_empty());
        Ok(cx
            .command(self.family.locate(cx)?)
            .args(["--wait", "-t", &self.table, action])
            .args(chain)
            .args(rule::words(rest)?))
    }

    pub fn run(&self, cx: &Context, action: &str, rest: &str) -> Result<()> {
        self.command(cx, action, rest)?.succeed().map(drop)
    }

    /// A rule that `iptables` cannot read is not there: its chain or set may be yet to come.
    pub fn has_rule(&self, cx: &Context, rule: &str) -> Result<bool> {
        let output = self.command(cx, "-C", rule)?.run()?;
        if output.error_text().contains("Permission denied") {
            return Err(output.failure());
        }
        Ok(output.success())
    }

    /// The chain's policy, counters and rules, if it exists.
    pub fn describe(&self, cx: &Context) -> Result<Option<Value>> {
        let tables =
            dump::parse(&self.family.saver(cx).args(["-t", &self.table]).succeed()?.text())?;
        Ok(tables.get(&self.table).and_then(|table| table.get(&self.chain)).cloned())
    }

    pub fn policy(&self, cx: &Context) -> Result<Option<Value>> {
        Ok(self.describe(cx)?.and_then(|chain| chain.get("policy").cloned()))
    }

    /// A negative position counts from the end, as Salt does: -1 is before the last rule.
    pub fn insert(&self, cx: &Context, mut position: i64, rule: &str) -> Result<()> {
        if position < 0 {
            let length = self
                .describe(cx)?
                .and_then(|chain| Some(chain.get("rules")?.as_list()?.len()))
                .unwrap_or(0);
            position = (position + 1).saturating_add_unsigned(length as u64).max(1);
        }
        self.run(cx, "-I", &format!("{position} {rule}"))
    }
}
