//! What a program wrote, and how it ended.

use brine_diagnostic::{Diagnostic, Result, error};
use brine_value::{Map, map};

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub program: String,
    pub pid: u32,
    /// The exit status, or the negated number of the signal that ended the program.
    pub code: i32,
    pub timed_out: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    pub fn success(&self) -> bool {
        self.code == 0 && !self.timed_out
    }

    /// Standard output without trailing white space. Bytes that are not UTF-8 are replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().to_owned()
    }

    /// Like [`Output::text`], for standard error.
    pub fn error_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).trim_end().to_owned()
    }

    /// The lines of [`Output::text`].
    pub fn lines(&self) -> Vec<String> {
        self.text().lines().map(String::from).collect()
    }

    /// What `cmd.run_all` returns.
    pub fn report(&self) -> Map {
        map! { "pid" => self.pid, "retcode" => self.code, "stdout" => self.text(), "stderr" => self.error_text() }
    }

    /// Like [`Output::success`], but logs a failure.
    pub fn has_worked(&self) -> bool {
        if !self.success() {
            tracing::error!("{}", self.failure());
        }
        self.success()
    }

    /// Turns anything but success into [`Output::failure`].
    pub fn checked(self) -> Result<Self> {
        if self.success() { Ok(self) } else { Err(self.failure()) }
    }

    /// Names the program, says how it ended, and shows its standard error or, lacking that, its output.
    pub fn failure(&self) -> Diagnostic {
        let ending = match self.code {
            _ if self.timed_out => "timed out".to_owned(),
            code if code < 0 => format!("was ended by signal {}", code.unsigned_abs()),
            code => format!("exited with status {code}"),
        };
        match [self.error_text(), self.text()].into_iter().find(|text| !text.is_empty()) {
            Some(complaint) => error!("`{}` {ending}: {complaint}", self.program),
            None => error!("`{}` {ending}", self.program),
        }
    }
}
