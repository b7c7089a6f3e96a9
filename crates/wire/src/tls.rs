//! TLS for the tcp transport, from the `ssl` setting.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_diagnostic::{Explain, Result, bail};
use brine_function::Args;
use brine_value::{Value, choice};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme};

choice! {
    enum Demand { None = "CERT_NONE", Optional = "CERT_OPTIONAL", Required = "CERT_REQUIRED" }
}

#[derive(Args)]
pub struct Tls {
    /// This side's certificate, followed by any intermediate ones.
    certfile: Option<PathBuf>,
    /// Its key, if that is in another file.
    keyfile: Option<PathBuf>,
    /// The authorities that the peer's certificate is checked against.
    ca_certs: Option<PathBuf>,
    /// Whether the peer must have a valid certificate.
    cert_reqs: Option<Demand>,
}

impl Tls {
    pub fn from_setting(ssl: Option<&Value>) -> Result<Option<Self>> {
        let read = |ssl: &Value| match ssl {
            Value::Bool(_) => Self::from_map(&Default::default()),
            _ => Self::from_map(&ssl.parse()?),
        };
        ssl.filter(|ssl| ssl.is_truthy()).map(read).transpose().explain(|| "setting `ssl`")
    }

    pub fn server(&self) -> Result<Arc<ServerConfig>> {
        let (chain, key) =
            self.identity()?.explain(|| "setting `ssl`: a master needs a `certfile`")?;
        let checking = || {
            self.authorities().map(|authorities| {
                WebPkiClientVerifier::builder_with_provider(authorities, provider())
            })
        };
        let verifier = match self.cert_reqs.unwrap_or(Demand::None) {
            Demand::None => WebPkiClientVerifier::no_client_auth(),
            Demand::Optional => checking()?.allow_unauthenticated().build()?,
            Demand::Required => checking()?.build()?,
        };
        let builder = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_client_cert_verifier(verifier).with_single_cert(chain, key)?))
    }

    pub fn client(&self) -> Result<Arc<ClientConfig>> {
        let by_default = if self.ca_certs.is_some() { Demand::Required } else { Demand::None };
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let builder = match self.cert_reqs.unwrap_or(by_default) {
            Demand::None => {
                let verifier = AnyCertificate(provider().signature_verification_algorithms);
                builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
            }
            Demand::Optional | Demand::Required => {
                builder.with_root_certificates(self.authorities()?)
            }
        };
        Ok(Arc::new(match self.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        }))
    }

    fn identity(&self) -> Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>> {
        let Some(certfile) = &self.certfile else { return Ok(None) };
        let keyfile = self.keyfile.as_ref().unwrap_or(certfile);
        let key = PrivateKeyDer::from_pem_file(keyfile)
            .explain(|| format!("cannot read a key from {}", keyfile.display()))?;
        Ok(Some((certificates(certfile)?, key)))
    }

    fn authorities(&self) -> Result<Arc<RootCertStore>> {
        let path =
            self.ca_certs.as_ref().explain(|| "setting `ssl`: `cert_reqs` needs `ca_certs`")?;
        let mut store = RootCertStore::empty();
        if store.add_parsable_certificates(certificates(path)?).0 == 0 {
            bail!("{} holds no usable certificate", path.display());
        }
        Ok(Arc::new(store))
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::aws_lc_rs::default_provider())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .explain(|| format!("cannot read certificates from {}", path.display()))
}

/// For `CERT_NONE`. The master is still known by its pinned RSA key, inside the tunnel.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
