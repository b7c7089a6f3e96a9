//! POSIX access control lists, through `getfacl` and `setfacl`.

mod listing;
mod states;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::process::Command;

use crate::machine::tool;
use listing::{Kind, Listing};

pub const MODULE: Module = Module {
    name: "acl",
    doc: "Access control lists of files.",
    functions: &[DELFACL, GETFACL, MODFACL, VERSION, WIPEFACLS],
    states: states::ALL,
};

#[derive(Args, Clone)]
struct Files {
    /// The files and folders.
    #[arg(rest)]
    paths: Vec<String>,
    /// Include everything below the folders.
    #[arg(keyword)]
    recursive: bool,
}

impl Files {
    fn listings(&self, cx: &Context) -> Result<Vec<Listing>> {
        let getfacl = tool(cx, "getfacl", "the acl package")?.arg("--absolute-names");
        Ok(Listing::parse_all(&self.run(getfacl)?))
    }

    fn change(&self, cx: &Context, arguments: &[&str]) -> Result<bool> {
        self.run(tool(cx, "setfacl", "the acl package")?.args(arguments)).map(|_| true)
    }

    fn run(&self, command: Command) -> Result<String> {
        if self.paths.is_empty() {
            bail!("name at least one file or folder");
        }
        Ok(command.flag("-R", self.recursive).arg("--").args(&self.paths).succeed()?.text())
    }
}

/// How `setfacl` names an entry. A comma would start another.
fn subject(kind: Kind, name: &str) -> Result<String> {
    if name.contains([',', ':', '\n']) {
        bail!("{name:?} is not the name of a user or group");
    }
    Ok(format!("{kind}:{}", name.replace('\\', "\\\\").replace(' ', "\\040")))
}

/// Returns the version of `getfacl`.
#[function]
fn version(cx: &Context) -> Result<String> {
    let text = tool(cx, "getfacl", "the acl package")?.arg("--version").succeed()?.text();
    Ok(text.split_whitespace().nth(1).unwrap_or_default().into())
}

/// Returns each file's list.
#[function(lenient)]
fn getfacl(cx: &Context, #[arg(flatten)] files: Files) -> Result<Map> {
    Ok(files.listings(cx)?.iter().map(|listing| (&listing.path, listing.describe())).collect())
}

/// Removes every entry but those of the owner, the owning group and others.
#[function(lenient)]
fn wipefacls(cx: &Context, #[arg(flatten)] files: Files) -> Result<bool> {
    files.change(cx, &["-b"])
}

/// Adds or changes an entry.
#[function(lenient)]
fn modfacl(
    cx: &Context,
    /// The kind of entry.
    acl_type: Kind,
    /// The user or group; empty for the owner.
    #[arg(default)]
    acl_name: String,
    /// The permissions, such as `rwx`.
    #[arg(default)]
    perms: String,
    #[arg(flatten)] files: Files,
) -> Result<bool> {
    listing::bits_of(&perms).explain(|| format!("{perms:?} is not a set of permissions"))?;
    let perms = if perms.is_empty() { "-" } else { &perms };
    files.change(cx, &["-m", &format!("{}:{perms}", subject(acl_type, &acl_name)?)])
}

/// Removes an entry.
#[function(lenient)]
fn delfacl(
    cx: &Context,
    /// The kind of entry.
    acl_type: Kind,
    /// The user or group.
    #[arg(default)]
    acl_name: String,
    #[arg(flatten)] files: Files,
) -> Result<bool> {
    files.change(cx, &["-x", &subject(acl_type, &acl_name)?])
}
