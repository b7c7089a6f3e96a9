//! Putting a minion on a machine over SSH, and seeing that it answers.

mod login;
mod script;

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use brine_client::keys::{self, Standing};
use brine_diagnostic::{Diagnostic, Explain, Result, bail, error};
use brine_formats::shell::quote;
use brine_formats::yaml;
use brine_function::Arguments;
use brine_host::fs::Mode;
use brine_host::process::Output;
use brine_names::MinionId;
use brine_ssh::connection::Connection;
use brine_value::{Map, Value, map};

use crate::Cloud;
use crate::catalog::Resolved;
use crate::drivers::Started;
pub use login::Login;
use script::Script;

const UNSUPPORTED: &[&str] =
    &["make_master", "make_syndic", "preseed_minion_keys", "pub_key", "priv_key"];
const PRIVATE: Mode = Mode::new(0o600);
const PROGRAM: Mode = Mode::new(0o700);
/// How much of a script's output a failure shows.
const SHOWN_LINES: usize = 60;

/// Everything about a deploy that is known before the machine exists.
pub struct Deployment {
    login: Login,
    script: Script,
    launcher: String,
    /// On the machine.
    folder: String,
    /// `None` under `make_minion: False`.
    minion: Option<MinionId>,
    minion_config: String,
    grains: String,
    master_sign_pub: Option<Vec<u8>>,
    key_bits: u16,
    file_map: Vec<(PathBuf, String)>,
    commands_before: Vec<String>,
    commands_after: Vec<String>,
    ping_limit: Duration,
    sync: Option<String>,
    start_action: Option<String>,
    keeps_folder: bool,
}

impl Deployment {
    pub fn prepare(cloud: &Cloud, machine: &Resolved) -> Result<Self> {
        let settings = &machine.settings;
        settings.refuse(UNSUPPORTED)?;
        let mut config = map! { "master" => "salt", "log_level" => "info", "hash_type" => "sha256", "id" => &machine.name };
        config.extend(settings.text("master_finger")?.map(|finger| ("master_finger", finger)));
        config.extend(settings.map("minion")?);
        let mut grains: Map = config
            .remove("grains")
            .unwrap_or_default()
            .parse::<Option<Map>>()
            .explain(|| "setting `minion:grains`")?
            .unwrap_or_default();
        grains.extend(settings.map("grains")?);
        // The saltify driver finds its machines by this grain.
        grains.insert("salt-cloud", machine.origin());
        let id: MinionId =
            config.get("id").unwrap_or(&Value::Null).parse().explain(|| "setting `minion:id`")?;

        let mut file_map = Vec::new();
        for (source, target) in &settings.map("file_map")? {
            let source: PathBuf = source.parse()?;
            if !source.is_file() {
                bail!("`file_map` names {}, which is not a file", source.display());
            }
            file_map.push((source, target.parse().explain(|| "setting `file_map`")?));
        }
        let read = |path: PathBuf| {
            std::fs::read(&path).explain(|| format!("cannot read {}", path.display()))
        };
        let script = Script::find(cloud, settings)?;
        let stem = settings.text("tmp_dir")?.unwrap_or("/tmp/.saltcloud".into());
        let folder = format!("{}-{}", stem.trim_end_matches('/'), crate::unique_word());
        let dump = |data: Map| yaml::dump(&data.into(), &yaml::DumpOptions::block());
        let syncs = settings.flag("sync_after_install", false);
        let deployment = Self {
            login: Login::of(settings)?,
            launcher: script.launcher(settings, &folder)?,
            script,
            folder,
            minion: settings.flag("make_minion", true).then_some(id),
            minion_config: dump(config),
            grains: dump(grains),
            master_sign_pub: settings.get("master_sign_pub_file")?.map(read).transpose()?,
            key_bits: settings.get("keysize")?.unwrap_or(4096),
            file_map,
            commands_before: settings.list("preflight_cmds")?,
            commands_after: settings.list("inline_script")?,
            ping_limit: settings.seconds("wait_for_minion_timeout", 300)?,
            sync: settings
                .text("sync_after_install")?
                .filter(|_| syncs)
                .map(|kind| format!("saltutil.sync_{kind}")),
            start_action: settings.text("start_action")?,
            keeps_folder: settings.flag("keep_tmp", false),
        };
        deployment.check(cloud, machine).map(|()| deployment)
    }

    fn check(&self, cloud: &Cloud, machine: &Resolved) -> Result<()> {
        if ![2048, 3072, 4096, 8192].contains(&self.key_bits) {
            bail!("`keysize` must be 2048, 3072, 4096 or 8192");
        }
        if self
            .sync
            .as_ref()
            .is_some_and(|function| cloud.cx.registry().function(function).is_err())
        {
            bail!("`sync_after_install` must be `all`, or a kind of module such as `grains`");
        }
        if !self.waits_for_minion() && (self.sync.is_some() || self.start_action.is_some()) {
            bail!("`start_action` and `sync_after_install` need a minion that is waited for");
        }
        self.script.text(cloud, machine, &self.minion_config, &Map::new()).map(drop)
    }

    pub fn minion(&self) -> Option<&MinionId> {
        self.minion.as_ref()
    }

    pub fn waits_for_minion(&self) -> bool {
        self.minion.is_some() && !self.ping_limit.is_zero()
    }

    /// `platform` is as `uname -sm` prints it.
    pub fn check_platform(&self, platform: &str) -> Result<()> {
        match &self.script {
            Script::Installer(binaries) => binaries.for_platform(platform).map(drop),
            Script::Custom { .. } => Ok(()),
        }
    }

    /// Calls `on_login` before it changes the machine.
    pub fn run(
        &self,
        cloud: &Cloud,
        machine: &Resolved,
        started: &Started,
        on_login: &dyn Fn() -> Result<()>,
    ) -> Result<Map> {
        let name = &machine.name;
        let host = map! { "ip_address" => started.host.clone() };
        cloud.announce(name, "waiting_for_ssh", "waiting for ssh", host);
        let (connection, platform) = self.login.open(started).explain(|| "waiting for SSH")?;
        self.check_platform(&platform)?;
        on_login()?;

        let kwargs = map! { "name" => name, "host" => &connection.host, "username" => connection.user.clone(), "tmp_dir" => &self.folder };
        cloud.announce(name, "deploying", "executing deploy script", map! { "kwargs" => kwargs });
        let earlier_key =
            self.minion().map(|id| cloud.key_of(id, Standing::Accepted)).transpose()?.flatten();
        let installed = self.install(cloud, machine, &connection, &platform);
        if self.keeps_folder {
            (cloud.progress)(name, &format!("the uploads stay in {}", self.folder));
        } else if let Err(problem) = run(&connection, &format!("rm -rf {}", quote(&self.folder))) {
            tracing::warn!(
                "{name}: cannot remove {}, which holds a private key: {problem}",
                self.folder
            );
        }
        if let Err(problem) = installed.and_then(|output| self.verify(cloud, name, &output)) {
            let withdrawn = self.minion().map_or(Ok(()), |id| match &earlier_key {
                Some(pem) => cloud.accept(id, pem),
                None => cloud.delete_keys(id),
            });
            return Err(match withdrawn {
                Ok(()) => problem,
                Err(second) => problem.note(format!("its key is still accepted: {second}")),
            });
        }
        self.follow_up(cloud, name, &connection)
    }

    /// Returns what the script printed.
    fn install(
        &self,
        cloud: &Cloud,
        machine: &Resolved,
        connection: &Connection,
        platform: &str,
    ) -> Result<Output> {
        let keys = if self.minion.is_some() { keys::generate(self.key_bits)? } else { Map::new() };
        let script = self.script.text(cloud, machine, &self.minion_config, &keys)?;
        self.upload(connection, platform, &script, &keys).explain(|| "uploading")?;
        for (number, command) in (1..).zip(&self.commands_before) {
            run(connection, command).explain(|| format!("command {number} of `preflight_cmds`"))?;
        }
        if let Some((id, pem)) = self.minion().zip(keys.get_str("pub")) {
            cloud.accept(id, pem).explain(|| "accepting the key")?;
        }
        let launcher = quote(&format!("{}/launch.sh", self.folder));
        let output = run(connection, &format!("sh {launcher} 2>&1"))
            .explain(|| "running the deploy script")?;
        let event = format!("{} has been deployed at {}", machine.name, connection.host);
        cloud.announce(&machine.name, "deploy_script", &event, map! { "host" => &connection.host });
        Ok(output)
    }

    fn upload(
        &self,
        connection: &Connection,
        platform: &str,
        script: &str,
        keys: &Map,
    ) -> Result<()> {
        let (folder, path) = (quote(&self.folder), |name: &str| format!("{}/{name}", self.folder));
        run(
            connection,
            &format!("mkdir -p \"$(dirname {folder})\" && mkdir -m 700 {folder} {folder}/bin"),
        )?;
        for (source, target) in &self.file_map {
            let file =
                File::open(source).explain(|| format!("cannot read {}", source.display()))?;
            let about = file.metadata()?;
            run(connection, &format!("mkdir -p \"$(dirname {})\"", quote(target)))?;
            connection.upload(file, about.len(), target, Mode::of(&about))?;
        }
        let for_minion = |content| self.minion.as_ref().and(content);
        let files = [
            ("minion.pem", keys.get_str("priv").map(str::as_bytes), PRIVATE),
            ("minion.pub", keys.get_str("pub").map(str::as_bytes), PRIVATE),
            ("minion", for_minion(Some(self.minion_config.as_bytes())), PRIVATE),
            ("grains", for_minion(Some(self.grains.as_bytes())), PRIVATE),
            ("master_sign.pub", self.master_sign_pub.as_deref(), PRIVATE),
            ("deploy.sh", Some(script.as_bytes()), PROGRAM),
            ("launch.sh", Some(self.launcher.as_bytes()), PROGRAM),
        ];
        for (name, content, mode) in files {
            content.map_or(Ok(()), |content| {
                connection.upload(content, content.len() as u64, &path(name), mode)
            })?;
        }
        if let Script::Installer(binaries) = &self.script {
            let binary = binaries.for_platform(platform)?;
            connection.upload(binary.open()?, binary.length, &path("bin/brine"), PROGRAM)?;
        }
        Ok(())
    }

    fn verify(&self, cloud: &Cloud, name: &str, script: &Output) -> Result<()> {
        let Some(id) = self.minion().filter(|_| self.waits_for_minion()) else {
            (cloud.progress)(name, "not waiting for a minion");
            return Ok(());
        };
        (cloud.progress)(name, "waiting for the minion");
        let answered =
            cloud.wait_for_minion(id, self.ping_limit).explain(|| "waiting for the minion");
        answered.map_err(|problem| with_output(problem, "the deploy script", script))
    }

    fn follow_up(&self, cloud: &Cloud, name: &str, connection: &Connection) -> Result<Map> {
        let mut details = map! { "deployed" => true };
        for (number, command) in (1..).zip(&self.commands_after) {
            run(connection, command).explain(|| format!("command {number} of `inline_script`"))?;
        }
        let Some(id) = self.minion() else { return Ok(details) };
        if let Some(function) = &self.sync {
            cloud.call(id, function, Arguments::new()).explain(|| "`sync_after_install`")?;
        }
        if let Some(function) = &self.start_action {
            (cloud.progress)(name, &format!("running {function}"));
            details.insert(
                "ret",
                cloud.call(id, function, Arguments::new()).explain(|| "`start_action`")?,
            );
        }
        Ok(details)
    }
}

/// Runs a command that must succeed.
fn run(connection: &Connection, command: &str) -> Result<Output> {
    let output = connection.run(command)?;
    match output.success() {
        true => Ok(output),
        false => Err(with_output(error!("it exited with status {}", output.code), "it", &output)),
    }
}

fn with_output(problem: Diagnostic, who: &str, output: &Output) -> Diagnostic {
    let printed = [output.text(), output.error_text()].join("\n");
    let lines: Vec<_> = printed.trim().lines().collect();
    let (heading, lines) = match lines.split_at(lines.len().saturating_sub(SHOWN_LINES)) {
        (_, []) => return problem.note(format!("{who} printed nothing")),
        ([], all) => (format!("{who} printed:"), all),
        (_, last) => (format!("the last lines that {who} printed:"), last),
    };
    lines.iter().fold(problem.note(heading), |problem, line| problem.note(format!("| {line}")))
}
