//! The part that runs on a host: one function, with files and pillar from the controller.

mod files;

use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_config::Config;
use brine_function::Session;
use brine_function::prelude::*;
use brine_function::services::{Pillar, PillarRequest, PillarSource};

use crate::protocol::{self, Ask, field};
use files::ServedFiles;

const NO_SUCH_FUNCTION: i32 = 255;

/// Takes a job from standard input and reports on standard output. `folder` is private, and kept between runs.
pub fn run(folder: &Path, session: impl FnOnce(Config) -> Result<Session>) -> Result<()> {
    let link = Arc::new(Link::take_over_standard_streams()?);
    let job = protocol::receive(&mut link.pipes().input)?;
    let files = Arc::new(ServedFiles::new(folder.join("files"), Arc::clone(&link)));
    let done = configure(folder, &job).and_then(session).and_then(|mut session| {
        session.files = files.clone();
        session.pillar = link.clone();
        call(&Context::new(session), &job)
    });
    let mut done = done.unwrap_or_else(|problem| failure(&problem, 1));
    let tidied = match field(&job, "wipe")? {
        true => brine_host::fs::remove_tree(folder).map(drop),
        false => files.save_index(),
    };
    if let Err(problem) = tidied {
        tracing::warn!("{problem}");
    }
    done.insert("ask", Ask::Done.as_str());
    protocol::send(&mut link.pipes().output, done)
}

fn configure(folder: &Path, job: &Map) -> Result<Config> {
    if field::<i64>(job, "protocol")? != protocol::VERSION {
        bail!("the binary in `brine_binaries` is too old or too new for this salt-ssh");
    }
    let folder = std::path::absolute(folder)?;
    let mut settings = map! {
        "root_dir" => folder.join("running_data"),
        "conf_file" => folder.join("minion"),
        "thin_dir" => folder,
        "log_file" => (),
    };
    settings.extend(field::<Map>(job, "settings")?);
    settings.extend(map! { "file_client" => "local", "__cli" => "salt-ssh" });
    let config = Config::from_settings(settings)?;
    brine_host::fs::makedirs(&config.cachedir)?;
    Ok(config)
}

fn call(cx: &Context, job: &Map) -> Result<Map> {
    let function: Str = field(job, "function")?;
    sync_users_modules(cx)?;
    if let Err(unknown) = cx.registry().function(&function) {
        return Ok(failure(&unknown, NO_SUCH_FUNCTION));
    }
    let mut arguments =
        Arguments { positional: field(job, "positional")?, named: field(job, "named")? };
    arguments.named.extend(map! {
        "__pub_fun" => &function,
        "__pub_jid" => job.get("jid"),
        "__pub_pid" => std::process::id(),
    });
    let reply = cx.invoke(&function, &arguments)?;
    let is_false = |key: &&str| reply.value.get(*key).is_some_and(|flag| !flag.is_truthy());
    let reports_failure = ["result", "success"].iter().any(is_false);
    let retcode = if reply.retcode == 0 { reports_failure.into() } else { reply.retcode };
    Ok(map! { "return" => reply.value, "retcode" => retcode, "out" => reply.outputter })
}

/// Salt sends them with every job, so nobody syncs before using salt-ssh.
fn sync_users_modules(cx: &Context) -> Result<()> {
    let arguments = Arguments::new().named("saltenv", cx.saltenv()).named("refresh", false);
    let synced = cx.call("saltutil.sync_all", &arguments)?;
    if synced.get("grains").is_some_and(Value::is_truthy) {
        cx.grains().refresh();
    }
    Ok(())
}

fn failure(problem: &Diagnostic, retcode: i32) -> Map {
    map! { "error" => problem.to_string(), "retcode" => retcode }
}

/// The way to the controller. Parallel states take turns on it.
struct Link(Mutex<Pipes>);

struct Pipes {
    input: File,
    output: File,
}

impl Link {
    /// Leaves nothing else, in this process or its children, able to read or write a frame.
    fn take_over_standard_streams() -> Result<Self> {
        let input = std::io::stdin().as_fd().try_clone_to_owned()?.into();
        let output = std::io::stdout().as_fd().try_clone_to_owned()?.into();
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(std::io::stderr())?;
        Ok(Self(Mutex::new(Pipes { input, output })))
    }

    fn pipes(&self) -> MutexGuard<'_, Pipes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pipes {
    fn ask(&mut self, ask: Ask, mut question: Map) -> Result<Map> {
        question.insert("ask", ask.as_str());
        protocol::send(&mut self.output, question)?;
        let answer = protocol::receive(&mut self.input)?;
        match answer.get_str("error") {
            Some(problem) => bail!("{problem}"),
            None => Ok(answer),
        }
    }
}

impl PillarSource for Link {
    fn compile(&self, cx: &Context, request: &PillarRequest) -> Pillar {
        let config = cx.config();
        let question = map! {
            "grains" => cx.grains().all(),
            "saltenv" => request.saltenv.as_ref().or(config.saltenv.as_ref()),
            "pillarenv" => request.pillarenv.as_ref().or(config.pillarenv.as_ref()),
            "overrides" => &request.overrides,
        };
        let pillar = self.pipes().ask(Ask::Pillar, question).and_then(|answer| {
            let errors: Vec<String> = field(&answer, "errors")?;
            let errors = errors.into_iter().map(Diagnostic::new).collect();
            Ok(Pillar { data: field(&answer, "data")?, errors })
        });
        pillar.unwrap_or_else(|problem| Pillar {
            data: map! { "_errors" => vec![problem.to_string()] },
            errors: vec![problem],
        })
    }
}
