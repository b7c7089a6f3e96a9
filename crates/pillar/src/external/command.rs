//! External pillars that run a command and read its output.

use brine_formats::{SyntaxError, json, yaml};
use brine_function::{Args, Explain, Result, bail, error};
use brine_host::process::Command;
use brine_value::{Map, Value};

use super::Call;

#[derive(Args)]
struct Settings {
    /// The command line, with `%s` for the minion's id.
    command: String,
}

/// Salt runs this one without a shell.
pub fn json(call: &Call<'_>) -> Result<Map> {
    let Settings { command } = call.arguments()?;
    let words = shlex::split(&command).explain(|| "the command has an unclosed quote")?;
    let mut words = words.iter().map(|word| word.replace("%s", &call.cx.config().id));
    let program = words.next().explain(|| "the command is empty")?;
    let output = run(&Command::within(call.cx.surroundings(), program).args(words))?;
    mapping(json::load(&output).map_err(|problem| malformed("JSON", &problem))?)
}

pub fn yaml(call: &Call<'_>) -> Result<Map> {
    let Settings { command } = call.arguments()?;
    let id = &call.cx.config().id;
    // A minion chooses its own id, and `%s` may stand inside any kind of quotes.
    if command.contains("%s") && !id.chars().all(|c| c.is_alphanumeric() || "._-@:+,=".contains(c))
    {
        bail!("the minion's id has characters that a shell would act on");
    }
    let shell = Command::within(call.cx.surroundings(), "/bin/sh");
    let output = run(&shell.arg("-c").arg(command.replace("%s", id)))?;
    mapping(yaml::load(&output).map_err(|problem| malformed("YAML", &problem))?)
}

/// The error shows neither the command nor its output, since either may hold a secret.
fn run(command: &Command) -> Result<String> {
    let output = command.run()?;
    if !output.success() {
        bail!("the command failed with exit status {}", output.code);
    }
    Ok(output.text())
}

fn malformed(format: &str, problem: &SyntaxError) -> brine_function::Diagnostic {
    error!("line {} of the command's output is not {format}", problem.line)
}

fn mapping(value: Value) -> Result<Map> {
    match value {
        Value::Map(data) => Ok(data),
        nothing if !nothing.is_truthy() => Ok(Map::new()),
        other => bail!("the command gave {}, not a mapping", other.kind()),
    }
}
