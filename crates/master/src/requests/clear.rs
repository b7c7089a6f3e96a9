//! The commands that arrive unsealed: a minion's sign-in, and those of Salt's Python clients.

use std::net::IpAddr;
use std::sync::Arc;

use brine_diagnostic::{Result, bail};
use brine_function::Args;
use brine_names::Jid;
use brine_value::{Map, Value, map};
use brine_wire::control::{Job, Refusal, Target};
use brine_wire::crypto::{Encryption, Signing};
use brine_wire::server::SignIn;

use crate::jobs::Asker;
use crate::net::complain;
use crate::{Master, salt_files};

pub async fn answer(master: &Arc<Master>, load: &Map, address: IpAddr) -> Result<Value> {
    match load.get_str("cmd").unwrap_or_default() {
        "_auth" => sign_in(master, load).await,
        "ping" | "publish" if !master.is_local(address) => {
            bail!(
                "it sent a client's command from another machine; `remote_clear_commands: True` allows that"
            )
        }
        "ping" => Ok(load.into()),
        "publish" => publish(master, Publish::from_map(load)?).await,
        other => {
            complain(format_args!("Refused the clear command `{other}` from {address}"));
            Ok(failure(
                "AuthorizationError",
                "Brine's master takes only `publish` and `ping` from Python clients",
            ))
        }
    }
}

async fn sign_in(master: &Arc<Master>, load: &Map) -> Result<Value> {
    let complaint =
        |words: &str| Ok(map! { "enc" => "clear", "load" => map! { "ret" => words } }.into());
    if load.get("enc_algo").is_some_and(|algorithm| algorithm.parse::<Encryption>().is_err()) {
        return complaint("bad enc algo");
    }
    if load.get("sig_algo").is_some_and(|algorithm| algorithm.parse::<Signing>().is_err()) {
        return complaint("bad sig algo");
    }
    let request = SignIn::from_map(load)?;
    master.require_cluster_contact()?;
    let turn = master.queues.sign_in().await?;
    master.offload_in_turn(turn, move |master| master.sign_in(&request)).await
}

#[derive(Args)]
struct Publish {
    /// The content of the asker's key file.
    #[arg(default)]
    key: String,
    /// Who the asker says it is.
    #[arg(default)]
    user: String,
    /// The target.
    tgt: Value,
    /// Its kind.
    #[arg(default = "glob")]
    tgt_type: String,
    /// The function or functions.
    fun: Value,
    /// Their arguments.
    arg: Value,
    /// Returners.
    #[arg(default = "")]
    ret: Value,
    /// An id for the job; may be empty.
    #[arg(default)]
    jid: String,
    /// Further options.
    #[arg(default)]
    kwargs: Map,
}

async fn publish(master: &Arc<Master>, request: Publish) -> Result<Value> {
    let mut asker = match master.publish_keys.holder_of(request.key.as_bytes()) {
        Some(asker)
            if !request.kwargs.contains_key("eauth") && !request.kwargs.contains_key("token") =>
        {
            asker
        }
        _ => {
            complain("Refused a publish without a valid key");
            return Ok(failure("AuthenticationError", "Authentication error occurred."));
        }
    };
    if let Asker::Owner { sudo_user } = &mut asker {
        *sudo_user = request.user.strip_prefix("sudo_").map(String::from);
    }
    let mut options = request.kwargs;
    options.insert("ret", request.ret);
    let job = Job {
        target: Target {
            expression: request.tgt,
            kind: request.tgt_type,
            delimiter: options.get_str("delimiter").map(String::from),
        },
        function: request.fun,
        arguments: request.arg,
        jid: Some(request.jid)
            .filter(|jid| !jid.is_empty())
            .as_deref()
            .map(Jid::new)
            .transpose()?,
        options,
        sudo_user: None,
    };
    let reply = |load: Map| Ok(map! { "enc" => "clear", "load" => load }.into());
    let no_one = |reason: &str| {
        reply(map! { "jid" => (), "minions" => Vec::<Value>::new(), "error" => reason })
    };
    let planned = match master.offload(move |master| Ok(master.plan(&job, &asker))).await? {
        Ok(planned) if planned.minions.is_empty() => return no_one("No minion matches the target"),
        Ok(planned) => Arc::new(planned),
        Err(Refusal::Failed(reason)) => return no_one(&reason),
        Err(Refusal::NotPermitted(_)) => {
            return Ok(failure("AuthorizationError", "Authorization error occurred."));
        }
    };
    let for_files = Arc::clone(&planned);
    master
        .offload(move |master| salt_files::write_job_files(&master.config.cachedir, &for_files))
        .await?;
    master.publish(&planned).await?;
    reply(
        map! { "jid" => &planned.jid, "minions" => planned.minions.as_slice(), "missing" => planned.missing.as_slice() },
    )
}

/// Python's client raises the exception that `name` names.
fn failure(name: &str, message: &str) -> Value {
    map! { "error" => map! { "name" => name, "message" => message } }.into()
}

impl Master {
    /// A client on this machine connects to `interface`, and so comes from that address.
    fn is_local(&self, address: IpAddr) -> bool {
        self.settings.remote_clear_commands
            || address.is_loopback()
            || self.settings.address().is_ok_and(|own| own == address)
    }
}
