//! The ways that options may be written, and what the engine wants for each.

use brine_function::prelude::*;

use super::engine::Fields;
use crate::arguments::{Commas, Words};

pub type Form = fn(&Value) -> Result<Value>;

pub fn as_given(value: &Value) -> Result<Value> {
    Ok(value.clone())
}

pub fn text(value: &Value) -> Result<Value> {
    Ok(value.parse::<String>()?.into())
}

pub fn flag(value: &Value) -> Result<Value> {
    Ok(value.is_truthy().into())
}

pub fn integer(value: &Value) -> Result<Value> {
    Ok(value.parse::<i64>()?.into())
}

pub fn texts(value: &Value) -> Result<Value> {
    Ok(value.parse::<Commas>()?.0.into())
}

pub fn command(value: &Value) -> Result<Value> {
    Ok(value.parse::<Words>()?.0.into())
}

/// A number of bytes, or a size such as `512m`.
pub fn bytes(value: &Value) -> Result<Value> {
    let size = value.parse::<String>()?.to_lowercase();
    let size = size.trim_end_matches('b');
    let mut units = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)].into_iter();
    let split = units.find_map(|(suffix, unit)| Some((size.strip_suffix(suffix)?, unit)));
    let (number, unit) = split.unwrap_or((size, 1));
    let number = number.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    Ok(((number.explain(|| "expected a size such as 512m")? * f64::from(unit)) as i64).into())
}

/// The items of a list or of text with commas. Anything else is a single item.
pub fn items(value: &Value) -> Result<Vec<Value>> {
    Ok(match value {
        Value::Str(_) => value.parse::<Commas>()?.iter().map(Value::from).collect(),
        _ => value.parse::<OneOrMany<Value>>()?.0,
    })
}

/// A mapping, or items that are mappings or `key=value`. A key alone has the value null.
pub fn pairs(value: &Value, delimiter: char) -> Result<Vec<(String, Value)>> {
    let mut pairs = Vec::new();
    for item in items(value)? {
        if let Some(entries) = item.as_map() {
            pairs.extend(entries.iter().map(|(key, value)| (key.to_string(), value.clone())));
        } else {
            let item: String = item.parse()?;
            pairs.push(match item.split_once(delimiter) {
                Some((key, value)) => (key.trim().to_owned(), value.trim().into()),
                None => (item, Value::Null),
            });
        }
    }
    Ok(pairs)
}

fn joined(value: &Value, delimiter: char) -> Result<Vec<String>> {
    let join = |(key, value): (String, Value)| match value {
        Value::Null => key,
        value => format!("{key}{delimiter}{value}"),
    };
    Ok(pairs(value, delimiter)?.into_iter().map(join).collect())
}

pub fn environment(value: &Value) -> Result<Value> {
    joined(value, '=').map(Value::from)
}

/// Sorted `name:other`, as for links and hosts.
pub fn colon_pairs(value: &Value) -> Result<Value> {
    let mut entries = joined(value, ':')?;
    entries.sort();
    Ok(entries.into())
}

pub fn settings(value: &Value) -> Result<Value> {
    let text = |value: Value| if value.is_null() { String::new() } else { value.to_string() };
    Ok(pairs(value, '=')?
        .into_iter()
        .map(|(key, value)| (key, text(value)))
        .collect::<Map>()
        .into())
}

pub fn tmpfs(value: &Value) -> Result<Value> {
    settings(&pairs(value, ':')?.into_iter().collect::<Map>().into())
}

/// Turns each item that is text into a mapping.
fn records(value: &Value, record: impl Fn(&str) -> Result<Map>) -> Result<Value> {
    let convert = |item: Value| match item {
        Value::Map(fields) => Ok(fields),
        other => record(&other.parse::<String>()?),
    };
    Ok(items(value)?.into_iter().map(convert).collect::<Result<List>>()?.into())
}

pub fn devices(value: &Value) -> Result<Value> {
    records(value, |device| {
        let mut parts = device.split(':');
        let host = parts.next();
        Ok(map! {
            "PathOnHost" => host,
            "PathInContainer" => parts.next().or(host),
            "CgroupPermissions" => parts.next().unwrap_or("rwm"),
        })
    })
}

pub fn device_rates(value: &Value) -> Result<Value> {
    records(value, |item| {
        let (path, rate) = item.rsplit_once(':').explain(|| "expected PATH:RATE")?;
        Ok(map! { "Path" => path, "Rate" => bytes(&rate.into())? })
    })
}

pub fn device_weights(value: &Value) -> Result<Value> {
    records(value, |item| {
        let (path, weight) = item.rsplit_once(':').explain(|| "expected PATH:WEIGHT")?;
        Ok(map! { "Path" => path, "Weight" => integer(&weight.into())? })
    })
}

pub fn ulimits(value: &Value) -> Result<Value> {
    records(value, |item| {
        let (name, limits) = item.split_once('=').explain(|| "expected NAME=SOFT:HARD")?;
        let (soft, hard) = limits.split_once(':').unwrap_or((limits, limits));
        Ok(
            map! { "Name" => name, "Soft" => integer(&soft.into())?, "Hard" => integer(&hard.into())? },
        )
    })
}

pub fn restart_policy(value: &Value) -> Result<Value> {
    let policy = match value {
        Value::Map(_) => return Ok(value.clone()),
        // YAML reads `no` as false.
        Value::Bool(false) => "no".to_owned(),
        Value::List(list) if list.len() == 1 => return restart_policy(&list[0]),
        _ => value.parse()?,
    };
    let (name, retries) = policy.split_once(':').unwrap_or((&policy, "0"));
    Ok(map! { "Name" => name, "MaximumRetryCount" => integer(&retries.into())? }.into())
}

/// Gives `start_period` as `StartPeriod`, and so on.
pub fn capitalized_keys(value: &Value) -> Result<Value> {
    let capitalize = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    let entry =
        |(key, value): (String, Value)| (key.split('_').map(capitalize).collect::<String>(), value);
    Ok(pairs(value, '=')?.into_iter().map(entry).collect::<Map>().into())
}

pub fn healthcheck(value: &Value) -> Result<Value> {
    let mut check = capitalized_keys(value)?.mapping("");
    if let Some(test) = check.get_mut("Test").filter(|test| test.as_str().is_some()) {
        *test = list!["CMD-SHELL", &*test].into();
    }
    Ok(check.into())
}

/// `HOST:CONTAINER[:MODE]`, or a mapping of the host's path to the container's or to `bind` and `mode`.
pub fn binds(value: &Value) -> Result<Value> {
    let Some(binds) = value.as_map() else { return texts(value) };
    let bind = |(host, place): (&Value, &Value)| -> Result<String> {
        let path = place.get("bind").unwrap_or(place).parse::<String>()?;
        let usual = if place.at("ro").is_truthy() { "ro" } else { "rw" };
        Ok(format!("{host}:{path}:{}", place.at("mode").as_str().unwrap_or(usual)))
    };
    Ok(binds.iter().map(bind).collect::<Result<List>>()?.into())
}

pub fn volumes(value: &Value) -> Result<Value> {
    let paths = value.parse::<Commas>()?;
    if let Some(path) = paths.iter().find(|path| !path.starts_with('/')) {
        bail!("`{path}` is not an absolute path");
    }
    Ok(paths.iter().map(|path| (path, Map::new())).collect::<Map>().into())
}

pub fn exposed_ports(value: &Value) -> Result<Value> {
    let mut exposed = Map::new();
    for item in items(value)? {
        exposed.extend(ports(&item.parse::<String>()?)?.into_iter().map(|port| (port, Map::new())));
    }
    Ok(exposed.into())
}

/// `[[ADDRESS:]HOST:]CONTAINER[/PROTOCOL]` with ports or ranges, or a mapping from the container's port.
pub fn port_bindings(value: &Value) -> Result<Value> {
    let mut bindings = std::collections::BTreeMap::<String, Vec<Map>>::new();
    let mut bind = |port: String, address: &str, host: String| {
        let address = address.trim_matches(['[', ']']);
        bindings.entry(port).or_default().push(map! { "HostIp" => address, "HostPort" => host });
    };
    for item in items(value)? {
        if let Some(entries) = item.as_map() {
            for (inside, outside) in entries {
                let port = ports(&inside.to_text())?.into_iter().next().unwrap_or_default();
                for (address, host) in host_sides(outside) {
                    bind(port.clone(), &address, host);
                }
            }
            continue;
        }
        let item: String = item.parse()?;
        let mut parts = item.rsplitn(3, ':');
        let inside = ports(parts.next().unwrap_or_default())?;
        let outside = match parts.next().filter(|host| !host.is_empty()) {
            Some(host) => range(host)?.map(|port| port.to_string()).collect(),
            None => vec![String::new(); inside.len()],
        };
        if outside.len() != inside.len() {
            bail!("the two ranges of `{item}` differ in length");
        }
        let address = parts.next().unwrap_or_default();
        inside.into_iter().zip(outside).for_each(|(port, host)| bind(port, address, host));
    }
    Ok(bindings.into())
}

/// A port, null, a mapping with `HostIp` and `HostPort`, or a list of those.
fn host_sides(value: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| if value.is_null() { String::new() } else { value.to_string() };
    match value {
        Value::List(sides) => sides.iter().flat_map(host_sides).collect(),
        Value::Map(_) => vec![(text(value.at("HostIp")), text(value.at("HostPort")))],
        port => vec![(String::new(), text(port))],
    }
}

/// Gives `80-81/udp` as `80/udp` and `81/udp`.
fn ports(text: &str) -> Result<Vec<String>> {
    let (numbers, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    Ok(range(numbers)?.map(|port| format!("{port}/{}", protocol.to_lowercase())).collect())
}

fn range(text: &str) -> Result<std::ops::RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => bail!("`{text}` is neither a port nor a range of ports"),
    }
}
