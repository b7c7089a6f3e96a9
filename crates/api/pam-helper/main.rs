//! Reads a PAM service, a user and a password, each ended by a NUL, and prints `accepted` or `refused`.
//!
//! A program of its own, which `build.rs` compiles and Brine carries. It has no standard library, so that it is
//! small and runs on any glibc. It is `unsafe` because all that it does is call C.

#![no_std]
#![no_main]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;

const SUCCESS: c_int = 0;
const CONVERSATION_ERROR: c_int = 19;
const HIDDEN_PROMPT: c_int = 1;
const VISIBLE_PROMPT: c_int = 2;
const NO_EMPTY_PASSWORD: c_int = 1;
/// More than `auth/pam.rs` ever sends.
const INPUT_BYTES: usize = 128 << 10;

#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct Response {
    text: *mut c_char,
    code: c_int,
}

#[repr(C)]
struct Conversation<'a> {
    converse: unsafe extern "C" fn(c_int, *const &Message, *mut *mut Response, &Login<'_>) -> c_int,
    login: &'a Login<'a>,
}

struct Login<'a> {
    service: &'a CStr,
    user: &'a CStr,
    password: &'a CStr,
}

// `build.rs` lists these names too.
unsafe extern "C" {
    fn pam_start(
        service: *const c_char,
        user: *const c_char,
        conversation: &Conversation<'_>,
        handle: &mut *mut c_void,
    ) -> c_int;
    fn pam_authenticate(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_acct_mgmt(handle: *mut c_void, flags: c_int) -> c_int;
    fn pam_end(handle: *mut c_void, status: c_int) -> c_int;
    fn read(descriptor: c_int, buffer: *mut c_void, size: usize) -> isize;
    fn strdup(text: *const c_char) -> *mut c_char;
    fn puts(text: *const c_char) -> c_int;
    safe fn calloc(count: usize, size: usize) -> *mut c_void;
    safe fn abort() -> !;
}

#[unsafe(no_mangle)]
extern "C" fn main(_count: c_int, _words: *const *const c_char) -> c_int {
    let mut buffer = [0; INPUT_BYTES];
    let login = read_input(&mut buffer).and_then(Login::parse);
    let Some(is_accepted) = login.and_then(|login| login.check()) else { return 1 };
    // A module may have printed part of a line.
    let verdict = if is_accepted { c"\naccepted" } else { c"\nrefused" };
    // SAFETY: it is a C string.
    c_int::from(unsafe { puts(verdict.as_ptr()) } < 0)
}

fn read_input(buffer: &mut [u8]) -> Option<&[u8]> {
    let mut filled = 0;
    loop {
        let room = buffer.get_mut(filled..)?;
        // SAFETY: the pointer and the length are those of one slice.
        match usize::try_from(unsafe { read(0, room.as_mut_ptr().cast(), room.len()) }).ok()? {
            0 => return buffer.get(..filled),
            count => filled += count,
        }
    }
}

impl<'a> Login<'a> {
    fn parse(input: &'a [u8]) -> Option<Self> {
        let mut fields = input.split_inclusive(|byte| *byte == 0);
        let mut next = || CStr::from_bytes_with_nul(fields.next()?).ok();
        Some(Self { service: next()?, user: next()?, password: next()? })
    }

    /// `None` if PAM does not start.
    fn check(&self) -> Option<bool> {
        let (conversation, mut handle) = (Conversation { converse, login: self }, null_mut());
        // SAFETY: the strings and the conversation outlive the handle, which is used only between its start and end.
        unsafe {
            if pam_start(self.service.as_ptr(), self.user.as_ptr(), &conversation, &mut handle)
                != SUCCESS
            {
                return None;
            }
            let status = match pam_authenticate(handle, NO_EMPTY_PASSWORD) {
                SUCCESS => pam_acct_mgmt(handle, NO_EMPTY_PASSWORD),
                refusal => refusal,
            };
            pam_end(handle, status);
            Some(status == SUCCESS)
        }
    }
}

/// # Safety
///
/// `messages` must point to `count` messages, and `result` must be writable, as PAM promises.
unsafe extern "C" fn converse(
    count: c_int,
    messages: *const &Message,
    result: *mut *mut Response,
    login: &Login<'_>,
) -> c_int {
    let Ok(count) = usize::try_from(count) else { return CONVERSATION_ERROR };
    // PAM frees the responses and their texts, so they come from C's allocator.
    let responses = calloc(count, size_of::<Response>()).cast::<Response>();
    if responses.is_null() {
        return CONVERSATION_ERROR;
    }
    // SAFETY: both arrays have `count` items, and zeroes are a valid response.
    unsafe {
        for index in 0..count {
            let answer = match (*messages.add(index)).style {
                HIDDEN_PROMPT => login.password,
                VISIBLE_PROMPT => login.user,
                _ => continue,
            };
            (*responses.add(index)).text = strdup(answer.as_ptr());
        }
        result.write(responses);
    }
    SUCCESS
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}
