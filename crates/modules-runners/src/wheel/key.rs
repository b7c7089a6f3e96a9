//! Minions' keys.

use std::path::PathBuf;

use brine_client::Client;
use brine_client::keys::{self, Chosen, STANDINGS, SignatureRequest, Standing};
use brine_function::Module;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_names::MinionId;

pub const MODULE: Module = Module {
    name: "key",
    doc: "Listing, accepting, rejecting and deleting minions' keys.",
    functions: &[
        ACCEPT,
        DELETE,
        FINGER,
        FINGER_MASTER,
        GENERATE,
        GEN_ACCEPT,
        GEN_KEYS,
        GEN_SIGNATURE,
        GLOB_MATCH,
        KEY_STR,
        LIST_ALL,
        LISTED,
        MASTER_KEY_STR,
        REJECT,
    ],
    states: &[],
};

/// Globs, as a list or with commas between; or ids by standing, as `list_all` gives them.
pub enum Wanted {
    Globs(Vec<String>),
    ByStanding(Chosen),
}

impl FromValue for Wanted {
    const EXPECTED: &'static str = "globs, or a mapping of standings to ids";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let Value::Map(by_standing) = value else {
            let globs: OneOrMany<String> = value.parse()?;
            return Ok(Self::Globs(globs.iter().flat_map(|globs| keys::patterns(globs)).collect()));
        };
        let mut chosen = Vec::new();
        for (standing, ids) in by_standing {
            let standing: Standing = standing.parse()?;
            chosen
                .extend(ids.parse::<OneOrMany<MinionId>>()?.0.into_iter().map(|id| (standing, id)));
        }
        Ok(Self::ByStanding(Chosen(chosen)))
    }
}

impl Wanted {
    /// The keys that exist, in the standing that was named if one was.
    fn find(&self, client: &Client) -> Result<Chosen> {
        let mut found = self.find_anywhere(client)?;
        if let Self::ByStanding(named) = self {
            found.0.retain(|key| named.0.contains(key));
        }
        Ok(found)
    }

    fn find_anywhere(&self, client: &Client) -> Result<Chosen> {
        match self {
            Self::Globs(globs) => client.match_keys(globs),
            Self::ByStanding(named) => {
                let mut all = client.match_keys(&["*".into()])?;
                all.0.retain(|(_, id)| named.0.iter().any(|(_, wanted)| wanted == id));
                Ok(all)
            }
        }
    }

    /// Returns where the keys stand afterwards.
    fn change(
        &self,
        cx: &Context,
        standings: &[Option<Standing>],
        apply: fn(&Client, Standing, &MinionId) -> Result<()>,
    ) -> Result<Map> {
        let client = Client::of(cx)?;
        let standings: Vec<_> = standings.iter().copied().flatten().collect();
        self.find(&client)?
            .among(&standings)
            .0
            .iter()
            .try_for_each(|(standing, id)| apply(&client, *standing, id))?;
        Ok(self.find_anywhere(&client)?.to_map())
    }
}

/// Returns the ids of one standing.
#[function(name = "list")]
pub fn listed(
    cx: &Context,
    /// `accepted`, `unaccepted` or `pre`, `rejected`, `denied`, or `all`.
    #[arg(name = "match")]
    standing: String,
) -> Result<Map> {
    match keys::standings_called(&standing)? {
        [only] => Client::of(cx)?.list_keys(&[*only]),
        _ => list_all(cx),
    }
}

/// Returns all ids by standing, and the master's own key files.
#[function]
pub fn list_all(cx: &Context) -> Result<Map> {
    let client = Client::of(cx)?;
    let mut all = client.list_keys(&STANDINGS)?;
    all.extend(client.list_own_keys()?);
    Ok(all)
}

/// Returns the ids that match, by standing.
#[function(alias = "name_match")]
pub fn glob_match(
    cx: &Context,
    /// The keys.
    #[arg(name = "match")]
    wanted: Wanted,
) -> Result<Map> {
    Ok(wanted.find(&*Client::of(cx)?)?.to_map())
}

/// Accepts unaccepted keys, and returns where those that match now stand.
#[function(alias = "accept_dict")]
pub fn accept(
    cx: &Context,
    /// The keys.
    #[arg(name = "match")]
    wanted: Wanted,
    /// Whether rejected keys are accepted too.
    include_rejected: bool,
    /// Whether denied keys are accepted too.
    include_denied: bool,
) -> Result<Map> {
    let from = [
        Some(Standing::Pending),
        include_rejected.then_some(Standing::Rejected),
        include_denied.then_some(Standing::Denied),
    ];
    wanted.change(cx, &from, Client::accept_key)
}

/// Rejects unaccepted keys, and returns where those that match now stand.
#[function(alias = "reject_dict")]
pub fn reject(
    cx: &Context,
    /// The keys.
    #[arg(name = "match")]
    wanted: Wanted,
    /// Whether accepted keys are rejected too.
    include_accepted: bool,
    /// Whether denied keys are rejected too.
    include_denied: bool,
) -> Result<Map> {
    let from = [
        Some(Standing::Pending),
        include_accepted.then_some(Standing::Accepted),
        include_denied.then_some(Standing::Denied),
    ];
    wanted.change(cx, &from, Client::reject_key)
}

/// Deletes keys, and returns those that match and are left.
#[function(alias = "delete_dict")]
pub fn delete(
    cx: &Context,
    /// The keys.
    #[arg(name = "match")]
    wanted: Wanted,
) -> Result<Map> {
    wanted.change(cx, &STANDINGS.map(Some), Client::delete_key)
}

/// Returns the keys that match, by standing and id.
#[function(alias = "print")]
pub fn key_str(
    cx: &Context,
    /// Globs, as a list or with commas between.
    #[arg(name = "match")]
    globs: OneOrMany<String>,
) -> Result<Map> {
    Client::of(cx)?.key_texts(&keys::patterns(&globs.join(",")))
}

/// Returns the master's public key.
#[function]
pub fn master_key_str(cx: &Context) -> Result<Map> {
    Ok(map! { "local" => map! { "master.pub" => Client::of(cx)?.own_public_key()? } })
}

/// Returns the fingerprints of the keys that match, by standing and id.
#[function]
pub fn finger(
    cx: &Context,
    /// Globs, as a list or with commas between.
    #[arg(name = "match")]
    globs: OneOrMany<String>,
    /// The hash; by default, the setting.
    hash_type: Option<String>,
) -> Result<Map> {
    Client::of(cx)?.key_fingerprints(&keys::patterns(&globs.join(",")), algorithm(cx, hash_type)?)
}

/// Returns the fingerprint of the master's public key.
#[function]
pub fn finger_master(
    cx: &Context,
    /// The hash; by default, the setting.
    hash_type: Option<String>,
) -> Result<Map> {
    let print = keys::fingerprint(&Client::of(cx)?.own_public_key()?, algorithm(cx, hash_type)?);
    Ok(map! { "local" => map! { "master.pub" => print } })
}

/// Returns a new pair as `priv` and `pub`, and keeps neither.
#[function(name = "gen")]
pub fn generate(
    /// Has no effect, as in Salt.
    #[arg(name = "id_")]
    _id: Option<String>,
    /// The size in bits.
    #[arg(default = 2048)]
    keysize: u16,
) -> Result<Map> {
    keys::generate(keysize)
}

/// Makes a pair and accepts it for an id. Returns it as `gen` does, or nothing if the id has a key.
#[function]
pub fn gen_accept(
    cx: &Context,
    /// The minion's id.
    #[arg(name = "id_")]
    id: MinionId,
    /// The size in bits.
    #[arg(default = 2048)]
    keysize: u16,
    /// Whether to replace the id's key.
    force: bool,
) -> Result<Map> {
    let pair = keys::generate(keysize)?;
    let is_kept = Client::of(cx)?.seed_key(&id, pair.get_str("pub").unwrap_or_default(), force)?;
    Ok(if is_kept { pair } else { Map::new() })
}

/// Makes `NAME.pem` and `NAME.pub` in a folder, unless they are there, and returns the key's fingerprint.
#[function(unsupported = "user")]
pub fn gen_keys(
    cx: &Context,
    /// The folder; by default, `pki_dir`.
    keydir: Option<PathBuf>,
    /// The files' name.
    #[arg(default = "minion")]
    keyname: String,
    /// The size in bits; by default, the setting.
    keysize: Option<u16>,
) -> Result<String> {
    let folder = keydir.or(cx.config().setting("pki_dir")?).explain(|| "`keydir` is needed")?;
    let public = keys::generate_files(&folder, &keyname, bits(cx, keysize)?)?;
    Ok(keys::fingerprint(&public, Algorithm::Sha256))
}

/// Writes the signature with which `master_use_pubkey_signature` vouches for the master's key.
#[function]
pub fn gen_signature(
    cx: &Context,
    /// The signing key; by default, the master's.
    #[arg(name = "priv")]
    private: Option<PathBuf>,
    /// The key to sign; by default, the master's.
    #[arg(name = "pub")]
    public: Option<PathBuf>,
    /// The folder for the signature; by default, `pki_dir`.
    signature_path: Option<PathBuf>,
    /// Whether to make the master's signing key if there is none.
    auto_create: bool,
    /// Its size in bits; by default, the setting.
    keysize: Option<u16>,
) -> Result<bool> {
    Client::of(cx)?.sign_own_key(&SignatureRequest {
        private: private.as_deref(),
        public: public.as_deref(),
        folder: signature_path.as_deref(),
        create_with_bits: auto_create.then_some(bits(cx, keysize)?),
    })?;
    Ok(true)
}

fn bits(cx: &Context, given: Option<u16>) -> Result<u16> {
    Ok(given.or(cx.config().setting("keysize")?).unwrap_or(2048))
}

fn algorithm(cx: &Context, name: Option<String>) -> Result<Algorithm> {
    Algorithm::named(name.as_deref().unwrap_or(&cx.config().hash_type))
}
