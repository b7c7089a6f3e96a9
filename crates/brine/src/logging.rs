//! Log lines on standard error and in the log file, in Salt's layouts.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use brine_diagnostic::Result;
use brine_function::Args;
use brine_output::log::{Log, Subscribed};
use brine_value::{Map, choice};
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};

choice! {
    pub enum Verbosity {
        Trace = "trace" | "all" | "garbage",
        Debug = "debug",
        Info = "info" | "profile",
        Warning = "warning" | "warn",
        Error = "error",
        Quiet = "quiet" | "critical",
    }
}

impl From<Verbosity> for LevelFilter {
    fn from(verbosity: Verbosity) -> Self {
        match verbosity {
            Verbosity::Trace => Self::TRACE,
            Verbosity::Debug => Self::DEBUG,
            Verbosity::Info => Self::INFO,
            Verbosity::Warning => Self::WARN,
            Verbosity::Error => Self::ERROR,
            Verbosity::Quiet => Self::OFF,
        }
    }
}

#[derive(Args)]
struct Settings {
    /// What reaches standard error.
    #[arg(default = Verbosity::Warning)]
    log_level: Verbosity,
    /// What reaches the file, if that differs.
    log_level_logfile: Option<Verbosity>,
    /// The file.
    log_file: Option<PathBuf>,
}

/// Fails on what [`start`] would fail on.
pub fn check(settings: &Map) -> Result<()> {
    Settings::from_map(settings).map(drop)
}

/// Starts logging as a configuration says, and logs the warnings from reading it.
pub fn start(settings: &Map, warnings: &[String]) -> Result<()> {
    let Settings { log_level, log_level_logfile, log_file } = Settings::from_map(settings)?;
    let is_url = |path: &PathBuf| path.to_string_lossy().contains("://");
    let unusable = log_file.as_ref().is_some_and(is_url);
    let file =
        log_file.filter(|path| !is_url(path) && !path.as_os_str().is_empty()).map(|path| LogFile {
            level: log_level_logfile.unwrap_or(log_level).into(),
            path,
            open: Mutex::default(),
        });
    tracing::subscriber::set_global_default(Subscribed(Logger {
        console: log_level.into(),
        file,
    }))?;
    if unusable {
        tracing::warn!("`log_file` is a URL, and Brine logs only to files and standard error");
    }
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

struct Logger {
    console: LevelFilter,
    file: Option<LogFile>,
}

/// Opened at the first line, so that a quiet run touches nothing.
struct LogFile {
    level: LevelFilter,
    path: PathBuf,
    open: Mutex<Option<File>>,
}

impl Log for Logger {
    fn level(&self) -> LevelFilter {
        self.file.as_ref().map_or(self.console, |file| file.level.max(self.console))
    }

    // A log that cannot be written must not fail the work that it describes.
    fn write(&self, metadata: &Metadata<'_>, message: String) {
        let level =
            if *metadata.level() == Level::WARN { "WARNING" } else { metadata.level().as_str() };
        if *metadata.level() <= self.console {
            let line = format!("[{level:<8}] {message}\n");
            let _ = brine_output::progress::suspended(|| io::stderr().write_all(line.as_bytes()));
        }
        if let Some(file) = self.file.as_ref().filter(|file| *metadata.level() <= file.level) {
            let now = jiff::ZonedDateTime::now().strftime("%Y-%m-%d %H:%M:%S,%3f");
            let (target, line, pid) =
                (metadata.target(), metadata.line().unwrap_or(0), std::process::id());
            let _ = file
                .append(&format!("{now} [{target:<17}:{line:<4}][{level:<8}][{pid}] {message}\n"));
        }
    }
}

impl LogFile {
    fn append(&self, line: &str) -> io::Result<()> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match open.take().filter(|file| !was_rotated(file, &self.path)) {
            Some(file) => file,
            None => {
                if let Some(folder) = self.path.parent() {
                    DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
                }
                OpenOptions::new().append(true).create(true).mode(0o640).open(&self.path)?
            }
        };
        open.insert(file).write_all(line.as_bytes())
    }
}

fn was_rotated(file: &File, path: &Path) -> bool {
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    file.metadata().map(identity).ok() != path.metadata().map(identity).ok()
}
