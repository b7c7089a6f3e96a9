//! Explaining a key and watching for changes, against a real etcd.

#![cfg(test)]

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brine_config::Config;
use brine_etcd::{Profile, Reach, Store};
use brine_function::services::PillarRequest;
use brine_function::{Context, Registry, Session, Shelf};
use brine_pillar::{EtcdWatcher, LocalPillar};
use brine_value::{Map, Value, list, map};
use tempfile::TempDir;

const LONG: Duration = Duration::from_secs(60);

struct Etcd {
    process: Option<Child>,
    folder: TempDir,
    ports: [u16; 2],
    uses_v2: bool,
}

impl Etcd {
    fn new(uses_v2: bool) -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let mut etcd = Self { process: None, folder: tempfile::tempdir().unwrap(), ports, uses_v2 };
        etcd.start();
        etcd
    }

    fn start(&mut self) {
        let [client, peer] = self.ports.map(|port| format!("http://127.0.0.1:{port}"));
        let mut command = Command::new("etcd");
        command.current_dir(self.folder.path()).stderr(Stdio::null());
        command.args(["--enable-v2", "--listen-peer-urls", &peer]);
        command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
        self.process = Some(command.spawn().expect("this test needs etcd"));
        for _ in 0..300 {
            if self.client().revision("/").is_ok() {
                return;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("etcd did not start");
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    fn profile(&self) -> Map {
        map! {
            "etcd.port" => self.ports[0],
            "etcd.require_v2" => self.uses_v2,
            "etcd.watch" => true,
            "etcd.timeout" => 20,
        }
    }

    fn client(&self) -> Arc<dyn Store> {
        brine_etcd::connect(&Profile::from_settings(&self.profile()).unwrap()).unwrap()
    }

    fn set(&self, key: &str) {
        self.client().set(key, &"from etcd".into(), None).unwrap();
    }

    fn config(&self) -> Config {
        Config::from_settings(map! {
            "id" => "node1",
            "store" => self.profile(),
            "pillar_roots" => map! { "base" => list![self.folder.path()] },
            "ext_pillar" => list![
                map! { "etcd" => "store root=/common" },
                map! { "etcd" => "store root=/hosts/%(minion_id)s" },
            ],
        })
        .unwrap()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.stop();
    }
}

fn affected(watcher: &mut EtcdWatcher) -> Vec<&'static str> {
    let change = watcher.wait(LONG).unwrap().unwrap();
    ["node1", "node10"].into_iter().filter(|minion| change.affects(minion)).collect()
}

fn check_watching(uses_v2: bool) {
    let mut etcd = Etcd::new(uses_v2);
    let [mut common, mut own] =
        EtcdWatcher::configured(&etcd.config()).unwrap().try_into().ok().unwrap();
    let moment = Duration::from_millis(100);
    assert!(common.wait(moment).unwrap().is_none() && own.wait(moment).unwrap().is_none());

    etcd.set("/hostsx/node1/a");
    etcd.set("/hosts/node10/a");
    assert_eq!(affected(&mut own), ["node10"]);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| affected(&mut common));
        std::thread::sleep(moment);
        etcd.set("/common/a");
        assert_eq!(waiting.join().unwrap(), ["node1", "node10"]);
    });

    etcd.stop();
    assert!(own.wait(LONG).is_err());
    etcd.start();
    etcd.set("/hosts/node1/a");
    assert_eq!(affected(&mut own), ["node1"]);
    etcd.client().delete("/hosts", Reach::Tree).unwrap();
    assert_eq!(affected(&mut own), ["node1", "node10"]);

    if !uses_v2 {
        etcd.set("/unrelated/a");
        etcd.set("/unrelated/b");
        let mut compact = Command::new("etcdctl");
        compact.env("ETCDCTL_API", "3").arg(format!("--endpoints=127.0.0.1:{}", etcd.ports[0]));
        compact.arg("compact").arg(etcd.client().revision("/").unwrap().to_string());
        assert!(compact.output().unwrap().status.success());
        assert_eq!(affected(&mut own), ["node1", "node10"]);
    }
    assert!(own.wait(moment).unwrap().is_none());
}

#[test]
fn a_change_in_v2_affects_only_those_that_read_it() {
    check_watching(true);
}

#[test]
fn a_change_in_v3_affects_only_those_that_read_it() {
    check_watching(false);
}

#[test]
fn a_key_is_traced_through_includes_etcd_and_the_command_line() {
    let etcd = Etcd::new(false);
    etcd.set("/hosts/node1/db/port");
    for (name, content) in [
        ("top.sls", "base: {'*': [app, quiet]}"),
        ("app.sls", "include: [defaults: {key: db}]\ndb:\n  port: 2\nlog: {level: info}"),
        ("defaults.sls", "{% set port = 1 %}\nhost: a\nport: {{ port }}"),
        ("quiet.sls", "\nlog: ~"),
    ] {
        fs::write(etcd.folder.path().join(name), content).unwrap();
    }
    let config = Arc::new(etcd.config());
    let pillar = Arc::new(LocalPillar::new(Arc::clone(&config)));
    let cx = Context::new(Session {
        registry: Registry::new(&[]),
        files: brine_files::configured(&config),
        grains: Arc::new(Map::new()),
        pillar: pillar.clone(),
        renderer: Arc::new(brine_render::Renderers::default()),
        services: Shelf::default(),
        environment: Mutex::default(),
        facts: Shelf::default(),
        config,
    });
    let overrides = map! { "db" => map! { "port" => 4 } };
    let request = PillarRequest { overrides, ..PillarRequest::default() };
    let steps = |key| -> Vec<String> {
        let folder = format!("{}/", etcd.folder.path().display());
        let explanation = pillar.explain(&cx, &request, key, ":");
        assert!(explanation.pillar.errors.is_empty(), "{:?}", explanation.pillar.errors);
        let describe = |step: brine_pillar::Step| {
            let [before, after] = [step.before, step.after].map(Value::from);
            format!("{}: {before} to {after}", step.origin).replace(&folder, "")
        };
        explanation.steps.into_iter().map(describe).collect()
    };
    assert_eq!(
        steps("db:port"),
        [
            "defaults.sls:3: None to 1",
            "app.sls:3: 1 to 2",
            "etcd key /hosts/node1/db/port (profile store): 2 to from etcd",
            "the command line: from etcd to 4",
        ]
    );
    assert_eq!(steps("log:level"), ["app.sls:4: None to info", "quiet.sls:2: info to None"]);
    assert!(steps("absent").is_empty());
}
