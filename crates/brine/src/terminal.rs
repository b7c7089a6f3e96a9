//! Asking the person at the terminal.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use brine_diagnostic::{Explain, Result, bail};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

/// An empty answer is the presumed one. `option` is the command's way to agree beforehand.
pub fn agrees_to_proceed(is_presumed: bool, option: &str) -> Result<bool> {
    let mut out = io::stdout();
    write!(out, "Proceed? [{}] ", if is_presumed { "n/Y" } else { "N/y" })
        .and_then(|()| out.flush())?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).explain(|| "cannot read the answer")? == 0 {
        bail!("there is no one to ask, so nothing is changed; {option} answers for you");
    }
    Ok(answer.trim().chars().next().map_or(is_presumed, |first| first.eq_ignore_ascii_case(&'y')))
}

pub fn ask_password() -> Result<String> {
    let terminal = File::options().read(true).write(true).open("/dev/tty");
    let mut terminal = terminal.explain(|| "asking for a password needs a terminal")?;
    let usual = tcgetattr(&terminal)?;
    let mut hidden = usual.clone();
    hidden.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&terminal, OptionalActions::Now, &hidden)?;
    let mut password = String::new();
    let read = write!(terminal, "Password: ")
        .and_then(|()| BufReader::new(&terminal).read_line(&mut password));
    tcsetattr(&terminal, OptionalActions::Now, &usual)?;
    if read? == 0 {
        bail!("no password was given");
    }
    Ok(password.trim_end_matches('\n').to_owned())
}
