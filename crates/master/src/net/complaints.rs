//! Warnings that a stranger can cause, limited so that they cannot fill the disk.

use std::fmt::Display;
use std::sync::Mutex;

use crate::{locked, now};

const LINES_A_MINUTE: u32 = 60;
const LINE_CHARACTERS: usize = 400;

/// The current minute, and how many complaints it has had.
static RECENT: Mutex<(i64, u32)> = Mutex::new((0, 0));

pub fn complain(complaint: impl Display) {
    let count = {
        let (mut recent, minute) = (locked(&RECENT), now() / 60);
        *recent = (minute, if recent.0 == minute { recent.1.saturating_add(1) } else { 1 });
        recent.1
    };
    if count <= LINES_A_MINUTE {
        let line: String = complaint.to_string().chars().take(LINE_CHARACTERS).collect();
        tracing::warn!("{}", line.replace(char::is_control, " "));
    }
    if count == LINES_A_MINUTE {
        tracing::warn!("Further complaints about peers are left out for the rest of this minute");
    }
}
