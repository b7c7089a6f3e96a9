//! Decrypting the PGP messages in data with the machine's own `gpg`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use brine_diagnostic::{Explain, Result, error};
use brine_function::Context;
use brine_value::{Map, Value};

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";
const TIMEOUT: Duration = Duration::from_secs(120);

/// Replaces each message in the text values of `value` with its plain text.
pub fn decrypt(cx: &Context, value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Str(text) if text.contains(BEGIN) => decrypt_text(cx, text)?,
        Value::List(items) => {
            items.iter().map(|item| decrypt(cx, item)).collect::<Result<Vec<_>>>()?.into()
        }
        Value::Map(map) => {
            let entries = map
                .iter()
                .map(|(key, item)| Ok((key, decrypt(cx, item).explain(|| format!("`{key}`"))?)));
            entries.collect::<Result<Map>>()?.with_kind(map.kind()).into()
        }
        _ => value.clone(),
    })
}

fn decrypt_text(cx: &Context, mut text: &str) -> Result<Value> {
    let mut out = Vec::new();
    while let Some((before, rest)) = text.split_once(BEGIN)
        && let Some((body, after)) = rest.split_once(END)
    {
        out.extend_from_slice(before.as_bytes());
        // A message given on a command line has its line breaks spelt out.
        out.extend_from_slice(&plain_text(
            cx,
            format!("{BEGIN}{}{END}", body.replace("\\n", "\n")),
        )?);
        text = after;
    }
    out.extend_from_slice(text.as_bytes());
    while out.pop_if(|last| *last == b'\n').is_some() {}
    Ok(Value::text_or_bytes(&out))
}

/// Plain texts by message. They are kept only in memory, and only for the job.
#[derive(Default)]
struct Decrypted(Mutex<HashMap<String, Arc<[u8]>>>);

impl Decrypted {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<[u8]>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn plain_text(cx: &Context, message: String) -> Result<Arc<[u8]>> {
    let decrypted = cx.session().services.get_or_default::<Decrypted>();
    if let Some(known) = decrypted.lock().get(&message) {
        return Ok(known.clone());
    }
    let config = cx.config();
    let keys =
        config.setting::<PathBuf>("gpg_keydir")?.filter(|folder| !folder.as_os_str().is_empty());
    let keys = keys.unwrap_or_else(|| config.config_dir.join("gpgkeys"));
    let gpg = cx.scoped(|scope| scope.runas = None).command("gpg").arg("--homedir").arg(&keys);
    let output = gpg
        .args(["--batch", "--no-tty", "--decrypt"])
        .stdin(message.as_str())
        .timeout(TIMEOUT)
        .run()?;
    // gpg also fails for a signature that it cannot check, which Salt accepts.
    if output.timed_out || (output.stdout.is_empty() && !output.success()) {
        let failure = error!(
            "gpg cannot decrypt it with the keys in {}: {}",
            keys.display(),
            output.error_text()
        );
        if config.flag("gpg_decrypt_must_succeed") {
            return Err(failure);
        }
        tracing::warn!("{failure}");
        return Ok(message.as_bytes().into());
    }
    let plain: Arc<[u8]> = output.stdout.into();
    decrypted.lock().insert(message, plain.clone());
    Ok(plain)
}
