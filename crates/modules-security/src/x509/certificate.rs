//! Reading certificates and signing requests.

use brine_function::prelude::*;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use num_bigint::BigInt;

use super::der::{self, Element, constructed, tagged};
use super::extension::{Extension, SUBJECT_KEY_IDENTIFIER};
use super::key::{PublicKey, SignatureScheme};
use super::name::Name;
use super::pem::{self, Encoding};

pub const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";
pub const TIME_FORMAT: &str = "%Y-%m-%d %H:%M:%S";

const UTC_TIME: u8 = 0x17;
const GENERALIZED_TIME: u8 = 0x18;

/// What certificates and requests both say.
pub struct Identity {
    pub subject: Name,
    pub key: PublicKey,
    pub extensions: Vec<Extension>,
}

impl Identity {
    pub fn differences(&self, wanted: &Self) -> Map {
        let mut changes = Map::new();
        changes.extend((self.key != wanted.key).then_some(("private_key", true)));
        changes.extend(
            (self.subject != wanted.subject).then(|| ("subject_name", wanted.subject.to_string())),
        );
        changes.extend(
            Extension::differences(&self.extensions, &wanted.extensions)
                .map(|found| ("extensions", found)),
        );
        changes
    }
}

/// A body, the OID of a signature scheme, and a signature.
pub struct Signed(pub Vec<u8>);

impl Signed {
    fn part(&self, index: usize) -> Option<Element<'_>> {
        Element::parse(&self.0)?.child(index)
    }

    pub fn scheme_oid(&self) -> String {
        self.part(1).and_then(|scheme| scheme.child(0)).map(Element::dotted).unwrap_or_default()
    }

    pub fn scheme(&self) -> Option<SignatureScheme> {
        SignatureScheme::with_oid(&self.scheme_oid())
    }

    pub fn is_by(&self, key: &PublicKey) -> bool {
        let (Some(body), Some(scheme), Some(signature)) =
            (self.part(0), self.scheme(), self.part(2))
        else {
            return false;
        };
        key.verifies(scheme.digest, body.whole, signature.bits())
    }
}

pub struct Certificate {
    pub signed: Signed,
    pub identity: Identity,
    pub version: BigInt,
    pub serial: BigInt,
    pub issuer: Name,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    pub fn load(source: &Value) -> Result<Self> {
        Self::parse_chain(&pem::load(source)?)
            .into_iter()
            .next()
            .ok_or_else(|| error!("it is not a certificate in PEM or DER"))
    }

    pub fn parse_chain(bytes: &[u8]) -> Vec<Self> {
        pem::unwrap(bytes, "CERTIFICATE").iter().map_while(|der| Self::parse(der)).collect()
    }

    fn parse(der: &[u8]) -> Option<Self> {
        let body = Element::parse(der)?.child(0)?;
        let version = body.find(constructed(0)).and_then(|version| version.child(0));
        let [serial, _, issuer, validity, subject, key, ..] =
            *body.children().get(usize::from(version.is_some())..)?
        else {
            return None;
        };
        let extensions = body
            .find(constructed(3))
            .and_then(|list| list.child(0))
            .map(Extension::parse_all)
            .unwrap_or_default();
        Some(Self {
            signed: Signed(der.to_vec()),
            identity: Identity {
                subject: Name(subject.whole.to_vec()),
                key: PublicKey(key.whole.to_vec()),
                extensions,
            },
            version: version.map(Element::number).unwrap_or_default() + 1,
            serial: serial.number(),
            issuer: Name(issuer.whole.to_vec()),
            not_before: decode_time(validity.child(0)?)?,
            not_after: decode_time(validity.child(1)?)?,
        })
    }

    pub fn key_identifier(&self) -> Vec<u8> {
        let stated = self
            .identity
            .extensions
            .iter()
            .find(|extension| extension.oid == SUBJECT_KEY_IDENTIFIER);
        stated
            .and_then(|stated| Element::parse(&stated.value))
            .map_or_else(|| self.identity.key.identifier(), |id| id.content.to_vec())
    }

    pub fn expires_within(&self, days: i64) -> bool {
        self.not_after.as_second() - Timestamp::now().as_second() <= days.saturating_mul(86_400)
    }

    pub fn encode(&self, encoding: Encoding, chain: &[Self]) -> Result<Vec<u8>> {
        if encoding == Encoding::Der && !chain.is_empty() {
            bail!("DER holds one certificate, so `append_certs` needs PEM");
        }
        Ok([self]
            .into_iter()
            .chain(chain)
            .flat_map(|one| encoding.encode("CERTIFICATE", &one.signed.0))
            .collect())
    }
}

pub struct Request {
    pub signed: Signed,
    pub identity: Identity,
}

impl Request {
    pub const LABEL: &str = "CERTIFICATE REQUEST";

    pub fn load(source: &Value) -> Result<Self> {
        Self::parse(&pem::load(source)?)
            .ok_or_else(|| error!("it is not a signing request in PEM or DER"))
    }

    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let der = pem::unwrap(bytes, Self::LABEL).into_iter().next()?;
        let [version, subject, key, attributes] = *Element::parse(&der)?.child(0)?.children()
        else {
            return None;
        };
        let is_wanted = |attribute: &Element<'_>| {
            attribute.child(0).is_some_and(|id| id.dotted() == EXTENSION_REQUEST)
        };
        let list = attributes
            .children()
            .into_iter()
            .find(is_wanted)
            .and_then(|attribute| attribute.child(1)?.child(0));
        let extensions = list.map(Extension::parse_all).unwrap_or_default();
        let identity = Identity {
            subject: Name(subject.whole.to_vec()),
            key: PublicKey(key.whole.to_vec()),
            extensions,
        };
        (version.tag == der::INTEGER).then_some(Self { signed: Signed(der), identity })
    }
}

pub fn parse_time(format: &str, text: &str) -> Option<Timestamp> {
    TimeZone::UTC.to_timestamp(DateTime::strptime(format, text).ok()?).ok()
}

/// RFC 5280 gives the years from 1950 to 2049 two digits.
pub fn encode_time(time: Timestamp) -> Vec<u8> {
    let text = time.strftime("%Y%m%d%H%M%SZ").to_string();
    if ("1950".."2050").contains(&text.as_str()) {
        tagged(UTC_TIME, &text[2..])
    } else {
        tagged(GENERALIZED_TIME, text)
    }
}

fn decode_time(element: Element<'_>) -> Option<Timestamp> {
    let text = str::from_utf8(element.content).ok()?;
    let century = match element.tag {
        UTC_TIME if text < "50" => "20",
        UTC_TIME => "19",
        _ => "",
    };
    // "No expiry" is the last second of 9999, a little beyond what a timestamp holds.
    parse_time("%Y%m%d%H%M%SZ", &format!("{century}{text}"))
        .or_else(|| text.starts_with("9999").then_some(Timestamp::MAX))
}
