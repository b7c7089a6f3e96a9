//! Tells the linker how to make the binary.

mod layout;
mod static_link;

use std::{env, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    static_link::arrange()?;
    layout::arrange()
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
