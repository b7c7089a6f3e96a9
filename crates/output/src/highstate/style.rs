//! How much of each state a report shows.

use brine_function::{Args, Verdict};
use brine_value::{FromValue, OneOrMany, TypeError, Value};

#[derive(Args)]
pub struct Style {
    /// Which states get a block, and which a line.
    #[arg(default)]
    state_output: Layout,
    /// Whether states that had nothing to do are shown.
    #[arg(default = true)]
    state_verbose: bool,
    /// The opposite of `state_verbose`.
    state_output_diff: bool,
    /// The results that the `filter` layout hides.
    state_output_exclude: OneOrMany<String>,
    /// The results that the `filter` layout shows in a line.
    state_output_terse: OneOrMany<String>,
    /// Whether times are shown.
    #[arg(default = true)]
    pub(super) state_output_profile: bool,
    /// Whether the summary has percentages.
    pub(super) state_output_pct: bool,
    /// Whether lines are laid out in columns.
    pub(super) state_tabular: bool,
    /// Whether states that share an ID are shown as one.
    pub(super) state_compress_ids: bool,
}

pub(super) enum Detail {
    Hidden,
    Line,
    Block,
}

impl Style {
    pub(super) fn detail(&self, verdict: Verdict, changed: bool) -> Detail {
        let clean = verdict == Verdict::Succeeded && !changed;
        let result = Value::from(verdict).to_string();
        let lists = |results: &[String]| {
            results.iter().flat_map(|listed| listed.split(',')).any(|listed| listed == result)
        };
        match self.state_output.blocks {
            _ if clean && (self.state_output_diff || !self.state_verbose) => Detail::Hidden,
            Blocks::Filtered if lists(&self.state_output_terse) => Detail::Line,
            Blocks::Filtered if lists(&self.state_output_exclude) => Detail::Hidden,
            Blocks::None => Detail::Line,
            Blocks::Failed if verdict != Verdict::Failed => Detail::Line,
            Blocks::Changed if clean => Detail::Line,
            _ => Detail::Block,
        }
    }

    pub(super) fn shows_ids_for_names(&self) -> bool {
        self.state_output.ids_for_names
    }
}

#[derive(Default)]
struct Layout {
    blocks: Blocks,
    ids_for_names: bool,
}

#[derive(Default)]
enum Blocks {
    #[default]
    All,
    None,
    Failed,
    Changed,
    Filtered,
}

impl FromValue for Layout {
    const EXPECTED: &'static str = "full, terse, mixed, changes or filter, perhaps followed by _id";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let word = value.parse::<String>()?.to_lowercase();
        // Salt shows everything for a word that it does not know.
        let blocks = match word.split('_').next() {
            Some("terse") => Blocks::None,
            Some("mixed") => Blocks::Failed,
            Some("changes") => Blocks::Changed,
            Some("filter") => Blocks::Filtered,
            _ => Blocks::All,
        };
        Ok(Self { blocks, ids_for_names: word.ends_with("_id") })
    }
}
