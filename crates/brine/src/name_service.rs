//! Keeps glibc from loading the machine's NSS modules, which crash a static binary.
//!
//! Accounts from a directory are asked of `getent` instead, by `brine_host::accounts`.

/// Call it before any thread starts.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no crate wraps this function of glibc's")]
pub fn use_built_in_sources() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, sources: *const c_char) -> c_int;
    }
    let local = [c"group", c"initgroups", c"passwd", c"protocols", c"services", c"shadow"];
    let choices = local.map(|database| (database, c"files")).into_iter();
    for (database, sources) in choices.chain([(c"hosts", c"files dns")]) {
        // SAFETY: both are C strings that live for ever, and no other thread is looking anything up.
        unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn use_built_in_sources() {}
