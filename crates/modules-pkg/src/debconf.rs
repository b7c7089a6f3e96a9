//! Answers to the questions that Debian packages ask.

use std::collections::BTreeMap;
use std::path::Path;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::Template;

use crate::machine::download;
use crate::options::Options;
use crate::provider::apt::tool;

pub const MODULE: Module = Module {
    name: "debconf",
    doc: "Answers to the questions that Debian packages ask when they are installed.",
    functions: &[GET_SELECTIONS, SHOW, SET, SET_FILE, SET_TEMPLATE],
    states: &[SET_STATE, SET_FILE_STATE],
};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Answer {
    package: String,
    question: String,
    kind: String,
    value: String,
}

/// Every answer in debconf's database.
struct Answers(Vec<Answer>);

/// Makes sure that a package's questions have these answers.
#[state(name = "set")]
pub fn set_state(
    cx: &Context,
    /// The package.
    name: String,
    /// A `type` and a `value` for each question.
    data: BTreeMap<String, Map>,
) -> Result<Plan> {
    let current = answers(cx)?;
    let mut pending = Vec::new();
    for (question, answer) in data {
        let (Some(kind), Some(value)) = (answer.get_str("type"), answer.get("value")) else {
            bail!("the answer to `{question}` needs a `type` and a `value`");
        };
        let value =
            if kind == "boolean" { value.is_truthy().to_string() } else { value.to_string() };
        let answer = Answer {
            package: name.clone(),
            question,
            kind: kind.into(),
            value: value.trim_end_matches('\n').into(),
        };
        if !current.0.contains(&answer) {
            pending.push(answer);
        }
    }
    if pending.is_empty() {
        return Ok(Plan::unchanged("The answers are set already"));
    }
    let changes =
        pending.iter().map(|answer| (&answer.question, format!("New value: {}", answer.shown())));
    Ok(Plan::change("The answers would be set", changes.collect(), move |cx, outcome| {
        feed(cx, pending.iter().map(Answer::line).collect::<Result<String>>()?)?;
        outcome.changes.extend(pending.iter().map(|answer| (&answer.question, answer.shown())));
        outcome.say("Set the answers");
        Ok(())
    }))
}

/// Loads answers from a file, on every run.
#[state(name = "set_file")]
pub fn set_file_state(
    /// Only names the state.
    #[arg(name = "name")]
    _name: Value,
    /// A file as `debconf-get-selections` writes it.
    source: String,
    /// The engine to render the file with.
    template: Option<String>,
    /// Variables for the template, over `defaults`.
    context: Option<Map>,
    /// Variables for the template.
    defaults: Option<Map>,
    /// The environment that a `salt://` source is in.
    saltenv: Option<String>,
) -> Plan {
    Plan::change("The answers would be loaded", Map::new(), move |cx, outcome| {
        match template.filter(|engine| !engine.is_empty()) {
            Some(engine) => set_template(cx, source, engine, context, defaults, saltenv)?,
            None => set_file(cx, source, saltenv)?,
        };
        outcome.say("Loaded the answers");
        Ok(())
    })
}

/// Lists each package's answers as question, type and value.
#[function]
pub fn get_selections(
    cx: &Context,
    /// Whether questions with an empty answer are listed too.
    #[arg(default = true)]
    fetchempty: bool,
) -> Result<Map> {
    let mut selections = BTreeMap::<_, Vec<_>>::new();
    let answers = answers(cx)?;
    for answer in answers.0.iter().filter(|answer| fetchempty || !answer.value.is_empty()) {
        selections.entry(&answer.package).or_default().push(list![
            &answer.question,
            &answer.kind,
            &answer.value
        ]);
    }
    Ok(selections.into_iter().collect())
}

/// Lists one package's answers, or gives null if it has none.
#[function]
pub fn show(
    cx: &Context,
    /// The package.
    name: String,
) -> Result<Option<Value>> {
    Ok(get_selections(cx, true)?.remove(&name))
}

/// Sets one answer.
#[function]
pub fn set(
    cx: &Context,
    /// The package.
    package: String,
    /// The question.
    question: String,
    /// The question's type, such as `string`, `boolean` or `select`.
    #[arg(name = "type")]
    kind: String,
    /// The answer.
    value: String,
    /// Further words of the answer.
    #[arg(rest)]
    extra: Vec<String>,
) -> Result<bool> {
    let value = [vec![value], extra].concat().join(" ");
    let value = if kind == "boolean" { value.to_lowercase() } else { value };
    feed(cx, Answer { package, question, kind, value }.line()?).map(|()| true)
}

/// Loads answers from a file.
#[function(lenient)]
pub fn set_file(
    cx: &Context,
    /// A file as `debconf-get-selections` writes it.
    path: String,
    /// The environment that a `salt://` path is in.
    saltenv: Option<String>,
) -> Result<bool> {
    load(cx, &download(cx, &path, &Options { saltenv, ..Options::default() })?).map(|()| true)
}

/// Loads answers from a template.
#[function(lenient)]
pub fn set_template(
    cx: &Context,
    /// A template of a file as `debconf-get-selections` writes it.
    path: String,
    /// The engine to render it with.
    template: String,
    /// Variables for the template, over `defaults`.
    context: Option<Map>,
    /// Variables for the template.
    defaults: Option<Map>,
    /// The environment that a `salt://` path is in.
    saltenv: Option<String>,
) -> Result<bool> {
    let source = read(&download(cx, &path, &Options { saltenv, ..Options::default() })?)?;
    let variables = defaults.into_iter().chain(context).flatten().collect();
    let input = Template { variables, ..Template::new(&path, &source) };
    feed(cx, cx.renderer().render_text(cx, &template, &input)?).map(|()| true)
}

pub fn load(cx: &Context, file: &Path) -> Result<()> {
    feed(cx, read(file)?)
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).explain(|| format!("cannot read {}", file.display()))
}

/// The answers go through a pipe, since some are passwords.
fn feed(cx: &Context, selections: impl Into<Vec<u8>>) -> Result<()> {
    tool(cx, "debconf-set-selections").stdin(selections).change()
}

fn answers(cx: &Context) -> Result<std::sync::Arc<Answers>> {
    cx.facts().get_or_load(|| {
        let report = tool(cx, "debconf-get-selections").read().map_err(|problem| {
            problem.note("`debconf-get-selections` comes with the package debconf-utils")
        })?;
        Ok(Answers(report.lines().filter_map(Answer::parse).collect()))
    })
}

impl Answer {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(4, '\t').map(String::from);
        let package = fields.next().filter(|package| !package.starts_with('#'))?;
        Some(Self {
            package,
            question: fields.next()?,
            kind: fields.next()?,
            value: fields.next().unwrap_or_default(),
        })
    }

    fn line(&self) -> Result<String> {
        let Self { package, question, kind, value } = self;
        let value = value.trim_end_matches('\n');
        if [package, question, kind].iter().any(|word| word.contains(char::is_whitespace))
            || value.contains('\n')
        {
            bail!(
                "the answer to `{question}` has several lines, or a space in its package, question or type"
            );
        }
        // The blank line keeps a value that ends in a backslash from swallowing the next answer.
        Ok(format!("{package} {question} {kind} {value}\n\n"))
    }

    fn shown(&self) -> &str {
        if self.kind == "password" { "(password hidden)" } else { &self.value }
    }
}
