//! Ubuntu's personal package archives.

use brine_function::prelude::*;
use brine_host::fs::read_text;

use super::keys::{self, Keyring};
use super::sources::FOLDER;
use super::{AptSources, write};
use crate::machine::download;
use crate::options::Options;
use crate::provider::apt::tool;
use crate::repo::{AptSettings, Repositories, Settings};

pub struct Ppa<'a> {
    owner: &'a str,
    name: &'a str,
}

impl<'a> Ppa<'a> {
    pub fn parse(repo: &'a str) -> Result<Self> {
        let is_name = |part: &str| {
            !part.is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
        };
        match repo.strip_prefix("ppa:").and_then(|rest| rest.split_once('/')) {
            Some((owner, name)) if is_name(owner) && is_name(name) => Ok(Self { owner, name }),
            _ => bail!("`{repo}` is not a PPA, which is written as `ppa:owner/name`"),
        }
    }

    /// The source lines that Launchpad's addresses give, the one to write first.
    pub fn lines(&self, cx: &Context, settings: &AptSettings) -> Result<Vec<String>> {
        let (os, suite) = (cx.grains().text("os"), cx.grains().text("oscodename"));
        if !["Ubuntu", "Mint", "neon"].contains(&&*os) {
            bail!("PPAs are for Ubuntu, and this is {os}");
        }
        let hosts = match &settings.ppa_auth {
            Some(login) => vec![format!("https://{login}@private-ppa.launchpad.net")],
            None => ["http://ppa.launchpad.net", "https://ppa.launchpadcontent.net"]
                .map(String::from)
                .into(),
        };
        Ok(hosts
            .iter()
            .map(|host| format!("deb {host}/{}/{}/ubuntu {suite} main", self.owner, self.name))
            .collect())
    }

    pub fn add(&self, cx: &Context, settings: &Settings) -> Result<()> {
        let Self { owner, name } = self;
        let (repo, lines) = (format!("ppa:{owner}/{name}"), self.lines(cx, &settings.apt)?);
        if let Some(line) = AptSources.get(cx, &repo, settings)?.get_str("line") {
            return write(cx, line, settings);
        }
        let is_plain = settings.apt.ppa_auth.is_none() && settings.is_enabled() != Some(false);
        if is_plain && cx.which("apt-add-repository").is_some() {
            let proxy = keys::proxy(cx)
                .into_iter()
                .flat_map(|url| [("http_proxy", url.clone()), ("https_proxy", url)]);
            return tool(cx, "apt-add-repository").args(["-y", &repo]).envs(proxy).change();
        }
        let mut settings = settings.clone();
        let apt = &mut settings.apt;
        let suite = cx.grains().text("oscodename");
        apt.file.get_or_insert_with(|| format!("{FOLDER}/{owner}-{name}-{suite}.list").into());
        apt.keyserver.get_or_insert_with(|| "keyserver.ubuntu.com".into());
        if apt.keyid.is_empty() {
            apt.keyid.0.push(self.fingerprint(cx)?);
        }
        if Keyring::choose(cx, apt.aptkey, None) != Keyring::AptKey {
            apt.signedby.get_or_insert_with(|| format!("{}/{owner}-{name}.gpg", keys::FOLDER));
        }
        write(cx, lines.first().map_or("", String::as_str), &settings)
    }

    /// The long id of the key that signs the archive.
    pub fn key_id(&self, cx: &Context) -> Result<String> {
        let fingerprint = self.fingerprint(cx)?;
        Ok(fingerprint.get(fingerprint.len().saturating_sub(16)..).unwrap_or_default().into())
    }

    fn fingerprint(&self, cx: &Context) -> Result<String> {
        let Self { owner, name } = self;
        let url = format!(
            "https://api.launchpad.net/1.0/~{owner}/+archive/{name}?ws.accept=application/json"
        );
        let ask = || -> Result<Value> {
            Ok(brine_formats::json::load(&read_text(download(cx, &url, &Options::default())?)?)?)
        };
        let archive = ask().explain(|| format!("cannot ask Launchpad about {owner}/{name}"))?;
        let fingerprint = archive.get("signing_key_fingerprint").and_then(Value::as_str);
        fingerprint
            .map(String::from)
            .explain(|| format!("Launchpad names no key for {owner}/{name}; give `keyid`"))
    }
}
