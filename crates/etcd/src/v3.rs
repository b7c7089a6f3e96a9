//! The v3 API, through its JSON gateway: flat keys, read by range.

use std::sync::Mutex;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_diagnostic::{Explain, Result, bail};
use brine_formats::json;
use brine_value::{Map, Value, map};

use crate::codec::Codec;
use crate::transport::{Answer, Request, Transport};
use crate::{Change, Node, Profile, Reach, Store, Waited, flag, items, locked, number, path, text};

const KEYS_PER_PAGE: u32 = 500;
/// How often a read starts again because its revision was compacted away between two pages.
const MAX_RESTARTS: u32 = 3;

/// gRPC's status codes.
const PERMISSION_DENIED: u64 = 7;
const FAILED_PRECONDITION: u64 = 9;
const OUT_OF_RANGE: u64 = 11;

pub struct Client {
    transport: Transport,
    login: Option<(String, String)>,
    token: Mutex<Option<String>>,
    codec: Codec,
}

impl Client {
    pub fn new(transport: Transport, profile: &Profile) -> Self {
        Self {
            transport,
            login: profile.login.clone(),
            token: Mutex::default(),
            codec: profile.codec,
        }
    }

    fn call(&self, path: &str, body: Map) -> Result<Value> {
        let answer = self.ask(path, &body)?;
        if answer.is_success() { Ok(answer.body) } else { Err(answer.refusal()) }
    }

    /// A token lapses with time and with any change to users or roles, so a refusal gets a new login.
    fn ask(&self, path: &str, body: &Map) -> Result<Answer> {
        let token = locked(&self.token).clone();
        if token.is_some() {
            let answer = self.post(path, body, token.as_deref())?;
            if answer.is_success() || number(&answer.body, "code") == PERMISSION_DENIED {
                return Ok(answer);
            }
        }
        self.post(path, body, self.log_in()?.as_deref())
    }

    fn post(&self, path: &str, body: &Map, token: Option<&str>) -> Result<Answer> {
        let (headers, body) = (&headers(token), &document(body));
        self.transport.send(&Request { method: "POST", path, headers, body })
    }

    fn log_in(&self) -> Result<Option<String>> {
        let Some((name, password)) = &self.login else { return Ok(None) };
        let login = map! { "name" => name, "password" => password };
        let answer = self.post("/v3/auth/authenticate", &login, None)?;
        let token = match answer.body.get("token") {
            Some(token) => Some(token.to_string()),
            // The cluster has logins turned off.
            None if number(&answer.body, "code") == FAILED_PRECONDITION => None,
            None => return Err(answer.refusal()),
        };
        locked(&self.token).clone_from(&token);
        Ok(token)
    }

    /// Every entry below `path`, and the one revision that all pages were read at.
    fn entries_below(&self, path: &str) -> Result<(Vec<Value>, u64)> {
        let (mut entries, mut revision, mut restarts) = (Vec::new(), 0, 0);
        loop {
            let mut range = below(path);
            range.extend(map! { "limit" => KEYS_PER_PAGE, "revision" => revision });
            if let Some(last) = entries.last() {
                range.insert("key", STANDARD.encode([bytes(last, "key")?, vec![0]].concat()));
            }
            let page = self.ask("/v3/kv/range", &range)?;
            if number(&page.body, "code") == OUT_OF_RANGE && restarts < MAX_RESTARTS {
                (entries, revision, restarts) = (Vec::new(), 0, restarts + 1);
                continue;
            }
            if !page.is_success() || page.body.get("header").is_none() {
                return Err(page.refusal());
            }
            if revision == 0 {
                revision = number(&page.body, "header:revision");
            }
            entries.extend_from_slice(items(&page.body, "kvs"));
            if !flag(&page.body, "more") {
                return Ok((entries, revision));
            }
        }
    }

    fn value_of(&self, entry: &Value) -> Result<Value> {
        let (key, stored) = (key_of(entry)?, bytes(entry, "value")?);
        if self.codec.is_doubtful(&stored) {
            tracing::warn!(
                "The etcd key `{key}` holds one digit, which is read as the msgpack of another number, \
                 as in Salt. Set `etcd.encode_values` to False if it is text, or to True if it is not"
            );
        }
        self.codec.decode(&stored).explain(|| format!("the key `{key}`"))
    }

    fn delete_range(&self, range: Map) -> Result<bool> {
        Ok(number(&self.call("/v3/kv/deleterange", range)?, "deleted") > 0)
    }

    /// The range that holds `path` itself and all below it, if the login may read that; else what is below.
    fn watchable(&self, path: &str) -> Result<Map> {
        let mut wide = below(path);
        if !bare(path).is_empty() {
            wide.extend(only(bare(path)));
        }
        let answer = self.ask("/v3/kv/range", &counting(wide.clone()))?;
        Ok(if answer.is_success() { wide } else { below(path) })
    }

    fn change(&self, event: &Value) -> Result<Change> {
        let entry = event.get("kv").explain(|| "etcd reports a change without a key")?;
        let is_deletion = text(event, "type") == "DELETE";
        // Whoever reads the key next is told what is wrong with its value.
        let value = self.codec.decode(&bytes(entry, "value")?).ok().filter(|_| !is_deletion);
        let (key, revision) = (key_of(entry)?, number(entry, "mod_revision"));
        Ok(Change { key, value: value.unwrap_or_default(), is_directory: false, revision })
    }
}

impl Store for Client {
    fn has_directories(&self) -> bool {
        false
    }

    fn last_change(&self, key: &str) -> Result<Option<Change>> {
        let found = self.call("/v3/kv/range", only(key))?;
        let Some(entry) = items(&found, "kvs").first() else { return Ok(None) };
        let (value, revision) = (self.value_of(entry)?, number(entry, "mod_revision"));
        Ok(Some(Change { key: key.into(), value, is_directory: false, revision }))
    }

    fn read(&self, path: &str) -> Result<Option<Node>> {
        let (entries, revision) = self.entries_below(path)?;
        if entries.is_empty() && !bare(path).is_empty() {
            let mut range = only(bare(path));
            range.insert("revision", revision);
            let own = self.ask("/v3/kv/range", &range)?;
            // A role that may read `/a/` may not read `/a`.
            if !own.is_success() && number(&own.body, "code") != PERMISSION_DENIED {
                return Err(own.refusal());
            }
            let entry = items(&own.body, "kvs").first();
            return entry.map(|entry| self.value_of(entry).map(Node::Key)).transpose();
        }
        let mut tree = Map::new();
        for entry in &entries {
            let key = key_of(entry)?;
            let relative = key.strip_prefix(bare(path)).unwrap_or(&key);
            path::insert(&mut tree, relative, self.value_of(entry)?)
                .explain(|| format!("the key `{key}`"))?;
        }
        Ok((!entries.is_empty()).then_some(Node::Directory(tree)))
    }

    fn as_stored(&self, value: &Value) -> Result<Value> {
        self.codec.decode(&self.codec.encode(value)?)
    }

    fn set(&self, key: &str, value: &Value, ttl: Option<u64>) -> Result<()> {
        let mut put = only(key);
        put.insert("value", STANDARD.encode(self.codec.encode(value)?));
        if let Some(seconds) = ttl {
            let lease = self.call("/v3/lease/grant", map! { "TTL" => seconds })?;
            put.insert("lease", lease.get("ID").explain(|| "etcd granted no lease")?);
        }
        self.call("/v3/kv/put", put).map(drop)
    }

    fn make_directory(&self, _path: &str, _ttl: Option<u64>) -> Result<()> {
        bail!("etcd's v3 API has no directories")
    }

    fn delete(&self, path: &str, reach: Reach) -> Result<bool> {
        if reach == Reach::Key {
            return self.delete_range(only(path));
        }
        let had_children = self.delete_range(below(path))?;
        if path.ends_with('/') {
            return Ok(had_children);
        }
        let own = self.ask("/v3/kv/deleterange", &only(path))?;
        if !own.is_success() && number(&own.body, "code") != PERMISSION_DENIED {
            return Err(own.refusal());
        }
        Ok(had_children || number(&own.body, "deleted") > 0)
    }

    fn revision(&self, path: &str) -> Result<u64> {
        let mut answer = self.ask("/v3/kv/range", &counting(below(path)))?;
        if number(&answer.body, "code") == PERMISSION_DENIED {
            answer = self.ask("/v3/kv/range", &only(path))?;
        }
        if answer.is_success() {
            Ok(number(&answer.body, "header:revision"))
        } else {
            Err(answer.refusal())
        }
    }

    fn wait(&self, path: &str, reach: Reach, from: u64, patience: Duration) -> Result<Waited> {
        // Either way a request goes first, which renews a token that has lapsed.
        let mut range = match reach {
            Reach::Tree => self.watchable(path)?,
            Reach::Key => self.call("/v3/kv/range", only(path)).map(|_| only(path))?,
        };
        range.insert("start_revision", from);
        let token = locked(&self.token).clone();
        let mut headers = headers(token.as_deref());
        // A member that is cut off then ends the watch, instead of staying silent.
        headers.push(("grpc-metadata-hasleader", "true"));
        let body = &document(&map! { "create_request" => range });
        let request = Request { method: "POST", path: "/v3/watch", headers: &headers, body };
        let mut stream = self.transport.open(&request, patience)?;

        let mut next = from;
        while let Some(message) = stream.next_document()? {
            let Some(result) = message.get("result") else {
                let body = message.get("error").filter(|inner| inner.as_map().is_some());
                let body = body.unwrap_or(&message).clone();
                return Err(Answer { status: stream.status, index: None, body }.refusal());
            };
            if number(result, "compact_revision") > 0 {
                return Ok(Waited::Forgotten);
            }
            if flag(result, "canceled") {
                bail!("etcd ended the watch: {}", text(result, "cancel_reason"));
            }
            let changes = items(result, "events").iter().map(|event| self.change(event));
            let mut changes = changes.collect::<Result<Vec<_>>>()?;
            if let Some(next) = changes.last().map(|last| last.revision + 1) {
                changes.retain(|change| path::is_within(&change.key, path));
                return Ok(Waited::Seen { changes, next });
            }
            next = next.max(number(result, "header:revision") + 1);
        }
        Ok(Waited::Seen { changes: Vec::new(), next })
    }
}

fn headers(token: Option<&str>) -> Vec<(&str, &str)> {
    let mut headers = vec![("content-type", "application/json")];
    headers.extend(token.map(|token| ("authorization", token)));
    headers
}

fn document(body: &Map) -> String {
    json::dump(&body.into(), &json::DumpOptions::compact())
}

fn bare(path: &str) -> &str {
    path.trim_end_matches('/')
}

fn only(key: &str) -> Map {
    map! { "key" => STANDARD.encode(key) }
}

/// The keys that start with `path/`: `0` is the character after `/`.
fn below(path: &str) -> Map {
    let [first, end] = ['/', '0'].map(|last| STANDARD.encode(format!("{}{last}", bare(path))));
    map! { "key" => first, "range_end" => end }
}

fn counting(mut range: Map) -> Map {
    range.insert("count_only", true);
    range
}

fn bytes(entry: &Value, name: &str) -> Result<Vec<u8>> {
    STANDARD.decode(text(entry, name)).explain(|| "etcd's answer is malformed")
}

fn key_of(entry: &Value) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(entry, "key")?).into_owned())
}
