//! `file.find`: searching a tree, and printing, deleting or running a command on what is found.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::{glob, remove_tree};

use super::criteria::{Criteria, words};
use super::inspect::kind_of;
use crate::owners::{group_name, user_name};
use crate::paths::{UserPath, inspect};
use crate::walk::Walk;

#[derive(Args)]
pub struct Actions {
    /// What to return for each match: any of `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group`, `md5`.
    #[arg(keyword)]
    print: Option<String>,
    /// Deletes the matches of these types, as in `type`; `a` is all types.
    #[arg(keyword)]
    delete: Option<String>,
    /// A command to run for each match, with `{}` for its path.
    #[arg(keyword)]
    exec: Option<String>,
    /// Whether `delete` only lists what it would delete.
    #[arg(keyword)]
    test: bool,
}

/// Finds the paths below a folder that meet all the criteria, and returns them sorted.
#[function]
pub fn find(
    cx: &Context,
    /// Where to start; wildcards are expanded.
    path: UserPath,
    /// `print` for `print=path`, or `delete` for `delete=f`.
    #[arg(rest)]
    args: Vec<String>,
    /// How many levels down to start matching.
    #[arg(keyword, default = 0)]
    mindepth: usize,
    /// How many levels down to look.
    #[arg(keyword)]
    maxdepth: Option<usize>,
    #[arg(flatten)] criteria: Criteria,
    #[arg(flatten)] mut actions: Actions,
) -> Result<Vec<Value>> {
    for word in &args {
        match word.as_str() {
            "delete" => actions.delete = Some("f".into()),
            "print" => actions.print = Some("path".into()),
            _ => bail!("`{word}` is not `print`, `delete` or a `name=value` option"),
        }
    }
    let mut tests = criteria.compile()?;
    if let Some(kinds) = &actions.delete {
        tests.require_kinds(if kinds.contains('a') { "bcdpfls" } else { kinds })?;
    }
    let mut results = Vec::new();
    for top in glob(path) {
        let below =
            Walk { max_depth: maxdepth, skip_unreadable: true, ..Walk::default() }.below(&top)?;
        let paths =
            [(top, 0)].into_iter().chain(below.into_iter().map(|entry| (entry.path, entry.depth)));
        for (path, _) in paths.filter(|(_, depth)| *depth >= mindepth) {
            // What was in a deleted folder is gone.
            if let Ok(found) = inspect(&path, true)
                && tests.pass(&path, &found)?
            {
                actions.perform(cx, &path, &found, &mut results)?;
            }
        }
    }
    results.sort_by(Value::total_cmp);
    Ok(results)
}

impl Actions {
    fn perform(
        &self,
        cx: &Context,
        path: &Path,
        found: &Metadata,
        results: &mut Vec<Value>,
    ) -> Result<()> {
        if let Some(fields) = &self.print {
            let values = words(fields)
                .map(|field| describe(field, path, found))
                .collect::<Result<Vec<_>>>()?;
            results.push(<[Value; 1]>::try_from(values).map_or_else(Value::from, |[only]| only));
        }
        if let Some(command) = &self.exec {
            results.push(execute(cx, command, path)?.into());
        }
        if self.delete.is_some() && !self.test {
            remove_tree(path)?;
        }
        if self.delete.is_some() || (self.print.is_none() && self.exec.is_none()) {
            results.push(path.into());
        }
        Ok(())
    }
}

fn describe(field: &str, path: &Path, found: &Metadata) -> Result<Value> {
    Ok(match field {
        "path" => path.into(),
        "name" => Path::new(path.file_name().unwrap_or_default()).into(),
        "size" => found.len().into(),
        "type" => kind_of(found).0.to_string().into(),
        "mode" => (found.mode() & 0o777).into(),
        "mtime" => found.mtime().into(),
        "user" => user_name(found.uid()),
        "group" => group_name(found.gid()),
        "md5" if found.is_file() => Algorithm::Md5.hex_of_file(path)?.into(),
        "md5" => "".into(),
        _ => bail!("`print` does not know `{field}`"),
    })
}

/// The path goes in after the command is split into words, so that it cannot add any.
fn execute(cx: &Context, command: &str, path: &Path) -> Result<String> {
    let fill = |text: &str| text.replace("{}", &path.to_string_lossy());
    let words: Vec<_> =
        shlex::split(command).unwrap_or_default().iter().map(|word| fill(word)).collect();
    let (program, arguments) =
        words.split_first().explain(|| "`exec` is not a well-formed command")?;
    let output = cx.command(program).args(arguments).run()?;
    Ok(format!("{}:\n{}\n", fill(command), String::from_utf8_lossy(&output.stdout)))
}
