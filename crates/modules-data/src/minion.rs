//! The keys of a master on the same machine.

use brine_config::Config;
use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::MasterCall;

pub const MODULE: Module = Module {
    name: "minion",
    doc: "The minions of a master that runs on this machine.",
    functions: &[LIST],
    states: &[],
};

const FOLDERS: [&str; 4] = ["minions", "minions_pre", "minions_rejected", "minions_denied"];

/// Returns the ids of the master's accepted, pending, rejected and denied keys.
#[function]
fn list(cx: &Context) -> Result<Map> {
    let ids = if is_master_in_cluster(cx) { ids_in_database(cx)? } else { ids_in_folders(cx)? };
    let sorted = ids.map(|mut ids| {
        ids.sort_by_key(|id| id.to_lowercase());
        ids
    });
    Ok(FOLDERS.into_iter().zip(sorted).collect())
}

fn is_master_in_cluster(cx: &Context) -> bool {
    Config::load_master(&cx.config().config_dir, Map::new())
        .is_ok_and(|master| master.private.get("cluster_database").is_some_and(Value::is_truthy))
}

fn ids_in_database(cx: &Context) -> Result<[Vec<String>; 4]> {
    let all = cx.fleet()?.run_wheel(&MasterCall::new("key.list_all", Arguments::new()))?.value;
    let listed = |folder| all.get(folder).and_then(Value::as_list).into_iter().flatten();
    Ok(FOLDERS.map(|folder| listed(folder).map(|id| id.to_text().into()).collect()))
}

fn ids_in_folders(cx: &Context) -> Result<[Vec<String>; 4]> {
    let own_keys = cx.call("config.get", &Arguments::new().arg("pki_dir"))?;
    // As in Salt, the master's folder is told from the name of the minion's.
    let master_keys = std::path::PathBuf::from(own_keys.to_text().replace("minion", "master"));
    Ok(FOLDERS.map(|folder| {
        let entries = master_keys.join(folder).read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|id| !id.starts_with('.'))
            .collect()
    }))
}
