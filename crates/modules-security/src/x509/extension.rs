//! A certificate's extensions: reading, writing and comparing them.

use brine_function::prelude::*;

use super::der::{self, Element, OCTET_STRING, SEQUENCE, oid, sequence, tagged};
use super::extension_kinds::KINDS;

pub const SUBJECT_KEY_IDENTIFIER: &str = "2.5.29.14";

#[derive(Clone, PartialEq, Eq)]
pub struct Extension {
    pub oid: String,
    pub critical: bool,
    pub value: Vec<u8>,
}

impl Extension {
    pub fn parse_all(list: Element<'_>) -> Vec<Self> {
        let parse = |item: Element<'_>| {
            Some(Self {
                oid: item.child(0)?.dotted(),
                critical: item.find(der::BOOLEAN).is_some_and(|flag| flag.content != [0]),
                value: item.find(OCTET_STRING)?.content.to_vec(),
            })
        };
        list.children().into_iter().filter_map(parse).collect()
    }

    pub fn encode_all(all: &[Self]) -> Result<Vec<u8>> {
        let encode = |one: &Self| {
            Ok(sequence(&[
                &oid(&one.oid)?,
                if one.critical { &der::TRUE } else { &[] },
                &tagged(OCTET_STRING, &one.value),
            ]))
        };
        Ok(tagged(SEQUENCE, all.iter().map(encode).collect::<Result<Vec<_>>>()?.concat()))
    }

    /// What Salt calls it in `changes`.
    fn label(&self) -> &str {
        match KINDS.iter().find(|kind| kind.oid == self.oid).map(|kind| kind.argument) {
            Some("crlDistributionPoints") => "cRLDistributionPoints",
            Some("noCheck") => "OCSPNoCheck",
            Some("tlsfeature") => "TLSFeature",
            known => known.unwrap_or(&self.oid),
        }
    }

    pub fn differences(current: &[Self], wanted: &[Self]) -> Option<Map> {
        let has = |all: &[Self], one: &Self| all.iter().any(|other| other.oid == one.oid);
        let labels = |all: &[Self], test: &dyn Fn(&Self) -> bool| {
            all.iter().filter(|one| test(one)).map(Self::label).collect::<List>()
        };
        let differences = map! {
            "added" => labels(wanted, &|one| !has(current, one)),
            "changed" => labels(wanted, &|one| has(current, one) && !current.contains(one)),
            "removed" => labels(current, &|one| !has(wanted, one)),
        };
        differences.values().any(Value::is_truthy).then_some(differences)
    }
}
