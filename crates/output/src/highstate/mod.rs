//! The report of a state run.

mod compress;
mod entry;
mod style;
mod summary;

use brine_function::Verdict;
use brine_value::{Map, Value, split_lines};

use crate::palette::push_line;
use crate::{Colour, Settings, nested};
use entry::Entry;
use style::Detail;
pub use style::Style;
use summary::Summary;

/// The column where comments and changes start.
const MARGIN: usize = 14;

/// `data` maps minions to their returns, perhaps wrapped as a runner's job. `None` if it is something else.
pub fn format(data: &Value, settings: &Settings) -> Option<String> {
    let data = data.get("return").unwrap_or(data);
    let data = data.get("data").filter(|inner| inner.as_map().is_some()).unwrap_or(data);
    let hosts = match data {
        Value::Map(hosts) => hosts,
        Value::List(_) => return None,
        scalar => return Some(scalar.to_string()),
    };
    let is_retcode =
        |host: &Value, run: &Value| host == "retcode" && run.as_i64().is_some() && hosts.len() > 1;
    let reports = hosts.iter().filter(|(host, run)| !is_retcode(host, run));
    reports.map(|(host, run)| Some(report(host, run, settings)?.text)).collect()
}

struct Report {
    text: String,
    changed: bool,
}

fn report(host: &Value, run: &Value, settings: &Settings) -> Option<Report> {
    let (palette, host) = (&settings.palette, host.to_text());
    let host = settings.defused(&host);
    let mut body = String::new();
    let (colour, changed) = match run {
        Value::Map(states) => write_states(&mut body, &host, states, settings)?,
        Value::List(errors) => {
            push_line!(body, "    {}", palette.paint(Colour::LightRed, "Data failed to compile:"));
            for error in errors {
                let error = format!(
                    "----------\n    {}",
                    settings.defused(&error.to_text()).replace('\n', "\n    ")
                );
                push_line!(body, "{}", palette.paint(Colour::LightRed, error));
            }
            (Colour::LightRed, false)
        }
        Value::Null => (Colour::Green, false),
        scalar => {
            for line in split_lines(&scalar.to_text()) {
                push_line!(
                    body,
                    "{}",
                    palette.paint(Colour::Green, format_args!("    {}", settings.defused(line)))
                );
            }
            (Colour::Cyan, true)
        }
    };
    Some(Report {
        text: format!("{}\n{body}", palette.paint(colour, format_args!("{host}:"))),
        changed,
    })
}

/// Returns the colour for the host's name, and whether anything changed.
fn write_states(
    out: &mut String,
    host: &str,
    states: &Map,
    settings: &Settings,
) -> Option<(Colour, bool)> {
    let style = &settings.highstate;
    let mut entries =
        states.iter().map(|(key, state)| Entry::read(key, state)).collect::<Option<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.run_number);
    if style.state_compress_ids {
        entries = compress::by_id(entries);
    }
    let (mut summary, mut host_colour) = (Summary::default(), Colour::Green);
    for entry in &entries {
        let changes = changes(entry, settings);
        summary.count(entry, changes.changed);
        let colour = match entry.verdict {
            Verdict::Failed => Colour::Red,
            Verdict::Pending => Colour::LightYellow,
            Verdict::Succeeded if changes.changed => Colour::Cyan,
            Verdict::Succeeded => Colour::Green,
        };
        if entry.verdict != Verdict::Succeeded {
            host_colour = colour;
        }
        match style.detail(entry.verdict, changes.changed) {
            Detail::Hidden => {}
            Detail::Line => entry.write_line(out, colour, settings),
            Detail::Block => {
                entry.write_block(out, colour, &changes.text, settings);
                summary.warned += usize::from(entry.warnings.is_some());
            }
        }
    }
    summary.write(out, host, settings);
    Some((host_colour, summary.changed > 0))
}

/// The text that follows `Changes:`. An orchestration step's changes are whole reports.
fn changes(entry: &Entry<'_>, settings: &Settings) -> Report {
    let indented =
        |text: &str| text.lines().map(|line| format!("\n{:MARGIN$}{line}", "")).collect::<String>();
    let changes = &entry.changes;
    if !changes.is_truthy() {
        return Report { text: String::new(), changed: false };
    }
    if changes.get("out").is_some_and(|out| out == "highstate")
        && let Some(hosts) = changes.get("ret").and_then(Value::as_map)
        && let Some(reports) =
            hosts.iter().map(|(host, run)| report(host, run, settings)).collect::<Option<Vec<_>>>()
    {
        let text = reports.iter().map(|report| indented(&report.text)).collect();
        return Report { text, changed: reports.iter().any(|report| report.changed) };
    }
    let runs_states = matches!(&*entry.name, "state.orch" | "state.orchestrate" | "state.sls");
    let text = match runs_states.then(|| format(changes, settings)).flatten() {
        Some(inner) => format!("{:MARGIN$}{}", "", indented(&inner)),
        None => format!("\n{}", nested::format(changes, MARGIN, false, settings).trim_end()),
    };
    Report { text, changed: true }
}
