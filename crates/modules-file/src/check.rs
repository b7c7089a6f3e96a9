//! `check_cmd`: letting a program judge new content before it is put in place.

use std::path::{Path, PathBuf};
use std::{env, io};

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, Temporary};

use crate::content::Content;

#[derive(Args, Clone, Debug, Default)]
pub struct Check {
    /// A command that is given a temporary copy of the new file; unless it succeeds, nothing changes.
    #[arg(keyword)]
    check_cmd: OneOrMany<String>,
    /// The folder for that copy.
    #[arg(keyword)]
    tmp_dir: Option<PathBuf>,
    /// The end of that copy's name, such as `.conf`.
    #[arg(keyword, default)]
    tmp_ext: String,
}

impl Check {
    /// `owner` and `mode` are those that the file at `destination` will have.
    pub fn run(
        &self,
        cx: &Context,
        content: &Content,
        destination: &Path,
        owner: Owner,
        mode: Mode,
    ) -> Result<()> {
        let mut commands = self.check_cmd.iter().filter(|command| !command.is_empty()).peekable();
        if commands.peek().is_none() {
            return Ok(());
        }
        let folder = self.tmp_dir.clone().unwrap_or_else(env::temp_dir);
        let cannot_copy = || format!("cannot put a copy for `check_cmd` in {}", folder.display());
        let mut copy = Temporary::private(&folder, &self.tmp_ext).explain(cannot_copy)?;
        io::copy(&mut content.open()?.0, copy.file()).explain(cannot_copy)?;
        owner.apply_to_link(copy.path())?;
        let allowed = if is_in_open_folder(destination) { 0o777 } else { 0o700 };
        Mode::new(mode.bits() & allowed).apply(copy.path())?;
        commands.try_for_each(|command| judge(cx, command, copy.path()))
    }
}

/// Whether everyone may enter the folders around a file, so that a copy elsewhere reveals nothing.
fn is_in_open_folder(path: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .flat_map(Path::metadata)
        .all(|folder| Mode::of(&folder).bits() & 0o001 != 0)
}

fn judge(cx: &Context, command: &str, copy: &Path) -> Result<()> {
    let words = shlex::split(command).unwrap_or_default();
    let (program, arguments) =
        words.split_first().explain(|| "`check_cmd` is not a well-formed command")?;
    let output = cx.command(program).args(arguments).arg(copy).merge_stderr().run()?;
    if !output.success() {
        bail!(
            "{}",
            format!(
                "`check_cmd` rejected the new file with status {}\n{}",
                output.code,
                output.text()
            )
            .trim_end()
        );
    }
    Ok(())
}
