//! One state's return, and its two layouts.

use std::borrow::Cow;
use std::fmt::Display;

use brine_function::Verdict;
use brine_value::{Map, Value};

use super::MARGIN;
use crate::palette::push_line;
use crate::{Colour, Settings};

pub(super) struct Entry<'a> {
    pub module: &'a str,
    pub function: &'a str,
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub verdict: Verdict,
    pub run_number: i64,
    pub changes: Value,
    pub duration: Option<Value>,
    pub warnings: Option<String>,
    /// How many states this stands for, and how many of those changed something.
    pub states: usize,
    pub states_changed: usize,
    pub fields: &'a Map,
}

impl<'a> Entry<'a> {
    /// `None` if this is not a state's return.
    pub fn read(key: &'a Value, state: &'a Value) -> Option<Self> {
        let fields = state.as_map()?;
        let (module, rest) = key.as_str()?.split_once("_|-")?;
        let (rest, function) = rest.rsplit_once("_|-")?;
        let (id, name) = rest.split_once("_|-")?;
        let verdict = match fields.get("result")? {
            Value::Null => Verdict::Pending,
            result if result.is_truthy() => Verdict::Succeeded,
            _ => Verdict::Failed,
        };
        let warnings = fields.get("warnings").map(|warnings| match warnings {
            Value::List(lines) => lines.iter().map(Value::to_text).collect::<Vec<_>>().join("\n"),
            warning => warning.to_string(),
        });
        let changes = fields.get("changes").cloned().unwrap_or_default();
        Some(Self {
            module,
            function,
            id: id.into(),
            name: name.into(),
            verdict,
            run_number: fields.get("__run_num__").and_then(Value::as_i64).unwrap_or(0),
            states: 1,
            states_changed: usize::from(changes.is_truthy()),
            changes,
            duration: fields.get("duration").cloned(),
            warnings,
            fields,
        })
    }

    pub fn milliseconds(&self) -> f64 {
        let duration = self.duration.as_ref();
        duration
            .and_then(|duration| duration.to_text().trim_end_matches(" ms").parse().ok())
            .unwrap_or(0.0)
    }

    pub fn write_block(
        &self,
        out: &mut String,
        colour: Colour,
        changes: &str,
        settings: &Settings,
    ) {
        let palette = &settings.palette;
        push_line!(out, "{}", palette.paint(colour, "----------"));
        let mut field = |label: &str, value: &dyn Display| {
            push_line!(out, "    {}", palette.paint(colour, format_args!("{label:>8}: {value}")));
        };
        field("ID", &settings.defused(&self.id));
        field("Function", &format_args!("{}.{}", self.module, self.function));
        if self.shown_name(settings) != self.id {
            field("Name", &settings.defused(&self.name));
        }
        field("Result", &Value::from(self.verdict));
        field("Comment", &settings.defused(&self.comment()));
        if let Some((started, duration)) = self.times(settings) {
            field("Started", started);
            field("Duration", &format_args!("{duration} ms"));
        }
        push_line!(out, "{}", palette.paint(colour, format_args!("     Changes:   {changes}")));
        if let Some(warnings) = &self.warnings {
            let lines = textwrap::wrap(&warnings.replace('\n', " "), 80 - MARGIN)
                .join(&format!("\n{:MARGIN$}", ""));
            push_line!(
                out,
                "   {}",
                palette.paint(Colour::LightRed, format_args!(" Warnings: {lines}"))
            );
        }
    }

    pub fn write_line(&self, out: &mut String, colour: Colour, settings: &Settings) {
        let (palette, tabular) = (&settings.palette, settings.highstate.state_tabular);
        let (Self { module, function, .. }, name) =
            (self, settings.defused(self.shown_name(settings)));
        let result = match self.verdict {
            Verdict::Failed => "Failed",
            Verdict::Pending => "Differs",
            Verdict::Succeeded if self.changes.is_truthy() => "Changed",
            Verdict::Succeeded => "Clean",
        };
        if let Some(warnings) = &self.warnings {
            let end = if tabular { "\n" } else { "" };
            out.push_str(&format!(
                "{}{end}",
                palette.paint(Colour::LightRed, format_args!("Warnings:\n{warnings}"))
            ));
        }
        let times = self.times(settings).map(|(started, duration)| (started, duration.to_string()));
        if tabular {
            let times = times
                .map(|(started, duration)| format!("{started} [{duration:>7} ms] "))
                .unwrap_or_default();
            let line = format_args!("{times}{module:>10}.{function:<10} {result:7}   Name: {name}");
            push_line!(out, "{}", palette.paint(colour, line));
        } else {
            let times = times.map(|(started, duration)| {
                format!(" - Started: {started} - Duration: {duration} ms")
            });
            let times = times.unwrap_or_default();
            let line = format_args!(
                " Name: {name} - Function: {module}.{function} - Result: {result}{times}"
            );
            push_line!(out, " {}", palette.paint(colour, line));
        }
    }

    fn shown_name(&self, settings: &Settings) -> &str {
        if settings.highstate.shows_ids_for_names() { &self.id } else { &self.name }
    }

    fn times(&self, settings: &Settings) -> Option<(&Value, &Value)> {
        self.fields
            .get("start_time")
            .zip(self.duration.as_ref())
            .filter(|_| settings.highstate.state_output_profile)
    }

    fn comment(&self) -> String {
        let comment = self.fields.get("comment").map(Value::to_text).unwrap_or_default();
        let mut comment = comment.trim().replace('\n', &format!("\n{:MARGIN$}", ""));
        match self.fields.get("data") {
            Some(Value::Map(data)) => {
                comment.extend(data.iter().map(|(key, value)| format!("\n\t\t{key}: {value}")))
            }
            Some(Value::List(data)) => comment.extend(data.iter().map(|item| format!(" {item}"))),
            Some(data) => comment.push_str(&format!(" {data}")),
            None => {}
        }
        comment
    }
}
