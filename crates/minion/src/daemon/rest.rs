//! Letting go of the binary's pages while the minion is idle.
//!
//! The kernel maps a file in pieces of up to 2 MB, so code that ran once keeps several megabytes resident.
//! Unmapped, they are ordinary page cache, and the next job maps what it needs.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::locked;

const IDLE_AFTER: Duration = Duration::from_secs(1);
const LARGEST_PAGE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Rest {
    has_worked: Mutex<bool>,
    stirred: Condvar,
}

impl Rest {
    pub fn note_work(&self) {
        if !std::mem::replace(&mut *locked(&self.has_worked), true) {
            self.stirred.notify_one();
        }
    }

    pub fn serve(&self) {
        loop {
            let waited =
                self.stirred.wait_while(locked(&self.has_worked), |has_worked| !*has_worked);
            *waited.unwrap_or_else(PoisonError::into_inner) = false;
            std::thread::sleep(IDLE_AFTER);
            if !*locked(&self.has_worked) {
                unmap_own_code();
            }
        }
    }
}

#[expect(unsafe_code, reason = "only the linker knows where the program's code lies")]
fn unmap_own_code() {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    // The last page may be shared with data.
    let length = end.addr().saturating_sub(start.addr()).saturating_sub(LARGEST_PAGE_BYTES);
    // SAFETY: these pages are headers, constants and code. None is ever written, so each comes back
    // from the file as it was.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}
