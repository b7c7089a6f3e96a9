//! Kernel modules, loaded now and at boot.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;

use crate::machine::{editing, first_word, join_lines, one_line, operand, tool, write_text};

pub const MODULE: Module = Module {
    name: "kmod",
    doc: "Kernel modules.",
    functions: &[AVAILABLE, CHECK_AVAILABLE, IS_LOADED, LOAD, LSMOD, MOD_LIST, REMOVE],
    states: &[ABSENT, PRESENT],
};

type Names = BTreeSet<String>;

/// Makes sure that kernel modules are loaded.
#[state(strict)]
fn present(
    cx: &Context,
    /// The module.
    name: String,
    /// Also load them at boot.
    persist: bool,
    /// Several modules, in place of `name`.
    mods: Option<OneOrMany<String>>,
) -> Result<Plan> {
    let (loaded, built_in, at_boot) = (loaded(cx)?, built_in(cx)?, at_boot(cx)?);
    let mut missing = mods.map_or(vec![name], |mods| mods.0);
    missing.retain(|module| {
        let name = canonical(module);
        !(loaded.contains(&name) || built_in.contains(&name))
            || (persist && !at_boot.contains(&name))
    });
    Ok(plan(missing, "loaded", move |cx, module| load(cx, module, persist)))
}

/// Makes sure that kernel modules are not loaded.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The module.
    name: String,
    /// Also stop loading them at boot.
    persist: bool,
    /// Comment out their lines in the list for boot, instead of deleting them.
    #[arg(default = true)]
    comment: bool,
    /// Several modules, in place of `name`.
    mods: Option<OneOrMany<String>>,
) -> Result<Plan> {
    let mut found = loaded(cx)?;
    if persist {
        found.extend(at_boot(cx)?);
    }
    let mut unwanted = mods.map_or(vec![name], |mods| mods.0);
    unwanted.retain(|module| found.contains(&canonical(module)));
    Ok(plan(unwanted, "removed", move |cx, module| remove(cx, module, persist, comment)))
}

fn plan(
    modules: Vec<String>,
    done: &'static str,
    act: impl Fn(&Context, String) -> Result<Vec<String>> + 'static,
) -> Plan {
    if modules.is_empty() {
        return Plan::unchanged(format!("The kernel modules are {done} already"));
    }
    Plan::change(
        format!("Would be {done}: {}", modules.join(", ")),
        Map::new(),
        move |cx, outcome| {
            for module in modules {
                match act(cx, module.clone()) {
                    // A rule such as `install NAME /bin/true` makes modprobe succeed without loading.
                    Ok(names)
                        if names.is_empty()
                            && !outcome.changes.contains_key(canonical(&module).as_str()) =>
                    {
                        outcome.fail(format!("{module} was not {done}"));
                    }
                    Ok(names) => {
                        outcome.changes.extend(names.into_iter().map(|name| (name, done)));
                        outcome.say(format!("{module} was {done}"));
                    }
                    Err(problem) => outcome.fail(format!("{module} was not {done}: {problem}")),
                }
            }
            Ok(())
        },
    )
}

/// Returns the modules that the running kernel has, built in or on disk.
#[function]
fn available(cx: &Context) -> Result<Vec<String>> {
    let mut names = built_in(cx)?;
    let mut folders = vec![modules_folder(cx)];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else {
                names.extend(module_in(&entry.file_name().to_string_lossy()));
            }
        }
    }
    Ok(names.into_iter().collect())
}

/// Tells whether the running kernel has a module.
#[function]
fn check_available(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
) -> Result<bool> {
    Ok(available(cx)?.contains(&canonical(&module)))
}

/// Returns each loaded module with its size and the modules that use it.
#[function]
fn lsmod(cx: &Context) -> Result<Vec<Map>> {
    let text = tool(cx, "lsmod", "kmod")?.succeed()?.text();
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>().as_slice() {
        [module, size, count, rest @ ..] if *module != "Module" => {
            let users: List = rest.iter().take(1).flat_map(|users| users.split(',')).collect();
            Some(map! { "size" => size, "module" => module, "depcount" => count, "deps" => users })
        }
        _ => None,
    };
    Ok(text.lines().filter_map(row).collect())
}

/// Returns the names of the loaded modules.
#[function]
fn mod_list(
    cx: &Context,
    /// Return those that are loaded at boot instead.
    only_persist: bool,
) -> Result<Value> {
    Ok(if only_persist { at_boot(cx)? } else { loaded(cx)? }.into())
}

/// Tells whether a module is loaded.
#[function]
fn is_loaded(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
) -> Result<bool> {
    Ok(loaded(cx)?.contains(&canonical(&module)))
}

/// Loads a module, and returns the modules that this added.
#[function]
fn load(
    cx: &Context,
    /// The module, and any parameters after it.
    #[arg(name = "mod")]
    module: String,
    /// Also load it at boot.
    persist: bool,
) -> Result<Vec<String>> {
    let module = operand(one_line("mod", module.trim())?)?;
    let before = loaded(cx)?;
    tool(cx, "modprobe", "kmod")?.args(module.split_whitespace()).succeed()?;
    let mut added = &loaded(cx)? - &before;
    let _editing = editing();
    if persist && !at_boot(cx)?.contains(&canonical(module)) {
        let text = read_text(boot_list(cx))?;
        let mut lines: Vec<_> = text.lines().collect();
        match lines.iter_mut().find(|line| line.strip_prefix('#').map(str::trim) == Some(module)) {
            Some(line) => *line = module,
            None => lines.push(module),
        }
        write_text(boot_list(cx), &join_lines(lines))?;
        added.insert(canonical(module));
    }
    Ok(added.into_iter().collect())
}

/// Unloads a module, and returns the modules that this removed.
#[function]
fn remove(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
    /// Also stop loading it at boot.
    persist: bool,
    /// Comment out its line in the list for boot, instead of deleting it.
    #[arg(default = true)]
    comment: bool,
) -> Result<Vec<String>> {
    let (name, before) = (canonical(&module), loaded(cx)?);
    if before.contains(&name) {
        tool(cx, "rmmod", "kmod")?.arg(operand(&name)?).succeed()?;
    }
    let mut removed = &before - &loaded(cx)?;
    let _editing = editing();
    if persist && at_boot(cx)?.contains(&name) {
        let text = read_text(boot_list(cx))?;
        let lines = text.lines().filter_map(|line| {
            if canonical(line) == name {
                comment.then(|| format!("#{line}"))
            } else {
                Some(line.into())
            }
        });
        write_text(boot_list(cx), &join_lines(lines))?;
        removed.insert(name);
    }
    Ok(removed.into_iter().collect())
}

fn loaded(cx: &Context) -> Result<Names> {
    Ok(lsmod(cx)?.iter().filter_map(|row| row.get_str("module")).map(String::from).collect())
}

fn built_in(cx: &Context) -> Result<Names> {
    let list = read_text(modules_folder(cx).join("modules.builtin"))?;
    Ok(list.lines().filter_map(|path| module_in(path.rsplit('/').next()?)).collect())
}

fn at_boot(cx: &Context) -> Result<Names> {
    let text = read_text(boot_list(cx))?;
    Ok(text
        .lines()
        .map(canonical)
        .filter(|name| !name.is_empty() && !name.starts_with(['#', ';']))
        .collect())
}

fn boot_list(cx: &Context) -> &'static str {
    match cx.grains().get("systemd") {
        Some(_) => "/etc/modules-load.d/salt_managed.conf",
        None => "/etc/modules",
    }
}

fn modules_folder(cx: &Context) -> PathBuf {
    Path::new("/lib/modules").join(cx.grains().text("kernelrelease").as_str())
}

fn module_in(file_name: &str) -> Option<String> {
    file_name.split_once(".ko").map(|(name, _)| canonical(name))
}

/// The name as the kernel lists it: without parameters, and with underscores for dashes.
fn canonical(module: &str) -> String {
    first_word(module).0.replace('-', "_")
}
