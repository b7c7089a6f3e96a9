//! The checks that a master must make of its minions, tried on the real binary over loopback.

#![cfg(test)]

mod by_hand;
mod master;

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_value::{Map, Value, list, map};
use brine_wire::bus::Sockets;
use brine_wire::client::{Failure, Subscription};
use brine_wire::control::{Absence, Update};
use brine_wire::{BAD_LOAD, binary};
use by_hand::Stock;
use master::Master;

fn returning(jid: &Value) -> Map {
    map! { "jid" => jid, "fun" => "test.ping", "return" => true, "retcode" => 0 }
}

#[test]
fn commands_come_from_two_closed_lists() {
    let master = Master::start("");
    let mut web = Stock::sign_in(&master, "web");
    for command in
        ["_prep_auth_info", "_send_pub", "_pillar", "runner", "wheel", "mk_token", "get_token"]
    {
        let reply = web
            .send(map! { "enc" => "clear", "load" => map! { "cmd" => command, "id" => "web" } })
            .unwrap();
        assert_eq!(reply.traverse("error:name", ":").unwrap(), "AuthorizationError", "{command}");
    }
    let problem = master.minion("web").request("publish", Map::new()).unwrap_err();
    assert!(problem.to_string().contains("does not support"), "{problem}");
}

#[test]
fn a_clear_publish_needs_a_key() {
    let master = Master::start("");
    let mut web = Stock::sign_in(&master, "web");
    let mut publish = |key: &str| {
        let load = map! { "cmd" => "publish", "tgt" => "*", "fun" => "test.ping", "arg" => list![], "user" => "root", "key" => key };
        web.send(map! { "enc" => "clear", "load" => load }).unwrap()
    };
    assert_eq!(publish("").traverse("error:name", ":").unwrap(), "AuthenticationError");
    assert_eq!(publish(&master.own_publish_key()).traverse("load:minions:0", ":").unwrap(), "web");
}

#[test]
fn paths_and_environments_stay_inside_the_roots() {
    let master = Master::start("");
    master.write("srv/base/motd", "hello");
    master.write("secret", "hidden");
    let web = master.minion("web");
    let fetch = |saltenv: &str, path: &str| {
        web.request("_serve_file", map! { "saltenv" => saltenv, "path" => path, "loc" => 0 })
    };
    assert_eq!(fetch("base", "motd").unwrap().get("data").unwrap(), "hello");
    for path in ["../../secret", "a/../../../secret", master.path("secret").to_str().unwrap()] {
        assert_eq!(fetch("base", path).unwrap().get("data").unwrap(), "", "{path}");
    }
    assert!(fetch("..", "secret").is_err());
    let pillar = web.pillar(map! { "grains" => Map::new(), "pillarenv" => ".." }).unwrap();
    assert!(pillar.get("_errors").is_some());
}

#[test]
fn pillar_is_for_the_proven_id_and_from_the_masters_own_sources() {
    let master = Master::start("");
    master.write("pillar/top.sls", "base: {db: [db], '*': [all]}");
    master.write("pillar/db.sls", "password: swordfish");
    master.write("pillar/all.sls", "me: {{ grains['id'] }}\nnote: {{ grains['note'] | json }}");
    let (web, grains) = (master.minion("web"), map! { "id" => "db", "note" => "{{ 6 * 7 }}" });
    let pillar = web.pillar(map! { "grains" => &grains, "renderer" => "py" }).unwrap();
    assert_eq!(pillar, Value::from(map! { "me" => "web", "note" => "{{ 6 * 7 }}" }));

    let command = format!("touch {}", master.path("ran").display());
    let pillar =
        web.pillar(map! { "grains" => grains, "ext" => map! { "cmd_json" => command } }).unwrap();
    assert!(pillar.get("_errors").is_some() && !master.path("ran").exists());
}

#[test]
fn a_request_must_prove_its_sender_and_be_new() {
    let master = Master::start("");
    let (mut web, db) = (Stock::sign_in(&master, "web"), Stock::sign_in(&master, "db"));
    let honest = web.envelope(Map::new());
    assert!(web.send(honest.clone()).unwrap() != BAD_LOAD);

    let mut under_anothers_name = web.envelope(map! { "id" => "db" });
    under_anothers_name.insert("id", "db");
    let mut in_an_older_protocol = web.envelope(Map::new());
    in_an_older_protocol.insert("version", 2);
    let refused = [
        ("replayed", honest),
        ("another's id inside", web.envelope(map! { "id" => "db" })),
        ("another's id outside", under_anothers_name),
        ("another's token", web.envelope(map! { "tok" => db.token() })),
        ("no token", web.envelope(map! { "tok" => () })),
        ("an older protocol", in_an_older_protocol),
        ("long ago", web.envelope(map! { "ts" => 1 })),
    ];
    for (fault, envelope) in refused {
        assert_eq!(web.send(envelope).unwrap(), BAD_LOAD, "{fault}");
    }
}

#[test]
fn a_deleted_key_stops_working_at_once() {
    let master = Master::start("");
    let mut web = Stock::sign_in(&master, "web");
    assert!(web.send(web.envelope(Map::new())).unwrap() != BAD_LOAD);
    fs::remove_file(master.path("etc/salt/pki/master/minions/web")).unwrap();
    assert_eq!(web.send(web.envelope(Map::new())).unwrap(), BAD_LOAD);
}

#[test]
fn ids_and_job_ids_are_never_paths() {
    let master = Master::start("");
    let mut web = Stock::sign_in(&master, "web");
    assert!(master.minion("web").request("_return", returning(&"../../x".into())).is_err());
    assert_eq!(web.send(web.sign_in_request("../master.pem")), None);
    assert_eq!(fs::read_dir(master.path("etc/salt/pki/master/minions")).unwrap().count(), 1);
}

#[test]
fn a_minion_refuses_a_master_with_another_key() {
    let (master, other) = (Master::start(""), Master::start(""));
    master.minion("web").sign_in().unwrap();
    fs::copy(other.path("etc/salt/pki/master/master.pub"), master.path("web/minion_master.pub"))
        .unwrap();
    assert!(matches!(master.minion("web").sign_in(), Err(Failure::Untrusted(_))));
}

#[test]
fn uploads_are_off_by_default_capped_and_confined() {
    let upload = |master: &Master, path: &[&str], loc: u64| {
        master
            .minion("web")
            .request("_file_recv", map! { "path" => path, "loc" => loc, "data" => binary("x") })
            .unwrap()
    };
    assert_eq!(upload(&Master::start(""), &["a"], 0), Value::from(false));
    let master = Master::start("file_recv: true\nfile_recv_max_size: 1");
    assert_eq!(upload(&master, &["etc", "a"], 0), Value::from(true));
    assert!(master.path("var/cache/salt/master/minions/web/files/etc/a").exists());
    for (path, loc) in
        [(["..", "a"], 0), (["x/../..", "a"], 0), (["/tmp", "a"], 0), (["etc", "a"], 1 << 20)]
    {
        assert_eq!(upload(&master, &path, loc), Value::from(false), "{path:?}");
    }
}

#[test]
fn reserved_tags_are_dropped_in_every_form() {
    let master = Master::start("");
    let web = master.minion("web");
    web.sign_in().unwrap();
    let mut bus = Sockets::of_master(&master.sock_dir()).listen().unwrap();
    let mut fire_until_heard = |tag: &str| loop {
        web.request("_minion_event", map! { "tag" => tag, "data" => "" }).unwrap();
        let heard = std::iter::from_fn(|| {
            bus.wait(Some(Instant::now() + Duration::from_millis(200))).unwrap()
        });
        let tags: Vec<_> = heard.map(|event| event.tag).collect();
        if tags.iter().any(|heard| heard == tag) {
            return tags;
        }
    };
    fire_until_heard("myco/first");
    let listed = |tag: &str| list![map! { "tag" => tag, "data" => Map::new() }];
    for fields in [
        map! { "tag" => "salt/job/1/ret/db", "data" => "" },
        map! { "events" => listed("salt/auth") },
        map! { "events" => listed("key"), "pretag" => "salt" },
    ] {
        web.request("_minion_event", fields).unwrap();
    }
    let tags = fire_until_heard("myco/last");
    assert!(tags.iter().all(|tag| !tag.starts_with("salt/")), "{tags:?}");
}

#[test]
fn peers_publish_only_what_they_are_granted() {
    let master = Master::start("peer: {web: [{'db*': [test.ping]}]}\npeer_run: {db: [manage.up]}");
    let (web, db) = (master.minion("web"), master.minion("db"));
    db.sign_in().unwrap();
    let publish = |target: &str, function: &str| {
        let fields =
            map! { "tgt" => target, "fun" => function, "arg" => list!["", ""], "ret" => "" };
        web.request("minion_pub", fields).unwrap()
    };
    let jid = publish("db", "test.ping").get("jid").unwrap().clone();
    for (target, function) in [
        ("*", "test.ping"),
        ("db", "cmd.run"),
        ("db", "test.ping,cmd.run"),
        ("db-that-is-not-there", "test.ping"),
    ] {
        assert_eq!(publish(target, function), Value::from(Map::new()), "{target} {function}");
    }
    assert_eq!(
        web.request("minion_runner", map! { "fun" => "manage.up" }).unwrap(),
        Value::from(Map::new())
    );

    db.request("_return", returning(&jid)).unwrap();
    assert!(web.request("pub_ret", map! { "jid" => &jid }).unwrap().get("db").is_some());
    assert_eq!(db.request("pub_ret", map! { "jid" => &jid }).unwrap(), Value::from(Map::new()));
}

#[test]
fn a_job_reaches_only_its_targets_and_only_they_can_return_once() {
    let master = Master::start("");
    let (web, db) = (Arc::new(master.minion("web")), Arc::new(master.minion("db")));
    let [mut web_jobs, mut db_jobs] =
        [&web, &db].map(|minion| Subscription::open(Arc::clone(minion), Vec::new()).unwrap());
    master.wait_until_connected(2);

    let mut updates = master.publish("web");
    let jid = web_jobs.next_job().unwrap().get("jid").unwrap().clone();
    for minion in [&db, &web, &web] {
        minion.request("_return", returning(&jid)).unwrap();
    }
    let returned =
        std::iter::from_fn(|| updates.receive().unwrap()).filter_map(|update| match update {
            Update::Returned(minion, _) => Some(minion.to_string()),
            _ => None,
        });
    assert_eq!(returned.collect::<Vec<_>>(), ["web"]);

    let _updates = master.publish("db");
    assert_eq!(db_jobs.next_job().unwrap().get("tgt").unwrap(), "db");
}

#[test]
fn an_offline_minion_is_reported_without_waiting() {
    let master = Master::start("");
    let jobs = Subscription::open(Arc::new(master.minion("web")), Vec::new()).unwrap();
    master.wait_until_connected(1);
    drop(jobs);
    master.wait_until_connected(0);
    let mut updates = master.publish("web");
    let last = std::iter::from_fn(|| updates.receive().unwrap()).last();
    assert!(
        matches!(last, Some(Update::Absent(_, Absence::Offline { since: Some(_) }))),
        "{last:?}"
    );
}

#[test]
fn strangers_are_held_to_limits() {
    let master = Master::start("auto_accept: false\nmax_pending_keys: 1\nmax_message_size: 10000");
    assert!(matches!(master.minion("first").sign_in(), Err(Failure::Pending)));
    assert!(matches!(master.minion("second").sign_in(), Err(Failure::Full)));
    let deep = (0..600).fold(Value::Null, |inner, _| list![inner].into());
    for load in [Value::from("x".repeat(20_000)), deep] {
        assert_eq!(
            Stock::connect(&master, "first")
                .send(map! { "enc" => "aes", "version" => 3, "load" => load }),
            None
        );
    }
    assert!(matches!(master.minion("first").sign_in(), Err(Failure::Pending)));
}
