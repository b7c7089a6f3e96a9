//! The master's configuration files.

use std::path::Path;

use brine_config::Config;
use brine_formats::yaml;
use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "config",
    doc: "The master's configuration files.",
    functions: &[UPDATE_CONFIG, VALUES],
    states: &[],
};

/// Returns every setting as the files have it now, including those that Brine does not know.
#[function]
pub fn values(cx: &Context) -> Result<Map> {
    Ok(Config::load_master(&cx.config().config_dir, Map::new())?.raw)
}

/// Writes a file in `master.d`, which the master reads when it next starts.
#[function]
pub fn update_config(
    cx: &Context,
    /// The file's name, without `.conf`.
    file_name: String,
    /// The settings.
    yaml_contents: Map,
) -> Result<String> {
    if file_name.contains('/') {
        bail!("`{file_name}` is a path, and not a file's name");
    }
    let included: String = cx.config().setting("default_include")?.unwrap_or_default();
    let folder =
        cx.config().config_dir.join(Path::new(&included).parent().unwrap_or(Path::new("")));
    brine_host::fs::makedirs(&folder)?;
    let text = yaml::dump(&yaml_contents.into(), &yaml::DumpOptions::block());
    brine_host::fs::write(folder.join(format!("{file_name}.conf")), text)?;
    Ok(format!("Wrote {file_name}.conf"))
}
