//! Serves the socket on which `salt` and the runners ask for jobs.

use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail};
use brine_host::accounts;
use brine_wire::control::{self, HEADER_BYTES, Job, Refusal, Request, Update, Wait};
use brine_wire::extras;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter};
use tokio::net::UnixStream;
use tokio::net::unix::WriteHalf;
use tokio::sync::mpsc;
use tokio::task::coop::unconstrained;

use crate::jobs::{Asker, Follower};
use crate::net::patiently;
use crate::{Master, bus};

/// With this many updates unread, reports of progress are left out.
const LONG_BACKLOG: usize = 1000;
const WRITE_BYTES: usize = 32 << 10;

pub fn serve(master: &Arc<Master>) -> Result<()> {
    let others_may_ask = master.settings.publisher_acl.names().next().is_some();
    bus::accept_each(
        master,
        &control::socket_path(&master.settings.sock_dir),
        if others_may_ask { 0o666 } else { 0o600 },
        answer,
    )
}

async fn answer(master: Arc<Master>, mut stream: UnixStream) -> Result<()> {
    let uid = stream.peer_cred()?.uid();
    let ended = match master.offload(move |master| Ok(master.asker(uid))).await? {
        Ok(asker) => carry_out(&master, &mut stream, asker)
            .await
            .unwrap_or_else(|problem| Update::Refused(Refusal::Failed(problem.to_string()))),
        Err(refusal) => Update::Refused(refusal),
    };
    send(&mut stream, &ended).await?;
    if !matches!(ended, Update::Finished) {
        send(&mut stream, &Update::Finished).await?;
    }
    Ok(())
}

/// Returns the last update.
async fn carry_out(master: &Arc<Master>, stream: &mut UnixStream, asker: Asker) -> Result<Update> {
    match receive(stream, master.settings.max_message_size).await? {
        Request::Publish(job, wait) => publish(master, stream, *job, asker, wait).await,
        Request::PublishFor(login, job, wait) => match asker {
            Asker::Owner { .. } => publish(master, stream, *job, Asker::Login(login), wait).await,
            _ => Ok(Update::Refused(Refusal::NotPermitted(
                "only root and the master's user may vouch for a login".into(),
            ))),
        },
        Request::Match(target) => {
            master
                .offload(move |master| {
                    let fleet = master.fleet();
                    // Other users must not guess pillar values either.
                    let selector = if matches!(asker, Asker::Owner { .. }) {
                        master.parse_target(&target)
                    } else {
                        master.parse_untrusted_target(&target)
                    };
                    let selection = fleet.select(&selector?.target)?;
                    Ok(Update::Targeted {
                        jid: None,
                        minions: selection.matched,
                        missing: selection.missing,
                    })
                })
                .await
        }
        Request::Presence => master.offload(Master::presence).await.map(Update::Presence),
    }
}

async fn publish(
    master: &Arc<Master>,
    stream: &mut UnixStream,
    mut job: Job,
    mut asker: Asker,
    wait: Option<Wait>,
) -> Result<Update> {
    if let Asker::Owner { sudo_user } = &mut asker {
        *sudo_user = job.sudo_user.take();
    }
    if wait.is_some_and(|wait| wait.progress) {
        job.options.insert(extras::WANTS_PROGRESS, true);
    }
    let planned = match master.offload(move |master| Ok(master.plan(&job, &asker))).await? {
        Ok(planned) => planned,
        Err(refusal) => return Ok(Update::Refused(refusal)),
    };
    let jid = Some(planned.jid.clone()).filter(|_| !planned.minions.is_empty());
    let targeted = Update::Targeted {
        jid,
        minions: planned.minions.clone(),
        missing: planned.missing.clone(),
    };
    let wait = match wait {
        _ if planned.minions.is_empty() => return Ok(targeted),
        None => return master.publish(&planned).await.map(|_| targeted),
        Some(wait) => wait,
    };

    let follower = Follower::publish(master, &planned, wait).await?;
    send(stream, &targeted).await?;
    let (mut asker, mut writer) = stream.split();
    let (frames, backlog) = mpsc::channel(2 * planned.minions.len() + LONG_BACKLOG);
    // Neither side is cut short by the other, so a frame is never left half written.
    let relay = async { tokio::join!(encode(follower, frames), write_out(backlog, &mut writer)) };
    tokio::select! {
        // With the scheduler's usual share of turns, this one task would fall behind thousands of connections.
        (followed, written) = unconstrained(relay) => written.and(followed).map(|()| Update::Finished),
        _ = asker.read_u8() => bail!("the command has stopped waiting"),
    }
}

/// Returns wait for a slow reader as frames, which take a fraction of the memory.
async fn encode(mut follower: Follower, frames: mpsc::Sender<Vec<u8>>) -> Result<()> {
    while let Some(update) = follower.next().await? {
        let is_behind = frames.max_capacity() - frames.capacity() > LONG_BACKLOG;
        if !(is_behind && matches!(update, Update::Progress { .. })) {
            frames.send(control::frame(&update)?).await?;
        }
    }
    Ok(())
}

async fn write_out(mut backlog: mpsc::Receiver<Vec<u8>>, stream: &mut WriteHalf<'_>) -> Result<()> {
    let mut stream = BufWriter::with_capacity(WRITE_BYTES, stream);
    while let Some(frame) = backlog.recv().await {
        stream.write_all(&frame).await?;
        if backlog.is_empty() {
            stream.flush().await?;
        }
    }
    Ok(())
}

impl Master {
    fn asker(&self, uid: u32) -> Result<Asker, Refusal> {
        if uid == 0 || uid == rustix::process::geteuid().as_raw() {
            return Ok(Asker::Owner { sudo_user: None });
        }
        let user =
            accounts::user_by_id(uid).map_or_else(|| uid.to_string(), |user| user.name.clone());
        if self.settings.publisher_acl.for_user(&user).is_empty() {
            return Err(Refusal::NotPermitted(format!(
                "{user} is not in the master's `publisher_acl`"
            )));
        }
        Ok(Asker::User(user))
    }
}

async fn receive(stream: &mut UnixStream, limit: usize) -> Result<Request> {
    let mut header = [0; HEADER_BYTES];
    patiently(stream.read_exact(&mut header)).await?;
    let length = control::body_length(header)?;
    if length > limit {
        bail!("the request is over the limit of {limit} bytes");
    }
    let mut body = Vec::new();
    patiently(stream.take(length as u64).read_to_end(&mut body)).await?;
    control::parse(&body).explain(|| "the request cannot be read")
}

/// With no deadline: a person may be reading the output in a pager.
async fn send(stream: &mut UnixStream, update: &Update) -> Result<()> {
    Ok(stream.write_all(&control::frame(update)?).await?)
}
