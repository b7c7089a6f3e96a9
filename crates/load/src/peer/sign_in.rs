//! Signing in, with every check that a real minion makes.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use brine_diagnostic::{Explain, Result, bail};
use brine_host::digest::Algorithm;
use brine_value::{Value, map};
use brine_wire::crypto::{self, Encryption, SealKey, Signing};
use brine_wire::{PROTOCOL, binary};

use super::channel::{Line, REQUEST_TIMEOUT, bytes_at};
use super::{Failure, Kind, Peer, locked};

/// Salt's `auth_timeout` and `auth_tries`. Each try follows the last at once.
const STOCK_PATIENCE: (Duration, usize) = (Duration::from_secs(5), 7);

pub struct Credentials {
    pub shared: SealKey,
    pub session: SealKey,
    /// Of the latest publish that these keys have opened.
    pub last_serial: AtomicI64,
}

impl Peer {
    pub fn credentials(&self) -> Result<Arc<Credentials>> {
        locked(&self.credentials).clone().explain(|| "it has not signed in")
    }

    pub async fn sign_in(self: &Arc<Self>, line: &mut Line) -> Result<(), Failure> {
        let (nonce, is_stock) = (crypto::nonce()?, self.common.kind == Kind::Stock);
        let mut load = map! {
            "cmd" => "_auth",
            "id" => &self.id,
            "nonce" => &nonce,
            "enc_algo" => Encryption::default().as_str(),
            "sig_algo" => Signing::default().as_str(),
            "pub" => &self.key.public_pem,
        };
        // Salt has the master decrypt something, which doubles its work.
        let challenge = is_stock.then(crypto::nonce).transpose()?;
        if let Some(challenge) = &challenge {
            let token =
                self.common.master_key.encrypt(Encryption::default(), challenge.as_bytes())?;
            load.insert("token", binary(token));
        }
        let request = map! { "enc" => "clear", "version" => PROTOCOL, "load" => load }.into();
        let (patience, tries) = if is_stock { STOCK_PATIENCE } else { (REQUEST_TIMEOUT, 1) };
        for _ in 0..tries {
            let reply = match self.ask(line, &request, patience).await {
                Err(Failure::NoAnswer) => continue,
                answered => answered?,
            };
            return self.compute(move |peer| peer.take_keys(&reply, &nonce, challenge)).await;
        }
        Err(Failure::NoAnswer)
    }

    fn take_keys(&self, reply: &Value, nonce: &str, challenge: Option<String>) -> Result<()> {
        let load = self.verified(bytes_at(reply, "load")?, bytes_at(reply, "sig")?, nonce)?;
        let unwrap = |name| self.key.private.decrypt(Encryption::default(), bytes_at(&load, name)?);
        let shared = unwrap("aes")?;
        let digest = Algorithm::Sha256.hex(&shared);
        if !self.common.master_key.verifies_x931(digest.as_bytes(), bytes_at(&load, "sig")?) {
            bail!("the publish key is not signed by the master");
        }
        if let Some(challenge) = challenge
            && unwrap("token")? != challenge.as_bytes()
        {
            bail!("the master did not decrypt the token");
        }
        if self.token.get().is_none() {
            let token = binary(self.key.private.sign_x931(b"salt")?);
            self.token.get_or_init(|| token);
        }
        let (shared, session) = (SealKey::parse(&shared)?, SealKey::parse(&unwrap("session")?)?);
        let last_serial = AtomicI64::new(0);
        *locked(&self.credentials) = Some(Arc::new(Credentials { shared, session, last_serial }));
        Ok(())
    }
}
