//! Which functions a template may call offline, and what the others give in place of an answer.

use brine_function::prelude::*;
use brine_function::{Binder, Function, Module, Registry, Signature};
use brine_host::process::ban;

use super::Ledger;

/// What a function that gives text is taken to give.
pub const GUESS: &str = "unevaluated";

/// Each module's functions whose answer depends only on arguments, grains, pillar, settings and the tree.
const PURE: &[(&str, &str)] = &[
    ("config", "backup_mode dot_vals get items manage_mode merge option valid_fileproto"),
    ("cp", "envs list_master list_master_dirs list_master_symlinks list_states"),
    ("defaults", "deepcopy get merge update"),
    ("dig", "check_ip"),
    ("file", "basename dirname join normpath pardir"),
    ("grains", "equals fetch filter_by get has_value item items ls"),
    (
        "hashutil",
        "base64_b64decode base64_b64encode base64_decodestring base64_encodestring digest",
    ),
    (
        "hashutil",
        "github_signature hmac_compute hmac_signature md5_digest sha256_digest sha512_digest",
    ),
    (
        "match",
        "compound data filter_by glob grain grain_pcre ifelse ipcidr list pcre pillar pillar_pcre search_by",
    ),
    ("network", "calc_net convert_cidr ip_in_subnet iphexval is_loopback is_private reverse_ip"),
    ("pillar", "data fetch file_exists filter_by get item items keys ls obfuscate raw"),
    ("random", "hash seed str_encode"),
    (
        "slsutil",
        "banner boolstr deserialize dir_exists file_exists findup merge merge_all path_exists serialize update",
    ),
    ("sys", "argspec doc list_functions list_modules list_state_functions list_state_modules"),
    ("test", "echo exception false ping raise_exception true version"),
];

/// Pure, as long as their `path` is in the tree.
const READ_SOURCES: &[(&str, &str)] =
    &[("cp", "get_file_str hash_file stat_file"), ("slsutil", "renderer")];

/// These only look at the machine.
const OBSERVING: &[(&str, &str)] = &[
    ("cmd", "has_exec which which_bin"),
    ("environ", "get has_value item"),
    (
        "file",
        "access contains directory_exists file_exists get_gid get_group get_hash get_mode get_uid get_user",
    ),
    (
        "file",
        "gid_to_group group_to_gid is_link path_exists_glob read readdir readlink search stats",
    ),
    ("file", "uid_to_user user_to_uid"),
    ("group", "getent info"),
    (
        "network",
        "get_hostname hw_addr in_subnet interface interface_ip interfaces ip_addrs ip_addrs6 ipaddrs",
    ),
    ("network", "ipaddrs6 subnets subnets6"),
    ("pkg", "list_pkgs version version_cmp"),
    ("user", "getent info list_groups list_users primary_group"),
];

/// The same functions and states, but no function can do more than read.
pub fn restrained(built_in: Registry) -> Registry {
    let restrain_all = |module: &'static Module| Module {
        functions: module
            .functions
            .iter()
            .map(|real| restrain(module.name, real))
            .collect::<Vec<_>>()
            .leak(),
        ..*module
    };
    let modules: &'static [Module] =
        built_in.modules().map(restrain_all).collect::<Vec<_>>().leak();
    Registry::new(vec![modules].leak())
}

fn restrain(module: &'static str, real: &'static Function) -> Function {
    let signature = Signature { ..real.signature };
    if is_listed(PURE, module, &signature) {
        return Function { signature, body: real.body };
    }
    let body =
        move |cx: &Context, binder: &mut Binder<'_>| stand_in(cx, module, real, &binder.unbound());
    Function { signature, body: Box::leak(Box::new(body)) }
}

fn is_listed(table: &[(&str, &str)], module: &str, signature: &Signature) -> bool {
    let rows = table.iter().filter(|(listed, _)| *listed == module);
    rows.flat_map(|(_, names)| names.split(' ')).any(|name| name == signature.name)
}

fn stand_in(cx: &Context, module: &str, real: &Function, arguments: &Arguments) -> Result<Reply> {
    let (ledger, signature) = (Ledger::of(cx), &real.signature);
    let name = format!("{module}.{}", signature.name);
    if module == "log" {
        return Ok(true.into());
    }
    if is_listed(READ_SOURCES, module, signature) {
        let path = arguments.positional.first().or(arguments.named.get("path"));
        if path.is_none_or(|path| path.is_null() || path.to_text().starts_with("salt://")) {
            return real.call(cx, arguments);
        }
    }
    if is_listed(OBSERVING, module, signature) {
        let refusals = ban::refusals();
        if let Some(reply) = real.call(cx, arguments).ok().filter(|_| ban::refusals() == refusals) {
            if ledger.unknown(|unknown| unknown.machine) {
                ledger.guess(format!(
                    "`{name}` sees this machine as it is now, not the minion during a run"
                ))?;
            }
            return Ok(reply);
        }
    }
    let mut given = arguments.named.keys().map(Value::to_text);
    if let Some(unknown) = given.find(|given| signature.strict && !signature.knows(given)) {
        bail!("{}", signature.describe_unknown(&unknown, &[]));
    }
    ledger.guess(format!("`{name}` is not called, and its result is guessed"))?;
    Ok(guess(module, signature.name).into())
}

/// Something of the likely shape, so that the template can go on.
pub(super) fn guess(module: &str, function: &str) -> Value {
    let has = |words: &[&str]| function.split('_').any(|word| words.contains(&word));
    match module {
        _ if has(&["retcode"]) => 0.into(),
        "cmd" if has(&["all", "script"]) => {
            map! { "pid" => 0, "retcode" => 0, "stdout" => GUESS, "stderr" => "" }.into()
        }
        "mine" | "publish" | "saltutil" => Map::new().into(),
        "dig" | "dnsutil" => List::new().into(),
        _ if has(&["exists", "is", "has", "available", "enabled", "search", "contains"]) => {
            false.into()
        }
        _ if has(&["info", "list", "items", "find"]) => Map::new().into(),
        _ => GUESS.into(),
    }
}
