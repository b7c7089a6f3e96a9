//! One HTTP request, made from Salt's arguments.

use std::io::Read;
use std::path::{Path, PathBuf};

use brine_config::HttpSettings;
use brine_files::Url;
use brine_files::http::Request;
use brine_function::prelude::*;
use brine_function::services::Template;

use super::reading::Reading;

#[derive(Args)]
pub struct Query {
    /// The method.
    #[arg(default = "GET")]
    method: Str,
    /// Parameters to add to the URL.
    params: Option<Map>,
    #[arg(flatten)]
    content: Content,
    #[arg(flatten)]
    connection: Connection,
    #[arg(flatten)]
    pub reading: Reading,
    /// Where a dry run sends the request; nowhere by default.
    test_url: Option<Str>,
}

#[derive(Args)]
struct Content {
    /// The body: text, or a mapping to send as a form.
    data: Option<Value>,
    /// A file that holds the body.
    data_file: Option<PathBuf>,
    /// Whether to render `data_file`.
    data_render: bool,
    /// The renderers for `data_file`.
    data_renderer: Option<Str>,
    /// Headers, as a mapping.
    #[arg(default)]
    header_dict: Map,
    /// Headers, as `Name: value` lines.
    header_list: OneOrMany<String>,
    /// A file that holds headers.
    header_file: Option<PathBuf>,
    /// Whether to render `header_file`.
    header_render: bool,
    /// The renderers for `header_file`.
    header_renderer: Option<Str>,
    /// Variables for rendering those files.
    #[arg(default)]
    template_dict: Map,
    /// The `User-Agent` header.
    agent: Option<String>,
}

#[derive(Args)]
struct Connection {
    /// The user for basic authentication.
    username: Option<String>,
    /// That user's password.
    password: Option<String>,
    /// A user and a password, as a list.
    auth: OneOrMany<String>,
    /// Whether to check the server's certificate; the default is the `verify_ssl` setting, or true.
    verify_ssl: Option<bool>,
    /// A file of certificates to trust instead of the system's.
    ca_bundle: Option<PathBuf>,
    /// The client's certificate and key, in one PEM file or a list of two.
    cert: OneOrMany<PathBuf>,
    /// Values for `http_connect_timeout`, `http_request_timeout` and `http_max_body`.
    #[arg(default)]
    opts: Map,
    /// Has no effect: Brine has one HTTP client.
    #[arg(name = "backend")]
    _backend: Option<Str>,
    /// Has no effect: Brine logs no part of a request.
    #[arg(name = "hide_fields")]
    _hide_fields: Option<Value>,
}

impl Query {
    /// A server that fails or cannot be reached is reported in the return, under `error`.
    pub fn send(&self, cx: &Context, url: &str, with_status: bool) -> Result<Map> {
        let mut url = Url::parse(url)?;
        if let Some(params) = self.params.as_ref().filter(|params| !params.is_empty()) {
            url.query =
                Some(url.query.into_iter().chain([form(params)]).collect::<Vec<_>>().join("&"));
        }
        let mut request = Request::new(&self.method, url);
        self.content.fill(cx, &mut request)?;
        let settings = self.connection.fill(cx, &mut request)?;
        let answer = request.send(&settings).and_then(|mut response| {
            let mut body = Vec::new();
            response.body.read_to_end(&mut body)?;
            Ok((response, body))
        });
        match answer {
            Ok((response, body)) => self.reading.report(cx, &response, &body, with_status),
            Err(problem) if with_status => Ok(map! { "status" => 0, "error" => problem.message() }),
            Err(problem) => Ok(map! { "error" => problem.message() }),
        }
    }

    /// What a dry run does.
    pub fn rehearse(&self, cx: &Context, with_status: bool) -> Result<Map> {
        let Some(url) = &self.test_url else { return Ok(Map::new()) };
        Ok(map! { "test" => true }.into_iter().chain(self.send(cx, url, with_status)?).collect())
    }
}

impl Content {
    fn fill(&self, cx: &Context, request: &mut Request) -> Result<()> {
        let mut headers = self.header_dict.clone();
        let mut lines = self.header_list.join("\n");
        if let Some(path) = &self.header_file {
            match self.load(cx, path, self.header_render, self.header_renderer.as_deref())? {
                Value::Map(loaded) => headers = loaded,
                text => lines = text.to_string(),
            }
        }
        let listed = lines.lines().filter_map(|line| line.split_once(':'));
        headers.extend(listed.map(|(name, value)| (name.trim(), value.trim())));
        request.headers.extend(
            headers.iter().map(|(name, value)| (name.to_text().to_lowercase(), value.to_string())),
        );
        request.headers.extend(self.agent.clone().map(|agent| ("user-agent".to_owned(), agent)));

        let data = match &self.data_file {
            Some(path) => {
                Some(self.load(cx, path, self.data_render, self.data_renderer.as_deref())?)
            }
            None => self.data.clone(),
        };
        request.body = data.map(|data| match &data {
            Value::Map(fields) => form(fields).into_bytes(),
            other => other.as_bytes().map_or_else(|| other.to_string().into_bytes(), Vec::from),
        });
        if matches!(&*request.method, "POST" | "PUT" | "PATCH") {
            request.body.get_or_insert_default();
        }
        if request.method == "POST"
            && request.headers.iter().all(|(name, _)| name != "content-type")
        {
            request
                .headers
                .push(("content-type".into(), "application/x-www-form-urlencoded".into()));
        }
        Ok(())
    }

    fn load(&self, cx: &Context, path: &Path, render: bool, pipe: Option<&str>) -> Result<Value> {
        let (name, content) = (path.to_string_lossy(), crate::read(path)?);
        if !render {
            return Ok(Value::text_or_bytes(&content));
        }
        let template =
            Template { variables: self.template_dict.clone(), ..Template::new(&name, &content) };
        Ok(cx.renderer().render_data(cx, pipe, &template)?.value)
    }
}

impl Connection {
    fn fill(&self, cx: &Context, request: &mut Request) -> Result<HttpSettings> {
        let config = cx.config();
        match (&self.auth[..], &self.username) {
            ([user, password], _) => {
                request.url.credentials = Some((user.clone(), password.clone()))
            }
            ([], Some(user)) => {
                request.url.credentials =
                    Some((user.clone(), self.password.clone().unwrap_or_default()))
            }
            ([], None) => {}
            _ => bail!("`auth` must be a list of a user and a password"),
        }
        request.verify_ssl = self.verify_ssl.or(config.setting("verify_ssl")?).unwrap_or(true);
        request.ca_bundle.clone_from(&self.ca_bundle);
        let configured =
            config.setting::<OneOrMany<PathBuf>>("cert")?.filter(|_| self.cert.is_empty());
        request.client_certificate = configured.unwrap_or_else(|| self.cert.clone()).0;

        let mut settings = config.http.clone();
        for (name, value) in &self.opts {
            match &*name.to_text() {
                "http_connect_timeout" => settings.connect_timeout = value.parse()?,
                "http_request_timeout" => settings.request_timeout = value.parse()?,
                "http_max_body" => settings.max_body = value.parse()?,
                other => bail!("Brine does not support `{other}` in `opts`"),
            }
        }
        Ok(settings)
    }
}

fn form(fields: &Map) -> String {
    let pairs = fields.iter().map(|(name, value)| (name.to_text(), value.to_text()));
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
