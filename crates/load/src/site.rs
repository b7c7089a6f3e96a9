//! The scratch folder: a master's configuration and trees, and the commands that run against it.

use std::fs::{self, OpenOptions};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail, error};
use brine_formats::json;
use brine_value::Map;
use brine_wire::crypto::{PrivateKey, PublicKey};
use tempfile::TempDir;

use crate::process::{Daemon, wait_until};
use crate::{Options, tree};

const PROGRAMS: [&str; 4] = ["salt", "salt-key", "salt-master", "salt-minion"];
const START_LIMIT: Duration = Duration::from_secs(60);

pub struct Site {
    folder: TempDir,
    pub request_port: u16,
    pub publish_port: u16,
}

impl Site {
    pub fn new(options: &Options) -> Result<Self> {
        let brine = fs::canonicalize(&options.brine)
            .explain(|| format!("cannot find {}", options.brine.display()))?;
        let folder = tempfile::Builder::new()
            .prefix("brine-load-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(std::path::absolute(&options.scratch)?)?;
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let (requests, publishes) = (listen()?, listen()?);
        let (request_port, publish_port) =
            (requests.local_addr()?.port(), publishes.local_addr()?.port());
        let site = Self { folder, request_port, publish_port };

        fs::create_dir(site.path("bin"))?;
        PROGRAMS.iter().try_for_each(|name| symlink(&brine, site.path("bin").join(name)))?;
        for (root, files) in [("states", tree::STATES), ("pillar", tree::PILLAR)] {
            files
                .iter()
                .try_for_each(|(name, text)| site.write(&format!("{root}/{name}"), text))?;
        }
        let (root, further) = (site.folder.path().display(), options.setting.join("\n"));
        let settings = format!(
            "root_dir: {root}\npki_dir: {root}/pki\ncachedir: {root}/cache\nsock_dir: {root}/run\n\
             interface: 127.0.0.1\nret_port: {request_port}\npublish_port: {publish_port}\n\
             file_roots:\n  base:\n    - {root}/states\npillar_roots:\n  base:\n    - {root}/pillar\n\
             {further}\n"
        );
        site.write("etc/master", &settings)?;
        Ok(site)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, text).explain(|| format!("cannot write {}", path.display()))
    }

    pub fn accept(&self, id: &str, public_pem: &str) -> Result<()> {
        self.write(&format!("pki/minions/{id}"), public_pem)
    }

    pub fn master_key(&self) -> Result<PublicKey> {
        let key = PrivateKey::read_or_create(&self.path("pki"), "master", 2048)?;
        PublicKey::parse(&key.public_pem()?)
    }

    /// Returns once it takes commands.
    pub fn start_master(&self) -> Result<Daemon> {
        let mut master = self.start("salt-master")?;
        let socket = brine_wire::control::socket_path(&self.path("run"));
        let is_up = || match master.0.try_wait()? {
            Some(status) => Err(error!("the master ended with {status}:\n{}", self.log())),
            None => Ok(std::os::unix::net::UnixStream::connect(&socket).is_ok()),
        };
        if !wait_until(START_LIMIT, is_up)? {
            bail!("the master does not start:\n{}", self.log());
        }
        Ok(master)
    }

    pub fn start(&self, daemon: &str) -> Result<Daemon> {
        let log = OpenOptions::new().append(true).create(true).open(self.path("log"))?;
        let started = self.command(daemon).stdout(log.try_clone()?).stderr(log).spawn();
        started.map(Daemon).explain(|| format!("cannot start {daemon}"))
    }

    /// Runs `salt`, and gives each minion's result. One that did not return has a sentence in its place.
    pub fn salt(&self, words: &[&str]) -> Result<Map> {
        let output = self.command("salt").args(["--static", "--out=json"]).args(words).output()?;
        let results = json::load(&String::from_utf8_lossy(&output.stdout)).ok();
        results.and_then(|results| results.parse().ok()).explain(|| {
            format!(
                "`salt {}` failed: {}",
                words.join(" "),
                String::from_utf8_lossy(&output.stderr)
            )
        })
    }

    pub fn delete_key(&self, id: &str) -> Result<()> {
        let output = self.command("salt-key").args(["--yes", "--delete", id]).output()?;
        if !output.status.success() {
            bail!("`salt-key` failed: {}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    }

    /// With its write-ahead log left out, which is of a fixed size.
    pub fn job_store_bytes(&self) -> u64 {
        Path::metadata(&self.path("cache/brine.sqlite")).map_or(0, |file| file.len())
    }

    /// What the daemons have printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.path("bin").join(program));
        // A Saltfile could point the command at a real master.
        command.arg("-c").arg(self.path("etc")).env("SALT_SALTFILE", "").stdin(Stdio::null());
        command
    }
}
