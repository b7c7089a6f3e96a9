//! Generating locales, and choosing the machine's own.

use std::path::Path;

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::fs::read_text;
use brine_host::process::Output;
use brine_host::runs_systemd;

use crate::machine::{editing, first_word, put_line, set_variable, tool, variable, write_text};

pub const MODULE: Module = Module {
    name: "locale",
    doc: "The machine's locales.",
    functions: &[AVAIL, GEN_LOCALE, GET_LOCALE, LIST_AVAIL, SET_LOCALE],
    states: &[PRESENT, SYSTEM],
};

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";
const GENERATED: &str = "/etc/locale.gen";

/// Makes sure that a locale is the machine's default.
#[state(strict)]
fn system(
    cx: &Context,
    /// The locale, such as `en_US.UTF-8`.
    name: String,
) -> Result<Plan> {
    if get_locale(cx)? == name {
        return Ok(Plan::unchanged(format!("The machine's locale is {name} already")));
    }
    Ok(Plan::change(
        format!("The machine's locale would be set to {name}"),
        Map::new(),
        move |cx, outcome| {
            set_locale(cx, name.clone())?;
            outcome.say(format!("The machine's locale was set to {name}"));
            outcome.changes.insert("locale", name);
            Ok(())
        },
    ))
}

/// Makes sure that a locale has been generated.
#[state(strict)]
fn present(
    cx: &Context,
    /// The locale, such as `en_US.UTF-8`, with its character map after a space if that is needed.
    name: String,
) -> Result<Plan> {
    if avail(cx, name.clone())? {
        return Ok(Plan::unchanged(format!("The locale {name} is present already")));
    }
    Ok(Plan::change(
        format!("The locale {name} would be generated"),
        Map::new(),
        move |cx, outcome| {
            generate(cx, &name)?.checked()?;
            outcome.say(format!("The locale {name} was generated"));
            outcome.changes.insert("locale", name);
            Ok(())
        },
    ))
}

/// Returns the locales that have been generated.
#[function]
fn list_avail(cx: &Context) -> Result<Vec<String>> {
    Ok(tool(cx, "locale", "the C library")?.arg("-a").succeed()?.lines())
}

/// Tells whether a locale has been generated.
#[function]
fn avail(
    cx: &Context,
    /// The locale.
    locale: String,
) -> Result<bool> {
    let wanted = Name::parse(&locale).normalized();
    Ok(list_avail(cx)?.iter().any(|known| Name::parse(known).normalized() == wanted))
}

/// Returns the machine's default locale, or empty text.
#[function]
fn get_locale(cx: &Context) -> Result<String> {
    let (file, name) = settings(cx);
    Ok(variable(file, name)?.unwrap_or_default())
}

/// Sets the machine's default locale.
#[function]
fn set_locale(
    cx: &Context,
    /// The locale.
    locale: String,
) -> Result<bool> {
    // Shells read the file.
    if locale.is_empty()
        || !locale.chars().all(|c| c.is_ascii_alphanumeric() || "_.@- ".contains(c))
    {
        bail!("{locale:?} is not the name of a locale");
    }
    let (file, name) = settings(cx);
    if runs_systemd() {
        let text = read_text(file)?;
        let others =
            text.lines().filter(|line| line.starts_with("LC_") || line.starts_with("LANGUAGE="));
        let others =
            others.filter(|line| !line.starts_with("LC_ALL=")).map(|line| line.replace('"', ""));
        let set =
            cx.command("localectl").arg("set-locale").arg(format!("LANG={locale}")).args(others);
        match set.succeed() {
            Ok(_) if get_locale(cx)? == locale => return Ok(true),
            Ok(_) => {}
            Err(problem) => tracing::warn!("{problem}; writing {file} instead"),
        }
    }
    set_variable(file, name, &format!("\"{locale}\""))?;
    Ok(true)
}

/// Generates a locale, and tells whether that worked.
#[function(lenient)]
fn gen_locale(
    cx: &Context,
    /// The locale, with its character map after a space if that is needed.
    locale: String,
    /// Return the generator's output and status.
    #[arg(keyword)]
    verbose: bool,
) -> Value {
    let log = |problem| tracing::error!("{problem}");
    match generate(cx, &locale) {
        Ok(output) if verbose => output.report().into(),
        done => done.and_then(Output::checked).map_err(log).is_ok().into(),
    }
}

fn generate(cx: &Context, locale: &str) -> Result<Output> {
    let wanted = Name::parse(locale);
    let supported = read_text(SUPPORTED)?;
    let listed = supported.lines().find(|line| {
        let known = Name::parse(line);
        known.normalized() == wanted.normalized() && ["", known.charmap].contains(&wanted.charmap)
    });
    if let Some(generator) = cx.which("locale-gen") {
        let entry =
            listed.explain(|| format!("{SUPPORTED} does not list the locale {locale}"))?.trim();
        let _editing = editing();
        let old = read_text(GENERATED)?;
        if !old.lines().any(|line| line.trim() == entry) {
            let is_entry =
                |line: &str| line.trim_start_matches(['#', ' ', '\t']).trim_end() == entry;
            write_text(GENERATED, &put_line(&old, is_entry, entry))?;
        }
        // Only Ubuntu's generator can be asked for one locale; the others make all that are listed.
        let only = (cx.grains().text("os") == "Ubuntu").then_some(first_word(entry).0);
        return cx.command(generator).args(only).run();
    }
    let Name { full, language, codeset, modifier, charmap } = listed.map_or(wanted, Name::parse);
    let source =
        if modifier.is_empty() { language.into() } else { format!("{language}@{modifier}") };
    if source.contains('/')
        || full.contains('/')
        || !Path::new("/usr/share/i18n/locales").join(&source).is_file()
    {
        bail!("/usr/share/i18n/locales has no source for the locale {locale}");
    }
    let charmap = [charmap, codeset].into_iter().find(|name| !name.is_empty());
    tool(cx, "localedef", "the C library")?
        .args(["--force", "-i", &source])
        .option("-f", charmap)
        .arg(full)
        .run()
}

/// The file that holds the machine's locale, and the variable in it.
fn settings(cx: &Context) -> (&'static str, &'static str) {
    match cx.grains().text("os_family").as_str() {
        "Debian" => ("/etc/default/locale", "LANG"),
        "Suse" if !runs_systemd() => ("/etc/sysconfig/language", "RC_LANG"),
        _ => ("/etc/locale.conf", "LANG"),
    }
}

/// `language_TERRITORY.codeset@modifier charmap`, where all but the language may be missing.
#[derive(Clone, Copy)]
struct Name<'a> {
    /// All but the character map.
    full: &'a str,
    /// With the territory.
    language: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Self {
        let (full, charmap) = first_word(text.trim());
        let (rest, modifier) = full.split_once('@').unwrap_or((full, ""));
        let (language, codeset) = rest.split_once('.').unwrap_or((rest, ""));
        Self { full, language, codeset, modifier, charmap }
    }

    /// The same for `en_US.UTF-8` and `en_US.utf8`.
    fn normalized(self) -> String {
        format!("{}.{}@{}", self.language, self.codeset.replace('-', ""), self.modifier)
            .to_lowercase()
    }
}
