//! What Jinja2 cannot be the judge of: errors, source maps, limits, memory and the host's side.

use std::rc::Rc;

use brine_jinja::{Dict, Dynamic, LazyMap, Object, Template};
use brine_value::{Map, MapKind, Value, list, map};

use crate::support::{Memory, with_large_stack};

#[test]
fn an_error_shows_its_place_and_how_it_was_reached() {
    let host = Memory::with_files(&[
        ("lib", "{% macro port(conf) %}\n{{ conf.prot }}\n{% endmacro %}"),
        ("map", "{% from 'lib' import port %}\n\n{% set p = port({}) %}"),
    ]);
    assert_eq!(
        host.failure("a\n{% import 'map' as m %}"),
        "lib:2: `prot` is undefined: the dict has no such attribute or item
    1 | {% macro port(conf) %}
  > 2 | {{ conf.prot }}
    3 | {% endmacro %}
  called at map:3
  imported at main:2"
    );
}

#[test]
fn mistakes_name_their_line_and_cause() {
    for (source, expected) in [
        ("\n{% if a %}\n\n", "main:2: this tag has no `endif`"),
        (
            "{% for a in b %}\n{% endif %}",
            "main:2: unexpected `endif`: the tag on line 1 needs `endfor`",
        ),
        ("{{ a\nb c\n& }}", "main:2: expected the end of the tag, found `b`"),
        ("{% inclde 'a' %}", "main:1: there is no tag `inclde`; did you mean `include`?"),
        ("\n\n{{ 1 | uper }}", "main:3: there is no filter `uper`; did you mean `upper`?"),
        ("{{ [1,\n 1 + 'a'] }}", "main:2: `+` cannot be applied to int and str"),
        ("{% set key = 'sec' ~ 'ret' %}{{ {}[key] }}", "main:1: `[key]` is undefined"),
    ] {
        let failure = Memory::default().failure(source);
        assert!(failure.starts_with(expected), "{failure}");
    }
}

#[test]
fn output_lines_map_back_through_loops_macros_and_includes() {
    let host = Memory::with_files(&[("part", "{# #}\nincluded")]);
    let source = "{% macro m() -%}\none\ntwo\n{%- endmacro -%}\n{% for x in [1, 2] -%}\nitem {{ x }}\n\
        {% endfor -%}\n  {{ m() | indent }}\n{{ 'a\\nb' }}{% include 'part' %}";
    let rendered = host.render(source).unwrap();
    assert_eq!(rendered.text, "item 1\nitem 2\none\n    two\na\nb\nincluded");
    let origins =
        Vec::from_iter((1..=7).map(|line| rendered.source_map.locate(line).unwrap().to_string()));
    assert_eq!(origins, ["main:6", "main:6", "main:2", "main:3", "main:9", "main:9", "part:2"]);
}

#[test]
fn data_tags_use_the_hosts_filter_and_export_their_result() {
    let host = Memory::with_files(&[
        ("data", "[\"{{ own_name }}\"]"),
        ("map", "{% import_json 'data' as a %}{% load_json as b %}{{ 1 + 1 }}{% endload %}"),
    ]);
    let source =
        "{% profile as 'x' %}{% from 'map' import a, b %}{% endprofile %}{{ a }} {{ b + 1 }}";
    assert_eq!(host.render(source).unwrap().text, "['data'] 3");
}

#[test]
fn runaway_templates_are_refused() {
    with_large_stack(|| {
        let deep = "{% set n = namespace(l=[]) %}{% for _ in range(100000) %}{% set n.l = [n.l] %}{% endfor %}";
        let (open, close) = ("[".repeat(190), "]".repeat(190));
        for (source, expected) in [
            (format!("{{{{ {}1{} }}}}", "(".repeat(9999), ")".repeat(9999)), "nested more than"),
            (format!("{{{{ 1{} }}}}", "+1".repeat(9999)), "nested more than"),
            (format!("{{{{ 1{} }}}}", "|abs".repeat(9999)), "nested more than"),
            ("{% if 1 %}".repeat(9999), "nested more than"),
            (
                format!("{{% macro m() %}}{{{{ {open}m(){close} }}}}{{% endmacro %}}{{{{ m() }}}}"),
                "too deeply",
            ),
            ("{% extends 'itself' %}".into(), "too deeply"),
            (format!("{deep}{{{{ n.l }}}}"), "levels deep"),
            (format!("{deep}{{{{ n.l == n.l[0] }}}}"), "levels deep"),
            ("{% set l = [] %}{% do l.append(l) %}{{ l | tojson }}".into(), "contains itself"),
            ("{{ 'a' * 10 ** 12 }}".into(), "limit"),
            ("{{ [1] * 10 ** 30 }}".into(), "limit"),
            ("{{ '%999999999999d' % 1 }}".into(), "limit"),
            ("{{ 9 ** (9 ** 9) }}".into(), "limit"),
        ] {
            let failure =
                Memory::with_files(&[("itself", "{% extends 'itself' %}")]).failure(&source);
            assert!(failure.lines().next().unwrap().contains(expected), "{failure}");
        }
    });
}

#[test]
fn large_views_compare_within_the_limit() {
    let source = "{% set a, b = dict.fromkeys(range(6000)), dict.fromkeys(range(6000)) %}\
        {{ a.items() == b.items() }} {{ (1, none) in a.items() }} {{ (1, 2) in a.items() }}";
    assert_eq!(Memory::default().render(source).unwrap().text, "True True False");
}

#[test]
fn cycles_are_freed_when_the_render_ends() {
    struct Token;
    impl Dynamic for Token {
        fn type_name(&self) -> &'static str {
            "Token"
        }
    }
    for source in [
        "{% set t = token %}{% macro m() %}{% endmacro %}",
        "{% set l = [token] %}{% do l.append((l,)) %}",
        "{% set d = {'t': token} %}{% do d.update(get=d.get) %}{{ fails }}",
        "{% set n = namespace(t=token) %}{% for x in [n] %}{% set n.it = loop %}{% do loop.changed(loop) %}{% endfor %}",
        "{% set t = token %}{% set me = self %}",
        "{% set t = token %}{% import 'lib' as lib with context %}",
    ] {
        let token = Rc::new(Token);
        let mut host = Memory::with_files(&[("lib", "{% macro m() %}{% endmacro %}")]);
        let shared = token.clone();
        host.globals.insert("token", Box::new(move || Object::Dynamic(shared.clone())));
        assert_eq!(host.render(source).is_err(), source.contains("fails"), "{source}");
        drop(host);
        assert_eq!(Rc::strong_count(&token), 1, "{source}");
    }
}

#[test]
fn freezing_keeps_identity_and_kind_and_leaves_the_source_alone() {
    let source = map! { "list" => list![1] }.with_kind(MapKind::Ordered);
    let dict = Dict::from(source.clone());
    let list = dict.get_str("list").unwrap();
    let frozen = |object: Object| object.freeze().unwrap();
    assert_eq!(frozen(dict.clone().into()).as_map().unwrap().identity(), source.identity());

    list.as_list().unwrap().push(Object::Int(2)).unwrap();
    let both = frozen(vec![dict.into(), list].into());
    assert_eq!(both.repr(), "[OrderedDict([('list', [1, 2])]), [1, 2]]");
    let identity = |path| both.traverse(path, ":").unwrap().as_list().unwrap().identity();
    assert_eq!(identity("0:list"), identity("1"));
    assert_eq!(source, map! { "list" => list![1] });
}

#[test]
fn a_lazy_dict_computes_only_what_is_read() {
    struct Facts;
    impl LazyMap for Facts {
        fn get(&self, key: &str) -> Option<Value> {
            (key == "os").then(|| "Debian".into())
        }
        fn all(&self) -> Map {
            panic!("no template here needs every entry")
        }
    }
    let mut host = Memory::default();
    host.globals.insert("facts", Box::new(|| Dict::lazy(Facts).into()));
    let source = "{{ facts.os }} {{ facts['os'] }} {{ facts.get('x', 1) }} {{ 'os' in facts }}";
    assert_eq!(host.render(source).unwrap().text, "Debian Debian 1 True");
}

const _: fn() = || {
    fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<Template>();
};
