//! Signing in: deciding whether to trust the master, and receiving the keys for everything after.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail, error};
use brine_host::digest::Algorithm;
use brine_host::fs::{self, read_if_exists};
use brine_value::{Value, map};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::{Failure, Settings};
use crate::crypto::{self, PrivateKey, PublicKey, SealKey};
use crate::{BAD_LOAD, PROTOCOL, SHARED_KEY_PROTOCOL, binary, bytes_at, extras, unpack};

/// What a sign-in yields. It is as secret as the minion's private key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    pub(super) shared: SealKey,
    /// Absent in protocol 2.
    pub(super) session: Option<SealKey>,
    pub(super) token: Value,
    pub(super) publish_port: u16,
    master_pem: String,
    brine_version: Option<u32>,
    /// Only a Brine master tells its own.
    pub(super) max_message_size: Option<usize>,
    /// Requests carry the master's time, so that a wrong clock here does not look like a replay.
    clock_offset: i64,
}

impl Credentials {
    /// Whether the master knows the [`extras`].
    pub fn is_brine(&self) -> bool {
        self.brine_version.is_some()
    }

    pub(super) fn request_key(&self) -> &SealKey {
        self.session.as_ref().unwrap_or(&self.shared)
    }

    pub(super) fn master_key(&self) -> Result<PublicKey> {
        PublicKey::parse(&self.master_pem)
    }

    pub(super) fn master_time(&self) -> i64 {
        Timestamp::now().as_second().saturating_add(self.clock_offset)
    }
}

pub(super) fn sign_in(
    settings: &Settings,
    key: &PrivateKey,
    connection: &mut Connection,
) -> Result<Credentials, Failure> {
    let (nonce, pinned) = (crypto::nonce()?, Pinned::read(settings)?);
    let mut load = map! {
        "cmd" => "_auth",
        "id" => &settings.id,
        "nonce" => &nonce,
        "enc_algo" => settings.encryption_algorithm.as_str(),
        "sig_algo" => settings.signing_algorithm.as_str(),
        "pub" => crypto::normalised(&key.public_pem()?),
    };
    if !settings.autosign_grains.is_empty() {
        load.insert("autosign_grains", &settings.autosign_grains);
    }
    // Salt's `token` is left out: the signature over our nonce proves the same, at half the master's work.
    let request = map! { "enc" => "clear", "version" => PROTOCOL, "load" => load };
    let patience = settings.auth_timeout.max(settings.request_channel_timeout);
    let reply = connection.ask(&request.into(), patience).map_err(Failure::Unreachable)?;
    if let Some(complaint) = unsigned_complaint(&reply) {
        return Err(error!("the master refuses the sign-in: {complaint}").into());
    }

    let (packed, signature) = (bytes_at(&reply, "load")?, bytes_at(&reply, "sig")?);
    let load = unpack(packed)?;
    let is_signed_by = |pem: &str| {
        PublicKey::parse(pem)
            .is_ok_and(|master| master.verifies(settings.signing_algorithm, packed, signature))
            && load.get("nonce").is_some_and(|echoed| *echoed == *nonce)
    };
    let Some(offered) = load.get("pub_key").and_then(Value::as_str).map(crypto::normalised) else {
        // A refusal names no key. Before the first pin it cannot be checked, but it also grants nothing.
        let may_differ = settings.open_mode || settings.verify_master_pubkey_sign;
        return Err(match &pinned.pem {
            Some(pem) if !may_differ && !is_signed_by(pem) => Failure::Untrusted(pinned.changed()),
            _ => refusal(&load),
        });
    };
    pinned.check(settings, &offered, &load).map_err(Failure::Untrusted)?;
    if !is_signed_by(&offered) {
        return Err(Failure::Untrusted(error!(
            "the master's reply is not signed by its key for this request"
        )));
    }
    let credentials = receive_keys(settings, key, offered, &load)?;
    pinned.update(&credentials.master_pem)?;
    Ok(credentials)
}

fn unsigned_complaint(reply: &Value) -> Option<String> {
    if reply == BAD_LOAD {
        return Some("it wants a later protocol, or finds the id invalid".into());
    }
    let complaint = reply.as_str().or_else(|| reply.get("load")?.get("ret")?.as_str())?;
    Some(complaint.escape_debug().to_string())
}

fn refusal(load: &Value) -> Failure {
    match load.get("ret") {
        Some(Value::Bool(true)) => Failure::Pending,
        Some(ret) if ret == "full" => Failure::Full,
        _ => Failure::Rejected(
            load.get(extras::ERROR).map(|reason| reason.to_text().replace(char::is_control, " ")),
        ),
    }
}

fn receive_keys(
    settings: &Settings,
    key: &PrivateKey,
    master_pem: String,
    load: &Value,
) -> Result<Credentials> {
    let unwrap = |name| key.decrypt(settings.encryption_algorithm, bytes_at(load, name)?);
    let shared = unwrap("aes")?;
    if !PublicKey::parse(&master_pem)?
        .verifies_x931(Algorithm::Sha256.hex(&shared).as_bytes(), bytes_at(load, "sig")?)
    {
        bail!("the publish key is not signed by the master");
    }
    let session = load.get("session").map(|_| SealKey::parse(&unwrap("session")?)).transpose()?;
    if session.is_none() && settings.minimum_auth_version > SHARED_KEY_PROTOCOL {
        bail!(
            "the master speaks protocol 2, in which minions can read each other's traffic; upgrade it, or set `minimum_auth_version: 2`"
        );
    }
    let extra = |name| load.get(extras::MARK)?.get(name);
    let master_time = extra("time").and_then(Value::as_i64);
    Ok(Credentials {
        shared: SealKey::parse(&shared)?,
        session,
        token: binary(key.sign_x931(b"salt")?),
        publish_port: load
            .get("publish_port")
            .explain(|| "the master names no publish port")?
            .parse()?,
        master_pem,
        brine_version: extra("version").and_then(|version| version.parse().ok()),
        max_message_size: extra("max_message_size").and_then(|bytes| bytes.parse().ok()),
        clock_offset: master_time
            .map_or(0, |time| time.saturating_sub(Timestamp::now().as_second())),
    })
}

/// The master's key as this minion first saw it.
struct Pinned {
    path: PathBuf,
    pem: Option<String>,
}

impl Pinned {
    fn read(settings: &Settings) -> Result<Self> {
        let path = settings.pki_dir.join("minion_master.pub");
        let pem =
            read_if_exists(&path)?.map(|pem| crypto::normalised(&String::from_utf8_lossy(&pem)));
        Ok(Self { path, pem })
    }

    fn check(&self, settings: &Settings, offered: &str, load: &Value) -> Result<()> {
        let fingerprint = crypto::fingerprint(offered, settings.hash_type);
        if !settings.master_finger.is_empty()
            && !fingerprint.eq_ignore_ascii_case(&settings.master_finger)
        {
            bail!(
                "the master's key has the fingerprint {fingerprint}, which is not `master_finger`"
            );
        }
        let is_pinned = self.pem.as_deref() == Some(offered);
        if settings.verify_master_pubkey_sign && (!is_pinned || settings.always_verify_signature) {
            check_signature(settings, load)
        } else if is_pinned || self.pem.is_none() || settings.open_mode {
            Ok(())
        } else {
            Err(self.changed())
        }
    }

    fn changed(&self) -> brine_diagnostic::Diagnostic {
        error!(
            "the master's key is not the one in {}; if the master was really replaced, remove that file",
            self.path.display()
        )
    }

    fn update(&self, pem: &str) -> Result<()> {
        if self.pem.as_deref() == Some(pem) { Ok(()) } else { fs::write(&self.path, pem) }
    }
}

fn check_signature(settings: &Settings, load: &Value) -> Result<()> {
    let path = settings.pki_dir.join(format!("{}.pub", settings.master_sign_key_name));
    let signer = PublicKey::read(&path)?
        .explain(|| format!("`verify_master_pubkey_sign` needs {}", path.display()))?;
    let signature = bytes_at(load, "pub_sig")
        .explain(|| "the master does not sign its key; set `master_sign_pubkey` there")?;
    if !signer.verifies(
        settings.signing_algorithm,
        bytes_at(load, "pub_key")?,
        &BASE64_STANDARD.decode(signature.trim_ascii())?,
    ) {
        bail!("the master's key is not signed by {}", path.display());
    }
    Ok(())
}
