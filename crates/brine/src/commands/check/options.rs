//! The options that `check`, `explain` and `diff` share.

use std::ffi::OsString;
use std::path::PathBuf;

use brine_check::Request;
use brine_formats::json::{self, DumpOptions};
use brine_formats::yaml;
use brine_value::{Map, Str, Value};
use clap::{Args, Parser, ValueEnum};

use crate::exit::Stop;
use crate::options::{self, generate};
use crate::printer::print_line;

pub fn parse<T: Parser>(words: Vec<OsString>) -> Result<T, Stop> {
    generate::if_asked(&T::command(), &words)?;
    T::try_parse_from(words).map_err(options::usage)
}

#[derive(Args)]
pub struct Shared {
    /// The folder of configuration files [default: $SALT_CONFIG_DIR, then /etc/salt]
    #[arg(short, long, value_name = "FOLDER")]
    config_dir: Option<PathBuf>,
    /// Use the minion's configuration, even if there is a master's
    #[arg(long)]
    local: bool,
    /// A folder of states, in place of the configured ones; may be repeated
    #[arg(long, value_name = "FOLDER")]
    file_root: Vec<PathBuf>,
    /// A folder of pillar, in place of the configured ones; may be repeated
    #[arg(long, value_name = "FOLDER")]
    pillar_root: Vec<PathBuf>,
    /// Only these minions, by id or glob [default: all that are known, or else this machine]
    #[arg(short, long, visible_alias = "id", value_name = "ID", value_delimiter = ',')]
    minion: Vec<String>,
    /// YAML or JSON that holds one minion's grains, or several minions' by id
    #[arg(long, value_name = "FILE")]
    grains: Option<PathBuf>,
    /// Pillar values that override the compiled ones, as YAML or JSON
    #[arg(long, value_name = "DATA", value_parser = mapping)]
    pillar: Option<Map>,
    /// Only this environment
    #[arg(long, value_name = "NAME")]
    saltenv: Option<String>,
    /// These SLS files, in place of what the top file gives
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    sls: Vec<String>,
    /// How to print the result
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    out: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn mapping(text: &str) -> Result<Map, String> {
    yaml::load(text)
        .map_err(|error| error.message)?
        .parse::<Map>()
        .map_err(|error| error.to_string())
}

impl Shared {
    pub fn request(&self) -> Request {
        let from_environment = || {
            std::env::var_os("SALT_CONFIG_DIR")
                .filter(|folder| !folder.is_empty())
                .map(PathBuf::from)
        };
        Request {
            config_dir: self
                .config_dir
                .clone()
                .or_else(from_environment)
                .unwrap_or_else(|| "/etc/salt".into()),
            local: self.local,
            file_roots: self.file_root.clone(),
            pillar_roots: self.pillar_root.clone(),
            minions: self.minion.iter().map(Str::from).collect(),
            grains: self.grains.clone(),
            pillar: self.pillar.clone().unwrap_or_default(),
            saltenv: self.saltenv.as_deref().map(Str::from),
            sls: self.sls.iter().map(Str::from).collect(),
            ..Request::default()
        }
    }

    pub fn print(
        &self,
        text: impl FnOnce() -> String,
        data: impl FnOnce() -> Value,
    ) -> Result<(), Stop> {
        print_line(match self.out {
            Format::Text => text(),
            Format::Json => json::dump(&data(), &DumpOptions::indented(2)),
        })
    }
}
