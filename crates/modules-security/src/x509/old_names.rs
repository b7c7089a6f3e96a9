//! The names that arguments had in Salt's earlier `x509` module.

use brine_function::prelude::*;

const OLD_NAMES: [(&str, &str); 18] = [
    ("algorithm", "digest"),
    ("commonName", "CN"),
    ("localityName", "L"),
    ("stateOrProvinceName", "ST"),
    ("organizationName", "O"),
    ("organizationUnitName", "OU"),
    ("givenName", "GN"),
    ("surname", "SN"),
    ("Email", "MAIL"),
    ("emailAddress", "MAIL"),
    ("serialNumber", "SERIALNUMBER"),
    ("X509v3 Basic Constraints", "basicConstraints"),
    ("X509v3 Key Usage", "keyUsage"),
    ("X509v3 Extended Key Usage", "extendedKeyUsage"),
    ("X509v3 Subject Key Identifier", "subjectKeyIdentifier"),
    ("X509v3 Authority Key Identifier", "authorityKeyIdentifier"),
    ("X509v3 Subject Alternative Name", "subjectAltName"),
    ("issuserAltName", "issuerAltName"),
];

/// Gives arguments today's names, and drops those that are null.
pub fn modernised(arguments: &Map) -> Map {
    let name = |key: &Value| {
        OLD_NAMES
            .iter()
            .find(|(old, _)| key == old)
            .map_or_else(|| key.clone(), |(_, new)| new.into())
    };
    arguments
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (name(key), value))
        .collect()
}
