//! Certificates and requests as data, for `read_certificate` and `read_csr`.

use brine_function::prelude::*;
use brine_host::digest::Algorithm as Digest;

use super::certificate::{Certificate, Identity, Request, TIME_FORMAT};
use super::der::{self, Element, constructed, primitive};
use super::extension_kinds::{KEY_USAGES, KINDS, NAMED_OIDS};
use super::general_name;
use super::name::Name;

pub fn certificate(certificate: &Certificate) -> Map {
    let signed = &certificate.signed;
    let fingerprints = [Digest::Sha1, Digest::Sha256, Digest::Md5]
        .map(|digest| (digest.as_str(), pairs(&digest.raw(&signed.0))));
    let mut report = identity(&certificate.identity);
    report.extend(name("issuer", &certificate.issuer));
    report.extend(map! {
        "version" => certificate.version.clone(),
        "serial_number" => pairs(&certificate.serial.to_bytes_be().1),
        "fingerprints" => Map::from_iter(fingerprints),
        "not_before" => certificate.not_before.strftime(TIME_FORMAT).to_string(),
        "not_after" => certificate.not_after.strftime(TIME_FORMAT).to_string(),
        "public_key" => certificate.identity.key.pem(),
        "signature_algorithm" => signed.scheme().map_or_else(|| signed.scheme_oid(), |scheme| scheme.name.into()),
    });
    report
}

pub fn request(request: &Request) -> Map {
    let mut report = identity(&request.identity);
    report.insert("public_key_hash", pairs(&request.identity.key.identifier()));
    report
}

fn identity(identity: &Identity) -> Map {
    let described = KINDS.iter().filter_map(|kind| {
        let found = identity.extensions.iter().find(|extension| extension.oid == kind.oid)?;
        let mut details = map! { "critical" => found.critical };
        details.extend(extension(kind.argument, Element::parse(&found.value)?));
        Some((kind.argument, details))
    });
    let mut report = map! { "key_size" => identity.key.size(), "key_type" => identity.key.algorithm().map(|algorithm| algorithm.as_str()) };
    report.extend(name("subject", &identity.subject));
    report.insert("extensions", described.collect::<Map>());
    report
}

fn name(role: &str, name: &Name) -> Map {
    let hash: Vec<_> = Digest::Sha1.raw(&name.0).into_iter().take(4).rev().collect();
    map! { role => name.fields(), format!("{role}_hash") => pairs(&hash), format!("{role}_str") => name.to_string() }
}

fn extension(kind: &str, value: Element<'_>) -> Map {
    let names = |list: Element<'_>| {
        list.children().into_iter().map(general_name::describe).collect::<List>()
    };
    let each = |describe: &dyn Fn(Element<'_>) -> Option<Value>| map! { "value" => value.children().into_iter().filter_map(describe).collect::<List>() };
    match kind {
        "basicConstraints" => map! {
            "ca" => value.find(der::BOOLEAN).is_some_and(|flag| flag.content != [0]),
            "pathlen" => value.find(der::INTEGER).map(Element::number),
        },
        "keyUsage" => {
            let is_set = |index: usize| {
                value.bits().get(index / 8).is_some_and(|byte| byte & (0x80 >> (index % 8)) != 0)
            };
            KEY_USAGES.iter().enumerate().map(|(index, usage)| (usage, is_set(index))).collect()
        }
        "extendedKeyUsage" => each(&|id| Some(oid_name(id).into())),
        "subjectKeyIdentifier" => map! { "value" => pairs(value.content) },
        "authorityKeyIdentifier" => map! {
            "keyid" => value.find(primitive(0)).map(|id| pairs(id.content)),
            "issuer" => value.find(constructed(1)).map(names),
            "issuer_sn" => value.find(primitive(2)).map(|serial| pairs(&serial.number().to_bytes_be().1)),
        },
        "subjectAltName" | "issuerAltName" => map! { "value" => names(value) },
        "authorityInfoAccess" => each(&|access| {
            Some(map! { oid_name(access.child(0)?) => String::from_utf8_lossy(access.child(1)?.content) }.into())
        }),
        "crlDistributionPoints" => each(&|point| {
            Some(
                map! { "fullname" => names(point.find(constructed(0))?.find(constructed(0))?) }
                    .into(),
            )
        }),
        "certificatePolicies" => each(&|policy| Some(policy.child(0)?.dotted().into())),
        "nameConstraints" => {
            let subtrees = |number| -> List {
                let all =
                    value.find(constructed(number)).map(Element::children).unwrap_or_default();
                all.into_iter()
                    .filter_map(|subtree| subtree.child(0))
                    .map(general_name::describe)
                    .collect()
            };
            map! { "excluded" => subtrees(1), "permitted" => subtrees(0) }
        }
        "inhibitAnyPolicy" => map! { "value" => value.number() },
        "tlsfeature" => each(&|feature| Some(feature.number().into())),
        _ => map! { "value" => true },
    }
}

fn oid_name(id: Element<'_>) -> String {
    let dotted = id.dotted();
    NAMED_OIDS.iter().find(|(_, oid)| *oid == dotted).map_or(dotted, |(name, _)| name.to_string())
}

fn pairs(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}
