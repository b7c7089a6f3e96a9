//! Where a file comes from.

use std::fmt;
use std::path::PathBuf;

use brine_function::{Context, Explain, Result, bail};
use brine_value::{FromValue, Str, TypeError, Value};

use crate::{Url, ftp, http, redact};

/// Shows itself without credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// `salt://path`, with `?saltenv=` if it names its own environment.
    Salt { path: String, saltenv: Option<Str> },
    /// An absolute path, or `file://`.
    Local(PathBuf),
    /// `http`, `https` or `ftp`.
    Remote(Url),
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with('/') {
            return Ok(Self::Local(text.into()));
        }
        let Some((scheme, rest)) = text.split_once("://") else {
            bail!(
                "the source `{text}` is neither an absolute path nor a URL such as salt://{text}"
            );
        };
        match scheme.to_ascii_lowercase().as_str() {
            "salt" => {
                // Salt drops the old `?env=`, and a leading `|` that once escaped a path.
                let rest = rest.split_once("?env=").map_or(rest, |(path, _)| path);
                let (path, saltenv) = rest.split_once("?saltenv=").unwrap_or((rest, ""));
                let path = path.trim_start_matches('/');
                Ok(Self::Salt {
                    path: path.strip_prefix('|').unwrap_or(path).to_owned(),
                    saltenv: (!saltenv.is_empty()).then(|| saltenv.into()),
                })
            }
            "file" if rest.starts_with('/') => Ok(Self::Local(rest.into())),
            "file" => bail!("the source `{text}` needs an absolute path, as in file:///{rest}"),
            "http" | "https" | "ftp" => Url::parse(text).map(Self::Remote),
            _ => bail!(
                "Brine cannot fetch `{}`: it knows salt, file, http, https and ftp",
                redact(text)
            ),
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &str {
        let path = match self {
            Self::Salt { path, .. } | Self::Remote(Url { path, .. }) => path,
            Self::Local(path) => path.to_str().unwrap_or_default(),
        };
        path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
    }

    /// Whether there is such a file or folder. Downloads nothing.
    pub fn exists(&self, cx: &Context, verify_ssl: bool) -> Result<bool> {
        let settings = &cx.config().http;
        match self {
            Self::Salt { path, saltenv } => {
                let saltenv = saltenv.as_deref().unwrap_or(cx.saltenv());
                let folder = path.trim_end_matches('/');
                Ok(cx.files().locate(cx, saltenv, path)?.is_some()
                    || cx
                        .files()
                        .list(cx, saltenv, folder)?
                        .folders
                        .iter()
                        .any(|known| known == folder))
            }
            Self::Local(path) => Ok(path.exists()),
            Self::Remote(url) if url.scheme == "ftp" => ftp::exists(settings, url).explain(|| url),
            Self::Remote(url) => {
                let ask = |method| {
                    let request =
                        http::Request { verify_ssl, ..http::Request::new(method, url.clone()) };
                    request.send(settings).explain(|| url)
                };
                // Signed links and some servers allow nothing but GET.
                let head = ask("HEAD")?;
                Ok(head.is_success()
                    || matches!(head.status, 403 | 405 | 501) && ask("GET")?.is_success())
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Salt { path, saltenv: None } => write!(f, "salt://{path}"),
            Self::Salt { path, saltenv: Some(saltenv) } => {
                write!(f, "salt://{path}?saltenv={saltenv}")
            }
            Self::Local(path) => path.display().fmt(f),
            Self::Remote(url) => url.fmt(f),
        }
    }
}

impl FromValue for Source {
    const EXPECTED: &'static str = "a URL or an absolute path";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        let text = value.as_str().ok_or_else(|| TypeError::expected::<Self>(value))?;
        Self::parse(text).map_err(|problem| TypeError::new(problem.message()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_form() {
        let shown = |text| Source::parse(text).map(|source| source.to_string()).ok();
        assert_eq!(shown("salt:///a/b?saltenv=dev").as_deref(), Some("salt://a/b?saltenv=dev"));
        assert_eq!(shown("file:///etc/motd").as_deref(), Some("/etc/motd"));
        assert_eq!(shown("ftp://u:p@h/f").as_deref(), Some("ftp://<redacted>@h/f"));
        assert_eq!(shown("relative/path"), None);
        assert_eq!(shown("s3://bucket/key"), None);
    }
}
