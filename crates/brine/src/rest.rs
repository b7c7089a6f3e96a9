//! Letting go of the binary's pages while a daemon is idle.
//!
//! The kernel maps a file in pieces of up to 2 MB, so code that ran once keeps several megabytes resident.
//! Unmapped, they are ordinary page cache, and the next job maps what it needs.

#![expect(unsafe_code, reason = "only the linker knows where the program's code lies")]

use std::thread;
use std::time::Duration;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// Less CPU time than this is heartbeats, and no work.
const NEXT_TO_NOTHING: Duration = Duration::from_millis(2);
const LARGEST_PAGE_BYTES: usize = 64 << 10;

pub fn when_idle() {
    let watch = || {
        let (mut at_last_look, mut at_last_rest) = (Duration::ZERO, Duration::ZERO);
        loop {
            thread::sleep(LOOK_INTERVAL);
            let used = cpu_time();
            if used < at_last_look + NEXT_TO_NOTHING && used > at_last_rest + NEXT_TO_NOTHING {
                unmap_own_code();
                at_last_rest = cpu_time();
            }
            at_last_look = used;
        }
    };
    if let Err(problem) = thread::Builder::new().name("rest".into()).spawn(watch) {
        tracing::debug!("The binary's pages stay mapped: {problem}");
    }
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`. rustix's own wrapper crashes under valgrind, which the benchmarks use.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec.try_into().unwrap_or(0), time.tv_nsec.try_into().unwrap_or(0))
}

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
