//! Keys as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_host::digest::Algorithm;

/// The form in which keys are compared: no outer space, and Unix line ends.
pub fn normalised(pem: &str) -> String {
    pem.trim().lines().collect::<Vec<_>>().join("\n")
}

/// The hash of the lines between the first and the last, as `salt-key -f` shows it.
pub fn fingerprint(pem: &str, algorithm: Algorithm) -> String {
    let mut lines = pem.lines().filter(|line| !line.trim().is_empty()).skip(1).collect::<Vec<_>>();
    lines.pop();
    let digest = algorithm.raw(lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
}

/// The label, such as `PUBLIC KEY`, and the DER bytes.
pub(super) fn decode(pem: &str) -> Result<(&str, Vec<u8>)> {
    let mut lines = pem.lines().map(str::trim);
    let label = lines
        .find_map(|line| line.strip_prefix("-----BEGIN ")?.strip_suffix("-----"))
        .explain(|| "it is not a PEM key")?;
    let body: String = lines.take_while(|line| !line.starts_with("-----END ")).collect();
    if label.contains("ENCRYPTED") || body.contains("ENCRYPTED") {
        bail!(
            "it has a passphrase, which Brine does not support; remove that with `openssl rsa -traditional`"
        );
    }
    Ok((label, BASE64_STANDARD.decode(body).explain(|| "it is not a PEM key")?))
}

pub(super) fn encode(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}
