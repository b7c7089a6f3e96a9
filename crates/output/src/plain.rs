//! The outputters that print lines of text.

use brine_value::pretty::pprint;
use brine_value::{List, Map, Value, split_lines};

use crate::nested::sorted_entries;
use crate::palette::push_line;
use crate::{Colour, Settings};

/// Each line starts with its minion's name.
pub fn txt(data: &Value) -> String {
    let Value::Map(returns) = data else {
        return data.as_str().map_or_else(|| pprint(data, 1), String::from);
    };
    let mut out = String::new();
    for (minion, value) in returns {
        match value {
            Value::Str(text) => {
                split_lines(text).for_each(|line| push_line!(out, "{minion}: {line}"))
            }
            _ => push_line!(out, "{minion}: {}", without_ordered_maps(value)),
        }
    }
    out
}

/// The values alone, a line for each item, for shell loops.
pub fn values_only(data: &Value) -> String {
    let values: Vec<_> =
        data.as_map().map_or_else(|| vec![data], |returns| returns.values().collect());
    let items = values.into_iter().flat_map(Value::as_items);
    items.map(|item| without_ordered_maps(item).to_string()).collect::<Vec<_>>().join("\n")
}

/// For minions that did not answer.
pub fn no_return(data: &Value, settings: &Settings) -> String {
    fn write(out: &mut String, value: &Value, margin: usize, settings: &Settings) {
        let paint =
            |colour, text: &str| settings.palette.paint(colour, format!("{:margin$}{text}", ""));
        if let Value::Map(map) = value {
            for (key, value) in sorted_entries(map) {
                push_line!(out, "{}:", paint(Colour::Cyan, &key.to_text()));
                write(out, value, margin + 4, settings);
            }
        } else if let Value::Str(text) = value {
            text.split('\n').for_each(|line| push_line!(out, "{}", paint(Colour::Red, line)));
        }
    }
    let mut out = String::new();
    write(&mut out, data, 0, settings);
    out
}

/// Salt's outputters see every map as a plain one.
pub fn without_ordered_maps(value: &Value) -> Value {
    match value {
        Value::List(list) => {
            list.iter().map(without_ordered_maps).collect::<List>().with_kind(list.kind()).into()
        }
        Value::Map(map) => {
            map.iter().map(|(key, item)| (key, without_ordered_maps(item))).collect::<Map>().into()
        }
        scalar => scalar.clone(),
    }
}
