//! Asking the person at the terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use brine_diagnostic::{Explain, Result, bail};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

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
