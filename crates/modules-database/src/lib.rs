//! PostgreSQL and MySQL, through the machine's own `psql` and `mariadb` or `mysql`.
//!
//! Statements travel on standard input, so that no password is ever on a command line.

mod mysql;
mod postgres;

use std::io::Write;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::accounts::require_user;
use brine_host::fs::{Owner, Temporary};

/// The modules that this crate adds to the library.
pub static MODULES: &[Module] = &[
    mysql::MODULE,
    mysql::database::MODULE,
    mysql::grants::MODULE,
    mysql::query::MODULE,
    mysql::user::MODULE,
    postgres::MODULE,
    postgres::cluster::MODULE,
    postgres::database::MODULE,
    postgres::extension::MODULE,
    postgres::initdb::MODULE,
    postgres::language::MODULE,
    postgres::privileges::MODULE,
    postgres::role_states::GROUP_MODULE,
    postgres::role_states::USER_MODULE,
    postgres::schema::MODULE,
    postgres::tablespace::MODULE,
];

/// Salt's database functions answer a failure with an empty value, which templates test, and log the reason.
fn or_empty<T: Default + Into<Value>>(attempt: Result<T>) -> Reply {
    match attempt {
        Ok(value) => Reply::new(value),
        Err(problem) => {
            tracing::error!("{problem}");
            Reply::new(T::default()).with_retcode(1)
        }
    }
}

fn true_or_false(attempt: Result<()>) -> Reply {
    or_empty(attempt.map(|()| true))
}

/// A change that is reported as `{name: word}` once it is made, and not in a dry run.
fn change(
    task: String,
    (name, word): (&str, &'static str),
    action: impl FnOnce(&Context) -> Result<()> + 'static,
) -> Plan {
    let name = name.to_owned();
    Plan::change(format!("Would {task}"), Map::new(), move |cx, outcome| {
        action(cx).map_err(|problem| problem.context(format!("cannot {task}")))?;
        outcome.changes.insert(name, word);
        outcome.say(format!("Done: {task}"));
        Ok(())
    })
}

/// A setting from the configuration, the grains or the pillar, unless it is empty.
fn setting(cx: &Context, name: &str) -> Result<Option<String>> {
    let value = cx.call("config.option", &Arguments::new().arg(name))?;
    if !value.is_truthy() {
        return Ok(None);
    }
    value.parse().map_err(|problem| error!("the setting `{name}`: {problem}"))
}

/// Templates write an empty text where they have no value.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

/// The argument, or else the setting.
fn given_or_setting(cx: &Context, argument: &Option<String>, name: &str) -> Result<Option<String>> {
    given(argument).map_or_else(|| setting(cx, name), |text| Ok(Some(text.to_owned())))
}

/// One row of an answer, by column. Every cell is text.
type Row = Map;

fn cell<'a>(row: &'a Row, column: &str) -> &'a str {
    row.get_str(column).unwrap_or_default()
}

/// A file that only `reader`, or else this process's user, can read, and that goes when it is dropped.
fn secret_file(content: &str, reader: Option<&str>) -> Result<Temporary> {
    let attempt = || "cannot write a temporary file".to_owned();
    let mut file = Temporary::private(&std::env::temp_dir(), "").explain(attempt)?;
    file.file().write_all(content.as_bytes()).explain(attempt)?;
    if let Some(reader) = reader {
        let reader = require_user(reader)?;
        Owner::new(reader.uid, reader.gid).apply(file.path())?;
    }
    Ok(file)
}
