//! Sends results to standard output or to `--out-file`, through the chosen outputter.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use brine_diagnostic::{Explain, Result};
use brine_formats::yaml;
use brine_function::Args;
use brine_output::{Outputter, Palette, Settings};
use brine_value::{Map, Value};

use crate::exit::{Status, Stop};

pub struct Printer {
    chosen: Option<Outputter>,
    settings: Settings,
    file: Option<File>,
}

#[derive(Args)]
struct Destination {
    /// The outputter for every result.
    output: Option<String>,
    /// A file to write in place of standard output.
    output_file: Option<PathBuf>,
    /// Whether that file keeps what it holds.
    output_file_append: bool,
    /// Whether to colour; by default, on a terminal.
    color: Option<bool>,
    /// Never colour.
    no_color: bool,
    /// Always colour.
    force_color: bool,
    /// A YAML file of colour names and escape codes.
    color_theme: Option<PathBuf>,
}

impl Printer {
    /// Opens the output file at once, so that no work is done whose result could not be kept.
    pub fn new(settings: &Map) -> Result<Self, Stop> {
        let destination = Destination::from_map(settings)?;
        let open = |path: &PathBuf| {
            let append = destination.output_file_append;
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .append(append)
                .truncate(!append)
                .open(path);
            file.explain(|| format!("cannot write {}", path.display()))
                .map_err(|problem| Status::USAGE.because(problem))
        };
        let file = destination
            .output_file
            .as_ref()
            .filter(|path| !path.as_os_str().is_empty())
            .map(open)
            .transpose()?;
        let palette = if destination.wants_colour() {
            themed(destination.color_theme.as_deref())
        } else {
            Palette::Plain
        };
        let chosen =
            destination.output.as_deref().filter(|name| !name.is_empty()).map(Outputter::named);
        Ok(Self { chosen, settings: Settings::new(settings, palette)?, file })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// `suited` is the outputter that the data asks for, which the user's choice overrides.
    pub fn outputter_for(&self, suited: Outputter) -> Outputter {
        // `output: highstate` in a configuration file must not garble other functions' results.
        self.chosen.filter(|chosen| *chosen != Outputter::Highstate).unwrap_or(suited)
    }

    pub fn print(&mut self, data: &Value, suited: Outputter, retcode: i32) -> Result<(), Stop> {
        let outputter = self.outputter_for(suited);
        self.settings.failed = retcode != 0;
        let write = |out: &mut dyn Write| {
            let mut written = Ok(());
            let rest = outputter.format_in_pieces(data, &self.settings, &mut |piece| {
                if written.is_ok() {
                    written = out.write_all(piece.as_bytes());
                }
            });
            written.and_then(|()| write_line(out, rest))
        };
        judged(match &mut self.file {
            Some(file) => write(file),
            None => on_standard_output(write),
        })
    }
}

impl Destination {
    fn wants_colour(&self) -> bool {
        let by_default = || {
            let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
            !refused && self.output_file.is_none() && io::stdout().is_terminal()
        };
        self.force_color || (!self.no_color && self.color.unwrap_or_else(by_default))
    }
}

fn themed(theme: Option<&Path>) -> Palette {
    let read =
        |path: &Path| -> Result<_> { Ok(yaml::load(&std::fs::read_to_string(path)?)?.parse()?) };
    let codes = theme.filter(|path| !path.as_os_str().is_empty()).and_then(|path| {
        read(path)
            .inspect_err(|problem| {
                tracing::warn!("cannot use the colour theme {}: {problem}", path.display())
            })
            .ok()
    });
    Palette::Coloured(codes.unwrap_or_default())
}

/// Prints nothing for empty text.
pub fn print_line(text: String) -> Result<(), Stop> {
    judged(on_standard_output(|out| write_line(out, text)))
}

fn on_standard_output(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    brine_output::progress::suspended(|| write(&mut io::stdout().lock()))
}

fn write_line(out: &mut dyn Write, mut text: String) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    text.push('\n');
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}

fn judged(written: io::Result<()>) -> Result<(), Stop> {
    match written {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written
            .explain(|| "cannot write the result")
            .map_err(|problem| Status::CANNOT_WRITE.because(problem)),
    }
}
