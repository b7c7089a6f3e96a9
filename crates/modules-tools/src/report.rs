//! Shapes of answer that several tools share.

use brine_function::prelude::*;
use brine_host::process::Output;

/// What `cmd.run_all` gives.
pub fn whole_output(output: &Output) -> Reply {
    Reply::new(output.report()).with_retcode(output.code)
}

pub fn old_and_new(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}

/// Hides the login of every web address in the text.
pub fn without_logins(text: &str) -> String {
    let hide = |word: &str| match word.find("http://").or_else(|| word.find("https://")) {
        Some(start) => format!("{}{}", &word[..start], brine_files::redact(&word[start..])),
        None => word.to_owned(),
    };
    text.split_inclusive(char::is_whitespace).map(hide).collect()
}

/// Like [`Output::checked`], for programs that repeat addresses in their complaints.
pub fn checked(output: Output) -> Result<Output> {
    output.checked().map_err(|problem| error!("{}", without_logins(problem.message())))
}
