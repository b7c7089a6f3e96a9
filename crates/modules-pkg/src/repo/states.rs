//! `pkgrepo.managed` and `pkgrepo.absent`.

use brine_function::prelude::*;

use super::apt::{keys::Keyring, ppa::Ppa};
use super::{Drift, Settings};
use crate::options::Flag;
use crate::provider::{apt, current};

/// Makes sure that a repository is configured.
#[state(unsupported = "repo root")]
pub fn managed(
    cx: &Context,
    /// With apt the source line, such as `deb https://example.com/apt stable main`; otherwise the repository's id.
    name: String,
    /// A PPA as `owner/name`, in place of a source line (Ubuntu).
    ppa: Option<String>,
    /// A Copr project as `owner/name`, in place of an id (dnf, yum).
    copr: Option<String>,
    #[arg(flatten)] settings: Settings,
) -> Result<Plan> {
    if settings.enabled.is_some() && settings.disabled.is_some() {
        bail!("give either `enabled` or `disabled`, not both");
    }
    let is_plain_http =
        settings.apt.key_url.as_ref().is_some_and(|url| url.trim().starts_with("http:"));
    if is_plain_http && settings.apt.allow_insecure_key == Some(false) {
        bail!("`key_url` is plain HTTP, which `allow_insecure_key: False` forbids");
    }
    let settings = Settings {
        enabled: Some(Flag(settings.is_enabled().unwrap_or(true))),
        humanname: settings.humanname.or_else(|| Some(name.clone())),
        ..settings
    };
    let repositories = current(cx)?.repositories()?;
    let repo = shorthand(cx, ppa, copr)?.unwrap_or_else(|| name.clone());
    let (predicted, changes) = match repositories.drift(cx, &repo, &settings)? {
        Drift::None => return Ok(Plan::unchanged("The repository is configured already")),
        Drift::Missing => (map! { "repo" => name }, map! { "repo" => &repo }),
        Drift::Differs(changes) => (changes.clone(), changes),
    };
    let comment =
        "The repository would be configured, which may change what later package states do";
    Ok(Plan::change(comment, predicted, move |cx, outcome| {
        repositories.configure(cx, &repo, &settings)?;
        outcome.changes = changes;
        outcome.say("Configured the repository");
        Ok(())
    }))
}

/// Makes sure that a repository is not configured.
#[state(unsupported = "root")]
pub fn absent(
    cx: &Context,
    /// With apt the source line; otherwise the repository's id.
    name: String,
    /// A PPA as `owner/name`, in place of a source line (Ubuntu).
    ppa: Option<String>,
    /// A Copr project as `owner/name`, in place of an id (dnf, yum).
    copr: Option<String>,
    /// Removes the PPA's key too, as `keyid` does for other repositories.
    keyid_ppa: bool,
    #[arg(flatten)] settings: Settings,
) -> Result<Plan> {
    let repositories = current(cx)?.repositories()?;
    if keyid_ppa || !settings.apt.keyid.is_empty() {
        apt::require(cx, "remove repository keys")?;
    }
    let repo = shorthand(cx, ppa, copr)?.unwrap_or(name);
    if !repositories.has(cx, &repo, &settings)? {
        return Ok(Plan::unchanged("The repository is absent already"));
    }
    Ok(Plan::change("The repository would be removed", Map::new(), move |cx, outcome| {
        repositories.delete(cx, &repo, &settings)?;
        outcome.changes.insert("repo", &repo);
        outcome.say("Removed the repository");
        let keys =
            if keyid_ppa { vec![Ppa::parse(&repo)?.key_id(cx)?] } else { settings.apt.keyid.0 };
        for key in keys {
            let is_removed = Keyring::choose(cx, settings.apt.aptkey, None).remove(cx, &key)?;
            outcome
                .changes
                .insert("keyid", if is_removed { Value::from(key) } else { false.into() });
        }
        Ok(())
    }))
}

/// The PPA or Copr project, if one is given and the provider is of its kind.
fn shorthand(cx: &Context, ppa: Option<String>, copr: Option<String>) -> Result<Option<String>> {
    let (prefix, project) = match current(cx)?.name() {
        "apt" => ("ppa:", ppa),
        "dnf" => ("copr:", copr),
        _ => return Ok(None),
    };
    Ok(project.map(|project| format!("{prefix}{}", project.trim_start_matches(prefix))))
}
