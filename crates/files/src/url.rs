//! Addresses of remote files, which may hold credentials.

use std::fmt;

use brine_function::{Result, bail};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What people leave in URLs and a request line cannot hold.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// Shows itself without credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// A user and a password, decoded.
    pub credentials: Option<(String, String)>,
    /// The host, with its port if one is given.
    pub authority: String,
    pub path: String,
    pub query: Option<String>,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = text.split_once("://") else {
            bail!("`{}` is not a URL", redact(text));
        };
        let rest = rest.split('#').next().unwrap_or(rest);
        let (rest, query) =
            rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let (authority, path) =
            rest.find('/').and_then(|at| rest.split_at_checked(at)).unwrap_or((rest, ""));
        let (login, authority) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(login, host)| (Some(login), host));
        let port =
            authority.rsplit(']').next().and_then(|end| end.split_once(':')).map(|(_, port)| port);
        // A password with a bare `/`, `?` or `#` in it ends up here, looking like a port.
        if authority.is_empty() || port.is_some_and(|port| port.parse::<u16>().is_err()) {
            bail!("`{}` has no valid host and port", redact(text));
        }
        let credentials = login.map(|login| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            (decoded(user), decoded(password))
        });
        Ok(Self {
            scheme: scheme.to_lowercase(),
            credentials,
            authority: authority.to_owned(),
            path: path.to_owned(),
            query: query.map(String::from),
        })
    }

    pub fn decoded_path(&self) -> String {
        decoded(&self.path)
    }

    /// As a request names it: escaped, and without credentials.
    pub(crate) fn for_request(&self) -> String {
        let mut url = format!("{}://{}", self.scheme, self.authority);
        url.extend(utf8_percent_encode(&self.path, UNSAFE));
        if let Some(query) = &self.query {
            url.push('?');
            url.extend(utf8_percent_encode(query, UNSAFE));
        }
        url
    }
}

/// Leaves out the query too, which is where signed links keep their token.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let login = if self.credentials.is_some() { "<redacted>@" } else { "" };
        let query = if self.query.is_some() { "?..." } else { "" };
        write!(f, "{}://{login}{}{}{query}", self.scheme, self.authority, self.path)
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Any text that may be a URL, with whatever may be credentials hidden.
pub fn redact(text: &str) -> String {
    let (scheme, rest) = text.split_once("://").unwrap_or_default();
    let has_login = |login: &str| {
        !login.contains('/') || login.split('/').next().is_some_and(|start| start.contains(':'))
    };
    match rest.rsplit_once('@') {
        // An SSH account's name is no secret, unlike the token that may stand there for HTTPS.
        Some((login, _)) if scheme.ends_with("ssh") && !login.contains(':') => text.to_owned(),
        Some((login, after)) if has_login(login) => format!("{scheme}://<redacted>@{after}"),
        _ => text.to_owned(),
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_decoded_and_never_shown() {
        let url = Url::parse("HTTPS://ann:p%40ss@[::1]:8443/a b?token=1#top").unwrap();
        assert_eq!(url.credentials, Some(("ann".into(), "p@ss".into())));
        assert_eq!(url.for_request(), "https://[::1]:8443/a%20b?token=1");
        assert_eq!(url.to_string(), "https://<redacted>@[::1]:8443/a b?...");
        let problem = Url::parse("http://ann:sword/fish@host/x").unwrap_err().to_string();
        assert!(!problem.contains("sword"), "{problem}");
        assert_eq!(redact("ssh://git@host:22/x"), "ssh://git@host:22/x");
        assert_eq!(redact("https://host/@scope/x"), "https://host/@scope/x");
    }
}
