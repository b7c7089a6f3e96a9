//! `--generate man|bash|zsh|fish`, which packages are built with.

use std::ffi::OsString;

use brine_diagnostic::{Diagnostic, error};
use clap::Command;
use clap_complete::Shell;

use crate::exit::{Status, Stop};
use crate::printer::print_line;
use crate::version;

/// If that is all that `words` say, prints the command's manual page or completions, and ends it.
pub fn if_asked(command: &Command, words: &[OsString]) -> Result<(), Stop> {
    let kind = match words {
        [option, kind] if option == "--generate" => kind.to_string_lossy(),
        _ => return Ok(()),
    };
    let mut text = Vec::new();
    if kind == "man" {
        let page = clap_mangen::Man::new(command.clone());
        let page = page.source(format!("Brine {}", version::BRINE));
        page.render(&mut text).map_err(Diagnostic::from)?;
    } else {
        let shell: Shell = kind.parse().map_err(|_| {
            Status::USAGE.because(error!("--generate takes man, bash, zsh or fish"))
        })?;
        clap_complete::generate(shell, &mut command.clone(), command.get_name(), &mut text);
    }
    print_line(String::from_utf8_lossy(&text).trim_end().to_owned())?;
    Err(Status::SUCCESS.into())
}
