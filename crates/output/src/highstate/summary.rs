//! The totals that end a report.

use std::fmt::Display;

use brine_function::Verdict;
use brine_value::Value;

use super::entry::Entry;
use crate::palette::push_line;
use crate::{Colour, Settings};

#[derive(Default)]
pub(super) struct Summary {
    succeeded: usize,
    pending: usize,
    failed: usize,
    pub changed: usize,
    pub warned: usize,
    serial_milliseconds: f64,
    parallel_milliseconds: f64,
}

impl Summary {
    pub fn count(&mut self, entry: &Entry<'_>, changed: bool) {
        *match entry.verdict {
            Verdict::Succeeded => &mut self.succeeded,
            Verdict::Pending => &mut self.pending,
            Verdict::Failed => &mut self.failed,
        } += entry.states;
        if changed {
            self.changed += entry.states_changed;
        }
        if entry.fields.contains_key("__parallel__") {
            self.parallel_milliseconds = self.parallel_milliseconds.max(entry.milliseconds());
        } else {
            self.serial_milliseconds += entry.milliseconds();
        }
    }

    pub fn write(&self, out: &mut String, host: &str, settings: &Settings) {
        let (palette, style) = (&settings.palette, &settings.highstate);
        let (passed, total) =
            (self.succeeded + self.pending, self.succeeded + self.pending + self.failed);
        let largest = self.succeeded.max(self.pending).max(self.failed).max(self.warned);
        let width =
            "Succeeded: ".len() + largest.checked_ilog10().map_or(0, |power| power as usize + 1);
        let rule = "-".repeat(width);
        let row = |colour, label: &str, figure: &dyn Display| {
            let line = format!(
                "{label}: {:>1$}",
                figure.to_string(),
                width.saturating_sub(label.len() + 2)
            );
            palette.paint(colour, line).to_string()
        };
        let failure_colour = if self.failed > 0 { Colour::Red } else { Colour::Cyan };

        push_line!(
            out,
            "{}",
            palette.paint(Colour::Cyan, format_args!("\nSummary for {host}\n{rule}"))
        );
        push_line!(out, "{}{}", row(Colour::Green, "Succeeded", &passed), self.breakdown(settings));
        push_line!(out, "{}", row(failure_colour, "Failed", &self.failed));
        if style.state_output_pct && total > 0 {
            let percent =
                |count| Value::from((count as f64 / total as f64 * 10_000.0).round() / 100.0);
            push_line!(out, "{}", row(Colour::Green, "Success %", &percent(passed)));
            push_line!(out, "{}", row(failure_colour, "Failure %", &percent(self.failed)));
        }
        if self.warned > 0 {
            push_line!(out, "{}", row(Colour::LightRed, "Warnings", &self.warned));
        }
        push_line!(
            out,
            "{}",
            palette.paint(
                Colour::Cyan,
                format_args!("{rule}\nTotal states run: {total:>0$}", width - 7)
            )
        );
        if style.state_output_profile {
            let elapsed = self.serial_milliseconds + self.parallel_milliseconds;
            let (elapsed, unit) =
                if elapsed > 999.0 { (elapsed / 1000.0, "s") } else { (elapsed, "ms") };
            let line = format_args!("Total run time: {elapsed:>0$.3} {unit}", width - 5);
            push_line!(out, "{}", palette.paint(Colour::Cyan, line));
        }
    }

    fn breakdown(&self, settings: &Settings) -> String {
        let parts: Vec<_> = [
            (Colour::LightYellow, "unchanged", self.pending),
            (Colour::Green, "changed", self.changed),
        ]
        .into_iter()
        .filter(|(_, _, count)| *count > 0)
        .map(|(colour, label, count)| {
            settings.palette.paint(colour, format_args!("{label}={count}")).to_string()
        })
        .collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}
