//! The options that choose how results are shown.

use std::path::PathBuf;

use brine_value::Map;
use clap::Args;
use clap::builder::BoolishValueParser;

use super::Overrides;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// The outputter: nested, highstate, json, yaml, txt, raw, pprint, table, key, newline_values_only or quiet
    #[arg(long = "out", visible_alias = "output", value_name = "OUTPUTTER")]
    output: Option<String>,
    /// Indent by this many spaces; a negative number gives one line
    #[arg(
        long = "out-indent",
        visible_alias = "output-indent",
        value_name = "SPACES",
        allow_negative_numbers = true
    )]
    output_indent: Option<i64>,
    /// Write the result to this file
    #[arg(long = "out-file", visible_alias = "output-file", value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Add to that file instead of replacing it
    #[arg(long = "out-file-append", visible_alias = "output-file-append")]
    output_file_append: bool,
    /// Never use colour
    #[arg(long, visible_alias = "no-colour")]
    no_color: bool,
    /// Use colour even in a pipe or a file
    #[arg(long, visible_alias = "force-colour")]
    force_color: bool,
    /// Which states are shown in full: full, terse, mixed, changes or filter; add _id to show IDs for names
    #[arg(long, alias = "state_output", value_name = "LAYOUT")]
    state_output: Option<String>,
    /// Whether to show states that had nothing to do
    #[arg(long, alias = "state_verbose", value_name = "True|False", value_parser = BoolishValueParser::new())]
    state_verbose: Option<bool>,
    /// Show only states that changed something or failed
    #[arg(long = "output-diff")]
    state_output_diff: bool,
}

impl OutputOptions {
    pub fn apply(&self, settings: &mut Map) {
        settings.set("output", self.output.as_ref());
        settings.set("output_indent", self.output_indent);
        settings.set("output_file", self.output_file.as_ref());
        settings.switch_on("output_file_append", self.output_file_append);
        settings.switch_on("no_color", self.no_color);
        settings.switch_on("force_color", self.force_color);
        settings.set("state_output", self.state_output.as_ref());
        settings.set("state_verbose", self.state_verbose);
        settings.switch_on("state_output_diff", self.state_output_diff);
    }
}
