//! What Brine answers when asked for its version.

/// The release whose behaviour Brine has. Tools read it as the second word of `--version`.
pub const SALT: &str = "3008.4";
pub const BRINE: &str = env!("CARGO_PKG_VERSION");

/// For `--version`.
pub fn line(command: &str) -> String {
    format!("{command} {SALT} (brine {BRINE})")
}

/// For `--versions-report`.
pub fn report() -> String {
    let system = rustix::system::uname();
    let rows = |rows: &[(&str, &str)]| {
        rows.iter().map(|(name, value)| format!("{name:>14}: {value}\n")).collect::<String>()
    };
    format!(
        "Salt Version:\n{}\nSystem Versions:\n{}",
        rows(&[("Salt", SALT), ("Brine", BRINE)]),
        rows(&[
            ("machine", &system.machine().to_string_lossy()),
            ("release", &system.release().to_string_lossy()),
            ("system", &system.sysname().to_string_lossy()),
        ]),
    )
}
