//! The `ssh` functions that read the machine's and its users' own keys.

use std::fs;
use std::path::PathBuf;

use brine_function::Function;
use brine_function::prelude::*;
use brine_host::accounts;

use super::decode;
use super::key_file::KeyFile;

pub const ALL: &[Function] = &[HOST_KEYS, KEY_IS_ENCRYPTED, USER_KEYS];

/// Returns the machine's host keys.
#[function]
fn host_keys(
    /// The folder that holds them.
    #[arg(default = "/etc/ssh")]
    keydir: PathBuf,
    /// Include the private keys.
    #[arg(default = true)]
    private: bool,
    /// Include the certificates.
    #[arg(default = true)]
    certs: bool,
) -> Result<Map> {
    let entries = fs::read_dir(&keydir).explain(|| format!("cannot list {}", keydir.display()))?;
    let key = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let (kind, ending) = name.to_str()?.strip_prefix("ssh_host_")?.rsplit_once("_key")?;
        let is_wanted = match ending {
            "" => private,
            "-cert.pub" => certs,
            other => other == ".pub",
        };
        let content = || fs::read_to_string(entry.path()).unwrap_or_default().trim().to_owned();
        is_wanted.then(|| (format!("{kind}{ending}"), content()))
    };
    let mut keys: Map = entries.flatten().filter_map(key).collect();
    keys.sort_keys();
    Ok(keys)
}

/// Returns users' own keys, by user and file name.
#[function]
fn user_keys(
    /// A user, or a list of users; by default, everyone.
    user: OneOrMany<String>,
    /// The public key's file in `~/.ssh`, in place of the usual names; false for none.
    pubfile: Option<Value>,
    /// The private key's file in `~/.ssh`, in place of the usual names; false for none.
    prvfile: Option<Value>,
) -> Map {
    let names = |given: Option<Value>, ending: &str| match given {
        Some(Value::Bool(false)) => Vec::new(),
        Some(Value::Str(name)) if !name.is_empty() => vec![name.to_string()],
        _ => ["rsa", "dsa", "ecdsa", "ed25519"].map(|kind| format!("id_{kind}{ending}")).into(),
    };
    let names = [names(pubfile, ".pub"), names(prvfile, "")].concat();
    let mut users: Vec<_> = user.iter().filter_map(|name| accounts::user_by_name(name)).collect();
    if user.is_empty() {
        users = accounts::users();
    }
    let keys = users.iter().map(|user| {
        let key = |name: &String| {
            let file = KeyFile {
                path: user.home.join(".ssh").join(name),
                user: None,
                shares_folder: false,
            };
            let lines = file.read().ok().filter(|lines| !lines.is_empty())?;
            let text = String::from_utf8_lossy(&lines.join(&b'\n')).trim().to_owned();
            Some((file.path.file_name()?.to_string_lossy().into_owned(), text))
        };
        (&user.name, names.iter().filter_map(key).collect::<Map>())
    });
    keys.filter(|(_, keys)| !keys.is_empty()).collect()
}

/// Tells whether a private key needs a passphrase.
#[function]
fn key_is_encrypted(
    /// The key's file.
    key: PathBuf,
) -> Result<bool> {
    let text = fs::read_to_string(&key).explain(|| format!("cannot read {}", key.display()))?;
    if !text.contains("PRIVATE KEY-----") {
        bail!("{} is not a private key", key.display());
    }
    // OpenSSH's own format names its cipher first, inside the Base64.
    let body: String = text.lines().filter(|line| !line.starts_with("-----")).collect();
    let raw = decode(&body).unwrap_or_default();
    Ok(match raw.strip_prefix(b"openssh-key-v1\0") {
        Some(fields) => !fields.starts_with(b"\0\0\0\x04none"),
        None => text.contains("ENCRYPTED"),
    })
}
