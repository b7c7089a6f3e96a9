//! The little that an install reads and writes of `/etc/salt`.

use std::path::Path;

use brine_config::Layers;
use brine_diagnostic::{Result, error};
use brine_formats::{text, yaml};
use brine_host::fs::{Mode, WholeFile, read_if_exists, remove_tree};
use brine_value::{Value, map};

use crate::layout::public_folder;
use crate::{CONFIG_FOLDER, Report, Role};

/// Text that changes whenever the role's configuration does.
pub fn summary(role: Role) -> Result<String> {
    let mut settings = read(role)?.settings;
    // A minion writes these itself, and needs no restart for them.
    settings.remove("schedule");
    settings.remove("beacons");
    Ok(Value::from(settings).repr())
}

/// Gives the minion a setting, in a file of `minion.d`, unless it has that value already.
pub fn set_for_minion(name: &str, value: &Value, file: &str, report: Report<'_>) -> Result<()> {
    let holds = |layers: &Layers| layers.settings.get(name) == Some(value);
    if holds(&read(Role::Minion)?) {
        return Ok(());
    }
    let folder = Path::new(CONFIG_FOLDER).join("minion.d");
    let path = folder.join(file);
    let before = read_if_exists(&path)?;
    let mut settings = match &before {
        Some(content) => yaml::load(&text::decode(content)?)?,
        None => Value::Null,
    }
    .as_map()
    .cloned()
    .unwrap_or_default();
    settings.insert(name, value);
    public_folder(&folder)?;
    let file = || WholeFile::at(&path).mode_if_new(Mode::new(0o644));
    file().write(yaml::dump(&settings.into(), &yaml::DumpOptions::block()))?;

    if !holds(&read(Role::Minion)?) {
        before.map_or_else(|| remove_tree(&path).map(drop), |content| file().write(content))?;
        let problem = error!("`{name}` is set here, which overrides {}", path.display());
        return Err(read(Role::Minion)?.blame(name, problem));
    }
    report(format!("Set `{name}` in {}", path.display()));
    Ok(())
}

fn read(role: Role) -> Result<Layers> {
    let name = if role == Role::Minion { "minion" } else { "master" };
    let defaults = map! {
        "default_include" => format!("{name}.d/*.conf"),
        "include" => Vec::<Value>::new(),
    };
    Layers::read(&Path::new(CONFIG_FOLDER).join(name), defaults)
}
