//! Compiles the dynamically linked program through which the static binary asks PAM.
//!
//! It is linked against a stand-in for libpam that has only names, glibc's among them. So building needs no PAM,
//! and the program asks for no particular version of glibc, which the real libpam brings along.

use std::io::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What the program calls, and what the compiler and C's start-up code may call for it.
const IMPORTS: &str = "pam_start pam_authenticate pam_acct_mgmt pam_end read strdup puts calloc abort \
                       __libc_start_main bcmp memcmp memcpy memmove memset strlen";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=pam-helper");
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let program = folder.join("pam-helper");
    if let Err(problem) = build(&folder, &program) {
        let cause = problem.to_string().replace('\n', " ");
        println!(
            "cargo::warning=PAM logins will need Python, since their helper does not build: {cause}"
        );
        fs::write(program, "")?;
    }
    Ok(())
}

fn build(folder: &Path, program: &Path) -> Result<()> {
    let (source, stand_in) = (folder.join("stand_in.rs"), folder.join("libpam.so.0"));
    let define = |name| format!("#[unsafe(no_mangle)] extern \"C\" fn {name}() {{}}\n");
    let names: String = IMPORTS.split_whitespace().map(define).collect();
    let head = "#![no_std] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    fs::write(&source, format!("{head}\n{names}"))?;
    compile(&source, &stand_in, &["--crate-type=cdylib", "-Clink-arg=-Wl,-soname,libpam.so.0"])?;
    let link = format!("-Clink-arg={}", stand_in.display());
    compile(Path::new("pam-helper/main.rs"), program, &[&link])
}

fn compile(source: &Path, product: &Path, options: &[&str]) -> Result<()> {
    let setting = |name| env::var(name).map_err(Error::other);
    let output = Command::new(setting("RUSTC")?)
        .args(["--edition=2024", "--target", &setting("TARGET")?])
        .args(["-Cpanic=abort", "-Copt-level=s", "-Clto", "-Cstrip=symbols"])
        .arg("-Ctarget-feature=-crt-static")
        .args(setting("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(options)
        .args([source, Path::new("-o"), product])
        .output()?;
    match output.status.success() {
        true => Ok(()),
        false => Err(Error::other(String::from_utf8_lossy(&output.stderr))),
    }
}
