//! A master of its own for each test, in a temporary folder and on free ports.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex};
use std::thread::sleep;
use std::time::Duration;

use brine_value::{Map, list, map};
use brine_wire::client::{Channel, Settings};
use brine_wire::control::{self, Job, Request, Target, Update, Updates, Wait};
use brine_wire::crypto::PrivateKey;
use tempfile::TempDir;

const POLL: Duration = Duration::from_millis(10);
const POLLS: usize = 6000;

/// Keeps two tests from choosing the same free port.
static STARTING: Mutex<()> = Mutex::new(());

pub struct Master {
    folder: TempDir,
    process: Child,
    pub port: u16,
}

/// Keys are slow to make, and what the tests need is only that `db`'s differs from the others'.
pub fn key_of(id: &str) -> PrivateKey {
    static KEYS: LazyLock<[String; 2]> =
        LazyLock::new(|| [(); 2].map(|()| PrivateKey::generate(2048).unwrap().to_pem().unwrap()));
    PrivateKey::parse(&KEYS[usize::from(id == "db")]).unwrap()
}

impl Master {
    pub fn start(settings: &str) -> Self {
        let _alone = STARTING.lock();
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().display();
        let [port, publish_port] = [(); 2]
            .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
            .map(|free| free.local_addr().unwrap().port());
        let common = format!(
            "root_dir: {root}\ninterface: 127.0.0.1\nret_port: {port}\npublish_port: {publish_port}\ntransport: tcp\n\
             auto_accept: true\nlog_level: quiet\nfile_roots: {{__env__: [{root}/srv/__env__]}}\npillar_roots: {{base: [{root}/pillar]}}"
        );
        fs::write(folder.path().join("master"), common).unwrap();
        fs::create_dir(folder.path().join("master.d")).unwrap();
        fs::write(folder.path().join("master.d/test.conf"), settings).unwrap();
        let process = Command::new(env!("CARGO_BIN_EXE_brine"))
            .args(["master", "-c"])
            .arg(folder.path())
            .spawn()
            .unwrap();
        let master = Self { folder, process, port };
        wait_until(|| control::socket_path(&master.sock_dir()).exists());
        master
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.folder.path().join(below)
    }

    pub fn sock_dir(&self) -> PathBuf {
        self.path("var/run/salt/master")
    }

    pub fn write(&self, below: &str, text: &str) {
        fs::create_dir_all(self.path(below).parent().unwrap()).unwrap();
        fs::write(self.path(below), text).unwrap();
    }

    pub fn own_publish_key(&self) -> String {
        let files = fs::read_dir(self.path("var/cache/salt/master"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        files
            .filter(|path| path.to_str().unwrap().ends_with("_key"))
            .map(|path| fs::read_to_string(path).unwrap())
            .collect()
    }

    /// A Brine minion's channel, with its keys in a folder named after it.
    pub fn minion(&self, id: &str) -> Channel {
        self.write(&format!("{id}/minion.pem"), &key_of(id).to_pem().unwrap());
        let config = map! { "id" => id, "pki_dir" => self.path(id), "master_port" => self.port, "transport" => "tcp" };
        Channel::new(Settings::new("127.0.0.1", &config).unwrap(), None)
    }

    pub fn publish(&self, glob: &str) -> Updates {
        let target = Target { expression: glob.into(), kind: "glob".into(), delimiter: None };
        let job = Job {
            target,
            function: "test.ping".into(),
            arguments: list![].into(),
            jid: None,
            options: Map::new(),
            sudo_user: None,
        };
        let wait = Wait {
            timeout: Duration::from_secs(60),
            gather_job_timeout: Duration::from_secs(60),
            progress: false,
        };
        control::ask(&self.sock_dir(), &Request::Publish(Box::new(job), Some(wait))).unwrap()
    }

    pub fn wait_until_connected(&self, count: usize) {
        wait_until(|| {
            match control::ask(&self.sock_dir(), &Request::Presence).unwrap().receive().unwrap() {
                Some(Update::Presence(minions)) => {
                    minions.iter().filter(|minion| minion.connected).count() == count
                }
                other => panic!("{other:?}"),
            }
        });
    }
}

fn wait_until(is_so: impl Fn() -> bool) {
    assert!((0..POLLS).inspect(|_| sleep(POLL)).any(|_| is_so()), "the master never got there");
}

impl Drop for Master {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
