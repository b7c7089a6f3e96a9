//! Lists of records as tables.

use brine_function::Args;
use brine_value::{Value, choice};

use crate::nested::sorted_entries;
use crate::palette::push_line;
use crate::{Colour, Settings};

choice! { enum Justify { Centre = "center", Left = "left", Right = "right" } }

#[derive(Args)]
pub struct Style {
    /// The character that rules are drawn with.
    #[arg(name = "out.table.row_delimiter", default = "-")]
    rule: String,
    /// What stands between cells.
    #[arg(name = "out.table.delim", default = " | ")]
    between: String,
    /// What starts a line.
    #[arg(name = "out.table.prefix", default = "| ")]
    prefix: String,
    /// What ends a line.
    #[arg(name = "out.table.suffix", default = " |")]
    suffix: String,
    /// Where text sits in its cell.
    #[arg(name = "out.table.justify", default = Justify::Centre)]
    justify: Justify,
    /// Whether a rule follows every row, and not just the heading.
    #[arg(name = "out.table.separate_rows", default = true)]
    separate_rows: bool,
    /// The width at which cells wrap.
    #[arg(name = "out.table.width", default = 50)]
    width: usize,
}

pub fn format(data: &Value, settings: &Settings) -> String {
    let mut out = String::new();
    write_tables(&mut out, data, 0, settings);
    out
}

fn write_tables(out: &mut String, data: &Value, margin: usize, settings: &Settings) {
    match data {
        Value::List(records) => write_table(out, records, margin + 4, settings),
        Value::Map(map) => {
            for (key, value) in sorted_entries(map) {
                push_line!(out, "{:margin$}{}:", "", settings.palette.paint(Colour::DarkGray, key));
                push_line!(
                    out,
                    "{:margin$}{}",
                    "",
                    settings.palette.paint(Colour::DarkGray, "----------")
                );
                write_tables(
                    out,
                    value,
                    if value.as_list().is_some() { margin } else { margin + 4 },
                    settings,
                );
            }
        }
        _ => {}
    }
}

fn write_table(out: &mut String, records: &[Value], margin: usize, settings: &Settings) {
    let style = &settings.table;
    let heading = records.first().and_then(Value::as_map).map(|first| {
        sorted_entries(first)
            .into_iter()
            .map(|(key, _)| title_case(&key.to_text().replace('_', " ")))
            .collect()
    });
    let has_heading = heading.is_some();
    let wrap = |cell: &String| wrapped(&settings.defused(cell), style.width);
    let rows: Vec<Vec<Vec<String>>> = heading
        .into_iter()
        .chain(records.iter().map(cells))
        .map(|row| row.iter().map(wrap).collect())
        .collect();
    let Some(columns) = rows.iter().map(Vec::len).max() else { return };
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .flatten()
            .map(|line| line.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..columns).map(|column| widest(column).unwrap_or(0)).collect();

    let frame =
        style.prefix.len() + style.suffix.len() + style.between.len() * columns.saturating_sub(1);
    let rule = style.rule.repeat(frame + widths.iter().sum::<usize>());
    let rule = format!("{:margin$}{}", "", settings.palette.paint(Colour::LightGray, rule));
    if style.separate_rows {
        push_line!(out, "{rule}");
    }
    for (index, row) in rows.iter().enumerate() {
        for line in 0..row.iter().map(Vec::len).max().unwrap_or(0) {
            let text = |column: usize| {
                row.get(column).and_then(|cell| cell.get(line)).map_or("", String::as_str)
            };
            let cells: Vec<_> = (0..)
                .zip(&widths)
                .map(|(column, &width)| pad(text(column), width, style.justify))
                .collect();
            let line = format!("{}{}{}", style.prefix, cells.join(&style.between), style.suffix);
            push_line!(out, "{:margin$}{}", "", settings.palette.paint(Colour::White, line));
        }
        if style.separate_rows || (has_heading && index == 0) {
            push_line!(out, "{rule}");
        }
    }
}

fn cells(record: &Value) -> Vec<String> {
    match record {
        Value::Map(map) => {
            sorted_entries(map).into_iter().map(|(_, cell)| cell.to_string()).collect()
        }
        Value::List(cells) => cells.iter().map(Value::to_string).collect(),
        scalar => vec![scalar.to_string()],
    }
}

fn wrapped(cell: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(cell, options).into_iter().map(String::from).collect()
}

fn pad(text: &str, width: usize, justify: Justify) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let left = match justify {
        Justify::Left => 0,
        Justify::Right => spare,
        // Python gives the odd space to the left only in an odd width.
        Justify::Centre => (spare + width % 2) / 2,
    };
    format!("{}{text}{}", " ".repeat(left), " ".repeat(spare - left))
}

fn title_case(text: &str) -> String {
    let mut inside_word = false;
    let cased = |c: char| {
        let continues = std::mem::replace(&mut inside_word, c.is_alphabetic());
        if continues { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    text.chars().map(cased).collect()
}
