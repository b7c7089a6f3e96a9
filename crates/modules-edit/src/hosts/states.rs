//! The `host` states.

use brine_function::prelude::*;

use super::table::{self, Host};
use super::{check_fields, one_line, read};

/// Makes sure that a name is listed for one or more addresses.
#[state(strict)]
pub fn present(
    cx: &Context,
    /// The host name.
    name: String,
    /// The address or addresses.
    ip: OneOrMany<String>,
    /// A comment for the end of each address's line.
    #[arg(default)]
    comment: String,
    /// Take the name from every other address.
    clean: bool,
) -> Result<Plan> {
    if ip.is_empty() {
        bail!("`ip` must name at least one address");
    }
    check_fields(ip.iter().chain([&name]).map(String::as_str))?;
    let comment = one_line(&comment);
    let (file, mut table) = read(cx)?;
    let mut changes = Map::new();
    for address in ip.iter() {
        if !name.split_whitespace().all(|name| table.has_pair(address, name)) {
            table.add(address, &name);
            changes.child("added").insert(address, list![&name]);
        }
        if let Some(host) = table.host_mut(address).filter(|_| !comment.is_empty())
            && host.comment.replace(comment.clone()) != host.comment
        {
            changes.child("comment_added").insert(address, list![&comment]);
        }
    }
    let mut text = if changes.is_empty() { file.text.clone() } else { table.render() };
    let mut warnings = Vec::new();
    for Host { address, .. } in
        table.hosts().filter(|host| host.has(&name) && !ip.contains(&host.address))
    {
        if clean {
            text = table::without_name(&text, address, &name);
            changes.child("removed").insert(address, list![&name]);
        } else {
            warnings.push(format!(
                "{name} is also listed for {address}; add that to `ip`, or set `clean`"
            ));
        }
    }
    if changes.is_empty() {
        let outcome = Outcome::new(Verdict::Succeeded, format!("{name} is listed already"));
        return Ok(Plan::Settled(Outcome { warnings, ..outcome }));
    }
    let prediction = Outcome::new(Verdict::Pending, format!("The entries for {name} would change"));
    let prediction = Outcome { changes: changes.clone(), warnings: warnings.clone(), ..prediction };
    Ok(Plan::predicting(prediction, move |cx, outcome| {
        outcome.warnings = warnings;
        file.save(cx, &text)?;
        outcome.changes = changes;
        outcome.say(format!("Changed the entries for {name}"));
        Ok(())
    }))
}

/// Makes sure that a name is not listed for one or more addresses.
#[state(strict)]
pub fn absent(
    cx: &Context,
    /// The host name.
    name: String,
    /// The address or addresses.
    ip: Value,
) -> Result<Plan> {
    let addresses: OneOrMany<String> = ip.parse().explain(|| "`ip`")?;
    let (file, table) = read(cx)?;
    let listed = addresses.iter().filter(|address| table.has_pair(address, &name));
    let text =
        listed.fold(file.text.clone(), |text, address| table::without_name(&text, address, &name));
    if text == file.text {
        return Ok(Plan::unchanged(format!("{name} is absent already")));
    }
    Ok(Plan::change(format!("{name} would be removed"), Map::new(), move |cx, outcome| {
        file.save(cx, &text)?;
        outcome.say(format!("Removed {name}"));
        outcome.changes.insert("host", name);
        Ok(())
    }))
}

/// Makes sure that an address has exactly these names.
#[state(strict)]
pub fn only(
    cx: &Context,
    /// The address.
    name: String,
    /// The names, in order; an empty list removes the address.
    hostnames: Value,
) -> Result<Plan> {
    let hostnames: OneOrMany<String> = hostnames.parse().explain(|| "`hostnames`")?;
    let names: Vec<String> =
        hostnames.iter().flat_map(|names| names.split_whitespace()).map(String::from).collect();
    check_fields(names.iter().chain([&name]).map(String::as_str))?;
    let (file, table) = read(cx)?;
    let (old, new) =
        (table.host(&name).map(|host| host.names.join(" ")).unwrap_or_default(), names.join(" "));
    if old == new {
        return Ok(Plan::unchanged(format!("{name} has these names already")));
    }
    let host = Host { address: name, names, comment: None };
    Ok(Plan::change(
        format!("The names would change from \"{old}\" to \"{new}\""),
        Map::new(),
        move |cx, outcome| {
            file.save(cx, &table::with_only(&file.text, &host))?;
            outcome.say(format!("Changed the names of {}", host.address));
            outcome.changes.insert(host.address, map! { "old" => old, "new" => new });
            Ok(())
        },
    ))
}
