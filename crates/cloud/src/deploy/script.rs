//! The deploy script: Brine's installer, or one of the user's.

use std::path::PathBuf;

use brine_diagnostic::{Explain, Result, bail};
use brine_formats::shell::quote;
use brine_function::services::Template;
use brine_ssh::Binaries;
use brine_value::{Map, map};

use crate::catalog::Resolved;
use crate::{Cloud, Settings};

/// It takes the options of Salt's bootstrap script, and installs `bin/brine` from beside itself.
const INSTALLER: &str = include_str!("../../../../packaging/install.sh");
const SALTS_DEFAULT: &str = "bootstrap-salt";

/// A minion that runs already would keep its old key, and might trust another master.
const RETIRE_MINION: &str = "\
if [ -e /etc/salt/pki/minion/minion.pem ]; then
  { systemctl stop salt-minion || /etc/init.d/salt-minion stop; } >/dev/null 2>&1
  old=/etc/salt/pki/minion/minion_master.pub
  [ ! -e $old ] || mv $old $old.bak
fi
";

pub enum Script {
    Installer(Binaries),
    Custom { path: PathBuf, source: Vec<u8> },
}

impl Script {
    pub fn find(cloud: &Cloud, settings: &Settings) -> Result<Self> {
        let installer = || Binaries::new(cloud.cx.config()).map(Self::Installer);
        let Some(name) = settings.text("script")? else { return installer() };
        let mut folders: Vec<PathBuf> = settings.list("deploy_scripts_search_path")?;
        folders.push("cloud.deploy.d".into());
        let folders: Vec<_> =
            folders.iter().map(|folder| cloud.cx.config().config_dir.join(folder)).collect();
        let mut candidates = folders
            .iter()
            .flat_map(|folder| [folder.join(&name), folder.join(format!("{name}.sh"))]);
        match candidates.find(|path| path.is_file()) {
            Some(path) => {
                let source =
                    std::fs::read(&path).explain(|| format!("cannot read {}", path.display()))?;
                Ok(Self::Custom { path, source })
            }
            None if name.trim_end_matches(".sh") == SALTS_DEFAULT => installer(),
            None if name.starts_with('/') => bail!("there is no deploy script {name}"),
            None => {
                let folders: Vec<_> =
                    folders.iter().map(|folder| folder.to_string_lossy()).collect();
                bail!("there is no deploy script `{name}` in {}", folders.join(" or "))
            }
        }
    }

    /// A user's script is a Jinja template of `vm`, `opts` and `minion`.
    pub fn text(
        &self,
        cloud: &Cloud,
        machine: &Resolved,
        minion: &str,
        keys: &Map,
    ) -> Result<String> {
        let Self::Custom { path, source } = self else { return Ok(INSTALLER.into()) };
        let mut vm = machine.settings.0.clone();
        vm.extend(machine.origin());
        vm.extend(map! {
            "name" => &machine.name,
            "priv_key" => keys.get_str("priv").unwrap_or_default(),
            "pub_key" => keys.get_str("pub").unwrap_or_default(),
        });
        let mut opts = cloud.cx.config().raw.clone();
        opts.extend(cloud.catalog.general.0.clone());
        let name = path.to_string_lossy();
        let template = Template {
            variables: map! { "vm" => vm, "opts" => opts, "minion" => minion },
            secret: true,
            ..Template::new(&name, source)
        };
        cloud.cx.renderer().render_text(&cloud.cx, "jinja", &template)
    }

    /// A script that runs `deploy.sh`. It is uploaded too, which keeps `script_env` off command lines.
    pub fn launcher(&self, settings: &Settings, folder: &str) -> Result<String> {
        let mut lines = String::from("#!/bin/sh\n");
        for (name, value) in &settings.map("script_env")? {
            let name = name.to_text();
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
                bail!("`{name}` in `script_env` cannot be the name of a variable");
            }
            lines += &format!("export {name}={}\n", quote(&value.to_text()));
        }
        let own = quote(&format!("{folder}/deploy.sh"));
        let mut words = vec![settings.text("deploy_command")?.unwrap_or(own.clone())];
        let (is_bootstrap, overwrites) = match self {
            Self::Installer(_) => {
                lines += RETIRE_MINION;
                // This way it runs even where the folder is mounted `noexec`.
                words = vec![settings.text("deploy_command")?.unwrap_or(format!("sh {own}"))];
                (true, true)
            }
            Self::Custom { source, .. } => (
                String::from_utf8_lossy(source).contains(SALTS_DEFAULT),
                settings.flag("force_minion_config", false),
            ),
        };
        if is_bootstrap {
            words.push(format!("-c {}", quote(folder)));
            words.extend(overwrites.then(|| "-F".into()));
            words.extend((!settings.flag("make_minion", true)).then(|| "-N".into()));
            words.extend(settings.flag("keep_tmp", false).then(|| "-K".into()));
        }
        words.extend(settings.text("script_args")?);
        Ok(lines + &words.join(" ") + "\n")
    }
}
