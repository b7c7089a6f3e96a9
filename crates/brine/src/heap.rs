//! The allocator, and the size of the pages under it.
//!
//! Faulting in 4 kB at a time takes a fifth of the time to compile states. Huge pages avoid that, but each is
//! resident as a whole, which a daemon should not pay for.

#![expect(unsafe_code, reason = "advice on pages takes an address")]

use std::ops::Range;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MEBIBYTE: usize = 1 << 20;
const HUGE_PAGE: usize = 2 * MEBIBYTE;
/// How much address space the allocator sets aside at its start, and then hands out from the bottom.
const ARENA: usize = 1024 * MEBIBYTE;
/// Where huge pages waste little. Between these lie the first pages for large blocks, which stay mostly empty.
const WELL_FILLED: [Range<usize>; 2] = [2 * MEBIBYTE..6 * MEBIBYTE, 16 * MEBIBYTE..ARENA];

/// Call it first. It has an effect where the kernel gives huge pages unasked.
pub fn keep_small() {
    advise(0..ARENA, libc::MADV_NOHUGEPAGE);
    // The allocator has turned them off with a switch that every command and service would inherit.
    let _ = rustix::thread::disable_transparent_huge_pages(false);
}

/// For a command that needs megabytes and soon ends. Call it before much is allocated.
pub fn grow_quickly() {
    WELL_FILLED.into_iter().for_each(|range| advise(range, libc::MADV_HUGEPAGE));
}

/// `range` counts from the bottom of the heap, which must still be within its first huge page.
fn advise(range: Range<usize>, advice: libc::c_int) {
    let mut sample = Box::new(0u8);
    let bottom = (&raw mut *sample).map_addr(|address| address - address % HUGE_PAGE);
    // SAFETY: neither kind of advice changes what any memory holds, and a range that is not mapped is refused.
    unsafe { libc::madvise(bottom.wrapping_add(range.start).cast(), range.len(), advice) };
}
