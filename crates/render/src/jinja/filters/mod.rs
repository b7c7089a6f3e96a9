//! The filters that Salt adds to Jinja's, or puts in their place.

mod combinations;
mod dicts;
mod digests;
mod lists;
mod machine;
mod network;
mod random;
pub mod regex;
pub mod serialize;
mod text;
mod xml;

use std::collections::HashSet;

use brine_diagnostic::Result;
use brine_function::Context;
use brine_host::digest::Algorithm;
use brine_jinja::{Args, Object, Runtime};

pub enum Filter {
    /// Takes no arguments.
    Bare(fn(&Object) -> Result<Object>),
    Plain(fn(Object, Args) -> Result<Object>),
    /// Passes on an undefined value, or one inside its input, for a later `default`.
    Lenient(fn(Object, Args) -> Result<Object>),
    /// The same, for a filter that would not notice one itself.
    Combining(fn(Object, Args) -> Result<Object>),
    WithRuntime(fn(&Runtime, Object, Args) -> Result<Object>),
    WithContext(fn(&Context, Object, Args) -> Result<Object>),
}

impl Filter {
    pub fn apply(self, cx: &Context, rt: &Runtime, value: Object, args: Args) -> Result<Object> {
        match self {
            Self::Bare(filter) => args.none().and_then(|()| filter(&value)),
            Self::Plain(filter) => filter(value, args),
            Self::Lenient(filter) => {
                filter(value.clone(), args).or_else(|error| undefined_in(&value).ok_or(error))
            }
            Self::Combining(filter) => undefined_in(&value).map_or_else(|| filter(value, args), Ok),
            Self::WithRuntime(filter) => filter(rt, value, args),
            Self::WithContext(filter) => filter(cx, value, args),
        }
    }
}

fn undefined_in(value: &Object) -> Option<Object> {
    let (mut open, mut seen) = (vec![value.clone()], HashSet::new());
    while let Some(value) = open.pop() {
        match &value {
            Object::Undefined(undefined) if undefined.is_strict() => return Some(value),
            Object::Dict(dict) if seen.insert(dict.identity()) => open.extend(dict.values()),
            Object::List(list) | Object::Tuple(list) if seen.insert(list.identity()) => {
                open.extend(list.to_vec());
            }
            _ => {}
        }
    }
    None
}

pub fn named(name: &str) -> Option<Filter> {
    use Filter::{Bare, Combining, Lenient, Plain, WithContext, WithRuntime};
    Some(match name {
        "json" => Lenient(serialize::json),
        "tojson" => Lenient(serialize::tojson),
        "yaml" => Lenient(serialize::yaml),
        "python" => Lenient(serialize::python),
        "xml" => Lenient(xml::xml),
        "dict_to_sls_yaml_params" => Lenient(serialize::dict_to_sls_yaml_params),
        "load_yaml" => WithRuntime(serialize::load_yaml),
        "load_json" => WithRuntime(serialize::load_json),
        "load_text" => Bare(serialize::load_text),
        "yaml_dquote" => Bare(serialize::yaml_dquote),
        "yaml_squote" => Bare(serialize::yaml_squote),
        "yaml_encode" => Bare(serialize::yaml_encode),
        "json_encode_list" | "json_decode_list" | "json_encode_dict" | "json_decode_dict" => {
            Plain(serialize::encode)
        }
        "json_query" => Plain(dicts::json_query),

        "skip" => Bare(|_| Ok("".into())),
        "quote" => Bare(text::quote),
        "to_bool" => Bare(text::to_bool),
        "to_num" | "str_to_num" => Bare(text::to_num),
        "to_bytes" => Plain(text::to_bytes),
        "is_hex" => Bare(text::is_hex),
        "contains_whitespace" => Bare(text::contains_whitespace),
        "human_to_bytes" => Plain(text::human_to_bytes),
        "to_snake_case" => Bare(text::to_snake_case),
        "to_camelcase" => Plain(text::to_camelcase),
        "strftime" | "date_format" => Plain(text::strftime),
        "path_join" => Plain(text::path_join),
        "method_call" => WithRuntime(text::method_call),

        "regex_escape" => Bare(regex::escape),
        "regex_search" => Plain(regex::search),
        "regex_match" => Plain(regex::match_start),
        "regex_replace" => Plain(regex::replace),
        "check_whitelist_blacklist" => Plain(regex::check_whitelist_blacklist),

        "md5" => Bare(|value| digests::hex(Algorithm::Md5, value)),
        "sha1" => Bare(|value| digests::hex(Algorithm::Sha1, value)),
        "sha256" => Bare(|value| digests::hex(Algorithm::Sha256, value)),
        "sha512" => Bare(|value| digests::hex(Algorithm::Sha512, value)),
        "base64_encode" => Bare(digests::base64_encode),
        "base64_decode" => Bare(digests::base64_decode),
        "hmac" => Plain(digests::hmac),
        "hmac_compute" => Plain(digests::hmac_compute),
        "uuid" => Bare(digests::uuid),

        "random_str" => Bare(random::text),
        "random_hash" | "rand_str" => Plain(random::hash),
        "random_sample" => Plain(random::sample),
        "random_shuffle" => Plain(random::shuffle),
        "gen_mac" => Bare(random::mac_address),

        "sequence" => Bare(lists::sequence),
        "is_list" => Bare(|value| Ok(value.as_list().is_some().into())),
        "is_iter" => Bare(lists::is_iter),
        "unique" => Bare(lists::unique),
        "min" => WithRuntime(|rt, value, args| lists::extreme(rt, "min", &value, args)),
        "max" => WithRuntime(|rt, value, args| lists::extreme(rt, "max", &value, args)),
        "avg" => Bare(lists::average),
        "union" => Plain(lists::union),
        "intersect" => WithRuntime(lists::intersect),
        "difference" => WithRuntime(lists::difference),
        "symmetric_difference" => WithRuntime(lists::symmetric_difference),
        "compare_lists" => WithRuntime(lists::compare),
        "substring_in_list" => WithRuntime(lists::substring_in_list),
        "sorted_ignorecase" => WithRuntime(|rt, value, args| {
            args.none().and_then(|()| rt.builtin_filter("sort", value, Args::default()))
        }),
        "exactly_n_true" => Plain(lists::exactly_n_true),
        "exactly_one_true" => Bare(|value| lists::exactly_n_true(value.clone(), Args::default())),
        "flatten" => Plain(lists::flatten),

        "zip" => Combining(combinations::zip),
        "zip_longest" => Combining(combinations::zip_longest),
        "compress" => Combining(combinations::compress),
        "product" => Combining(combinations::product),
        "permutations" => Combining(combinations::permutations),
        "combinations" => Combining(combinations::combinations),
        "combinations_with_replacement" => Combining(combinations::with_replacement),

        "traverse" => Plain(dicts::traverse),
        "compare_dicts" => Plain(dicts::compare),
        "set_dict_key_value" => Plain(dicts::set),
        "update_dict_key_value" => Plain(dicts::update),
        "append_dict_key_value" => Plain(dicts::append),
        "extend_dict_key_value" => Plain(dicts::extend),
        "to_entries" => Bare(dicts::to_entries),
        "from_entries" => Bare(dicts::from_entries),
        "mysql_to_dict" => Plain(dicts::mysql_to_dict),

        "is_ip" => Plain(|value, args| network::is_address(&value, args, None)),
        "is_ipv4" => Plain(|value, args| network::is_address(&value, args, Some(4))),
        "is_ipv6" => Plain(|value, args| network::is_address(&value, args, Some(6))),
        "ipaddr" => Plain(|value, args| network::addresses(&value, args, None)),
        "ipv4" => Plain(|value, args| network::addresses(&value, args, Some(4))),
        "ipv6" => Plain(|value, args| network::addresses(&value, args, Some(6))),
        "ip_host" => Plain(network::ip_host),
        "network_hosts" => Plain(network::hosts),
        "network_size" => Plain(network::size),
        "filter_by_networks" => Plain(network::filter_by_networks),
        "ipwrap" => Bare(network::ipwrap),
        "mac_str_to_bytes" => Bare(network::mac_to_bytes),

        "which" => WithContext(machine::which),
        "get_uid" => Bare(machine::get_uid),
        "is_empty" => Bare(machine::is_empty),
        "is_text_file" => Bare(machine::is_text_file),
        "is_bin_file" => Bare(machine::is_bin_file),
        "list_files" => Bare(machine::list_files),
        "file_hashsum" => Plain(machine::file_hashsum),
        "dns_check" => Plain(machine::dns_check),
        "http_query" => WithContext(machine::http_query),
        _ => return None,
    })
}

fn expect_bytes(value: &Object) -> Result<&[u8]> {
    match value {
        Object::Bytes(bytes) => Ok(bytes),
        _ => value.expect_str().map(str::as_bytes),
    }
}

fn expect_count(value: &Object) -> Result<usize> {
    usize::try_from(value.expect_int()?).map_err(|_| value.unexpected("a count of 0 or more"))
}

/// An optional argument for which `None` means the default too.
fn given(argument: Option<Object>) -> Option<Object> {
    argument.filter(|argument| !argument.is_none())
}

fn text_or<'a>(argument: &'a Option<Object>, default: &'a str) -> Result<&'a str> {
    argument.as_ref().filter(|argument| !argument.is_none()).map_or(Ok(default), Object::expect_str)
}

fn dict_of<const N: usize>(entries: [(&str, Object); N]) -> Result<Object> {
    brine_jinja::Dict::from_pairs(entries.map(|(key, value)| (key.into(), value))).map(Object::from)
}
