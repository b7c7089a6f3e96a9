//! Functions that describe the minion: its versions, settings and providers.

use brine_function::prelude::*;

const SALT_VERSION: &str = "3008.4";

/// Returns the version of Salt that Brine stands in for.
#[function]
pub fn version() -> &'static str {
    SALT_VERSION
}

/// Returns the versions of Salt, Brine and the system, by section.
#[function]
pub fn versions_information(cx: &Context) -> Map {
    let grain = |name| cx.grains().text(name);
    let distribution = format!("{} {} {}", grain("os"), grain("osrelease"), grain("oscodename"));
    map! {
        "Salt Version" => map! { "Salt" => SALT_VERSION },
        "Dependency Versions" => map! { "Brine" => env!("CARGO_PKG_VERSION") },
        "System Versions" => map! {
            "dist" => distribution.to_lowercase(), "machine" => grain("cpuarch"),
            "release" => grain("kernelrelease"), "system" => grain("kernel"), "version" => distribution,
        },
    }
}

/// Returns `test.versions_information` as text.
#[function(alias = "versions")]
pub fn versions_report(cx: &Context) -> String {
    let sections = versions_information(cx).into_iter().map(|(title, entries)| {
        let lines = entries
            .as_map()
            .into_iter()
            .flatten()
            .map(|(name, version)| format!("{:>14}: {version}\n", name.to_text()));
        format!("{title}:\n{}", lines.collect::<String>())
    });
    sections.collect::<Vec<_>>().join("\n")
}

/// Returns all grains.
#[function]
pub fn attr_call(cx: &Context) -> Map {
    cx.grains().all()
}

/// Returns the setting `test.foo`.
#[function]
pub fn conf_test(cx: &Context) -> Result<Value> {
    cx.call("config.option", &Arguments::new().arg("test.foo"))
}

/// Returns the minion's settings.
#[function]
pub fn get_opts(cx: &Context) -> Map {
    cx.config().raw.clone()
}

/// Returns the minion's settings, with its grains.
#[function]
pub fn opts_pkg(cx: &Context) -> Map {
    let mut opts = get_opts(cx);
    opts.insert("grains", cx.grains().all());
    opts
}

/// Returns the name of what provides a module, such as `aptpkg` for `pkg`, or empty text.
#[function]
pub fn provider(
    cx: &Context,
    /// The module's name.
    module: Str,
) -> Value {
    providers(cx).remove(module.as_str()).unwrap_or_else(|| "".into())
}

/// Lists the modules that have functions, each with the name of what provides it.
#[function]
pub fn providers(cx: &Context) -> Map {
    cx.registry()
        .modules()
        .filter(|module| !module.functions.is_empty())
        .map(|module| (module.name, salt_provider(cx, module.name).unwrap_or(module.name.into())))
        .collect()
}

/// Trees choose a branch by the name that Salt has for a provider.
fn salt_provider(cx: &Context, module: &str) -> Option<Value> {
    if let Some(chosen) =
        cx.config().raw.get("providers").and_then(|providers| providers.get(module))
    {
        return Some(chosen.clone());
    }
    let grain = match module {
        "service" if cx.grains().text("init") == "systemd" => {
            return Some("systemd_service".into());
        }
        "pkg" | "service" => cx.grains().text("os_family"),
        _ => return None,
    };
    let name = match (module, &*grain) {
        ("pkg", "Debian") => "aptpkg",
        ("pkg", "RedHat") => "yumpkg",
        ("pkg", "Suse") => "zypperpkg",
        ("pkg", "Arch") => "pacmanpkg",
        ("pkg", "Alpine") => "apkpkg",
        ("service", "Debian") => "debian_service",
        ("service", "RedHat") => "rh_service",
        _ => return None,
    };
    Some(name.into())
}
