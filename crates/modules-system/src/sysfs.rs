//! The kernel's attributes below `/sys`.

use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use rustix::fs::OFlags;

pub const MODULE: Module = Module {
    name: "sysfs",
    doc: "The kernel's attributes below `/sys`.",
    functions: &[ATTR, READ, TARGET, WRITE],
    states: &[PRESENT],
};

/// Makes sure that an attribute has a value, until the next reboot.
#[state(strict, unsupported = "config")]
fn present(
    /// The attribute, such as `block/sda/queue/scheduler`.
    name: PathBuf,
    /// Its value.
    value: Value,
) -> Result<Plan> {
    let text: String = value.parse().explain(|| "argument `value`")?;
    let path = resolve(&name).filter(|path| path.is_file());
    let path = path.explain(|| format!("{} is not an attribute", name.display()))?;
    let current = content(&path).explain(|| format!("cannot read {}", path.display()))?;
    // An attribute that offers choices shows the one in force in brackets.
    let chosen = current.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
    let shown = name.display().to_string();
    if chosen.map_or(current.as_str(), |(chosen, _)| chosen) == text {
        return Ok(Plan::unchanged(format!("{shown} is {text} already")));
    }
    Ok(Plan::change(format!("{shown} would be set to {text}"), Map::new(), move |_, outcome| {
        store(&path, &text)?;
        outcome.say(format!("{shown} was set to {text}"));
        outcome.changes.insert(name, value);
        Ok(())
    }))
}

/// Reads an attribute, or writes it if a value is given. For a folder, returns its path.
#[function]
fn attr(
    /// The attribute.
    key: PathBuf,
    /// The value to write.
    value: Option<String>,
) -> Value {
    match (resolve(&key), value) {
        (None, _) => false.into(),
        (Some(path), _) if path.is_dir() => path.into(),
        (Some(path), Some(value)) => write(path, value).into(),
        (Some(path), None) => value_at(&path).unwrap_or(false.into()),
    }
}

/// Returns an attribute's value, or all the values in a folder, or false if there is none.
#[function]
fn read(
    /// The attribute or folder, or a list of them.
    key: Value,
    /// The folder that `key` is relative to.
    root: Option<PathBuf>,
) -> Result<Value> {
    let root = root.unwrap_or_default();
    let value_of = |key: &PathBuf| value_at(&resolve(&root.join(key))?);
    if matches!(key, Value::List(_)) {
        let keys: Vec<PathBuf> = key.parse()?;
        return Ok(keys
            .iter()
            .filter_map(|key| Some((key, value_of(key)?)))
            .collect::<Map>()
            .into());
    }
    Ok(value_of(&key.parse()?).unwrap_or(false.into()))
}

/// Returns the path that an attribute's links lead to, or false if there is none.
#[function]
fn target(
    /// The attribute or folder.
    key: PathBuf,
    /// Whether to return the whole path, and not only its last part.
    #[arg(default = true)]
    full: bool,
) -> Value {
    let shown = |path: PathBuf| if full { Some(path) } else { path.file_name().map(PathBuf::from) };
    resolve(&key).and_then(shown).map_or(false.into(), Value::from)
}

/// Writes an attribute, and tells whether the kernel took the value.
#[function]
fn write(
    /// The attribute.
    key: PathBuf,
    /// The value.
    value: String,
) -> bool {
    let path = resolve(&key).explain(|| format!("{} is not an attribute", key.display()));
    path.and_then(|path| store(&path, &value))
        .inspect_err(|problem| tracing::error!("{problem}"))
        .is_ok()
}

fn resolve(key: &Path) -> Option<PathBuf> {
    Path::new("/sys").join(key).canonicalize().ok().filter(|path| path.starts_with("/sys"))
}

/// The kernel takes a value in one write, in place.
fn store(path: &Path, value: &str) -> Result<()> {
    let file = OpenOptions::new().write(true).truncate(true).open(path);
    file.and_then(|mut file| file.write_all(format!("{value}\n").as_bytes()))
        .explain(|| format!("cannot write {}", path.display()))
}

/// Some attributes would make a reader wait for an event.
fn content(path: &Path) -> std::io::Result<String> {
    let mut text = String::new();
    let flags = OFlags::NONBLOCK.bits() as i32;
    OpenOptions::new().read(true).custom_flags(flags).open(path)?.read_to_string(&mut text)?;
    Ok(text.trim().to_owned())
}

fn value_at(path: &Path) -> Option<Value> {
    if path.is_dir() {
        let readable = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .is_ok_and(|found| !found.is_symlink() && found.permissions().mode() & 0o444 != 0)
        };
        let entries = path.read_dir().ok()?.flatten().filter(readable);
        let values = entries.filter_map(|entry| {
            Some((entry.file_name().into_string().ok()?, value_at(&entry.path())?))
        });
        return Some(values.collect::<Map>().into());
    }
    let text = content(path).ok().filter(|text| !text.is_empty())?;
    let decimal = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::from);
    Some(
        text.parse::<i128>()
            .ok()
            .map(Value::from)
            .or_else(decimal)
            .unwrap_or_else(|| text.as_str().into()),
    )
}
