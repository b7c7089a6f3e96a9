//! Running `nft`.

use std::fmt;
use std::path::PathBuf;

use brine_formats::json;
use brine_function::prelude::*;

use super::rule::normalised;

choice! {
    #[derive(Default)]
    pub enum Family {
        #[default]
        V4 = "ip" | "ipv4" | "ip4",
        V6 = "ip6" | "ipv6",
        Inet = "inet",
        Arp = "arp",
        Bridge = "bridge",
        Netdev = "netdev",
    }
}

choice! { pub enum Policy { Accept = "accept", Drop = "drop" } }

/// One word of `nft`'s language, which has no way to quote names.
#[derive(Clone)]
pub struct Name(String);

impl FromValue for Name {
    const EXPECTED: &'static str = "a name of letters, digits and `_./-`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let name: String = value.parse()?;
        let is_plain = !name.is_empty()
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_./-".contains(letter));
        if is_plain { Ok(Self(name)) } else { Err(TypeError::expected::<Self>(value)) }
    }
}

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Runs a line that starts with any long options.
pub fn nft(cx: &Context, line: &str) -> Result<String> {
    let mut command = cx.command(cx.which("nft").ok_or_else(|| error!("`nft` is not installed"))?);
    let mut rest = line;
    while rest.starts_with("--") {
        let (option, after) = rest.split_once(' ').unwrap_or((rest, ""));
        (command, rest) = (command.arg(option), after);
    }
    Ok(command.arg(rest).succeed()?.text())
}

pub fn positioned(position: Option<u64>, rule: &str) -> String {
    position.map_or_else(|| rule.to_owned(), |handle| format!("position {handle} {rule}"))
}

pub fn rules_file(given: Option<PathBuf>) -> PathBuf {
    let path = given.unwrap_or_else(|| "/etc/nftables".into());
    if path.is_dir() { path.join("salt-all-in-one.nft") } else { path }
}

pub fn save_all(cx: &Context, file: Option<PathBuf>) -> Result<String> {
    let text = format!("#! nft -f\n\n{}\n", nft(cx, "--numeric list ruleset")?);
    brine_host::fs::write(rules_file(file), &text)?;
    Ok(text)
}

impl Family {
    /// Each is a mapping with one key, such as `table`, `chain` or `rule`.
    pub fn objects(self, cx: &Context) -> Result<Vec<Value>> {
        self.listing(cx, "ruleset")
    }

    fn listing(self, cx: &Context, what: &str) -> Result<Vec<Value>> {
        let listing = json::load(&nft(cx, &format!("--numeric --json list {what} {self}"))?)
            .map_err(|problem| error!("cannot read what `nft` listed: {problem}"))?;
        Ok(listing
            .get("nftables")
            .and_then(Value::as_list)
            .map(|objects| objects.to_vec())
            .unwrap_or_default())
    }

    pub fn has_table(self, cx: &Context, table: &Name) -> Result<bool> {
        Ok(self
            .listing(cx, "tables")?
            .iter()
            .filter_map(|object| object.get("table")?.get("name"))
            .any(|name| *name == *table.0))
    }
}

#[derive(Args)]
pub struct Chain {
    /// The table.
    #[arg(default = "filter")]
    pub table: Name,
    /// The chain.
    pub chain: Name,
}

#[derive(Args)]
pub struct Scope {
    /// The table.
    #[arg(default = "filter")]
    pub table: Name,
    /// The chain, by default all.
    pub chain: Option<Name>,
}

#[derive(Args)]
pub struct Hook {
    /// A base chain's type: `filter`, `nat` or `route`.
    table_type: Option<Name>,
    /// Its hook, such as `input`.
    hook: Option<Name>,
    /// Its priority.
    priority: Option<Name>,
}

impl Hook {
    pub fn declaration(&self) -> Result<String> {
        match (&self.table_type, &self.hook, &self.priority) {
            (None, None, None) => Ok(String::new()),
            (Some(kind), Some(hook), Some(priority)) => {
                Ok(format!("{{ type {kind} hook {hook} priority {priority}; }}"))
            }
            _ => bail!("`table_type`, `hook` and `priority` go together"),
        }
    }
}

impl Scope {
    pub fn flush(&self, cx: &Context, family: Family) -> Result<()> {
        let line = match &self.chain {
            Some(chain) => format!("flush chain {family} {} {chain}", self.table),
            None => format!("flush table {family} {}", self.table),
        };
        nft(cx, &line).map(drop)
    }

    pub fn exists(&self, cx: &Context, family: Family) -> Result<bool> {
        match self.chain.clone() {
            Some(chain) => {
                Ok(Chain { table: self.table.clone(), chain }.of(family).describe(cx)?.is_some())
            }
            None => family.has_table(cx, &self.table),
        }
    }
}

pub struct Place {
    family: Family,
    table: Name,
    chain: Name,
}

impl Chain {
    pub fn of(self, family: Family) -> Place {
        Place { family, table: self.table, chain: self.chain }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.family, self.table, self.chain)
    }
}

impl Place {
    pub fn run(&self, cx: &Context, verb: &str, rest: &str) -> Result<()> {
        if verb.ends_with("rule") && rest.contains([';', '\n']) {
            bail!("a rule cannot hold `;` or a line break, which would start another command");
        }
        nft(cx, &format!("{verb} {self} {rest}")).map(drop)
    }

    pub fn describe(&self, cx: &Context) -> Result<Option<Value>> {
        let has = |chain: &Value, key: &str, name: &Name| {
            chain.get(key).is_some_and(|value| *value == *name.0)
        };
        let objects = self.family.listing(cx, "chains")?;
        let mut chains = objects.iter().filter_map(|object| object.get("chain"));
        Ok(chains
            .find(|chain| has(chain, "table", &self.table) && has(chain, "name", &self.chain))
            .cloned())
    }

    pub fn policy(&self, cx: &Context) -> Result<Option<Value>> {
        Ok(self.describe(cx)?.and_then(|chain| chain.get("policy").cloned()))
    }

    pub fn set_policy(&self, cx: &Context, policy: Policy) -> Result<()> {
        if self.policy(cx)?.is_none() {
            bail!("there is no base chain {self}");
        }
        self.run(cx, "add chain", &format!("{{ policy {policy}; }}"))
    }

    /// Finds a rule, whether it gives ports by number or by name.
    pub fn handle(&self, cx: &Context, rule: &str) -> Result<Option<String>> {
        if self.describe(cx)?.is_none() {
            return Ok(None);
        }
        let wanted = normalised(rule);
        for options in ["--handle", "--handle --service"] {
            let listing = nft(cx, &format!("{options} list chain {self}"))?;
            let mut rules = listing.lines().filter_map(|line| line.rsplit_once(" # handle "));
            if let Some((_, handle)) = rules.find(|(listed, _)| normalised(listed) == wanted) {
                return Ok(Some(handle.to_owned()));
            }
        }
        Ok(None)
    }
}
