//! Answers one agent's questions. Like a minion, it may read any served file, and only its own pillar.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use brine_function::prelude::*;
use brine_function::services::PillarRequest;

use super::SessionFor;
use crate::connection::Remote;
use crate::protocol::{self, Ask, field, stamp};

pub struct Server<'a> {
    pub master: &'a Context,
    pub session_for: SessionFor,
    /// From the roster, whatever the host calls itself.
    pub id: &'a str,
}

impl Server<'_> {
    /// Returns the agent's last message.
    pub fn serve(&self, agent: &mut Remote) -> Result<Map> {
        loop {
            let question = protocol::receive(agent)?;
            let mut file = None;
            let answer = match field(&question, "ask")? {
                Ask::Done => return Ok(question),
                Ask::Survey => self.survey(&question),
                Ask::List => self.list(&question),
                Ask::Pillar => self.pillar(&question),
                Ask::File => self.open(&question).map(|(answer, opened)| {
                    file = opened;
                    answer
                }),
            };
            let refusal = |problem: Diagnostic| map! { "error" => problem.to_string() };
            protocol::send(agent, answer.unwrap_or_else(refusal))?;
            file.map_or(Ok(()), |file| protocol::send_file(agent, file))?;
        }
    }

    fn survey(&self, question: &Map) -> Result<Map> {
        let is_current = |held: &Map| -> Result<bool> {
            let file = self.locate(held)?.map(fs::metadata).transpose()?;
            Ok(file.as_ref().map(stamp) == field(held, "stamp")?)
        };
        let held: Vec<Map> = field(question, "held")?;
        Ok(map! {
            "environments" => self.master.files().environments(self.master)?,
            "current" => held.iter().map(|held| is_current(held).unwrap_or(false)).collect::<Vec<_>>(),
        })
    }

    fn open(&self, question: &Map) -> Result<(Map, Option<File>)> {
        let Some(path) = self.locate(question)? else { return Ok((Map::new(), None)) };
        let file = File::open(&path).explain(|| format!("cannot read {}", path.display()))?;
        let facts = file.metadata()?;
        Ok((map! { "stamp" => stamp(&facts), "mode" => facts.mode() & 0o7777 }, Some(file)))
    }

    fn locate(&self, question: &Map) -> Result<Option<PathBuf>> {
        let saltenv = environment(question, "saltenv")?.unwrap_or_default();
        self.master.files().locate(self.master, &saltenv, &field::<Str>(question, "path")?)
    }

    fn list(&self, question: &Map) -> Result<Map> {
        let saltenv = environment(question, "saltenv")?.unwrap_or_default();
        let prefix: Str = field(question, "prefix")?;
        let listing = self.master.files().list(self.master, &saltenv, &prefix)?;
        Ok(map! {
            "files" => listing.files.clone(),
            "folders" => listing.folders.clone(),
            "symlinks" => listing.symlinks.clone(),
        })
    }

    fn pillar(&self, question: &Map) -> Result<Map> {
        let mut grains: Map = field(question, "grains")?;
        grains.insert("id", self.id);
        let mut config = self.master.config().on_behalf_of(self.id);
        // `pillar_opts` would hand them to every host.
        for secret in ["ssh_passwd", "ssh_priv_passwd", "roster_defaults"] {
            config.raw.remove(secret);
        }
        let is_discreet = config.raw.get("pillar_safe_render_error").is_none_or(Value::is_truthy);
        let cx = Context::new((self.session_for)(Arc::new(config), Arc::new(grains)));
        let mut pillar = cx.compile_pillar(&PillarRequest {
            saltenv: environment(question, "saltenv")?,
            pillarenv: environment(question, "pillarenv")?,
            overrides: field(question, "overrides")?,
        });
        // An error may describe other hosts' secrets. It has been logged here in full.
        let describe = |problem: &Diagnostic| match problem.location() {
            _ if !is_discreet => problem.to_string(),
            Some(place) => {
                format!("The pillar failed to compile at {place}; salt-ssh's log says why")
            }
            None => "The pillar failed to compile; salt-ssh's log says why".into(),
        };
        let errors: Vec<_> = pillar.errors.iter().map(describe).collect();
        if !errors.is_empty() {
            pillar.data.insert("_errors", errors.clone());
        }
        Ok(map! { "data" => pillar.data, "errors" => errors })
    }
}

/// An environment's name can become part of a path, through `__env__` in the roots.
fn environment(question: &Map, name: &str) -> Result<Option<Str>> {
    let is_safe = |name: &str| {
        !name.contains(['\\', '*', '?', '['])
            && brine_files::contained(name).is_some_and(|plain| plain == name)
    };
    match field::<Option<Str>>(question, name)? {
        Some(name) if !is_safe(&name) => bail!("`{name}` is not a valid name for an environment"),
        name => Ok(name),
    }
}
