//! The `x509` states.

use brine_function::State;
use brine_function::prelude::*;

use super::certificate::{Certificate, Request};
use super::functions::KeyOrder;
use super::managed::ManagedFile;
use super::order::Order;
use super::pem::Encoding;
use super::pem_functions::get_pem_entry;
use super::policy::Authority;
use super::private_key::{PrivateKey, Unreadable};

pub const ALL: &[State] = &[CERTIFICATE_MANAGED, CSR_MANAGED, PEM_MANAGED, PRIVATE_KEY_MANAGED];

#[derive(Args)]
struct Target {
    /// The file.
    name: String,
    /// A command that must accept the new file, as for `file.managed`.
    check_cmd: Option<Value>,
}

impl Target {
    fn file(self, arguments: &mut Map) -> ManagedFile {
        arguments.extend(self.check_cmd.map(|command| ("check_cmd", command)));
        ManagedFile::split(self.name, arguments)
    }
}

/// Makes sure that a file holds a private key of this kind. Its mode is 0400 unless `mode` is given.
#[state]
fn private_key_managed(
    cx: &Context,
    #[arg(flatten)] target: Target,
    #[arg(flatten)] wanted: KeyOrder,
    /// `pem` or `der`.
    #[arg(default)]
    encoding: Encoding,
    /// Replaces the key on every run; meant for `prereq`.
    new: bool,
    /// Replaces a file that cannot be read as a key with this passphrase.
    overwrite: bool,
    /// `user`, `group`, `mode`, `makedirs`, `dir_mode`, `backup` and the like, as for `file.managed`.
    #[arg(extra)]
    others: Map,
) -> Result<Plan> {
    let mut others = others;
    let mut file = target.file(&mut others);
    refuse_others(&others, &["cipher", "verbose", "text", "pkcs12_encryption_compat"])?;
    if !file.arguments.get("mode").is_some_and(Value::is_truthy) {
        file.arguments.insert("mode", "0400");
    }
    let (size, name) = (wanted.algo.size(wanted.keysize)?, &file.name);
    let (changes, kept) = match file.read()? {
        None => (map! { "created" => name }, None),
        Some(_) if new => (map! { "replaced" => name }, None),
        Some(bytes) => match PrivateKey::parse(&bytes, wanted.passphrase()) {
            Err(reason) if !overwrite => {
                return Err(Diagnostic::from(reason)
                    .context(format!("not replacing {name} without `overwrite`")));
            }
            Err(Unreadable::Passphrase) => (map! { "passphrase" => true, "created" => name }, None),
            Err(Unreadable::Format) => (map! { "created" => name }, None),
            Ok((key, is_encrypted)) => {
                let public = key.public()?;
                let mut changes =
                    match (public.algorithm() == Some(wanted.algo), public.size() == size) {
                        (false, _) => map! { "algo" => wanted.algo.as_str() },
                        (true, false) => map! { "keysize" => size },
                        (true, true) => Map::new(),
                    };
                let kept = changes.is_empty().then_some(key);
                changes.extend(
                    (is_encrypted != wanted.passphrase().is_some()).then_some(("passphrase", true)),
                );
                changes.extend(encoding_difference(&bytes, encoding));
                (changes, kept)
            }
        },
    };
    file.plan(cx, changes, move |_| {
        kept.map_or_else(|| PrivateKey::generate(wanted.algo, wanted.keysize), Ok)?
            .encode(encoding, wanted.passphrase())
    })
}

/// Makes sure that a file holds a certificate that says this, and does not expire soon.
#[state]
fn certificate_managed(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// Renews a certificate that has fewer days left.
    #[arg(default = 90)]
    days_remaining: i64,
    #[arg(flatten)] authority: Authority,
    /// `pem` or `der`.
    #[arg(default)]
    encoding: Encoding,
    /// Certificates to put after it.
    append_certs: OneOrMany<Value>,
    /// The signer: `signing_private_key`, `signing_private_key_passphrase`, `signing_cert` (without which it is
    /// self-signed) and `digest`. The key: `private_key` and `private_key_passphrase`, `public_key`, or `csr`.
    /// The subject: `subject`, or `C`, `ST`, `L`, `STREET`, `O`, `OU`, `CN`, `MAIL`, `SN`, `GN`, `UID` and `SERIALNUMBER`.
    /// `days_valid` (365), `not_before`, `not_after`, `serial_number`, `copypath` and `prepend_cn`. Extensions:
    /// `basicConstraints`, `keyUsage`, `extendedKeyUsage`, `subjectKeyIdentifier`, `authorityKeyIdentifier`,
    /// `subjectAltName`, `issuerAltName`, `authorityInfoAccess`, `crlDistributionPoints`, `certificatePolicies`,
    /// `inhibitAnyPolicy`, `nameConstraints`, `noCheck` and `tlsfeature`. The owner and mode, as for `file.managed`.
    #[arg(extra)]
    order: Map,
) -> Result<Plan> {
    let mut order = order;
    let file = target.file(&mut order);
    let load_chain = move || append_certs.iter().map(Certificate::load).collect::<Result<Vec<_>>>();
    let (changes, kept) = match file.read()? {
        None => (map! { "created" => &file.name }, None),
        Some(bytes) => {
            let mut found = Certificate::parse_chain(&bytes).into_iter();
            match found.next() {
                None => (map! { "replaced" => &file.name }, None),
                Some(current) => {
                    let mut changes = authority.order(cx, &order)?.differences(&current)?;
                    changes.extend(
                        current.expires_within(days_remaining).then_some(("expiration", true)),
                    );
                    let kept = changes.is_empty().then_some(current);
                    let der = |certificate: Certificate| certificate.signed.0;
                    changes.extend(
                        found
                            .map(der)
                            .ne(load_chain()?.into_iter().map(der))
                            .then_some(("additional_certs", true)),
                    );
                    changes.extend(encoding_difference(&bytes, encoding));
                    (changes, kept)
                }
            }
        }
    };
    file.plan(cx, changes, move |cx| {
        kept.map_or_else(|| authority.issue(cx, &order), Ok)?.encode(encoding, &load_chain()?)
    })
}

/// Makes sure that a file holds a signing request that says this.
#[state]
fn csr_managed(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The key.
    private_key: Value,
    /// `pem` or `der`.
    #[arg(default)]
    encoding: Encoding,
    /// `private_key_passphrase`, `digest`, and the subject, extensions, owner and mode as for `x509.certificate_managed`.
    #[arg(extra)]
    order: Map,
) -> Result<Plan> {
    let mut order = order;
    let file = target.file(&mut order);
    order.insert("private_key", private_key);
    let order = Order::read(&order)?;
    let (changes, kept) = match file.read()?.map(|bytes| (Request::parse(&bytes), bytes)) {
        None => (map! { "created" => &file.name }, None),
        Some((None, _)) => (map! { "replaced" => &file.name }, None),
        Some((Some(current), bytes)) => {
            let mut changes = order.request_differences(&current)?;
            let kept = changes.is_empty().then_some(current.signed.0);
            changes.extend(encoding_difference(&bytes, encoding));
            (changes, kept)
        }
    };
    file.plan(cx, changes, move |_| {
        Ok(encoding.encode(Request::LABEL, &kept.map_or_else(|| order.make_request(), Ok)?))
    })
}

/// Makes sure that a file holds a PEM entry, with its line breaks mended.
#[state]
fn pem_managed(
    cx: &Context,
    #[arg(flatten)] target: Target,
    /// The entry, or a file that holds it.
    text: Value,
    /// `user`, `group`, `mode`, `makedirs`, `dir_mode`, `backup` and the like, as for `file.managed`.
    #[arg(extra)]
    others: Map,
) -> Result<Plan> {
    let mut others = others;
    let file = target.file(&mut others);
    refuse_others(&others, &[])?;
    file.file_plan(cx, Some(get_pem_entry(text, None)?.as_bytes()))
}

fn encoding_difference(bytes: &[u8], wanted: Encoding) -> Option<(&'static str, &'static str)> {
    (Encoding::of(bytes) != wanted).then_some(("encoding", wanted.as_str()))
}

/// `obsolete` arguments have no effect in Salt either.
fn refuse_others(others: &Map, obsolete: &[&str]) -> Result<()> {
    for key in others.keys() {
        if !obsolete.iter().any(|known| key == known) {
            bail!("unknown argument `{key}`");
        }
        tracing::warn!("x509 ignores the argument `{key}`");
    }
    Ok(())
}
