//! The request port: two closed lists of commands, one clear and one sealed.

mod clear;
mod events;
mod files;
mod mine;
mod peers;
mod pillar;
mod returns;
mod upload;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use brine_diagnostic::{Explain, Result};
use brine_function::Args;
use brine_value::{Map, Value, map};
use brine_wire::crypto::SealKey;
use brine_wire::server::{Envelope, Load};
use brine_wire::{BAD_LOAD, binary, extras, pack, unpack};

use crate::net::{PATIENCE, Peer, complain};
use crate::queues::Turn;
use crate::sessions::{Request, Unproven};
use crate::{Master, jobs};
pub use files::Hashes;
pub use returns::keep as keep_return;

/// Opening this much takes less time than handing it to another thread.
const INLINE_BYTES: usize = 16 << 10;

enum Answer {
    Reply(Value),
    /// The minion gave up while it waited. In a storm, its RSA or pillar would be work taken from others.
    Unwanted,
    /// After the reply, the connection becomes this minion's link.
    OpenLink(Value, Box<Request>, SealKey),
}

pub async fn serve(master: &Arc<Master>, mut peer: Peer) -> Result<()> {
    // Minions keep idle connections open. One that has never asked for anything just uses up a descriptor.
    let Ok(mut next) = tokio::time::timeout(PATIENCE, peer.message()).await else { return Ok(()) };
    while let Some((route, body)) = next? {
        let envelope =
            Envelope::parse(&body).explain(|| "it sent something that is not a request")?;
        drop(body);
        let answer = Box::pin(answer(master, envelope, &mut peer)).await?;
        match answer {
            Answer::Unwanted => return Ok(()),
            Answer::Reply(reply) => peer.send(&route, &reply).await?,
            Answer::OpenLink(reply, request, key) => {
                peer.send(&route, &reply).await?;
                return Box::pin(jobs::serve_link(master, peer, request.session, key)).await;
            }
        }
        next = peer.message().await;
    }
    Ok(())
}

fn is_sign_in(envelope: &Envelope) -> bool {
    matches!(envelope.load(), Ok(Load::Clear(load)) if load.get_str("cmd") == Some("_auth"))
}

async fn answer(master: &Arc<Master>, envelope: Envelope, peer: &mut Peer) -> Result<Answer> {
    let address = peer.address;
    let bad_load = || Ok(Answer::Reply(BAD_LOAD.into()));
    let is_minions = is_sign_in(&envelope) || matches!(envelope.load()?, Load::Sealed(_));
    if is_minions && envelope.version < master.settings.oldest_protocol() {
        complain(format_args!(
            "Refused protocol {} from {address}: upgrade that minion, or for 3006.0 to 3006.11 set `minimum_auth_version: 2`",
            envelope.version
        ));
        return bad_load();
    }
    let bytes = match envelope.load()? {
        Load::Clear(load) if is_sign_in(&envelope) => {
            return tokio::select! {
                reply = clear::answer(master, load, address) => reply.map(Answer::Reply),
                () = peer.hung_up() => Ok(Answer::Unwanted),
            };
        }
        Load::Clear(load) => return clear::answer(master, load, address).await.map(Answer::Reply),
        Load::Sealed(sealed) => sealed.len(),
    };
    let mut request = match prove(master, envelope).await? {
        Ok(request) => request,
        Err(Unproven::StaleKey) => return bad_load(),
        Err(Unproven::Suspect(problem)) => {
            complain(format_args!("Refused {problem} (from {address})"));
            return bad_load();
        }
    };
    if !request.is_from_brine
        && let Some(record) = master.roster.heard_from_stock(&request.session.id, address)
    {
        master.remember(&request.session.id, record);
    }
    if request.command == extras::OPEN_LINK {
        let key = SealKey::generate()?;
        return Ok(Answer::OpenLink(
            request.seal(&map! { "key" => key.text() }.into())?,
            Box::new(request),
            key,
        ));
    }
    let turn = match request.command.as_str() {
        "_pillar" => tokio::select! {
            turn = request.wait_packed(master.queues.pillar()) => Some(turn?),
            () = peer.hung_up() => return Ok(Answer::Unwanted),
        },
        "_return" => Some(request.wait_packed(master.queues.return_of(bytes)).await?),
        _ => None,
    };
    answer_sealed(master, Arc::new(request), turn).await.map(Answer::Reply)
}

async fn prove(master: &Arc<Master>, envelope: Envelope) -> Result<Result<Request, Unproven>> {
    let quick = envelope.sealed().filter(|sealed| is_quick_to_prove(master, &envelope, sealed));
    let proven = match quick.map(|sealed| master.prove(&envelope, sealed)) {
        Some(proven) if master.cluster.is_none() || !matches!(proven, Err(Unproven::StaleKey)) => {
            proven
        }
        _ => master.offload(move |master| master.prove_patiently(&envelope)).await?,
    };
    match proven {
        Ok(request) => master.admit_in_cluster(request).await,
        unproven => Ok(unproven),
    }
}

fn is_quick_to_prove(master: &Master, envelope: &Envelope, sealed: &[u8]) -> bool {
    let session = envelope.id.as_ref().and_then(|id| master.sessions.get(id));
    sealed.len() <= INLINE_BYTES
        && !master.settings.require_minion_sign_messages
        && !master.settings.drop_messages_signature_fail
        && session.is_some_and(|session| session.is_warm())
}

async fn answer_sealed(
    master: &Arc<Master>,
    request: Arc<Request>,
    turn: Option<Turn>,
) -> Result<Value> {
    let on_pool = async |handler: fn(&Master, &Request) -> Result<Value>| {
        let request = Arc::clone(&request);
        master.offload(move |master| request.seal(&handler(master, &request)?)).await
    };
    let sealed = |reply: Result<Value>| request.seal(&reply?);
    let reply = match request.command.as_str() {
        "_return" => sealed(returns::receive(master, &request).await),
        "_pillar" => pillar::answer(master, &request, turn.explain(|| "it has no turn")?).await,
        "_minion_event" => sealed(events::receive(master, &request).await),
        "_serve_file" => on_pool(files::serve).await,
        "_file_hash" => on_pool(files::hash).await,
        "_file_find" => on_pool(files::find).await,
        "_file_hash_and_stat" => on_pool(files::hash_and_stat).await,
        "_file_list" => on_pool(files::list_files).await,
        "_dir_list" => on_pool(files::list_folders).await,
        "_file_list_emptydirs" => on_pool(files::list_empty_folders).await,
        "_symlink_list" => on_pool(files::list_symlinks).await,
        "_file_envs" => on_pool(files::environments).await,
        "_master_opts" => on_pool(files::state_settings).await,
        extras::FILES => on_pool(files::check_many).await,
        "_file_recv" => on_pool(upload::receive).await,
        "_mine" | "_mine_delete" | "_mine_flush" => sealed(mine::change(master, &request).await),
        "_mine_get" => on_pool(mine::get).await,
        "minion_pub" => sealed(peers::publish(master, &request).await),
        "minion_publish" => sealed(peers::publish_and_wait(master, &request).await),
        "pub_ret" => on_pool(peers::returns).await,
        "minion_runner" => sealed(peers::run_runner(master, &request).await),
        "revoke_auth" => on_pool(peers::revoke_own_key).await,
        // Brine has no external tops and manages no resources, and minions go on without either.
        "_master_tops" | "_ext_nodes" | "_register_resources" => sealed(Ok(Map::new().into())),
        unknown => Err(brine_diagnostic::error!("Brine does not support the request `{unknown}`")),
    };
    reply.or_else(|problem| {
        complain(format_args!(
            "`{}` from {} failed: {problem}",
            request.command, request.session.id
        ));
        // A stock minion would take any sealed value for the real answer, such as an empty list of files.
        if request.is_from_brine {
            request.seal(&map! { extras::ERROR => problem.to_string() }.into())
        } else {
            Ok("the master failed; see its log".into())
        }
    })
}

impl Request {
    /// A load takes several times its packed size, so one that has to wait does so packed.
    async fn wait_packed(&mut self, turn: impl Future<Output = Result<Turn>>) -> Result<Turn> {
        let mut turn = pin!(turn);
        if let Poll::Ready(turn) = poll_fn(|cx| Poll::Ready(turn.as_mut().poll(cx))).await {
            return turn;
        }
        let mut packed = pack(&std::mem::take(&mut self.load).into())?;
        packed.shrink_to_fit();
        let turn = turn.await?;
        self.load = unpack(&packed)?.parse()?;
        Ok(turn)
    }

    fn fields<T: Args>(&self) -> Result<T> {
        T::from_map(&self.load)
    }

    fn seal(&self, reply: &Value) -> Result<Value> {
        self.key.seal(&self.nonce, reply).map(binary)
    }
}
