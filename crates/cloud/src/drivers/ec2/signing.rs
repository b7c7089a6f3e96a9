//! AWS's Signature Version 4, for a form that is posted.

use brine_diagnostic::Result;
use brine_files::Url;
use brine_host::digest::Algorithm;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::credentials::Credentials;

/// The headers to send. `time` is in UTC, as `20261225T120000Z`.
pub fn headers(
    credentials: &Credentials,
    region: &str,
    url: &Url,
    body: &str,
    time: &str,
) -> Result<Vec<(String, String)>> {
    // In order of name.
    let mut headers = vec![
        ("content-type", "application/x-www-form-urlencoded; charset=utf-8"),
        ("host", url.authority.as_str()),
        ("x-amz-date", time),
    ];
    headers.extend(credentials.token.as_deref().map(|token| ("x-amz-security-token", token)));
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let request =
        format!("POST\n{}\n\n{lines}\n{names}\n{}", url.path, Algorithm::Sha256.hex(body));

    let scope = [time.get(..8).unwrap_or(time), region, "ec2", "aws4_request"];
    let subject = format!(
        "AWS4-HMAC-SHA256\n{time}\n{}\n{}",
        scope.join("/"),
        Algorithm::Sha256.hex(request)
    );
    let mut key = format!("AWS4{}", credentials.secret).into_bytes();
    for part in scope.into_iter().chain([subject.as_str()]) {
        key = Hmac::<Sha256>::new_from_slice(&key)?
            .chain_update(part)
            .finalize()
            .into_bytes()
            .to_vec();
    }
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={names}, Signature={}",
        credentials.id,
        scope.join("/"),
        hex::encode(key)
    );
    headers.push(("authorization", &authorization));
    Ok(headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
}
