//! Links the binary statically against glibc, however it is built.
//!
//! The usual way, `-C target-feature=+crt-static`, can only be set in Cargo's configuration, which
//! `cargo install --git` does not read from a repository. So this asks for a static executable, and puts
//! linker scripts that name the archives where the standard library expects shared libraries.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use crate::setting;

pub fn arrange() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=BRINE_LINK_DYNAMICALLY");
    let uses_glibc =
        setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    let is_static_already = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !uses_glibc || is_static_already || !setting("BRINE_LINK_DYNAMICALLY").is_empty() {
        return Ok(());
    }
    let Some(scripts) = linker_scripts() else {
        println!(
            "cargo::warning=glibc's static libraries are missing (glibc-static on RHEL, \
             glibc-devel-static on SUSE), so this binary will need this machine's shared libraries"
        );
        return Ok(());
    };
    let folder = PathBuf::from(setting("OUT_DIR"));
    for (library, script) in scripts {
        fs::write(folder.join(format!("lib{library}.so")), script)?;
    }
    // At a fixed address there are no 70,000 pointers to adjust at each start, in 3 MB of memory.
    println!("cargo::rustc-link-arg-bins=-static");
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    Ok(())
}

/// What stands in for each shared library. `None` if the compiler lacks a part.
fn linker_scripts() -> Option<Vec<(&'static str, String)>> {
    find("crtbeginT.o")?;
    let runtime =
        format!("GROUP({} {} {})", find("libgcc_eh.a")?, find("libgcc.a")?, find("libc.a")?);
    let mut scripts = vec![("c", runtime.clone()), ("gcc_s", runtime)];
    for library in ["dl", "m", "pthread", "rt", "util"] {
        scripts.push((library, format!("INPUT({})", find(&format!("lib{library}.a"))?)));
    }
    Some(scripts)
}

/// The quoted path of one of the C compiler's own files.
fn find(file: &str) -> Option<String> {
    let compiler = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let output = Command::new(compiler).arg(format!("-print-file-name={file}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    path.starts_with('/').then(|| format!("\"{}\"", path.trim_end()))
}
