//! Turning an HTTP response into Salt's return.

use std::path::PathBuf;

use brine_files::http::Response;
use brine_formats::{json, text, yaml};
use brine_function::prelude::*;
use brine_host::fs::WholeFile;

#[derive(Args)]
pub struct Reading {
    /// Whether to parse the body, and return that as `dict`.
    decode: bool,
    /// `json`, `yaml`, `plain`, or `auto` to go by the content type.
    #[arg(default = "auto")]
    decode_type: Str,
    /// Whether to return the body as text instead of bytes.
    #[arg(default = true)]
    decode_body: bool,
    /// Whether to return the body as `text` too.
    pub text: bool,
    /// Whether to return the `headers` too.
    headers: bool,
    /// Whether a status of 300 or more is an `error`.
    #[arg(default = true)]
    raise_error: bool,
    /// A file to write the body to.
    #[arg(alias = "decode_out")]
    text_out: Option<PathBuf>,
    /// A file to write the headers to.
    headers_out: Option<PathBuf>,
}

impl Reading {
    pub fn report(
        &self,
        cx: &Context,
        response: &Response,
        bytes: &[u8],
        with_status: bool,
    ) -> Result<Map> {
        let content_type =
            response.header("content-type").unwrap_or("application/json").to_lowercase();
        let charset =
            content_type.split_once("charset=").filter(|_| content_type.starts_with("text/"));
        let declared = charset.and_then(|(_, name)| {
            text::decode_as(bytes, name.trim_matches('"'), text::Errors::Strict).ok()
        });
        let body = match declared {
            Some(text) => text.into(),
            None if self.decode_body => Value::text_or_bytes(bytes),
            None => Value::Bytes(bytes.into()),
        };
        if self.raise_error && !response.is_success() {
            let problem = format!("HTTP {}: {}", response.status, response.reason);
            return Ok(map! { "status" => response.status, "error" => problem, "body" => body });
        }

        let mut report = map! { "body" => &body };
        let headers = headers(response);
        if let Some(path) = &self.text_out {
            WholeFile::at(path).umask(cx.scope().umask).write(bytes)?;
        }
        if let Some(path) = &self.headers_out {
            let lines: String =
                headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
            WholeFile::at(path).umask(cx.scope().umask).write(lines)?;
        }
        report.extend(with_status.then_some(("status", response.status)));
        report.extend(self.headers.then_some(("headers", headers)));
        if self.decode {
            match self.parse(
                &content_type,
                &String::from_utf8_lossy(body.as_bytes().unwrap_or_default()),
            )? {
                Some(data) => report.insert("dict", data),
                None => report.insert("text", &body),
            };
        }
        report.extend(self.text.then_some(("text", body)));
        Ok(report)
    }

    /// `None` for plain text.
    fn parse(&self, content_type: &str, body: &str) -> Result<Option<Value>> {
        let detected =
            ["xml", "json", "yaml"].into_iter().find(|format| content_type.contains(format));
        let format = if self.decode_type == "auto" {
            detected.unwrap_or("plain")
        } else {
            &self.decode_type
        };
        let parsed = match format {
            "plain" => return Ok(None),
            "json" => json::load(body),
            "yaml" => yaml::load(body),
            _ => bail!("Brine decodes json, yaml and plain, not `{format}`"),
        };
        parsed.map(Some).map_err(|problem| problem.in_file("the answer"))
    }
}

/// Names are capitalised, as in `Content-Type`, and repeated headers are joined with commas.
fn headers(response: &Response) -> Map {
    let mut headers = Map::new();
    for (name, value) in &response.headers {
        let previous = ['-'].into_iter().chain(name.chars());
        let name: String = name
            .chars()
            .zip(previous)
            .map(|(c, before)| if before == '-' { c.to_ascii_uppercase() } else { c })
            .collect();
        let joined = headers
            .get_str(&name)
            .map_or_else(|| value.clone(), |earlier| format!("{earlier},{value}"));
        headers.insert(name, joined);
    }
    headers
}
