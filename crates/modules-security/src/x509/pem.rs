//! Finding the bytes that an argument stands for, and the PEM text around them.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_function::prelude::*;

choice! {
    #[derive(Default)]
    pub enum Encoding {
        #[default]
        Pem = "pem",
        Der = "der",
    }
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        if blocks(bytes).is_empty() { Self::Der } else { Self::Pem }
    }

    pub fn encode(self, label: &str, der: &[u8]) -> Vec<u8> {
        match self {
            Self::Pem => Block {
                label: label.into(),
                headers: Vec::new(),
                body: BASE64_STANDARD.encode(der),
            }
            .text()
            .into(),
            Self::Der => der.to_vec(),
        }
    }
}

/// The content of a file, or of the value itself. Errors never show it, since it may be a key.
pub fn load(source: &Value) -> Result<Vec<u8>> {
    let text = match source {
        Value::Bytes(bytes) => return Ok(bytes.to_vec()),
        Value::Str(text) => text.as_str(),
        _ => bail!("expected a path or PEM text, found {}", source.kind()),
    };
    if text.contains("-----BEGIN") {
        return Ok(text.into());
    }
    if Path::new(text).is_file() || text.starts_with('/') {
        return std::fs::read(text).explain(|| format!("cannot read {text}"));
    }
    let packed: String = text.trim_start_matches("b64:").split_whitespace().collect();
    hex::decode(&packed)
        .or_else(|_| BASE64_STANDARD.decode(&packed))
        .map_err(|_| error!("it is neither a file, PEM text nor base64"))
}

pub struct Block {
    pub label: String,
    pub headers: Vec<String>,
    body: String,
}

impl Block {
    pub fn der(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(&self.body).ok()
    }

    pub fn text(&self) -> String {
        let mut lines = vec![format!("-----BEGIN {}-----", self.label)];
        lines.extend(
            self.headers.iter().cloned().chain((!self.headers.is_empty()).then(String::new)),
        );
        lines.extend(
            self.body.as_bytes().chunks(64).map(|line| String::from_utf8_lossy(line).into_owned()),
        );
        lines.push(format!("-----END {}-----\n", self.label));
        lines.join("\n")
    }
}

/// Accepts text whose line breaks were lost or escaped on its way through YAML.
pub fn blocks(bytes: &[u8]) -> Vec<Block> {
    let text = String::from_utf8_lossy(bytes).replace("\\n", "\n");
    let block = |part: &str| {
        let (label, rest) = part.split_once("-----")?;
        let (inside, _) = rest.split_once(&format!("-----END {label}-----"))?;
        let (headers, body): (Vec<_>, Vec<_>) =
            inside.lines().map(str::trim).partition(|line| line.contains(':'));
        Some(Block {
            label: label.into(),
            headers: headers.into_iter().map(String::from).collect(),
            body: body.concat().split_whitespace().collect(),
        })
    };
    text.split("-----BEGIN ").skip(1).filter_map(block).collect()
}

/// The DER of every block whose label ends so, or the bytes themselves if they are not PEM.
pub fn unwrap(bytes: &[u8], label: &str) -> Vec<Vec<u8>> {
    match Encoding::of(bytes) {
        Encoding::Der => vec![bytes.to_vec()],
        Encoding::Pem => blocks(bytes)
            .iter()
            .filter(|block| block.label.ends_with(label))
            .filter_map(Block::der)
            .collect(),
    }
}
