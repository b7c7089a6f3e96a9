//! `salt-cloud -u`: downloading Salt's bootstrap script.

use std::io::Read;

use brine_diagnostic::{Explain, Result, bail};
use brine_files::Url;
use brine_files::http::Request;
use brine_host::fs::{Mode, WholeFile, makedirs};
use brine_value::{Map, map};

use crate::Cloud;

const SALTS_SCRIPT: &str =
    "https://github.com/saltstack/salt-bootstrap/releases/latest/download/bootstrap-salt.sh";

impl Cloud {
    /// Puts the script in `cloud.deploy.d`. After any failure, the old one is still there.
    pub fn update_bootstrap(&self) -> Result<Map> {
        let url = self.catalog.general.text("bootstrap_script_url")?;
        let url = url.as_deref().unwrap_or(SALTS_SCRIPT);
        let script = match url {
            path if path.starts_with('/') => std::fs::read(path).map_err(Into::into),
            url => self.download(url),
        };
        let shown = brine_files::redact(url);
        let script = script.explain(|| format!("cannot get {shown}"))?;
        if !script.starts_with(b"#!") {
            bail!("{shown} is not a script: it does not start with `#!`");
        }
        let folder = self.cx.config().config_dir.join("cloud.deploy.d");
        let path = folder.join("bootstrap-salt.sh");
        makedirs(&folder)?;
        WholeFile::at(&path).mode_if_new(Mode::new(0o644)).write(script)?;
        Ok(map! { "Success" => map! { "Files updated" => vec![path] } })
    }

    fn download(&self, url: &str) -> Result<Vec<u8>> {
        let mut response = Request::new("GET", Url::parse(url)?).send(&self.cx.config().http)?;
        if !response.is_success() {
            bail!("the server answered {} {}", response.status, response.reason);
        }
        let mut script = Vec::new();
        response.body.read_to_end(&mut script)?;
        Ok(script)
    }
}
