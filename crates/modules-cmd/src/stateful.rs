//! Commands that say for themselves whether they changed anything.

use brine_function::prelude::*;

use crate::split_words;

#[derive(Default)]
pub struct Stateful {
    pub enabled: bool,
    /// The command that a dry run uses instead.
    pub test_name: Option<String>,
}

impl FromValue for Stateful {
    const EXPECTED: &'static str = "a boolean, or a list with `test_name`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let Value::List(items) = value else {
            return Ok(Self { enabled: matches!(value, Value::Bool(true)), test_name: None });
        };
        let test_name = items.iter().find_map(|item| item.get("test_name"));
        Ok(Self { enabled: true, test_name: test_name.map(Value::parse).transpose()? })
    }
}

/// Replaces a command's report, in `changes`, with what its output declares.
pub fn reinterpret(outcome: &mut Outcome) {
    let report = std::mem::take(&mut outcome.changes);
    let stdout = report.get_str("stdout").unwrap_or_default();
    if stdout.is_empty() {
        outcome.comment = report.get_str("stderr").unwrap_or_default().into();
        return;
    }
    outcome.comment.clear();
    let (mut declared, before) = match brine_formats::json::load(stdout) {
        Ok(Value::Map(declared)) => (declared, ""),
        Ok(_) => return outcome.fail("The command's output is JSON, but not an object"),
        Err(_) => match last_line_pairs(stdout) {
            Some(parsed) => parsed,
            None => {
                outcome.changes = report.clone();
                return outcome.fail(
                    "The command's output must be JSON, or end in a line of name=value pairs",
                );
            }
        },
    };
    let changed = match declared.get("changed").map(|word| word.to_text().to_lowercase()).as_deref()
    {
        Some("true" | "yes" | "1") => true,
        Some("false" | "no" | "0") | None => false,
        Some(_) => return outcome.fail("The command's `changed` must be yes or no"),
    };
    if let Some(comment) = declared.remove("comment") {
        outcome.comment = comment.to_text().into();
    }
    if changed {
        for (key, value) in &report {
            declared.entry(key).or_insert_with(|| value.clone());
        }
        declared.insert("stdout", before);
        outcome.changes = declared;
    }
}

/// The pairs, and the output before them.
fn last_line_pairs(stdout: &str) -> Option<(Map, &str)> {
    let (before, line) = stdout.trim_end().rsplit_once('\n').unwrap_or_else(|| {
        // Salt reports a lone line as output too, less its last character.
        (stdout.strip_suffix(|_| true).unwrap_or_default(), stdout)
    });
    let pair = |word: &String| {
        word.split_once('=').map(|(key, value)| (Value::from(key), Value::from(value)))
    };
    Some((split_words(line).ok()?.iter().map(pair).collect::<Option<_>>()?, before))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stdout: &str) -> Outcome {
        let mut outcome = Outcome::default().with_changes(map! { "stdout" => stdout });
        reinterpret(&mut outcome);
        outcome
    }

    #[test]
    fn the_last_line_declares() {
        let outcome = read("working\nchanged=yes comment='all done'");
        assert_eq!(outcome.changes, map! { "changed" => "yes", "stdout" => "working" });
        assert_eq!(outcome.comment, "all done");
        assert_eq!(read("changed=1 a=bc").changes.get_str("stdout"), Some("changed=1 a=b"));
    }

    #[test]
    fn anything_else_fails() {
        for stdout in ["[1]", "some words", "changed=maybe"] {
            assert_eq!(read(stdout).verdict, Verdict::Failed, "{stdout}");
        }
    }
}
