//! Reading a zone file into the summary that Salt gives of one.

use std::path::PathBuf;

use brine_function::prelude::*;

/// Salt reports no longer time than this.
const WEEK: u64 = 7 * 24 * 3600;

/// Returns a zone's SOA values, and its records by type.
#[function]
pub fn parse_zone(
    /// The zone file.
    zonefile: Option<PathBuf>,
    /// The text to read, instead of a file.
    zone: Option<String>,
) -> Result<Map> {
    let text = zonefile
        .map(crate::kernel::read)
        .or(zone.map(Ok))
        .explain(|| "give `zonefile` or `zone`")??;
    let (mut summary, mut pending) = (Map::new(), String::new());
    for (number, line) in (1..).zip(text.lines()) {
        pending = format!("{pending} {}", line.split(';').next().unwrap_or(line));
        if pending.contains('(') && !pending.contains(')') {
            continue;
        }
        let entry = std::mem::take(&mut pending).replace(['(', ')'], " ");
        let words: Vec<&str> = entry.split_whitespace().collect();
        add(&mut summary, &words).explain(|| {
            format!("line {number} is not a record of the form `NAME [TTL] IN TYPE DATA`")
        })?;
    }
    Ok(summary)
}

fn add(summary: &mut Map, words: &[&str]) -> Option<()> {
    let origin = summary.get_str("ORIGIN").unwrap_or("@").to_owned();
    let (name, ttl, kind, data) = match *words {
        [] => return Some(()),
        [directive, value, ..] if directive.starts_with('$') => {
            summary.insert(directive.trim_start_matches('$'), value);
            return Some(());
        }
        ["IN", kind, ref data @ ..] => ("@", None, kind, data),
        [name, "IN", kind, ref data @ ..] => (name, None, kind, data),
        [name, ttl, "IN", kind, ref data @ ..] => (name, Some(ttl), kind, data),
        _ => return None,
    };
    let name = match name {
        "@" => origin.clone(),
        absolute if absolute.ends_with('.') || kind == "SOA" => absolute.into(),
        relative => format!("{relative}.{origin}"),
    };
    let first = data.first().map(|first| if *first == "@" { origin.as_str() } else { first })?;
    let mut append = |item: Value| {
        summary
            .entry(kind)
            .or_insert(List::new().into())
            .as_list_mut()
            .map(|items| items.push(item))
    };
    match (kind, data, ttl) {
        ("SOA", [source, contact, serial, times @ ..], _) => {
            let identity = [name.as_str(), "IN", source, &contact.replacen('.', "@", 1), serial]
                .map(Value::from);
            summary.extend(crate::record("ORIGIN NETWORK SOURCE CONTACT SERIAL", identity));
            summary.extend(crate::record(
                "REFRESH RETRY EXPIRE MINTTL",
                times.iter().map(|time| seconds(time)),
            ));
        }
        ("NS", ..) => append(first.into())?,
        ("MX", [priority, host], _) => {
            append(map! { "priority" => priority, "host" => host }.into())?
        }
        ("A" | "AAAA", _, Some(ttl)) => {
            summary.child(kind).extend([(name, map! { "TARGET" => first, "TTL" => ttl })])
        }
        _ => summary.child(kind).extend([(name, first)]),
    }
    Some(())
}

fn seconds(time: &str) -> u64 {
    let count = time.trim_end_matches(char::is_alphabetic);
    let unit = match time.strip_prefix(count).unwrap_or_default() {
        "m" | "M" => 60,
        "h" | "H" => 3600,
        "d" | "D" => 24 * 3600,
        "w" | "W" => WEEK,
        _ => 1,
    };
    count.parse::<u64>().map_or(WEEK, |count| count.saturating_mul(unit).min(WEEK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summarises_a_zone() {
        let zone = "$ORIGIN a.test.\n@ IN SOA ns.a.test. root.a.test. (\n 7 ; serial\n 1h 60 2w 1d )\n IN NS ns\nwww 60 IN A 192.0.2.1\n";
        assert_eq!(
            format!("{:?}", parse_zone(None, Some(zone.into())).unwrap()),
            "{'ORIGIN': 'a.test.', 'NETWORK': 'IN', 'SOURCE': 'ns.a.test.', 'CONTACT': 'root@a.test.', 'SERIAL': '7', \
             'REFRESH': 3600, 'RETRY': 60, 'EXPIRE': 604800, 'MINTTL': 86400, 'NS': ['ns'], \
             'A': {'www.a.test.': {'TARGET': '192.0.2.1', 'TTL': '60'}}}"
        );
    }
}
