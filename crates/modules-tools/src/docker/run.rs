//! Making containers, and running commands in them.

use std::time::Instant;

use brine_function::prelude::*;

use super::container::{Container, Status, Streams};
use super::engine::{Client, Engine, Fields};
use super::image;
use super::spec::{Options, Spec};
use crate::arguments::Words;

/// Makes a container, after pulling its image if that is missing.
#[function]
pub fn create(
    cx: &Context,
    /// The image.
    image: String,
    /// The container's name, by default one that the engine makes up.
    name: Option<String>,
    /// Also starts it.
    start: bool,
    #[arg(flatten)] client: Client,
    #[arg(flatten)] options: Options,
) -> Result<Map> {
    let (engine, spec) = (client.engine(cx)?, options.spec(&image)?);
    spec.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    image::pull_if_missing(cx, &engine, &image)?;
    let started = Instant::now();
    let (container, mut report) = Container::create(&engine, name.as_deref(), &spec)?;
    report.extend(
        map! { "Name" => container.name(), "Time_Elapsed" => started.elapsed().as_secs_f64() },
    );
    if start {
        container.act("start")?;
        report.insert("Started", true);
    }
    Ok(report)
}

#[derive(Args)]
pub struct OneRun {
    /// The image, which is pulled if it is missing.
    image: String,
    /// The container's name.
    name: Option<String>,
    /// Does not wait for it.
    #[arg(keyword)]
    bg: bool,
    /// First removes a stopped container of this name.
    #[arg(keyword)]
    replace: bool,
    /// With `replace`, also a running one.
    #[arg(keyword)]
    force: bool,
    #[arg(flatten)]
    client: Client,
    #[arg(flatten)]
    options: Options,
}

impl OneRun {
    fn run(&self, cx: &Context, mut spec: Spec, report: &mut Map) -> Result<()> {
        let engine = self.client.engine(cx)?;
        image::pull_if_missing(cx, &engine, &self.image)?;
        if let Some(old) =
            self.name.as_ref().map(|name| Container::named(&engine, name)).transpose()?.flatten()
        {
            if !self.replace || (old.status() != Status::Stopped && !self.force) {
                bail!("{} exists; set `replace`, and `force` if it runs", old.name());
            }
            old.remove(self.force, false)?;
            report.insert("Replaces", list![old.id]);
        }
        // The engine would remove it before its output and exit status could be read.
        let removes = !self.bg
            && spec
                .request
                .child("HostConfig")
                .remove("AutoRemove")
                .is_some_and(|flag| flag.is_truthy());
        let started = Instant::now();
        let (container, answer) = Container::create(&engine, self.name.as_deref(), &spec)?;
        report.extend(answer);
        report.insert("Name", container.name());
        let attempt = container
            .act("start")
            .and_then(|()| if self.bg { Ok(()) } else { finish(&container, report) });
        report.insert("Time_Elapsed", started.elapsed().as_secs_f64());
        let removal = if removes { container.remove(false, false) } else { Ok(()) };
        attempt.and(removal)
    }
}

fn finish(container: &Container, report: &mut Map) -> Result<()> {
    let engine = &container.engine;
    report.insert(
        "ExitCode",
        engine.post(&container.path("wait")).patiently().send()?.at("StatusCode"),
    );
    let log =
        engine.get(&container.path("logs")).query("stdout", true).query("stderr", true).bytes();
    match log.map(|log| Streams::parse(&log, container.details.at("Config.Tty").is_truthy())) {
        Ok(streams) => drop(report.insert("Logs", String::from_utf8_lossy(&streams.both))),
        // Some log drivers cannot be read.
        Err(problem) => tracing::warn!("cannot read the output of {}: {problem}", container.name()),
    }
    Ok(())
}

/// Makes a container, starts it and waits for it. Gives its `Logs` and `ExitCode`.
#[function]
pub fn run_container(cx: &Context, #[arg(flatten)] run: OneRun) -> Result<Map> {
    let (spec, mut report) = (run.options.spec(&run.image)?, Map::new());
    spec.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    run.run(cx, spec, &mut report).map(|()| report)
}

/// Runs a container to its end, every time unless `creates`, `onlyif` or `unless` prevents it.
#[state(name = "run", unsupported = "watch_action start shutdown_timeout follow")]
pub fn run_once(
    /// With false, the state succeeds whatever the exit status is.
    #[arg(default = true)]
    failhard: bool,
    #[arg(flatten)] run: OneRun,
) -> Result<Plan> {
    let spec = run.options.spec(&run.image)?;
    Ok(Plan::change("The container would be run", Map::new(), move |cx, outcome| {
        outcome.warnings.clone_from(&spec.warnings);
        run.run(cx, spec, &mut outcome.changes)?;
        match outcome.changes.get("ExitCode").cloned() {
            Some(code) if failhard && code.is_truthy() => {
                bail!("the container exited with status {code}")
            }
            Some(code) => outcome.say(format!("The container exited with status {code}")),
            None => outcome.say("Started the container"),
        }
        Ok(())
    }))
}

#[derive(Args)]
pub struct Execution {
    /// The container.
    name: String,
    /// The command.
    cmd: String,
    /// With false, the command is split into words and not given to `sh`.
    #[arg(keyword, default = true)]
    python_shell: bool,
    /// Has no effect, since output is never logged.
    #[arg(keyword, name = "output_loglevel")]
    _output_loglevel: Option<String>,
    /// Lets the call succeed whatever the exit status is.
    #[arg(keyword)]
    ignore_retcode: bool,
}

impl Execution {
    fn reply(&self, cx: &Context, value: impl FnOnce(&Streams, i32) -> Value) -> Result<Reply> {
        let engine = Engine::new(cx)?;
        let words = if self.python_shell {
            list!["/bin/sh", "-c", &self.cmd]
        } else {
            Value::from(&self.cmd).parse::<Words>()?.iter().collect()
        };
        let request = map! { "Cmd" => words, "AttachStdout" => true, "AttachStderr" => true };
        let made = engine
            .post(&Container::require(&engine, &self.name)?.path("exec"))
            .json(request)
            .send()?;
        let path = format!("/exec/{}", made.text("Id"));
        let output = engine
            .post(&format!("{path}/start"))
            .json(map! { "Detach" => false })
            .patiently()
            .bytes()?;
        let ending = engine.get(&format!("{path}/json")).send()?;
        let code = ending.at("ExitCode").parse().explain(|| "Docker gave no exit status")?;
        let reply = Reply::new(value(&Streams::parse(&output, false), code));
        Ok(reply.with_retcode(if self.ignore_retcode { 0 } else { code }))
    }
}

fn trimmed(output: &[u8]) -> Value {
    String::from_utf8_lossy(output).trim_end().into()
}

/// Runs a command in a container, and gives its output.
#[function(unsupported = "stdin keep_env exec_driver")]
pub fn run(cx: &Context, #[arg(flatten)] execution: Execution) -> Result<Reply> {
    execution.reply(cx, |streams, _| trimmed(&streams.both))
}

/// Runs a command in a container, and gives its `stdout`, `stderr` and `retcode`.
#[function(unsupported = "stdin keep_env exec_driver")]
pub fn run_all(cx: &Context, #[arg(flatten)] execution: Execution) -> Result<Reply> {
    execution.reply(cx, |streams, code| {
        map! { "retcode" => code, "stdout" => trimmed(&streams.stdout), "stderr" => trimmed(&streams.stderr) }.into()
    })
}

/// Runs a command in a container, and gives its standard output.
#[function(unsupported = "stdin keep_env exec_driver")]
pub fn run_stdout(cx: &Context, #[arg(flatten)] execution: Execution) -> Result<Reply> {
    execution.reply(cx, |streams, _| trimmed(&streams.stdout))
}

/// Runs a command in a container, and gives its standard error.
#[function(unsupported = "stdin keep_env exec_driver")]
pub fn run_stderr(cx: &Context, #[arg(flatten)] execution: Execution) -> Result<Reply> {
    execution.reply(cx, |streams, _| trimmed(&streams.stderr))
}

/// Runs a command in a container, and gives its exit status.
#[function(unsupported = "stdin keep_env exec_driver")]
pub fn retcode(cx: &Context, #[arg(flatten)] execution: Execution) -> Result<Reply> {
    execution.reply(cx, |_, code| code.into())
}
