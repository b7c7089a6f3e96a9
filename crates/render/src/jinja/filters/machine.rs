//! Filters that look at the machine that renders the template.

use std::fs::{self, File};
use std::io::Read;
use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_formats::text;
use brine_function::{Arguments, Context};
use brine_host::accounts;
use brine_host::digest::Algorithm;
use brine_jinja::{Args, Object};
use brine_value::Value;

use super::{given, text_or};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

pub fn which(cx: &Context, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    let found = if value.is_truthy()? { cx.which(value.expect_str()?) } else { None };
    Ok(Value::from(found).into())
}

pub fn get_uid(value: &Object) -> Result<Object> {
    let user = if value.is_none() {
        accounts::current_user()
    } else {
        accounts::user_by_name(value.expect_str()?)
    };
    Ok(Value::from(user.map(|user| user.uid)).into())
}

pub fn is_empty(value: &Object) -> Result<Object> {
    Ok(fs::metadata(value.expect_str()?).is_ok_and(|file| file.len() == 0).into())
}

pub fn is_text_file(value: &Object) -> Result<Object> {
    Ok(start_of(value.expect_str()?, 512).is_some_and(|start| !text::is_binary(&start)).into())
}

pub fn is_bin_file(value: &Object) -> Result<Object> {
    Ok(start_of(value.expect_str()?, 2048).is_some_and(|start| text::is_binary(&start)).into())
}

fn start_of(path: &str, length: u64) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    let file = Path::new(path).is_file().then(|| File::open(path))?.ok()?;
    file.take(length).read_to_end(&mut start).ok().map(|_| start)
}

/// The folder and everything below it. Links are followed, but into each folder only once.
pub fn list_files(value: &Object) -> Result<Object> {
    let (mut found, mut entered) = (Vec::new(), std::collections::HashSet::new());
    let mut waiting = vec![PathBuf::from(value.expect_str()?)];
    while let Some(path) = waiting.pop() {
        if path.is_dir() && entered.insert(fs::canonicalize(&path)?) {
            waiting.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
        found.push(path);
    }
    found.sort();
    Ok(Value::from(found).into())
}

pub fn file_hashsum(value: Object, args: Args) -> Result<Object> {
    let [algorithm, _chunk_size] = args.optional(["form", "chunk_size"])?;
    Ok(Algorithm::named(text_or(&algorithm, "sha256")?)?
        .hex_of_file(Path::new(value.expect_str()?))?
        .into())
}

/// The host's first address that takes a connection, or else its first.
pub fn dns_check(value: Object, args: Args) -> Result<Object> {
    let ([port], [_safe, ipv6]) = args.bind(["port"], ["safe", "ipv6"])?;
    let (host, port): (_, u16) = (value.expect_str()?, port.freeze()?.parse()?);
    let only_ipv4 = given(ipv6).as_ref().map(Object::is_truthy).transpose()? == Some(false);
    brine_host::process::ban::enforce(|| "ask the network")?;
    let resolved = (host, port).to_socket_addrs().explain(|| "cannot resolve the host")?;
    let addresses: Vec<_> = resolved.filter(|address| address.is_ipv4() || !only_ipv4).collect();
    let open = addresses
        .iter()
        .find(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).is_ok());
    Ok(match open.or(addresses.first()).explain(|| "the host has no address")?.ip() {
        IpAddr::V4(address) => address.to_string().into(),
        IpAddr::V6(address) => format!("[{address}]").into(),
    })
}

pub fn http_query(cx: &Context, url: Object, mut args: Args) -> Result<Object> {
    let method = args.shift().map(|method| ("method".into(), method));
    args.named.extend(method);
    args.positional.insert(0, url);
    let (positional, named) = args.freeze()?;
    cx.call("http.query", &Arguments { positional, named }).map(Object::from)
}
