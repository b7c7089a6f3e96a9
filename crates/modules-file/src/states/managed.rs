//! `file.managed`: a file with the given content, owner and mode.

use brine_files::fetch::{self, Source};
use brine_function::prelude::*;
use brine_host::fs::Mode;

use super::contents::Contents;
use crate::accumulators;
use crate::content::Content;
use crate::flags::Flags;
use crate::owners::{Ownership, WindowsOnly};
use crate::paths::{UserPath, inspect};
use crate::permissions::Permissions;
use crate::selinux::Label;
use crate::source::{Located, Verification};
use crate::template::{Templating, Undeclared};
use crate::wanted::{Existing, Supply, Vetting, WantedFile, Writing};

#[derive(Args)]
pub struct Managed {
    /// The file's path.
    name: UserPath,
    /// A `salt://`, `http`, `https` or `ftp` URL or a local path, or a list of which the first that exists is used.
    source: Option<Value>,
    #[arg(flatten)]
    contents: Contents,
    #[arg(flatten)]
    templating: Templating,
    #[arg(flatten)]
    ownership: Ownership,
    /// The file's mode, or `keep` for that of the source.
    mode: Option<WantedMode>,
    /// The flags that `lsattr` should show, such as `i` for immutable.
    attrs: Option<Flags>,
    /// The parts of the SELinux label: `seuser`, `serole`, `setype` and `serange`.
    #[arg(default)]
    selinux: Label,
    /// Whether a file that exists is given the content; if not, only its owner and mode are managed.
    #[arg(default = true)]
    replace: bool,
    /// Whether a file that does not exist is created.
    #[arg(default = true)]
    create: bool,
    #[arg(flatten)]
    writing: Writing,
    #[arg(flatten)]
    verification: Verification,
    /// The source's detached signature, or `True` if it is signed inline.
    signature: Option<Value>,
    /// Whether the copy of the source stays in the cache.
    #[arg(default = true)]
    keep_source: bool,
    #[arg(flatten)]
    _windows: WindowsOnly,
    #[arg(flatten)]
    undeclared: Undeclared,
}

/// Makes sure that a file exists, with the right content, owner and mode.
#[state]
pub fn managed(cx: &Context, #[arg(flatten)] file: Managed) -> Result<Plan> {
    let inline = file.contents.resolve(cx, &file.templating)?;
    plan(cx, file, inline)
}

/// Like the state, for `contents` whose lines are to be left as they are.
pub(crate) fn managed_exactly(cx: &Context, arguments: &Map, contents: &Value) -> Result<Plan> {
    let file = Managed { source: None, ..Managed::from_map(arguments)? };
    let inline = match contents {
        Value::Bytes(bytes) => bytes.to_vec(),
        text => file.contents.encoding.encode(text.to_string())?,
    };
    plan(cx, file, Some(inline))
}

fn plan(cx: &Context, mut file: Managed, inline: Option<Vec<u8>>) -> Result<Plan> {
    // A list that a template left empty names no source that exists, and must not make an empty file.
    let has_contents = file.contents.is_given();
    let source = file
        .source
        .take()
        .filter(|source| source.is_truthy() || matches!(source, Value::List(_)) && !has_contents);
    if has_contents && (source.is_some() || file.mode == Some(WantedMode::OfSource)) {
        bail!(
            "`contents`, `contents_pillar` and `contents_grains` cannot be used with `source` or `mode: keep`"
        );
    }
    let existing = Existing::at(&file.name)?;
    if !file.create && !existing.is_file() {
        return Ok(Plan::unchanged(format!(
            "File {} is not present and is not set for creation",
            file.name.display()
        )));
    }
    if file.name.is_relative() {
        bail!("{} is not an absolute path", file.name.display());
    }
    let mut downloaded = None;
    let supply = match source {
        _ if !file.replace && existing.file.is_some() => Supply::Nothing,
        None => inline.map_or(Supply::Nothing, Supply::Inline),
        Some(source) => {
            let located = file.verification.locate(cx, &source, &file.name)?;
            let supply = file.supply(cx, &located, &existing)?;
            downloaded = Some(located.source).filter(|_| !file.keep_source);
            supply
        }
    };
    let mode = file.exact_mode();
    let permissions = Permissions {
        owners: file.ownership.look_up(),
        mode,
        attrs: file.attrs,
        selinux: file.selinux,
    };
    let plan = WantedFile { path: file.name.0, supply, permissions, writing: file.writing }
        .plan(cx, existing)?;
    match downloaded {
        Some(source) => then_forget(cx, plan, source),
        None => Ok(plan),
    }
}

impl Managed {
    fn supply(&mut self, cx: &Context, located: &Located, existing: &Existing) -> Result<Supply> {
        let keeps_mode = self.mode == Some(WantedMode::OfSource) && !located.source.is_remote();
        let is_plain =
            existing.is_file() && (existing.link.is_none() || self.writing.follow_symlinks);
        if let Some(checksum) = &located.checksum
            && is_plain
            && !keeps_mode
            && !self.templating.is_used()
            && checksum.matches_file(&self.name)?
        {
            return Ok(Supply::Nothing);
        }
        // The file server remembers templates, which many states share.
        let remembered = match &located.source {
            Source::Salt { path, saltenv } if self.templating.is_used() => {
                cx.files().read(cx, saltenv.as_deref().unwrap_or(cx.saltenv()), path)?
            }
            _ => None,
        };
        let copy = match &remembered {
            Some(template) => template.path.clone(),
            None => self.verification.fetch(cx, located)?,
        };
        let content = match &remembered {
            Some(template) => {
                self.render(cx, located, &copy.to_string_lossy(), &template.content)?
            }
            None if self.templating.is_used() => self.render(
                cx,
                located,
                &copy.to_string_lossy(),
                &Content::File(copy.clone()).read()?,
            )?,
            None => Content::File(copy.clone()),
        };
        if keeps_mode {
            self.mode = Some(WantedMode::Exactly(Mode::of(&inspect(&copy, true)?)));
        }
        let vetting = self.signature.take().filter(Value::is_truthy).map(|signature| -> Vetting {
            let Verification { signers, verify_ssl, .. } = self.verification.clone();
            Box::new(move |cx| signers.verify(cx, &copy, &signature, verify_ssl).map(drop))
        });
        Ok(Supply::Source(content, vetting))
    }

    fn render(
        &self,
        cx: &Context,
        located: &Located,
        name: &str,
        template: &[u8],
    ) -> Result<Content> {
        let mut variables = map! {
            "name" => &*self.name,
            "source" => &located.written,
            "user" => self.ownership.user.clone(),
            "group" => self.ownership.group.clone(),
            "mode" => self.exact_mode(),
            "attrs" => self.attrs.as_ref(),
        };
        variables.extend(&self.undeclared.0);
        let collected = accumulators::of_file(cx, &self.name);
        if !collected.is_empty() {
            variables.insert(
                "accumulator",
                collected.into_iter().map(|one| (one.name, one.chunks)).collect::<Map>(),
            );
        }
        self.templating.render(cx, name, template, variables).map(Content::Bytes)
    }

    fn exact_mode(&self) -> Option<Mode> {
        match self.mode? {
            WantedMode::Exactly(mode) => Some(mode),
            WantedMode::OfSource => None,
        }
    }
}

/// Removes the cached copy of `source` once the plan no longer needs it.
fn then_forget(cx: &Context, plan: Plan, source: Source) -> Result<Plan> {
    match plan {
        Plan::Settled(_) => fetch::forget(cx, &source).map(|_| plan),
        Plan::Change { prediction, action } => {
            Ok(Plan::predicting(prediction, move |cx, outcome| {
                let done = action(cx, outcome);
                done.and(fetch::forget(cx, &source).map(drop))
            }))
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WantedMode {
    Exactly(Mode),
    OfSource,
}

impl FromValue for WantedMode {
    const EXPECTED: &'static str = "an octal mode such as 0644, or `keep`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        if value.as_str().is_some_and(|word| word.eq_ignore_ascii_case("keep")) {
            return Ok(Self::OfSource);
        }
        value.parse().map(Self::Exactly).map_err(|_| TypeError::expected::<Self>(value))
    }
}
