//! The keys of a master on the same machine.

use brine_function::Module;
use brine_function::prelude::*;

pub const MODULE: Module = Module {
    name: "minion",
    doc: "The minions of a master that runs on this machine.",
    functions: &[LIST],
    states: &[],
};

/// Returns the ids of the master's accepted, pending, rejected and denied keys.
#[function]
fn list(cx: &Context) -> Result<Map> {
    let own_keys = cx.call("config.get", &Arguments::new().arg("pki_dir"))?;
    // As in Salt, the master's folder is told from the name of the minion's.
    let master_keys = std::path::PathBuf::from(own_keys.to_text().replace("minion", "master"));
    let ids = |folder: &'static str| {
        let entries = master_keys.join(folder).read_dir().into_iter().flatten().flatten();
        let mut ids: Vec<String> = entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|id| !id.starts_with('.'))
            .collect();
        ids.sort_by_key(|id| id.to_lowercase());
        (folder, ids)
    };
    Ok(["minions", "minions_pre", "minions_rejected", "minions_denied"]
        .into_iter()
        .map(ids)
        .collect())
}
