//! A master's side of the protocol: reading envelopes, and sealing what goes back. No I/O happens here.

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_host::digest::Algorithm;
use brine_names::MinionId;
use brine_value::{Map, Value, map};

use crate::crypto::{self, Encryption, PrivateKey, PublicKey, SealKey, Signing};
use crate::{binary, extras, pack};

/// A request as it arrives. Nothing in it is proven.
#[derive(Args)]
pub struct Envelope {
    /// `clear` or `aes`.
    enc: String,
    /// The protocol.
    #[arg(default)]
    pub version: u32,
    /// Whose session key seals the load, from protocol 3 on.
    pub id: Option<MinionId>,
    /// A map, or sealed bytes.
    load: Value,
    #[arg(flatten)]
    pub algorithms: Algorithms,
}

/// The minion chooses these.
#[derive(Args, Clone, Copy)]
pub struct Algorithms {
    /// How keys are wrapped.
    #[arg(default)]
    pub enc_algo: Encryption,
    /// How replies are signed.
    #[arg(default)]
    pub sig_algo: Signing,
}

pub enum Load<'a> {
    Clear(&'a Map),
    Sealed(&'a [u8]),
}

impl Envelope {
    pub fn sealed(&self) -> Option<&[u8]> {
        self.load.as_bytes()
    }

    pub fn parse(body: &Value) -> Result<Self> {
        Self::from_map(&body.parse()?)
    }

    pub fn load(&self) -> Result<Load<'_>> {
        match (self.enc.as_str(), self.load.as_map(), self.load.as_bytes()) {
            ("clear", Some(load), _) => Ok(Load::Clear(load)),
            ("aes", _, Some(sealed)) => Ok(Load::Sealed(sealed)),
            _ => bail!("the load is neither clear nor sealed"),
        }
    }
}

/// The `_auth` command.
#[derive(Args)]
pub struct SignIn {
    /// Who the minion says it is.
    pub id: MinionId,
    /// Its public key.
    #[arg(name = "pub")]
    pub pem: String,
    /// Echoed in the signed reply.
    nonce: String,
    /// Something to decrypt and send back.
    token: Option<Value>,
    /// Grains that may get the key accepted.
    #[arg(default)]
    pub autosign_grains: Map,
    #[arg(flatten)]
    algorithms: Algorithms,
}

pub enum Refusal {
    Pending,
    Full,
    Rejected(&'static str),
}

/// The key that all stock minions open publishes with.
pub struct PublishKey {
    pub key: SealKey,
    /// The master's signature of it, the same for every minion.
    endorsement: Vec<u8>,
}

/// The master's key pair.
pub struct Identity {
    key: PrivateKey,
    pem: String,
    signer: Option<Signer>,
}

/// What vouches for the master's key, with `master_sign_pubkey`.
pub enum Signer {
    Key(PrivateKey),
    /// Made beforehand, in base64, so that the signing key can stay off the master.
    Signature(String),
}

impl Identity {
    pub fn new(key: PrivateKey, signer: Option<Signer>) -> Result<Self> {
        Ok(Self { pem: crypto::normalised(&key.public_pem()?), key, signer })
    }

    pub fn new_publish_key(&self) -> Result<PublishKey> {
        self.endorse(SealKey::generate()?)
    }

    pub fn endorse(&self, key: SealKey) -> Result<PublishKey> {
        Ok(PublishKey {
            endorsement: self.key.sign_x931(Algorithm::Sha256.hex(key.text()).as_bytes())?,
            key,
        })
    }

    pub fn refuse(&self, request: &SignIn, refusal: &Refusal) -> Result<Value> {
        self.signed(
            request,
            match refusal {
                Refusal::Pending => map! { "ret" => true },
                Refusal::Full => map! { "ret" => "full" },
                Refusal::Rejected(reason) => map! { "ret" => false, extras::ERROR => reason },
            },
        )
    }

    /// The reply is of use only to the holder of `minion`'s private key.
    pub fn welcome(
        &self,
        request: &SignIn,
        minion: &PublicKey,
        keys: (&PublishKey, &SealKey),
        publish_port: u16,
        max_message_size: usize,
    ) -> Result<Value> {
        let (Algorithms { enc_algo, sig_algo }, (publish, session)) = (request.algorithms, keys);
        let wrapped = |secret: &[u8]| minion.encrypt(enc_algo, secret).map(binary);
        let mut load = map! {
            "enc" => "pub",
            "pub_key" => &self.pem,
            "publish_port" => publish_port,
            "aes" => wrapped(publish.key.text().as_bytes())?,
            "session" => wrapped(session.text().as_bytes())?,
            "sig" => binary(&publish.endorsement),
            extras::MARK => map! {
                "version" => extras::VERSION,
                "time" => jiff::Timestamp::now().as_second(),
                "max_message_size" => max_message_size,
            },
        };
        // A token for another master's key is left unanswered, and the minion then says that the key has changed.
        let token = request
            .token
            .as_ref()
            .and_then(Value::as_bytes)
            .and_then(|token| self.key.decrypt(enc_algo, token).ok());
        load.extend(token.and_then(|token| wrapped(&token).ok()).map(|token| ("token", token)));
        match &self.signer {
            Some(Signer::Key(signer)) => load.insert(
                "pub_sig",
                BASE64_STANDARD.encode(signer.sign(sig_algo, self.pem.as_bytes())?),
            ),
            Some(Signer::Signature(signature)) => load.insert("pub_sig", signature),
            None => None,
        };
        self.signed(request, load)
    }

    fn signed(&self, request: &SignIn, mut load: Map) -> Result<Value> {
        load.insert("nonce", &request.nonce);
        let packed = pack(&load.into())?;
        let signature = self.key.sign(request.algorithms.sig_algo, &packed)?;
        Ok(map! { "enc" => "clear", "load" => binary(packed), "sig" => binary(signature) }.into())
    }

    /// A stock minion's pillar, under a key for this reply alone.
    pub fn wrap_pillar(
        &self,
        pillar: Value,
        minion: &PublicKey,
        nonce: &str,
        algorithms: Algorithms,
    ) -> Result<Value> {
        let key = SealKey::generate()?;
        let wrapped = binary(minion.encrypt(algorithms.enc_algo, key.text().as_bytes())?);
        let data = pack(&map! { "key" => &wrapped, "pillar" => pillar, "nonce" => nonce }.into())?;
        let signed = map! { "sig" => binary(self.key.sign(algorithms.sig_algo, &data)?), "data" => binary(data) };
        Ok(map! { "key" => wrapped, "pillar" => binary(key.seal("", &signed.into())?) }.into())
    }

    /// A publish for stock minions. `load` must hold a `serial` above any earlier one under this key.
    pub fn broadcast(&self, key: &PublishKey, load: Map, signing: Signing) -> Result<Value> {
        let sealed = key.key.seal("", &load.into())?;
        let signature = self.key.sign(signing, &sealed)?;
        Ok(map! { "enc" => "aes", "load" => binary(sealed), "sig" => binary(signature), "sig_algo" => signing.as_str() }.into())
    }
}

/// Checks the signature that `minion_sign_messages` adds to a request.
pub fn check_request_signature(load: &Map, minion: &PublicKey, algorithm: Signing) -> Result<()> {
    let mut signed = load.clone();
    let signature = signed.remove("sig").explain(|| "the request is not signed")?;
    signed.retain(|key, _| key != "nonce" && key != "tok");
    if !minion.verifies(algorithm, &pack(&signed.into())?, signature.as_bytes().unwrap_or_default())
    {
        bail!("the request's signature is wrong");
    }
    Ok(())
}
