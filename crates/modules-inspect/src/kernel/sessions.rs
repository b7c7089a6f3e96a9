//! Who is logged in, from the records that utmp(5) describes.

use std::mem::offset_of;

use libc::utmpx;

pub struct Session {
    pub user: String,
    pub terminal: String,
    pub host: String,
    pub started: u32,
    pub pid: u32,
}

pub fn all() -> Vec<Session> {
    let records = std::fs::read("/var/run/utmp").unwrap_or_default();
    records.chunks(size_of::<utmpx>()).filter_map(session).collect()
}

fn session(record: &[u8]) -> Option<Session> {
    let number = |offset| record.get(offset..)?.first_chunk().copied().map(u32::from_ne_bytes);
    let text = |offset: usize, length: usize| {
        let field = record.get(offset..offset + length)?;
        Some(String::from_utf8_lossy(field.split(|byte| *byte == 0).next()?).into_owned())
    };
    if i16::from_ne_bytes(*record.first_chunk()?) != libc::USER_PROCESS {
        return None;
    }
    Some(Session {
        user: text(offset_of!(utmpx, ut_user), 32)?,
        terminal: text(offset_of!(utmpx, ut_line), 32)?,
        host: text(offset_of!(utmpx, ut_host), 256)?,
        started: number(offset_of!(utmpx, ut_tv))?,
        pid: number(offset_of!(utmpx, ut_pid))?,
    })
}
