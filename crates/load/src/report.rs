//! Printing each figure beside its goal, as soon as it is known.

use std::process::ExitCode;
use std::time::Instant;

pub struct Report {
    answers_only: bool,
    missed: usize,
    started: Instant,
}

impl Report {
    pub fn new(answers_only: bool) -> Self {
        Self { answers_only, missed: 0, started: Instant::now() }
    }

    pub fn heading(&self, heading: &str) {
        println!("\n{heading}");
    }

    /// A figure that has no goal.
    pub fn note(&self, subject: &str, figure: f64, unit: &str) {
        println!("  {subject:<54}{figure:>9.1} {unit}");
    }

    /// A figure of time or memory.
    pub fn under(&mut self, subject: &str, figure: f64, unit: &str, limit: f64) {
        if self.answers_only {
            return self.note(subject, figure, unit);
        }
        let (shown, goal) = (format!("{figure:>9.1} {unit}"), format!("under {limit} {unit}"));
        self.judge(subject, &shown, &goal, figure < limit);
    }

    pub fn exactly(&mut self, subject: &str, count: usize, goal: usize) {
        self.judge(subject, &format!("{count:>9}"), &goal.to_string(), count == goal);
    }

    pub fn conclude(&self) -> ExitCode {
        let seconds = self.started.elapsed().as_secs();
        if self.missed == 0 {
            println!("\nEvery goal is met, after {seconds} s");
            ExitCode::SUCCESS
        } else {
            println!("\nGoals missed: {}, after {seconds} s", self.missed);
            ExitCode::FAILURE
        }
    }

    fn judge(&mut self, subject: &str, figure: &str, goal: &str, is_met: bool) {
        self.missed += usize::from(!is_met);
        let verdict = if is_met { "ok" } else { "MISSED" };
        println!("  {subject:<54}{figure:<14}goal: {goal:<14}{verdict}");
    }
}
