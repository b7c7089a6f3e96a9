//! `brine reference`: writes a Markdown page for each module, from the declarations.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use brine_diagnostic::Explain;
use brine_function::{Module, Parameter, Registry, Role, Signature};
use clap::Parser;

use crate::exit::{Ending, Status};
use crate::{library, options};

/// Writes the reference pages
#[derive(Parser)]
#[command(name = "brine reference", no_binary_name = true)]
struct Options {
    /// Where to write them
    folder: PathBuf,
}

const NOTICE: &str =
    "<!-- Written by `brine reference docs/reference`. Edit the declarations, not this page. -->";

pub fn run(words: Vec<OsString>) -> Ending {
    let Options { folder } = Options::try_parse_from(words).map_err(options::usage)?;
    fs::create_dir_all(&folder).explain(|| format!("cannot make {}", folder.display()))?;
    let master_pages = [
        ("runners.md".into(), single_page("Runners", library::RUNNERS)),
        ("wheel.md".into(), single_page("Wheel functions", library::WHEEL)),
    ];
    for (name, text) in pages(library::MINION).into_iter().chain(master_pages) {
        let path = folder.join(name);
        fs::write(&path, text).explain(|| format!("cannot write {}", path.display()))?;
    }
    Ok(Status::SUCCESS)
}

/// Several crates may each add a part to one module.
fn parts_by_module(registry: Registry) -> BTreeMap<&'static str, Vec<&'static Module>> {
    let mut modules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    registry.modules().for_each(|part| modules.entry(part.name).or_default().push(part));
    modules
}

fn functions_of(parts: &[&'static Module]) -> Vec<&'static Signature> {
    parts.iter().flat_map(|part| part.functions).map(|function| &function.signature).collect()
}

fn single_page(title: &str, registry: Registry) -> String {
    let modules = parts_by_module(registry).into_iter();
    let sections: String =
        modules.map(|(name, parts)| section(name, name, functions_of(&parts))).collect();
    format!("{NOTICE}\n\n# {title}\n{sections}")
}

fn pages(registry: Registry) -> Vec<(String, String)> {
    let mut index = format!(
        "{NOTICE}\n\n# Reference\n\nA master also has [runners](runners.md) and [wheel functions](wheel.md).\n\n\
         | Module | States | Functions | Subject |\n| --- | --: | --: | --- |\n"
    );
    let mut pages = Vec::new();
    for (name, parts) in parts_by_module(registry) {
        let mut subjects: Vec<_> =
            parts.iter().map(|part| part.doc).filter(|doc| !doc.is_empty()).collect();
        subjects.dedup();
        let subject = subjects.join(" ");
        let states: Vec<_> =
            parts.iter().flat_map(|part| part.states).map(|state| &state.signature).collect();
        let functions = functions_of(&parts);
        index += &format!(
            "| [{name}]({name}.md) | {} | {} | {} |\n",
            states.len(),
            functions.len(),
            cell(&subject)
        );
        let (states, functions) =
            (section("States", name, states), section("Functions", name, functions));
        pages.push((
            format!("{name}.md"),
            format!("{NOTICE}\n\n# {name}\n\n{subject}\n{states}{functions}"),
        ));
    }
    pages.push(("README.md".into(), index));
    pages
}

fn section(title: &str, module: &str, mut signatures: Vec<&Signature>) -> String {
    if signatures.is_empty() {
        return String::new();
    }
    signatures.sort_by_key(|signature| signature.name);
    let entries: String =
        signatures.into_iter().map(|signature| entry(module, signature)).collect();
    format!("\n## {title}\n{entries}")
}

fn entry(module: &str, signature: &Signature) -> String {
    let mut text = format!("\n### {module}.{}\n\n{}\n", signature.name, signature.doc);
    if !signature.aliases.is_empty() {
        text += &format!("\nAlso called {}.\n", quoted(signature.aliases));
    }
    let parameters = signature.parameters.to_vec();
    let rows: String = parameters
        .into_iter()
        .filter(|parameter| !parameter.name.starts_with("__"))
        .map(row)
        .collect();
    if !rows.is_empty() {
        text += &format!(
            "\n| Argument | Takes | Default | Meaning |\n| --- | --- | --- | --- |\n{rows}"
        );
    }
    if !signature.unsupported.is_empty() {
        text += &format!("\nNot supported: {}.\n", quoted(signature.unsupported));
    }
    text
}

fn row(parameter: &Parameter) -> String {
    let names = match parameter.role {
        Role::Rest => format!("`*{}`", parameter.name),
        Role::Extra => format!("`**{}`", parameter.name),
        Role::Positional | Role::Keyword => {
            quoted(&[&[parameter.name], parameter.aliases].concat())
        }
    };
    let default = match parameter.default {
        Some(default) => format!("`{default}`"),
        None if (parameter.required)() => "required".into(),
        None => String::new(),
    };
    format!(
        "| {names} | {} | {} | {} |\n",
        cell(parameter.expects),
        cell(&default),
        cell(parameter.doc)
    )
}

fn quoted(names: &[&str]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', "\\|")
}
