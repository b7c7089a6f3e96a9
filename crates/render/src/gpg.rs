//! Decrypting the PGP messages in data with the machine's own `gpg`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, error};
use brine_function::Context;
use brine_host::process::{Command, Surroundings};
use brine_value::{Map, Value};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REMEMBERED: usize = 50_000;

/// Locked while `gpg` runs, so that minions that ask at once wait for the one answer.
type PlainText = Arc<Mutex<Option<Arc<[u8]>>>>;

/// By keyring and message. They are kept only in memory, until the process ends.
static DECRYPTED: Mutex<BTreeMap<(PathBuf, String), PlainText>> = Mutex::new(BTreeMap::new());

/// Decrypts with the context's keyring.
pub fn decrypt(cx: &Context, value: &Value) -> Result<Value> {
    Keyring::new(&cx.config().raw, cx.surroundings())?.decrypt(value)
}

pub struct Keyring {
    folder: PathBuf,
    must_succeed: bool,
    surroundings: Surroundings,
}

impl Keyring {
    /// `settings` are the whole configuration.
    pub fn new(settings: &Map, surroundings: Surroundings) -> Result<Self> {
        let folder = match settings.get("gpg_keydir").filter(|folder| folder.is_truthy()) {
            Some(folder) => folder.parse().explain(|| "setting `gpg_keydir`")?,
            None => {
                let configuration = settings.get_str("conf_file").unwrap_or_default();
                PathBuf::from(configuration).with_file_name("gpgkeys")
            }
        };
        Ok(Self {
            folder,
            must_succeed: settings.get("gpg_decrypt_must_succeed").is_some_and(Value::is_truthy),
            surroundings: Surroundings { runas: None, ..surroundings },
        })
    }

    /// Replaces each message in the text values of `value` with its plain text.
    pub fn decrypt(&self, value: &Value) -> Result<Value> {
        Ok(match value {
            Value::Str(text) if text.contains(BEGIN) => self.decrypt_text(text)?,
            Value::List(items) => {
                items.iter().map(|item| self.decrypt(item)).collect::<Result<Vec<_>>>()?.into()
            }
            Value::Map(map) => {
                let entries = map.iter().map(|(key, item)| {
                    Ok((key, self.decrypt(item).explain(|| format!("`{key}`"))?))
                });
                entries.collect::<Result<Map>>()?.with_kind(map.kind()).into()
            }
            _ => value.clone(),
        })
    }

    fn decrypt_text(&self, mut text: &str) -> Result<Value> {
        let mut out = Vec::new();
        while let Some((before, rest)) = text.split_once(BEGIN)
            && let Some((body, after)) = rest.split_once(END)
        {
            out.extend_from_slice(before.as_bytes());
            // A message given on a command line has its line breaks spelt out.
            let message = format!("{BEGIN}{}{END}", body.replace("\\n", "\n"));
            out.extend_from_slice(&self.plain_text(&message)?);
            text = after;
        }
        out.extend_from_slice(text.as_bytes());
        while out.pop_if(|last| *last == b'\n').is_some() {}
        Ok(Value::text_or_bytes(&out))
    }

    fn plain_text(&self, message: &str) -> Result<Arc<[u8]>> {
        let slot = self.slot_of(message);
        let mut slot = locked(&slot);
        if let Some(known) = &*slot {
            return Ok(Arc::clone(known));
        }
        let gpg = Command::within(self.surroundings.clone(), "gpg").env("LC_ALL", "C");
        let gpg = gpg.arg("--homedir").arg(&self.folder).args(["--batch", "--no-tty", "--decrypt"]);
        let output = gpg.stdin(message).timeout(TIMEOUT).run()?;
        // gpg also fails for a signature that it cannot check, which Salt accepts.
        if output.timed_out || (output.stdout.is_empty() && !output.success()) {
            let failure = error!(
                "gpg cannot decrypt it with the keys in {}: {}",
                self.folder.display(),
                output.error_text()
            );
            if self.must_succeed {
                return Err(failure);
            }
            tracing::warn!("{failure}");
            return Ok(message.as_bytes().into());
        }
        Ok(Arc::clone(slot.insert(output.stdout.into())))
    }

    fn slot_of(&self, message: &str) -> PlainText {
        let mut decrypted = locked(&DECRYPTED);
        if decrypted.len() > MAX_REMEMBERED {
            decrypted.clear();
        }
        Arc::clone(decrypted.entry((self.folder.clone(), message.into())).or_default())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
