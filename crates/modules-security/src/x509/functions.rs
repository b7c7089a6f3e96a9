//! The `x509` functions.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_function::Function;
use brine_function::prelude::*;
use brine_host::fs::{self, Mode, WholeFile};

use super::certificate::{Certificate, Request};
use super::key::Algorithm;
use super::order::{Order, public_key_of};
use super::pem::Encoding;
use super::policy::{self, Authority};
use super::private_key::PrivateKey;
use super::{describe, pem_functions};

pub const ALL: &[Function] = &[
    CREATE_CERTIFICATE,
    CREATE_CSR,
    CREATE_PRIVATE_KEY,
    EXPIRED,
    EXPIRES,
    pem_functions::GET_PEM_ENTRIES,
    pem_functions::GET_PEM_ENTRY,
    GET_PRIVATE_KEY_SIZE,
    GET_PUBLIC_KEY,
    GET_SIGNING_POLICY,
    READ_CERTIFICATE,
    READ_CERTIFICATES,
    READ_CSR,
    SIGN_REMOTE_CERTIFICATE,
    VERIFY_PRIVATE_KEY,
    VERIFY_SIGNATURE,
    WILL_EXPIRE,
    pem_functions::WRITE_PEM,
];

#[derive(Args)]
pub struct KeyOrder {
    /// `rsa`, `ec` or `ed25519`.
    #[arg(default)]
    pub algo: Algorithm,
    /// The size in bits: by default 2048 for RSA, and 256 for EC.
    #[arg(alias = "bits")]
    pub keysize: Option<u32>,
    /// Encrypts the key.
    passphrase: Option<String>,
}

impl KeyOrder {
    pub fn passphrase(&self) -> Option<&str> {
        self.passphrase.as_deref().filter(|passphrase| !passphrase.is_empty())
    }
}

#[derive(Args)]
struct Delivery {
    /// `pem` or `der`.
    #[arg(keyword, default)]
    encoding: Encoding,
    /// A file to write, instead of returning the result.
    #[arg(keyword)]
    path: Option<PathBuf>,
    /// Returns DER as bytes, and not in base64.
    #[arg(keyword)]
    raw: bool,
}

impl Delivery {
    fn deliver(&self, bytes: Vec<u8>) -> Result<Value> {
        Ok(match &self.path {
            Some(path) => write_privately(path, self.encoding, &bytes)?.into(),
            None if self.raw => Value::Bytes(bytes.into()),
            None if self.encoding == Encoding::Der => BASE64_STANDARD.encode(bytes).into(),
            None => Value::text_or_bytes(&bytes),
        })
    }
}

pub fn write_privately(path: &Path, encoding: Encoding, bytes: &[u8]) -> Result<String> {
    WholeFile::at(path).mode_if_new(Mode::new(0o600)).write(bytes)?;
    Ok(format!("{} written to {}", encoding.as_str().to_uppercase(), path.display()))
}

/// Generates a private key.
#[function(lenient)]
fn create_private_key(
    #[arg(flatten)] key: KeyOrder,
    #[arg(flatten)] delivery: Delivery,
) -> Result<Value> {
    delivery.deliver(
        PrivateKey::generate(key.algo, key.keysize)?.encode(delivery.encoding, key.passphrase())?,
    )
}

/// Issues a certificate.
#[function]
fn create_certificate(
    cx: &Context,
    #[arg(flatten)] authority: Authority,
    #[arg(flatten)] delivery: Delivery,
    /// Certificates to put after it.
    #[arg(keyword)]
    append_certs: OneOrMany<Value>,
    /// Replaces a file that is at `path`.
    #[arg(keyword, default = true)]
    overwrite: bool,
    /// The keys, dates, subject and extensions, as for the state `x509.certificate_managed`.
    #[arg(extra)]
    order: Map,
) -> Result<Value> {
    if let Some(path) = delivery.path.as_ref().filter(|path| !overwrite && path.exists()) {
        return Ok(format!("{} exists, and `overwrite` is off", path.display()).into());
    }
    let chain = append_certs.iter().map(Certificate::load).collect::<Result<Vec<_>>>()?;
    delivery.deliver(authority.issue(cx, &order)?.encode(delivery.encoding, &chain)?)
}

/// Makes a signing request.
#[function]
fn create_csr(
    /// The key.
    private_key: Value,
    #[arg(flatten)] delivery: Delivery,
    /// `private_key_passphrase`, `digest`, and the subject and extensions as for the state `x509.certificate_managed`.
    #[arg(extra)]
    order: Map,
) -> Result<Value> {
    let mut order = order;
    order.insert("private_key", private_key);
    delivery
        .deliver(delivery.encoding.encode(Request::LABEL, &Order::read(&order)?.make_request()?))
}

/// Signs a certificate for another minion. Returns it under `data`, or else `errors`.
#[function]
fn sign_remote_certificate(
    cx: &Context,
    /// The policy to sign by.
    signing_policy: String,
    /// What the caller asks for.
    #[arg(default)]
    kwargs: Map,
    /// Returns the policy without its secrets instead.
    get_signing_policy_only: bool,
    /// The calling minion, which the master names.
    #[arg(keyword, name = "__pub_id")]
    caller: Option<String>,
) -> Map {
    match policy::serve(cx, &signing_policy, &kwargs, get_signing_policy_only, caller.as_deref()) {
        Ok(data) => map! { "data" => data, "errors" => List::new() },
        Err(problem) => map! { "data" => (), "errors" => list![problem.to_string()] },
    }
}

/// Returns a signing policy.
#[function]
fn get_signing_policy(
    cx: &Context,
    /// The policy.
    signing_policy: Option<String>,
    /// The minion that has it, if not this one.
    ca_server: Option<String>,
) -> Result<Map> {
    Authority { ca_server, signing_policy }.policy(cx)
}

/// Describes a certificate.
#[function]
fn read_certificate(
    /// The certificate.
    certificate: Value,
) -> Result<Map> {
    Ok(describe::certificate(&Certificate::load(&certificate)?))
}

/// Describes the certificates in several files.
#[function]
fn read_certificates(
    /// A pattern of paths.
    glob_path: PathBuf,
) -> Map {
    fs::glob(glob_path)
        .iter()
        .filter_map(|path| Some((path, read_certificate(path.into()).ok()?)))
        .collect()
}

/// Describes a signing request.
#[function]
fn read_csr(
    /// The request.
    csr: Value,
) -> Result<Map> {
    Ok(describe::request(&Request::load(&csr)?))
}

/// Tells whether a certificate will have expired in some days.
#[function]
fn expires(
    /// The certificate.
    certificate: Value,
    /// The days.
    #[arg(default)]
    days: i64,
) -> Result<bool> {
    Ok(Certificate::load(&certificate)?.expires_within(days))
}

/// Tells, with its name and path, whether a certificate has expired.
#[function]
fn expired(
    /// The certificate.
    certificate: Value,
) -> Result<Map> {
    expiry(&certificate, "expired", 0)
}

/// Tells, with its name and path, whether a certificate will have expired in some days.
#[function]
fn will_expire(
    /// The certificate.
    certificate: Value,
    /// The days.
    days: i64,
) -> Result<Map> {
    let mut report = expiry(&certificate, "will_expire", days)?;
    report.insert("check_days", days);
    Ok(report)
}

fn expiry(source: &Value, key: &str, days: i64) -> Result<Map> {
    let certificate = Certificate::load(source)?;
    let mut report = map! { key => certificate.expires_within(days) };
    report.extend(
        source.as_str().filter(|path| Path::new(path).is_file()).map(|path| ("path", path)),
    );
    report.extend(certificate.identity.subject.fields().remove("CN").map(|name| ("cn", name)));
    Ok(report)
}

/// Returns the public key of a certificate, a request or a key, as PEM.
#[function]
fn get_public_key(
    /// What holds the key.
    key: Value,
    /// The passphrase of a private key.
    passphrase: Option<String>,
) -> Result<Value> {
    Ok(public_key_of(&key, passphrase.as_deref())?.pem())
}

/// Returns a private key's size in bits.
#[function]
fn get_private_key_size(
    /// The key.
    private_key: Value,
    /// Its passphrase.
    passphrase: Option<String>,
) -> Result<Option<u32>> {
    Ok(PrivateKey::load(&private_key, passphrase.as_deref())?.public()?.size())
}

/// Tells whether a private key belongs to a public key or a certificate.
#[function]
fn verify_private_key(
    /// The private key.
    private_key: Value,
    /// What holds the public key.
    public_key: Value,
    /// The private key's passphrase.
    passphrase: Option<String>,
) -> Result<bool> {
    Ok(PrivateKey::load(&private_key, passphrase.as_deref())?.public()?
        == public_key_of(&public_key, None)?)
}

/// Tells whether a key signed a certificate.
#[function]
fn verify_signature(
    /// The certificate.
    certificate: Value,
    /// What holds the signer's public key, by default the certificate itself.
    signing_pub_key: Option<Value>,
    /// Its passphrase, if it is a private key.
    signing_pub_key_passphrase: Option<String>,
) -> Result<bool> {
    let key = public_key_of(
        signing_pub_key.as_ref().unwrap_or(&certificate),
        signing_pub_key_passphrase.as_deref(),
    )?;
    Ok(Certificate::load(&certificate)?.signed.is_by(&key))
}
