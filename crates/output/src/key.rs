//! Keys by their standing, as `salt-key` lists them.

use brine_value::Value;

use crate::nested::sorted_entries;
use crate::palette::push_line;
use crate::{Colour, Settings};

pub fn format(data: &Value, settings: &Settings) -> Option<String> {
    let mut out = String::new();
    for (standing, keys) in sorted_entries(data.as_map()?) {
        let (title, title_colour, colour) = match standing.as_str()? {
            "minions" => ("Accepted Keys:", Colour::LightGreen, Colour::Green),
            "minions_pre" => ("Unaccepted Keys:", Colour::LightRed, Colour::Red),
            "minions_denied" => ("Denied Keys:", Colour::LightMagenta, Colour::Magenta),
            "minions_rejected" => ("Rejected Keys:", Colour::LightBlue, Colour::Blue),
            "local" => ("Local Keys:", Colour::LightMagenta, Colour::Magenta),
            _ => return None,
        };
        let lines: Vec<String> = match keys {
            Value::Map(keys) => {
                sorted_entries(keys).into_iter().map(|(id, key)| format!("{id}:  {key}")).collect()
            }
            Value::List(ids) => {
                let mut ids = ids.to_vec();
                ids.sort_by(Value::total_cmp);
                ids.iter().map(Value::to_string).collect()
            }
            _ => return None,
        };
        push_line!(out, "{}", settings.palette.paint(title_colour, title));
        lines.iter().for_each(|line| {
            push_line!(out, "{}", settings.palette.paint(colour, settings.defused(line)))
        });
    }
    Some(out)
}
