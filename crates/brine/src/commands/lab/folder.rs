//! What is in a lab's folder.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::net::TcpListener;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use brine_client::{Client, keys};
use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::yaml;
use brine_names::{Jid, MinionId};
use brine_value::{Map, map};

use crate::commands::master::shared;

const PROGRAMS: [&str; 8] =
    ["brine", "salt", "salt-call", "salt-cp", "salt-key", "salt-master", "salt-minion", "salt-run"];
const MARK: &str = ".brine-lab";
const LOG: &str = "daemons.log";
const KEY_BITS: u16 = 2048;

const EXAMPLE: [(&str, &str); 4] = [
    ("states/top.sls", "base:\n  '*':\n    - hello\n"),
    (
        "states/hello.sls",
        "hello:\n  file.managed:\n    - name: {{ opts['root_dir'] }}/hello.txt\n    \
         - contents: {{ pillar.get('greeting', 'Hello') }} from {{ grains['id'] }}\n",
    ),
    ("pillar/top.sls", "base:\n  '*':\n    - greeting\n"),
    ("pillar/greeting.sls", "greeting: Good day\n"),
];

pub struct Lab {
    pub root: PathBuf,
    pub minions: u16,
}

impl Lab {
    /// Makes a new folder that only this user can enter.
    pub fn reserve(minions: u16) -> Result<Self> {
        let moment = Jid::generate();
        let name =
            format!("brine-lab-{}-{}", std::process::id(), moment.get(14..).unwrap_or_default());
        let root = path::absolute(std::env::temp_dir())?.join(name);
        DirBuilder::new()
            .mode(0o700)
            .create(&root)
            .explain(|| format!("cannot make {}", root.display()))?;
        fs::write(root.join(MARK), "")?;
        Ok(Self { root, minions })
    }

    pub fn furnish(&self, states: Option<&Path>, pillar: Option<&Path>) -> Result<()> {
        let own = std::env::current_exe()?;
        fs::create_dir(self.root.join("bin"))?;
        PROGRAMS.iter().try_for_each(|name| symlink(&own, self.program(name)))?;
        EXAMPLE.iter().try_for_each(|(name, text)| write(&self.root.join(name), text))?;

        let roots = |given: Option<&Path>, example: &str| -> Result<Map> {
            let folder = given.map_or_else(|| Ok(self.root.join(example)), path::absolute)?;
            if !folder.is_dir() {
                bail!("{} is not a folder", folder.display());
            }
            Ok(map! { "base" => vec![folder] })
        };
        let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
        let [requests, jobs] =
            [listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port()];
        let master = map! {
            "root_dir" => self.root.join("master"), "interface" => "127.0.0.1", "ret_port" => requests, "publish_port" => jobs,
            "file_roots" => roots(states, "states")?, "pillar_roots" => roots(pillar, "pillar")?,
        };
        write_settings(&self.master_config().join("master"), master)?;

        // Keys are accepted beforehand, so that no other user of this machine can join.
        let client = self.client()?;
        for (index, id) in self.ids().enumerate() {
            let folder = self.minion_config(&id);
            let public = keys::generate_files(&folder.join("pki"), "minion", KEY_BITS)?;
            client.seed_key(&MinionId::new(&id)?, &public, false)?;
            let minion = map! {
                "id" => &id, "master" => "127.0.0.1", "master_port" => requests, "publish_port" => jobs,
                "root_dir" => &folder, "pki_dir" => folder.join("pki"), "sock_dir" => folder.join("run"),
            };
            write_settings(&folder.join("minion"), minion)?;
            if index == 0 {
                // In the lab, `salt-call` is the first minion's.
                symlink(folder.join("minion"), self.master_config().join("minion"))?;
            }
        }
        Ok(())
    }

    pub fn ids(&self) -> impl Iterator<Item = String> {
        (1..=self.minions).map(|number| format!("minion{number}"))
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    pub fn master_config(&self) -> PathBuf {
        self.root.join("etc")
    }

    pub fn minion_config(&self, id: &str) -> PathBuf {
        self.root.join(id)
    }

    pub fn client(&self) -> Result<Client> {
        shared::client(&Arc::new(Config::load_master(&self.master_config(), Map::new())?))
    }

    pub fn start(&self, daemon: &str, config_dir: &Path) -> Result<Child> {
        let log = OpenOptions::new().append(true).create(true).open(self.root.join(LOG))?;
        let mut command = Command::new(self.program(daemon));
        command.arg("-c").arg(config_dir).envs(self.environment()?);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        command.spawn().explain(|| format!("cannot start {daemon}"))
    }

    /// What makes Salt's commands the lab's. A Saltfile could point them at a real master.
    pub fn environment(&self) -> Result<[(&'static str, OsString); 4]> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            [self.root.join("bin")].into_iter().chain(std::env::split_paths(&inherited)),
        )?;
        Ok([
            ("PATH", path),
            ("SALT_CONFIG_DIR", self.master_config().into()),
            ("SALT_SALTFILE", OsString::new()),
            ("BRINE_LAB", self.root.clone().into()),
        ])
    }

    /// What the daemons have printed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join(LOG)).unwrap_or_default()
    }

    pub fn is_marked(&self) -> bool {
        self.root.join(MARK).exists()
    }

    pub fn remove(&self) -> Result<()> {
        brine_host::fs::remove_tree(&self.root).map(drop)
    }
}

fn write_settings(path: &Path, settings: Map) -> Result<()> {
    write(path, &yaml::dump(&settings.into(), &yaml::DumpOptions::block()))
}

fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), brine_host::fs::makedirs)?;
    fs::write(path, text).explain(|| format!("cannot write {}", path.display()))
}
