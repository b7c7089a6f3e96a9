//! What a certificate or a signing request is to say, and making it.

use std::path::PathBuf;

use brine_function::prelude::*;
use brine_host::digest::Algorithm as Digest;
use jiff::{SignedDuration, Timestamp};
use num_bigint::{BigInt, Sign};

use super::certificate::{
    Certificate, EXTENSION_REQUEST, Identity, Request, TIME_FORMAT, encode_time, parse_time,
};
use super::der::{self, constructed, oid, sequence, tagged};
use super::encryption::random;
use super::extension::Extension;
use super::extension_kinds::{KINDS, Parties};
use super::key::PublicKey;
use super::name::{ATTRIBUTES, Name};
use super::old_names::modernised;
use super::pem::{self, Encoding};
use super::private_key::PrivateKey;

/// Bound after a signing policy has had its say, so callers declare these as their remaining arguments.
#[derive(Args)]
pub struct Order {
    /// The hash that is signed.
    digest: Option<Digest>,
    /// The issuer's key.
    signing_private_key: Option<Value>,
    /// Its passphrase.
    signing_private_key_passphrase: Option<String>,
    /// The issuer's certificate.
    signing_cert: Option<Value>,
    /// The subject's private key.
    private_key: Option<Value>,
    /// Its passphrase.
    private_key_passphrase: Option<String>,
    /// The subject's public key.
    public_key: Option<Value>,
    /// A request to take the key and extensions from.
    csr: Option<Value>,
    /// The whole subject.
    subject: Option<Value>,
    /// A number, or hexadecimal text.
    serial_number: Option<Value>,
    /// The first moment, in UTC.
    not_before: Option<String>,
    /// The last moment, in UTC.
    not_after: Option<String>,
    /// The lifetime, without `not_after`.
    #[arg(default = 365)]
    days_valid: u32,
    /// A folder that gets a copy.
    copypath: Option<PathBuf>,
    /// Starts the copy's name with the common name.
    prepend_cn: bool,
    /// Parts of the subject, and extensions.
    #[arg(extra)]
    fields: Map,
}

impl Order {
    pub fn read(arguments: &Map) -> Result<Self> {
        let order = Self::from_map(&modernised(arguments))?;
        for key in order.fields.keys().map(Value::to_text) {
            if key == "policyConstraints" || key.to_lowercase().starts_with("x509v3 ") {
                bail!("Brine does not support the argument `{key}`");
            }
            let is_known = ATTRIBUTES.iter().any(|(name, ..)| *name == key)
                || KINDS.iter().any(|kind| kind.argument == key);
            if !is_known && !key.starts_with("__") && key != "minions" {
                tracing::warn!("x509 ignores the unknown argument `{key}`");
            }
        }
        Ok(order)
    }

    fn signing_key(&self) -> Result<PrivateKey> {
        let Some(source) = &self.signing_private_key else {
            bail!("give `signing_private_key`, or `ca_server` and `signing_policy`")
        };
        PrivateKey::load(source, self.signing_private_key_passphrase.as_deref())
            .map_err(|problem| problem.context("signing_private_key"))
    }

    fn private_key(&self) -> Result<PrivateKey> {
        let Some(source) = &self.private_key else { bail!("argument `private_key` is missing") };
        PrivateKey::load(source, self.private_key_passphrase.as_deref())
            .map_err(|problem| problem.context("private_key"))
    }

    fn issuer(&self) -> Result<Option<Certificate>> {
        self.signing_cert
            .as_ref()
            .map(Certificate::load)
            .transpose()
            .map_err(|problem| problem.context("signing_cert"))
    }

    pub fn request(&self) -> Result<Option<Request>> {
        let request = self
            .csr
            .as_ref()
            .map(Request::load)
            .transpose()
            .map_err(|problem| problem.context("csr"))?;
        if request.as_ref().is_some_and(|request| !request.signed.is_by(&request.identity.key)) {
            bail!("csr: its signature is not valid");
        }
        Ok(request)
    }

    pub fn subject_key(&self) -> Result<PublicKey> {
        match (&self.private_key, &self.public_key) {
            (Some(_), _) => self.private_key()?.public(),
            (None, Some(source)) => {
                public_key_of(source, None).map_err(|problem| problem.context("public_key"))
            }
            (None, None) => Ok(self
                .request()?
                .ok_or_else(|| error!("give `private_key`, `public_key` or `csr`"))?
                .identity
                .key),
        }
    }

    fn identity(
        &self,
        key: PublicKey,
        issuer: Option<&Certificate>,
        for_request: bool,
    ) -> Result<Identity> {
        let requested =
            self.request()?.map(|request| request.identity.extensions).unwrap_or_default();
        let mut extensions = Vec::new();
        for kind in KINDS.iter().filter(|kind| !(for_request && kind.is_issuers)) {
            extensions.extend(match self.fields.get(kind.argument) {
                Some(value) => Some(kind.build(value, &Parties { subject: &key, issuer })?),
                None => requested
                    .iter()
                    .find(|extension| extension.oid == kind.oid && !kind.is_issuers)
                    .cloned(),
            });
        }
        let subject = self
            .subject
            .clone()
            .filter(Value::is_truthy)
            .unwrap_or_else(|| self.fields.clone().into());
        Ok(Identity { subject: Name::parse(&subject)?, key, extensions })
    }

    /// The subject, and the issuer's name and key. Without an issuer, the signing key is the subject's.
    fn parties(&self) -> Result<(Identity, Name, PublicKey)> {
        Ok(match self.issuer()? {
            Some(issuer) => (
                self.identity(self.subject_key()?, Some(&issuer), false)?,
                issuer.identity.subject,
                issuer.identity.key,
            ),
            None => {
                let identity = self.identity(self.signing_key()?.public()?, None, false)?;
                let (name, key) = (identity.subject.clone(), identity.key.clone());
                (identity, name, key)
            }
        })
    }

    fn serial(&self) -> Result<Option<BigInt>> {
        let Some(given) = &self.serial_number else { return Ok(None) };
        let radix = if given.as_str().is_some() { 16 } else { 10 };
        match BigInt::parse_bytes(given.to_text().replace(':', "").as_bytes(), radix) {
            Some(serial) if serial.sign() == Sign::Plus && serial.bits() < 160 => Ok(Some(serial)),
            _ => bail!(
                "`serial_number` must be a positive number or hexadecimal text, under 160 bits"
            ),
        }
    }

    fn validity(&self) -> Result<Vec<u8>> {
        let parse = |text: &String| {
            parse_time(TIME_FORMAT, text)
                .ok_or_else(|| error!("`{text}` is not like `2030-12-31 23:59:59`"))
        };
        let now = Timestamp::now();
        let start = self.not_before.as_ref().map_or(Ok(now), parse)?;
        let lifetime = SignedDuration::from_hours(24 * i64::from(self.days_valid));
        let end = self.not_after.as_ref().map_or_else(
            || now.checked_add(lifetime).map_err(|_| error!("`days_valid` is too large")),
            parse,
        )?;
        if end < start {
            bail!("the certificate would end before it starts");
        }
        Ok(sequence(&[&encode_time(start), &encode_time(end)]))
    }

    pub fn issue(&self) -> Result<Certificate> {
        let (signer, (identity, issuer, issuer_key)) = (self.signing_key()?, self.parties()?);
        if signer.public()? != issuer_key {
            bail!("`signing_private_key` is not the key of `signing_cert`");
        }
        let scheme = issuer_key.scheme(self.digest)?;
        let serial =
            self.serial()?.unwrap_or(BigInt::from_bytes_be(Sign::Plus, &random::<20>()?) >> 1);
        let extensions = match identity.extensions.as_slice() {
            [] => Vec::new(),
            all => tagged(constructed(3), Extension::encode_all(all)?),
        };
        let body = sequence(&[
            &tagged(constructed(0), der::integer(2)),
            &der::integer(serial),
            &scheme.identifier()?,
            &issuer.0,
            &self.validity()?,
            &identity.subject.0,
            &identity.key.0,
            &extensions,
        ]);
        let certificate = Certificate::load(&Value::Bytes(signer.seal(&scheme, &body)?.into()))?;
        if let Some(folder) = &self.copypath {
            let prefix = identity
                .subject
                .fields()
                .get_str("CN")
                .filter(|_| self.prepend_cn)
                .map(|name| name.replace('/', "_") + "-");
            let name = format!("{}{:x}.crt", prefix.unwrap_or_default(), certificate.serial);
            brine_host::fs::write(folder.join(name), certificate.encode(Encoding::Pem, &[])?)?;
        }
        Ok(certificate)
    }

    /// How a certificate differs from the order, apart from its dates.
    pub fn differences(&self, current: &Certificate) -> Result<Map> {
        let (identity, issuer, issuer_key) = self.parties()?;
        let mut changes = self.digest_difference(
            current.signed.scheme().and_then(|scheme| scheme.digest),
            &issuer_key,
        );
        changes.extend(
            self.serial()?
                .filter(|serial| *serial != current.serial)
                .map(|_| ("serial_number", self.serial_number.clone())),
        );
        changes.extend(
            (self.signing_cert.is_some() && !current.signed.is_by(&issuer_key))
                .then_some(("signing_private_key", true)),
        );
        changes.extend((issuer != current.issuer).then(|| ("issuer_name", issuer.to_string())));
        changes.extend(current.identity.differences(&identity));
        Ok(changes)
    }

    fn digest_difference(&self, current: Option<Digest>, signer: &PublicKey) -> Map {
        let asked = self.digest.unwrap_or(Digest::Sha256);
        let is_fine = current.is_none_or(|used| {
            used == asked || signer.scheme(self.digest).is_ok_and(|scheme| scheme.digest == current)
        });
        if is_fine {
            Map::new()
        } else {
            map! { "digest" => asked.as_str() }
        }
    }

    /// The DER of a new signing request.
    pub fn make_request(&self) -> Result<Vec<u8>> {
        let key = self.private_key()?;
        let identity = self.identity(key.public()?, None, true)?;
        let attributes = match identity.extensions.as_slice() {
            [] => Vec::new(),
            all => sequence(&[
                &oid(EXTENSION_REQUEST)?,
                &tagged(der::SET, Extension::encode_all(all)?),
            ]),
        };
        let body = sequence(&[
            &der::integer(0),
            &identity.subject.0,
            &identity.key.0,
            &tagged(constructed(0), attributes),
        ]);
        key.seal(&identity.key.scheme(self.digest)?, &body)
    }

    pub fn request_differences(&self, current: &Request) -> Result<Map> {
        let identity = self.identity(self.private_key()?.public()?, None, true)?;
        let mut changes = self.digest_difference(
            current.signed.scheme().and_then(|scheme| scheme.digest),
            &identity.key,
        );
        changes.extend(current.identity.differences(&identity));
        Ok(changes)
    }
}

/// The public key of a certificate, a request or either half of a key.
pub fn public_key_of(source: &Value, passphrase: Option<&str>) -> Result<PublicKey> {
    let bytes = pem::load(source)?;
    let found = (Certificate::parse_chain(&bytes)
        .into_iter()
        .next()
        .map(|certificate| certificate.identity.key))
    .or_else(|| Request::parse(&bytes).map(|request| request.identity.key))
    .or_else(|| PublicKey::parse(&bytes));
    found.map_or_else(|| PrivateKey::parse(&bytes, passphrase)?.0.public(), Ok)
}
