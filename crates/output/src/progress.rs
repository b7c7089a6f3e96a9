//! A line on the terminal that follows a run, and leaves nothing behind.

use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use brine_function::services::Progress;
use brine_value::{Map, Value};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// There is one terminal, which log lines share.
static SCREEN: OnceLock<MultiProgress> = OnceLock::new();

static STYLE: LazyLock<ProgressStyle> = LazyLock::new(|| {
    ProgressStyle::with_template("{spinner} {bar:20.cyan} {pos}/{len} {prefix}{elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar())
});

/// Lifts any progress lines while `print` writes to the terminal.
pub fn suspended<T>(print: impl FnOnce() -> T) -> T {
    match SCREEN.get() {
        Some(screen) => screen.suspend(print),
        None => print(),
    }
}

/// Counts finished steps, and names the one under way.
pub struct Meter {
    bar: ProgressBar,
    changed: usize,
    failed: usize,
}

impl Meter {
    pub fn start(steps: usize) -> Self {
        let bar = ProgressBar::new(steps as u64).with_style(STYLE.clone());
        let bar = SCREEN.get_or_init(MultiProgress::new).add(bar);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self { bar, changed: 0, failed: 0 }
    }

    pub fn working_on(&self, step: &str) {
        self.bar.set_message(step.replace(char::is_control, " "));
    }

    pub fn step_done(&mut self, changed: bool, failed: bool) {
        self.changed += usize::from(changed);
        self.failed += usize::from(failed);
        let counts = [(self.changed, "changed"), (self.failed, "failed")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        self.bar.set_prefix(
            counts.map(|(count, label)| format!("{count} {label}, ")).collect::<String>(),
        );
        self.bar.inc(1);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Shows a meter for each state run under way.
#[derive(Default)]
pub struct StateMeters(Mutex<Vec<Meter>>);

impl StateMeters {
    fn meters(&self) -> MutexGuard<'_, Vec<Meter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress for StateMeters {
    fn run_started(&self, states: usize) {
        self.meters().push(Meter::start(states));
    }

    fn state_started(&self, id: &str, function: &str) {
        if let Some(meter) = self.meters().last() {
            meter.working_on(&format!("{function} {id}"));
        }
    }

    fn state_finished(&self, _key: &str, report: &Map) {
        if let Some(meter) = self.meters().last_mut() {
            let failed = report.get("result") == Some(&Value::Bool(false));
            meter.step_done(report.get("changes").is_some_and(Value::is_truthy), failed);
        }
    }

    fn run_finished(&self) {
        self.meters().pop();
    }
}
