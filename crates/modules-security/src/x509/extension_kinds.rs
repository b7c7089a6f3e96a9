//! The extensions that users can ask for, in OpenSSL's one-line syntax or as lists and mappings.

use brine_function::prelude::*;

use super::certificate::Certificate;
use super::der::{self, OCTET_STRING, SEQUENCE, constructed, oid, primitive, sequence, tagged};
use super::extension::{Extension, SUBJECT_KEY_IDENTIFIER};
use super::general_name;
use super::key::PublicKey;

pub struct Kind {
    pub argument: &'static str,
    pub oid: &'static str,
    /// Whether only the issuer may choose it, so that a request cannot hold it.
    pub is_issuers: bool,
    encode: fn(&[String], &Parties<'_>) -> Result<Vec<u8>>,
}

/// The keys that some extensions are derived from.
pub struct Parties<'a> {
    pub subject: &'a PublicKey,
    /// None for a self-signed certificate, or a request.
    pub issuer: Option<&'a Certificate>,
}

pub const KINDS: [Kind; 14] = [
    Kind {
        argument: "basicConstraints",
        oid: "2.5.29.19",
        is_issuers: false,
        encode: basic_constraints,
    },
    Kind { argument: "keyUsage", oid: "2.5.29.15", is_issuers: false, encode: key_usage },
    Kind {
        argument: "extendedKeyUsage",
        oid: "2.5.29.37",
        is_issuers: false,
        encode: |words, _| each(words, named_oid),
    },
    Kind {
        argument: "subjectKeyIdentifier",
        oid: SUBJECT_KEY_IDENTIFIER,
        is_issuers: false,
        encode: subject_key,
    },
    Kind {
        argument: "authorityKeyIdentifier",
        oid: "2.5.29.35",
        is_issuers: true,
        encode: authority_key,
    },
    Kind {
        argument: "issuerAltName",
        oid: "2.5.29.18",
        is_issuers: true,
        encode: |words, _| each(words, general_name::encode),
    },
    Kind {
        argument: "authorityInfoAccess",
        oid: "1.3.6.1.5.5.7.1.1",
        is_issuers: true,
        encode: |words, _| each(words, access),
    },
    Kind {
        argument: "subjectAltName",
        oid: "2.5.29.17",
        is_issuers: false,
        encode: |words, _| each(words, general_name::encode),
    },
    Kind {
        argument: "crlDistributionPoints",
        oid: "2.5.29.31",
        is_issuers: true,
        encode: |words, _| each(words, distribution_point),
    },
    Kind {
        argument: "certificatePolicies",
        oid: "2.5.29.32",
        is_issuers: false,
        encode: |words, _| each(words, |id| Ok(sequence(&[&oid(id)?]))),
    },
    Kind {
        argument: "inhibitAnyPolicy",
        oid: "2.5.29.54",
        is_issuers: false,
        encode: |words, _| number(&words.concat()),
    },
    Kind {
        argument: "nameConstraints",
        oid: "2.5.29.30",
        is_issuers: false,
        encode: name_constraints,
    },
    Kind {
        argument: "noCheck",
        oid: "1.3.6.1.5.5.7.48.1.5",
        is_issuers: false,
        encode: |_, _| Ok(der::NULL.into()),
    },
    Kind {
        argument: "tlsfeature",
        oid: "1.3.6.1.5.5.7.1.24",
        is_issuers: false,
        encode: |words, _| each(words, tls_feature),
    },
];

pub const KEY_USAGES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];

pub const NAMED_OIDS: [(&str, &str); 9] = [
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
];

impl Kind {
    pub fn build(&self, value: &Value, parties: &Parties<'_>) -> Result<Extension> {
        let mut words = words(value);
        let critical = words.iter().any(|word| word == "critical" || word == "critical:True");
        words.retain(|word| !word.is_empty() && word.split(':').next() != Some("critical"));
        let value =
            (self.encode)(&words, parties).map_err(|problem| problem.context(self.argument))?;
        Ok(Extension { oid: self.oid.into(), critical, value })
    }
}

/// The items of the one-line syntax. A mapping's entry becomes `key:value`, once for each item of a list.
fn words(value: &Value) -> Vec<String> {
    fn items(value: &Value) -> Vec<String> {
        match value {
            Value::Null => Vec::new(),
            Value::List(list) => list.iter().flat_map(items).collect(),
            Value::Map(map) => map
                .iter()
                .flat_map(|(key, value)| {
                    items(value).into_iter().map(move |item| format!("{key}:{item}"))
                })
                .collect(),
            _ => vec![value.to_text().trim().to_owned()],
        }
    }
    let Some(text) = value.as_str() else { return items(value) };
    text.replacen("critical ", "critical,", 1)
        .split(',')
        .map(|word| word.trim().to_owned())
        .collect()
}

fn each(words: &[String], encode: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    if words.is_empty() {
        bail!("it cannot be empty");
    }
    Ok(tagged(
        SEQUENCE,
        words.iter().map(|word| encode(word)).collect::<Result<Vec<_>>>()?.concat(),
    ))
}

/// The value of the word `key:value` or `key;value`; empty for `key` alone.
fn values<'a>(words: &'a [String], key: &'a str) -> impl Iterator<Item = &'a str> {
    words.iter().map(|word| word.split_once([':', ';']).unwrap_or((word, ""))).filter_map(
        move |(name, value)| name.trim().eq_ignore_ascii_case(key).then_some(value.trim()),
    )
}

fn number(text: &str) -> Result<Vec<u8>> {
    text.parse::<u32>().map(der::integer).map_err(|_| error!("`{text}` is not a number"))
}

fn named_oid(word: &str) -> Result<Vec<u8>> {
    oid(NAMED_OIDS.iter().find(|(name, _)| *name == word).map_or(word, |(_, oid)| oid))
}

fn basic_constraints(words: &[String], _: &Parties<'_>) -> Result<Vec<u8>> {
    let Some(is_authority) =
        values(words, "ca").next().map(|flag| flag.eq_ignore_ascii_case("true"))
    else {
        bail!("it needs `CA:true` or `CA:false`");
    };
    match (is_authority, values(words, "pathlen").next()) {
        (false, Some(_)) => bail!("`pathlen` needs `CA:true`"),
        (false, None) => Ok(sequence(&[])),
        (true, length) => {
            Ok(sequence(&[&der::TRUE, &length.map(number).transpose()?.unwrap_or_default()]))
        }
    }
}

fn key_usage(words: &[String], _: &Parties<'_>) -> Result<Vec<u8>> {
    let mut bits = 0u16;
    for word in words.iter().flat_map(|word| word.split_whitespace()) {
        match KEY_USAGES.iter().position(|usage| *usage == word) {
            Some(index) => bits |= 0x8000 >> index,
            None => tracing::warn!(
                "keyUsage: ignoring `{word}`, which is not one of {}",
                KEY_USAGES.join(", ")
            ),
        }
    }
    let bytes = bits.to_be_bytes().into_iter().take(2 - bits.trailing_zeros() as usize / 8);
    Ok(tagged(
        der::BIT_STRING,
        Vec::from_iter([bits.trailing_zeros() as u8 % 8].into_iter().chain(bytes)),
    ))
}

fn subject_key(words: &[String], parties: &Parties<'_>) -> Result<Vec<u8>> {
    let identifier = match words.concat().as_str() {
        "hash" => parties.subject.identifier(),
        digits => hex::decode(digits.replace(':', ""))
            .map_err(|_| error!("it must be `hash` or hexadecimal"))?,
    };
    Ok(tagged(OCTET_STRING, identifier))
}

fn authority_key(words: &[String], parties: &Parties<'_>) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    if values(words, "keyid").next().is_some() {
        content = tagged(
            primitive(0),
            parties
                .issuer
                .map_or_else(|| parties.subject.identifier(), Certificate::key_identifier),
        );
    }
    match (values(words, "issuer").next(), parties.issuer) {
        (Some("always"), None) => bail!("`issuer:always` needs a `signing_cert`"),
        (Some(when), Some(issuer)) if when == "always" || content.is_empty() => {
            content.extend(tagged(constructed(1), tagged(constructed(4), &issuer.issuer.0)));
            content.extend(tagged(primitive(2), issuer.serial.to_signed_bytes_be()));
        }
        _ => {}
    }
    Ok(sequence(&[&content]))
}

fn access(word: &str) -> Result<Vec<u8>> {
    let Some((method, location)) = word.split_once([';', ':']) else {
        bail!("`{word}` is not like `OCSP;URI:http://example.com`")
    };
    Ok(sequence(&[&named_oid(method.trim())?, &general_name::encode(location)?]))
}

fn distribution_point(word: &str) -> Result<Vec<u8>> {
    let name = general_name::encode(word.trim_start_matches("fullname:"))?;
    Ok(sequence(&[&tagged(constructed(0), tagged(constructed(0), name))]))
}

fn name_constraints(words: &[String], _: &Parties<'_>) -> Result<Vec<u8>> {
    if values(words, "permitted").chain(values(words, "excluded")).count() != words.len().max(1) {
        bail!("each item must be like `permitted;DNS:example.com` or `excluded;IP:10.0.0.0/8`");
    }
    let mut content = Vec::new();
    for (number, key) in [(0, "permitted"), (1, "excluded")] {
        let subtrees = values(words, key)
            .map(|name| Ok(sequence(&[&general_name::encode(name)?])))
            .collect::<Result<Vec<_>>>()?;
        if !subtrees.is_empty() {
            content.extend(tagged(constructed(number), subtrees.concat()));
        }
    }
    Ok(sequence(&[&content]))
}

fn tls_feature(word: &str) -> Result<Vec<u8>> {
    match word {
        "status_request" => number("5"),
        "status_request_v2" => number("17"),
        other => number(other),
    }
}
