//! `file.decode`: a file from base64.

use std::path::PathBuf;

use brine_formats::text::from_base64;
use brine_function::prelude::*;
use brine_host::digest::Algorithm;
use brine_host::fs::WholeFile;

choice! {
    pub enum Armour { Base64 = "base64" }
}

/// Writes a file from base64.
#[state(strict)]
pub fn decode(
    cx: &Context,
    /// The file's path.
    name: PathBuf,
    /// The encoded content.
    encoded_data: Option<String>,
    /// The pillar key that holds the encoded content.
    contents_pillar: Option<String>,
    /// How the content is encoded.
    #[arg(name = "encoding_type")]
    _encoding_type: Option<Armour>,
    /// The hash that `changes` shows.
    #[arg(default = Algorithm::Md5)]
    checksum: Algorithm,
) -> Result<Plan> {
    let encoded =
        match [encoded_data, contents_pillar].map(|given| given.filter(|text| !text.is_empty())) {
            [Some(encoded), None] => encoded,
            [None, Some(key)] => {
                let found =
                    cx.pillar().data.traverse(&key, ":").and_then(|encoded| encoded.parse().ok());
                found.explain(|| format!("The pillar key `{key}` holds no text"))?
            }
            _ => bail!("Exactly one of `encoded_data` and `contents_pillar` is needed"),
        };
    let content = from_base64(encoded.as_bytes())?;
    let old = name.is_file().then(|| checksum.hex_of_file(&name)).transpose()?;
    let new = checksum.hex(&content);
    if old.as_ref() == Some(&new) {
        return Ok(Plan::unchanged(format!("File {} is in the correct state", name.display())));
    }
    let changes = map! { "old" => old.clone(), "new" => new };
    let prediction = if old.is_some() { changes.clone() } else { Map::new() };
    Ok(Plan::change(
        format!("File {} is set to be updated", name.display()),
        prediction,
        move |cx, outcome| {
            WholeFile::at(&name).umask(cx.scope().umask).write(content)?;
            outcome.changes = changes;
            outcome.say(format!("File {} updated", name.display()));
            Ok(())
        },
    ))
}
