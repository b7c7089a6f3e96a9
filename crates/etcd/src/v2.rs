//! The v2 API: a tree of directories and text values.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brine_diagnostic::{Result, bail};
use brine_value::{Map, Value};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::codec::as_text;
use crate::transport::{Answer, Request, Transport};
use crate::{Change, Node, Profile, Reach, Store, Waited, flag, items, number, path, text};

const KEY_NOT_FOUND: u64 = 100;
const NOT_A_FILE: u64 = 102;
const NOT_A_DIRECTORY: u64 = 104;
const HISTORY_CLEARED: u64 = 401;

pub fn is_served(transport: &Transport) -> Result<bool> {
    let probe = Request { method: "GET", path: "/v2/keys/_probe", headers: &[], body: "" };
    let answer = transport.send(&probe)?;
    if answer.index.is_some() || answer.body.get("errorCode").is_some() {
        Ok(true)
    } else if answer.status == 404 {
        Ok(false)
    } else {
        Err(answer.refusal())
    }
}

pub struct Client {
    transport: Transport,
    authorization: Option<String>,
}

impl Client {
    pub fn new(transport: Transport, profile: &Profile) -> Self {
        let authorization = profile.login.as_ref().map(|(user, password)| {
            format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
        });
        Self { transport, authorization }
    }

    fn headers(&self) -> Vec<(&str, &str)> {
        let mut headers = vec![("content-type", "application/x-www-form-urlencoded")];
        headers.extend(self.authorization.as_deref().map(|login| ("authorization", login)));
        headers
    }

    fn send(&self, method: &'static str, key: &str, query: &str, body: &str) -> Result<Answer> {
        let path = &address(key, query)?;
        self.transport.send(&Request { method, path, headers: &self.headers(), body })
    }

    /// Through the leader, since a member that is cut off would answer from its old copy.
    fn node(&self, key: &str, reach: Reach) -> Result<Option<Value>> {
        let query = format!("quorum=true&sorted=true&recursive={}", reach == Reach::Tree);
        node_of(&self.send("GET", key, &query, "")?)
    }

    fn put(&self, key: &str, field: &str, ttl: Option<u64>) -> Result<Answer> {
        let ttl = ttl.map(|seconds| format!("&ttl={seconds}")).unwrap_or_default();
        self.send("PUT", key, "", &format!("{field}{ttl}"))
    }
}

impl Store for Client {
    fn has_directories(&self) -> bool {
        true
    }

    fn last_change(&self, key: &str) -> Result<Option<Change>> {
        Ok(self.node(key, Reach::Key)?.as_ref().map(change_of))
    }

    fn read(&self, path: &str) -> Result<Option<Node>> {
        Ok(self.node(path, Reach::Tree)?.map(|node| match content(&node) {
            Value::Map(tree) => Node::Directory(tree),
            value => Node::Key(value),
        }))
    }

    fn as_stored(&self, value: &Value) -> Result<Value> {
        Ok(as_text(value).into())
    }

    fn set(&self, key: &str, value: &Value, ttl: Option<u64>) -> Result<()> {
        let field = format!("value={}", utf8_percent_encode(&as_text(value), NON_ALPHANUMERIC));
        let answer = self.put(key, &field, ttl)?;
        if answer.is_success() { Ok(()) } else { Err(answer.refusal()) }
    }

    fn make_directory(&self, path: &str, ttl: Option<u64>) -> Result<()> {
        let mut answer = self.put(path, "dir=true", ttl)?;
        if number(&answer.body, "errorCode") == NOT_A_FILE {
            if ttl.is_none() {
                return Ok(());
            }
            answer = self.put(path, "dir=true&prevExist=true", ttl)?;
        }
        if answer.is_success() { Ok(()) } else { Err(answer.refusal()) }
    }

    fn delete(&self, path: &str, reach: Reach) -> Result<bool> {
        let answer =
            self.send("DELETE", path, &format!("recursive={}", reach == Reach::Tree), "")?;
        if number(&answer.body, "errorCode") == NOT_A_FILE {
            bail!("`{path}` is a directory, and removing one needs `recurse`");
        }
        Ok(node_of(&answer)?.is_some())
    }

    fn revision(&self, path: &str) -> Result<u64> {
        let answer = self.send("GET", path, "quorum=true", "")?;
        node_of(&answer)?;
        Ok(answer.index.unwrap_or(0))
    }

    fn wait(&self, path: &str, reach: Reach, from: u64, patience: Duration) -> Result<Waited> {
        let query = format!("wait=true&waitIndex={from}&recursive={}", reach == Reach::Tree);
        let path = &address(path, &query)?;
        let request = Request { method: "GET", path, headers: &self.headers(), body: "" };
        let mut stream = self.transport.open(&request, patience)?;
        let Some(body) = stream.next_document()? else {
            let next = from.max(stream.index.map_or(0, |index| index + 1));
            return Ok(Waited::Seen { changes: Vec::new(), next });
        };
        if number(&body, "errorCode") == HISTORY_CLEARED {
            return Ok(Waited::Forgotten);
        }
        let answer = Answer { status: stream.status, index: stream.index, body };
        let Some(node) = node_of(&answer)? else { return Err(answer.refusal()) };
        let change = change_of(&node);
        Ok(Waited::Seen { next: change.revision + 1, changes: vec![change] })
    }
}

fn address(key: &str, query: &str) -> Result<String> {
    let mut escaped = Vec::new();
    for segment in path::segments(key) {
        if matches!(segment, "." | "..") {
            bail!("the key `{key}` has `{segment}` in it");
        }
        escaped.push(utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string());
    }
    Ok(format!("/v2/keys/{}?{query}", escaped.join("/")))
}

fn node_of(answer: &Answer) -> Result<Option<Value>> {
    match (answer.body.get("node"), number(&answer.body, "errorCode")) {
        (Some(node), _) if answer.is_success() => Ok(Some(node.clone())),
        (_, KEY_NOT_FOUND | NOT_A_DIRECTORY) => Ok(None),
        _ => Err(answer.refusal()),
    }
}

fn change_of(node: &Value) -> Change {
    Change {
        key: text(node, "key").into(),
        value: node.get("value").cloned().unwrap_or_default(),
        is_directory: flag(node, "dir"),
        revision: number(node, "modifiedIndex"),
    }
}

fn content(node: &Value) -> Value {
    if !flag(node, "dir") {
        return text(node, "value").into();
    }
    let children = items(node, "nodes").iter();
    let named = children.map(|child| (path::last_segment(text(child, "key")), content(child)));
    named.collect::<Map>().into()
}
