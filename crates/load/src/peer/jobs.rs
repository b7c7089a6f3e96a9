//! The jobs that a simulated minion knows. It makes their requests and checks the answers, and changes nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, error};
use brine_host::digest::Algorithm;
use brine_names::Jid;
use brine_value::{Map, Value, map};
use brine_wire::extras::{self, FileAnswer, FileQuery};

use super::{Failure, Kind, Peer, locked};
use crate::tree;

impl Peer {
    /// Runs a job in the background, and tells whether this minion is its target.
    pub fn start(self: &Arc<Self>, job: Map) -> Result<(Jid, bool)> {
        let jid: Jid = job.get("jid").explain(|| "a job has no id")?.parse()?;
        let is_target = job.get("tgt").is_some_and(|target| self.matches(target));
        if is_target {
            locked(&self.unfinished).push(jid.clone());
            let (peer, jid) = (Arc::clone(self), jid.clone());
            tokio::spawn(async move {
                peer.noting(peer.run_and_return(&jid, &job).await);
                locked(&peer.unfinished).retain(|other| *other != jid);
            });
        }
        Ok((jid, is_target))
    }

    /// Fires the start events in the background. Once the master has taken them, this minion is ready.
    pub fn announce(self: &Arc<Self>) {
        let peer = Arc::clone(self);
        tokio::spawn(async move {
            for tag in ["minion_start".into(), format!("salt/minion/{}/start", peer.id)] {
                let event = map! { "tag" => tag, "data" => "Minion started", "pretag" => () };
                peer.noting(peer.request("_minion_event", event).await)?;
            }
            peer.mark_ready();
            Some(())
        });
    }

    pub async fn fetch_pillar(self: &Arc<Self>) -> Result<(), Failure> {
        let fields = map! {
            "grains" => tree::grains(&self.id), "saltenv" => (), "pillarenv" => (), "ver" => "2",
            "pillar_override" => Map::new(), "extra_minion_data" => Map::new(),
        };
        let pillar = self.request("_pillar", fields).await?;
        let is_own = pillar.get("owner").is_some_and(|owner| *owner == *self.id);
        expect(is_own && pillar.get("users").is_some(), "_pillar", &pillar)
    }

    /// The targets that the scenarios use: an id, a list, or a glob that ends in its only star.
    fn matches(&self, target: &Value) -> bool {
        match (target.as_list(), target.as_str().and_then(|glob| glob.strip_suffix('*'))) {
            (Some(ids), _) => ids.iter().any(|id| *id == *self.id),
            (_, Some(prefix)) => self.id.starts_with(prefix),
            _ => *target == *self.id,
        }
    }

    async fn run_and_return(self: &Arc<Self>, jid: &Jid, job: &Map) -> Result<(), Failure> {
        let function = job.get_str("fun").unwrap_or_default();
        let argument = job.get("arg").and_then(Value::as_list).and_then(|list| list.first());
        let argument = argument.cloned().unwrap_or_default();
        let result: Value = match function {
            "test.ping" => true.into(),
            "test.echo" => argument,
            "load.run_until_asked_twice" => {
                let before = self.questions.load(Ordering::Relaxed);
                while self.questions.load(Ordering::Relaxed) < before + 2 {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                }
                true.into()
            }
            "saltutil.find_job" => {
                self.questions.fetch_add(1, Ordering::Relaxed);
                let is_running = locked(&self.unfinished).iter().any(|jid| argument == **jid);
                if is_running {
                    map! { "jid" => argument, "pid" => 1 }
                } else {
                    Map::new()
                }
                .into()
            }
            "saltutil.refresh_pillar" => {
                Box::pin(self.fetch_pillar()).await.map(|()| true.into())?
            }
            "state.apply" => Box::pin(self.highstate()).await?.into(),
            other => return Err(error!("it is sent the unknown job `{other}`").into()),
        };
        let returned = map! {
            "jid" => jid, "fun" => function, "fun_args" => job.get("arg"), "user" => job.get("user"),
            "return" => result, "retcode" => 0, "success" => true,
        };
        let reply = self.request("_return", returned).await?;
        expect(reply.is_null(), "_return", &reply)
    }

    /// A first run, with nothing cached.
    async fn highstate(self: &Arc<Self>) -> Result<Map, Failure> {
        self.fetch_pillar().await?;
        let settings = self.request("_master_opts", Map::new()).await?;
        let roots = settings.get("file_roots");
        expect(roots.is_some_and(|roots| roots.get("base").is_some()), "_master_opts", &settings)?;
        let listed =
            self.request("_file_list", map! { "saltenv" => "base", "prefix" => "" }).await?;
        let is_whole = listed.as_list().is_some_and(|paths| paths.len() == tree::STATES.len());
        expect(is_whole, "_file_list", &listed)?;
        for (path, text) in tree::STATES {
            match self.common.kind {
                Kind::Stock => self.fetch_as_stock(path, text).await?,
                Kind::Brine => self.fetch_as_brine(path, text).await?,
            }
        }
        Ok(self.common.highstate.clone())
    }

    async fn fetch_as_stock(self: &Arc<Self>, path: &str, text: &str) -> Result<(), Failure> {
        let mut fields = map! { "saltenv" => "base", "path" => path };
        let hash = self.request("_file_hash", fields.clone()).await?;
        let expected = Algorithm::Sha256.hex(text);
        expect(hash.get("hsum").is_some_and(|hex| *hex == *expected), "_file_hash", &hash)?;
        // Salt reads on until it is sent nothing.
        for (offset, expected) in [(0, text), (text.len(), "")] {
            fields.insert("loc", offset);
            let piece = self.request("_serve_file", fields.clone()).await?;
            let data = piece.get("data").and_then(Value::as_bytes);
            expect(data == Some(expected.as_bytes()), "_serve_file", &piece)?;
        }
        Ok(())
    }

    async fn fetch_as_brine(self: &Arc<Self>, path: &str, text: &str) -> Result<(), Failure> {
        let query = [FileQuery { saltenv: "base".into(), path: path.into(), held: None }];
        let fields = map! { "files" => extras::to_value(&query.as_slice())? };
        let reply = self.request(extras::FILES, fields).await?;
        let answers: Vec<Option<FileAnswer>> = extras::from_value(&reply)?;
        let is_right = matches!(&answers[..], [Some(file)] if file.content.as_bytes() == Some(text.as_bytes()));
        expect(is_right, extras::FILES, &reply)
    }
}

fn expect(is_right: bool, command: &str, reply: &Value) -> Result<(), Failure> {
    if is_right {
        Ok(())
    } else {
        Err(error!("`{command}` is answered with {}", reply.repr()).into())
    }
}
