//! Following a state run as it goes.

use brine_value::Map;

/// An optional service. Runs may nest, and parallel states overlap.
pub trait Progress: Send + Sync {
    fn run_started(&self, states: usize);

    /// `function` is dotted, such as `file.managed`.
    fn state_started(&self, id: &str, function: &str);

    /// `key` and `report` are the state's entry in the run's return.
    fn state_finished(&self, key: &str, report: &Map);

    fn run_finished(&self);
}
