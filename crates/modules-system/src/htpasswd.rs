//! Files of web passwords, through `htpasswd`. A password reaches it on standard input.

use std::path::{Path, PathBuf};

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;
use brine_host::process::Output;

use crate::machine::{editing, one_line, operand, tool};

pub const APACHE: Module = Module {
    name: "apache",
    doc: "The Apache web server.",
    functions: &[USERADD, USERDEL],
    states: &[],
};

pub const MODULE: Module = Module {
    name: "webutil",
    doc: "Files of web passwords.",
    functions: &[USERADD, USERDEL, VERIFY],
    states: &[USER_ABSENT, USER_EXISTS],
};

/// Makes sure that a password file has a user.
#[state(strict)]
#[expect(clippy::too_many_arguments, reason = "these are Salt's")]
fn user_exists(
    cx: &Context,
    /// The user.
    name: String,
    /// The password.
    password: String,
    /// The file.
    htpasswd_file: PathBuf,
    /// Letters of options for `htpasswd`, such as `B` for bcrypt.
    #[arg(default)]
    options: String,
    /// Write the entry on every run.
    force: bool,
    /// Who runs `htpasswd`.
    runas: Option<String>,
    /// Replace the entry if its password is another.
    update: bool,
) -> Result<Plan> {
    let login = Login { pwfile: htpasswd_file, user: name.clone(), password, opts: options, runas };
    if !force && has_user(&login.pwfile, &name)? && (!update || login.is_valid(cx)?) {
        return Ok(Plan::unchanged(format!("{name} is in the file already")));
    }
    let changes = map! { &name => true };
    Ok(Plan::change(
        format!("{name} would be written to the file"),
        changes.clone(),
        move |cx, outcome| {
            login.add(cx)?.checked()?;
            outcome.changes = changes;
            outcome.say(format!("{name} was written to the file"));
            Ok(())
        },
    ))
}

/// Makes sure that a password file lacks a user.
#[state(strict)]
fn user_absent(
    /// The user.
    name: String,
    /// The file.
    htpasswd_file: PathBuf,
    /// Who runs `htpasswd`.
    runas: Option<String>,
) -> Result<Plan> {
    if !has_user(&htpasswd_file, &name)? {
        return Ok(Plan::unchanged(format!("{name} is absent from the file already")));
    }
    let changes = map! { &name => true };
    Ok(Plan::change(
        format!("{name} would be removed from the file"),
        changes.clone(),
        move |cx, outcome| {
            delete(cx, &htpasswd_file, &name, runas.as_deref())?.checked()?;
            outcome.changes = changes;
            outcome.say(format!("{name} was removed from the file"));
            Ok(())
        },
    ))
}

#[derive(Args)]
struct Login {
    /// The file.
    pwfile: PathBuf,
    /// The user.
    user: String,
    /// The password.
    password: String,
    /// Letters of options for `htpasswd`, such as `B` for bcrypt.
    #[arg(default)]
    opts: String,
    /// Who runs `htpasswd`.
    runas: Option<String>,
}

impl Login {
    fn add(&self, cx: &Context) -> Result<Output> {
        let _editing = editing();
        self.run(cx, if self.pwfile.exists() { "" } else { "c" })
    }

    fn is_valid(&self, cx: &Context) -> Result<bool> {
        Ok(self.pwfile.exists() && self.run(cx, "v")?.success())
    }

    fn run(&self, cx: &Context, mode: &str) -> Result<Output> {
        let htpasswd =
            tool(cx, "htpasswd", "apache2-utils or httpd-tools")?.runas(self.runas.as_deref());
        let flags = format!("-i{mode}{}", self.opts.replace('b', ""));
        let password = format!("{}\n", one_line("password", &self.password)?);
        htpasswd
            .arg(flags)
            .arg(&self.pwfile)
            .arg(operand(one_line("user", &self.user)?)?)
            .stdin(password)
            .run()
    }
}

/// Adds a user or changes their password, and returns the output and status of `htpasswd`.
#[function]
fn useradd(cx: &Context, #[arg(flatten)] login: Login) -> Result<Reply> {
    let output = login.add(cx)?;
    Ok(Reply::new(output.report()).with_retcode(output.code))
}

/// Removes a user, and returns what `htpasswd` says.
#[function]
fn userdel(
    cx: &Context,
    /// The file.
    pwfile: PathBuf,
    /// The user.
    user: String,
    /// Who runs `htpasswd`.
    runas: Option<String>,
    /// Return its output and status.
    all_results: bool,
) -> Result<Reply> {
    let output = delete(cx, &pwfile, &user, runas.as_deref())?;
    let answer: Value = if all_results {
        output.report().into()
    } else {
        output.error_text().lines().collect::<List>().into()
    };
    Ok(Reply::new(answer).with_retcode(output.code))
}

/// Tells whether a password is a user's.
#[function]
fn verify(cx: &Context, #[arg(flatten)] login: Login) -> Result<bool> {
    login.is_valid(cx)
}

fn delete(cx: &Context, file: &Path, user: &str, runas: Option<&str>) -> Result<Output> {
    let _editing = editing();
    tool(cx, "htpasswd", "apache2-utils or httpd-tools")?
        .runas(runas)
        .arg("-D")
        .arg(file)
        .arg(operand(user)?)
        .run()
}

fn has_user(file: &Path, user: &str) -> Result<bool> {
    Ok(read_text(file)?
        .lines()
        .any(|line| line.split_once(':').is_some_and(|(name, _)| name == user)))
}
