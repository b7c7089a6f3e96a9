//! Seeing what a template would import.

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Template;

pub const MODULE: Module = Module {
    name: "jinja",
    doc: "The data that templates import, for checking a formula's map files.",
    functions: &[IMPORT_JSON, IMPORT_YAML, LOAD_MAP],
    states: &[],
};

/// Returns a variable that a template sets.
#[function]
fn load_map(
    cx: &Context,
    /// The template's path on the file server, such as `nginx/map.jinja`.
    path: Str,
    /// The variable's name.
    value: String,
) -> Result<Value> {
    if !value.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        bail!("`{value}` is not the name of a variable");
    }
    imported(cx, path, &format!("from imported_path import {value} as imported with context"))
}

/// Returns what `import_yaml` makes of a file.
#[function]
fn import_yaml(
    cx: &Context,
    /// The file's path on the file server.
    path: Str,
) -> Result<Value> {
    imported(cx, path, "import_yaml imported_path as imported")
}

/// Returns what `import_json` makes of a file.
#[function]
fn import_json(
    cx: &Context,
    /// The file's path on the file server.
    path: Str,
) -> Result<Value> {
    imported(cx, path, "import_json imported_path as imported")
}

fn imported(cx: &Context, path: Str, statement: &str) -> Result<Value> {
    let source = format!("{{% {statement} %}}{{{{ imported | tojson }}}}");
    let variables = map! { "imported_path" => path };
    let template = Template { variables, ..Template::new("<import>", source.as_bytes()) };
    Ok(cx.renderer().render_data(cx, Some("jinja|json"), &template)?.value)
}
