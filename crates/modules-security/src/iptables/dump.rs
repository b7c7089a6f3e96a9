//! Reading what `iptables-save` writes.

use brine_function::prelude::*;

use super::rule::words;

/// Tables, then chains, each with its policy, counters and rules.
pub fn parse(dump: &str) -> Result<Map> {
    let mut tables = Map::new();
    let mut table = "";
    for line in dump.lines() {
        if let Some(name) = line.strip_prefix('*') {
            table = name;
            tables.child(table);
        } else if let Some(declaration) = line.strip_prefix(':') {
            let mut fields =
                declaration.split([' ', '[', ':', ']']).filter(|field| !field.is_empty());
            tables.child(table).insert(
                fields.next(),
                map! {
                    "policy" => fields.next(),
                    "packet count" => fields.next(),
                    "byte count" => fields.next(),
                    "rules" => List::new(),
                    "rules_comment" => Map::new(),
                },
            );
        } else if let Some((chain, rule)) =
            line.strip_prefix("-A ").map(|rest| rest.split_once(' ').unwrap_or((rest, "")))
        {
            let (chain, rule) = (tables.child(table).child(chain), parse_rule(rule)?);
            if let Some(comment) =
                rule.get("comment").and_then(|comments| comments.as_list()?.first())
            {
                chain.child("rules_comment").insert(comment, &rule);
            }
            push(chain, "rules", rule.into());
        }
    }
    Ok(tables)
}

/// The lines that decide what a dump does, without its counters.
pub fn essence(dump: &str) -> Vec<&str> {
    (dump.lines().filter(|line| line.starts_with(['*', ':', '-'])))
        .map(|line| {
            line.split_once(" [").filter(|_| line.starts_with(':')).map_or(line, |(chain, _)| chain)
        })
        .collect()
}

fn parse_rule(text: &str) -> Result<Map> {
    let mut rule = Map::new();
    let mut words = words(text)?.into_iter().peekable();
    while let Some(word) = words.next() {
        let (flag, mut values) = if word == "!" {
            (words.next().unwrap_or_default(), vec![word])
        } else {
            (word, Vec::new())
        };
        values.extend(words.next_if(|_| flag == "--comment"));
        values.extend(std::iter::from_fn(|| {
            words.next_if(|word| word != "!" && !word.starts_with('-'))
        }));
        push(&mut rule, key(&flag), values.join(" ").into());
    }
    Ok(rule)
}

fn push(map: &mut Map, key: &str, item: Value) {
    if let Some(list) = map.entry(key).or_insert_with(|| List::new().into()).as_list_mut() {
        list.push(item);
    }
}

fn key(flag: &str) -> &str {
    match flag {
        "-p" => "protocol",
        "-s" => "source",
        "-d" => "destination",
        "-j" => "jump",
        "-g" => "goto",
        "-i" => "in-interface",
        "-o" => "out-interface",
        "-f" => "fragment",
        "-m" => "match",
        "--sport" => "source_port",
        "--dport" => "destination_port",
        "--sports" => "source-ports",
        "--dports" => "destination-ports",
        _ => flag.trim_start_matches('-'),
    }
}
