//! The `stack` pillar: YAML templates in layers, each of which sees those before it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use brine_config::RootFolders;
use brine_files::Roots;
use brine_formats::yaml;
use brine_function::services::{FileSource, Template};
use brine_function::{Explain, Result, bail};
use brine_value::{List, Map, OneOrMany, Value, choice, map};

use super::Call;

/// The key that says how a mapping or a list merges.
const MARKER: &str = "__";

choice! {
    enum Strategy {
        MergeLast = "merge-last",
        MergeFirst = "merge-first",
        Remove = "remove",
        Overwrite = "overwrite",
    }
}

pub fn load(call: &Call<'_>) -> Result<Map> {
    let mut stack = Map::new();
    for index in index_files(call)? {
        // One that is named after a grain or an environment may well be absent.
        if Path::new(&index).is_file() {
            stack = add_layers(call, Path::new(&index), stack)?;
        } else {
            tracing::warn!("the stack pillar skips {index}, which does not exist");
        }
    }
    Ok(stack)
}

/// Settings are paths, or choices of paths such as `grains:os: {Debian: PATH}`.
fn index_files(call: &Call<'_>) -> Result<Vec<String>> {
    let Value::Map(choices) = call.settings else {
        return Ok(call.settings.parse::<OneOrMany<String>>()?.0);
    };
    let mut files = Vec::new();
    for (question, answers) in choices {
        let answer = match question.to_text().split_once(':') {
            Some(("pillar", path)) => call.cx.pillar().data.traverse(path, ":").cloned(),
            Some(("grains", path)) => call.cx.grains().traverse(path, ":"),
            Some(("opts", "pillarenv")) => call.pillarenv.map(Value::from),
            Some(("opts", path)) => call.config.raw.traverse(path, ":").cloned(),
            _ => bail!("`{question}` must start with `pillar:`, `grains:` or `opts:`"),
        };
        let answer = answer.unwrap_or_default();
        let any_environment = || answers.get("__env__").filter(|_| answer == call.environment);
        if let Some(paths) = answers.get(&answer).or_else(any_environment) {
            let paths: OneOrMany<String> = paths.parse().explain(|| format!("`{question}`"))?;
            files.extend(paths.iter().map(|path| path.replace("__env__", call.environment)));
        }
    }
    Ok(files)
}

fn add_layers(call: &Call<'_>, index: &Path, mut stack: Map) -> Result<Map> {
    let folder = index.parent().unwrap_or(index);
    let roots = RootFolders(vec![(call.cx.saltenv().into(), vec![folder.to_owned()])]);
    let imports: Arc<dyn FileSource> = Arc::new(Roots::new(roots));
    let render = |path: &Path, stack: &Map| {
        let source = fs::read(path).explain(|| format!("cannot read {}", path.display()))?;
        let name = path.to_string_lossy();
        let variables = map! {
            "stack" => stack,
            "minion_id" => &call.cx.config().id,
            "pillarenv" => call.pillarenv,
            "ymlpath" => path,
            "__stack__" => map! { "cfg_path" => index },
        };
        let imports = Some(Arc::clone(&imports));
        let template =
            Template { variables, imports, secret: true, ..Template::new(&name, &source) };
        call.cx.renderer().render_text(call.cx, "jinja", &template)
    };
    for pattern in patterns(&render(index, &stack)?) {
        for path in brine_host::fs::glob(folder.join(pattern)) {
            if !brine_host::fs::normpath(&path).starts_with(brine_host::fs::normpath(folder)) {
                bail!("{} is outside the folder of {}", path.display(), index.display());
            }
            let layer = yaml::load(&render(&path, &stack)?)
                .map_err(|problem| problem.in_file(&path.to_string_lossy()));
            if let Value::Map(layer) = layer? {
                stack = merge_maps(stack, layer).explain(|| path.display())?;
            }
        }
    }
    Ok(stack)
}

/// An index is a YAML list of globs, or one glob a line.
fn patterns(index: &str) -> Vec<String> {
    let mut patterns: Vec<String> = match yaml::load(index) {
        Ok(Value::List(items)) => items.iter().map(Value::to_string).collect(),
        _ => index.lines().map(String::from).collect(),
    };
    patterns.retain(|pattern| !pattern.trim().is_empty());
    patterns
}

fn merge_maps(mut stack: Map, mut layer: Map) -> Result<Map> {
    let strategy = strategy(layer.remove(MARKER))?;
    if strategy == Strategy::Overwrite {
        stack = Map::new();
    }
    for (key, new) in layer {
        if strategy == Strategy::Remove {
            stack.remove(&key);
            continue;
        }
        let merged = match stack.get_mut(&key).map(std::mem::take) {
            None => unmarked(new),
            Some(old) if strategy == Strategy::MergeFirst => merge_values(unmarked(new), old)?,
            Some(old) => merge_values(old, new)?,
        };
        stack.insert(key, merged);
    }
    Ok(stack)
}

fn merge_values(earlier: Value, later: Value) -> Result<Value> {
    Ok(match (earlier, later) {
        (Value::Map(earlier), Value::Map(later)) => merge_maps(earlier, later)?.into(),
        (Value::List(earlier), Value::List(later)) => merge_lists(earlier, later)?.into(),
        (_, later) => unmarked(later),
    })
}

fn merge_lists(earlier: List, mut later: List) -> Result<List> {
    Ok(match strategy(take_marker(&mut later))? {
        Strategy::Overwrite => later,
        Strategy::Remove => earlier.into_iter().filter(|item| !later.contains(item)).collect(),
        Strategy::MergeFirst => later.into_iter().chain(earlier).collect(),
        Strategy::MergeLast => earlier.into_iter().chain(later).collect(),
    })
}

fn strategy(marker: Option<Value>) -> Result<Strategy> {
    marker
        .map_or(Ok(Strategy::MergeLast), |marker| marker.parse().explain(|| format!("`{MARKER}`")))
}

/// A list's marker is in a mapping that is its first item.
fn take_marker(items: &mut List) -> Option<Value> {
    let marker = items.first()?.get(MARKER)?.clone();
    items.items_mut().remove(0);
    Some(marker)
}

fn unmarked(value: Value) -> Value {
    match value {
        Value::Map(entries) => {
            let kept = entries.into_iter().filter(|(key, _)| *key != MARKER);
            kept.map(|(key, value)| (key, unmarked(value))).collect::<Map>().into()
        }
        Value::List(mut items) => {
            take_marker(&mut items);
            items.into()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(stack: &str, layer: &str) -> Result<String> {
        let [stack, layer] = [stack, layer].map(|text| yaml::load(text).unwrap().parse().unwrap());
        merge_maps(stack, layer).map(|merged| format!("{merged:?}"))
    }

    #[test]
    fn markers_choose_how_layers_merge() {
        assert_eq!(merged("a: [1]", "a: [{__: merge-first}, 2]").unwrap(), "{'a': [2, 1]}");
        assert_eq!(merged("a: [1, 2]", "a: [{__: remove}, 1]").unwrap(), "{'a': [2]}");
        assert_eq!(
            merged("a: 1", "{__: merge-first, a: 2, b: {__: remove}}").unwrap(),
            "{'a': 1, 'b': {}}"
        );
        assert_eq!(merged("a: {x: 1}", "a: {__: overwrite, z: 1}").unwrap(), "{'a': {'z': 1}}");
        assert!(merged("a: 1", "__: sideways").is_err());
    }
}
