//! What a child does between fork and exec.
#![expect(unsafe_code, reason = "the standard library has no safe way to set these")]

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;

/// Whom the child becomes. What is `None` stays as it is.
#[derive(Default, PartialEq)]
pub(super) struct Identity {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub groups: Option<Vec<u32>>,
}

pub(super) fn set_up(command: &mut Command, umask: Option<u32>, identity: Identity) {
    let unusual_signals = unusual_signals();
    // Without a hook the standard library uses `posix_spawn`, which copies no page tables.
    if umask.is_none() && identity == Identity::default() && unusual_signals.is_empty() {
        return;
    }
    let hook = move || {
        // SAFETY: each call is async-signal-safe, and each pointer is to live memory of the stated size.
        unsafe {
            for &signal in &unusual_signals {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = MaybeUninit::zeroed();
            libc::sigemptyset(none.as_mut_ptr());
            libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
            if let Some(umask) = umask {
                libc::umask(umask);
            }
            if let Some(groups) = &identity.groups {
                checked(libc::setgroups(groups.len(), groups.as_ptr()))?;
            }
            if let Some(gid) = identity.gid {
                checked(libc::setgid(gid))?;
            }
            identity.uid.map_or(Ok(()), |uid| checked(libc::setuid(uid)))
        }
    };
    // SAFETY: the hook neither allocates nor takes a lock, so it is sound after a threaded process forks.
    unsafe { command.pre_exec(hook) };
}

/// Signals that are ignored or blocked here, which exec would hand on.
fn unusual_signals() -> Vec<libc::c_int> {
    // SAFETY: these calls only read settings, into zeroed structures for which all zeroes are valid.
    unsafe {
        let mut blocked = MaybeUninit::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), blocked.as_mut_ptr());
        let unusual = |&signal: &libc::c_int| {
            let mut action = MaybeUninit::<libc::sigaction>::zeroed();
            libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
            // The standard library restores SIGPIPE itself.
            (action.assume_init().sa_sigaction == libc::SIG_IGN && signal != libc::SIGPIPE)
                || libc::sigismember(blocked.as_ptr(), signal) == 1
        };
        (1..32).filter(unusual).collect()
    }
}

fn checked(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
