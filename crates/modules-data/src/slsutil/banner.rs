//! A boxed comment for the top of a managed file.

use brine_function::prelude::*;

#[derive(Args)]
pub struct Layout {
    /// The width in characters.
    #[arg(default = 72)]
    width: u16,
    /// What starts and ends each line.
    #[arg(default = "#")]
    commentchar: String,
    /// The character of the top and bottom lines.
    #[arg(default = "#")]
    borderchar: String,
    /// A line to put before the box, such as `/*`.
    blockstart: Option<String>,
    /// A line to put after the box.
    blockend: Option<String>,
}

// The two default texts are Salt's, since any other would change every file that carries them.
/// Returns a boxed comment which says that a file is managed.
#[function]
pub fn banner(
    #[arg(flatten)] layout: Layout,
    /// The centred heading.
    #[arg(default = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT")]
    title: String,
    /// The text below it.
    #[arg(
        default = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
    )]
    text: String,
    /// Whether to end with a line break.
    newline: bool,
) -> Result<String> {
    let length = |text: &str| text.chars().count();
    let (width, mark) = (usize::from(layout.width), &layout.commentchar);
    let (left, right) = (mark.trim_end(), mark.trim());
    let Some(room @ 1..) = width.checked_sub(length(left) + length(right) + 2) else {
        bail!("a width of {width} leaves no room for text");
    };
    let rule = String::from_iter(layout.borderchar.chars().take(1)).repeat(room + 2);
    let border = format!("{mark}{rule}{right}");
    let blank = format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(2 * length(mark))));
    let framed = |line: String| format!("{left} {line:room$} {right}");
    // Python's `str.center` puts an odd space on the left if the width is odd too.
    let centred = |line: String| {
        let spare = room.saturating_sub(length(&line));
        " ".repeat(spare / 2 + (spare & room & 1)) + &line
    };

    let mut lines = Vec::from_iter(layout.blockstart.clone());
    lines.extend([border.clone(), blank.clone()]);
    lines.extend(wrap(&title, room).into_iter().map(centred).map(framed));
    lines.push(blank);
    lines.extend(wrap(&text, room).into_iter().map(framed));
    lines.push(border);
    lines.extend(layout.blockend.clone());
    Ok(lines.join("\n") + if newline { "\n" } else { "" })
}

/// Fills lines greedily, breaking at spaces, after hyphens, and inside a word that is too long.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let text = text.replace(['\n', '\t', '\r'], " ");
    let (mut lines, mut line) = (Vec::new(), String::new());
    for piece in text.split_inclusive([' ', '-']) {
        let length = piece.trim_end().chars().count();
        let overflows = line.chars().count() + length > width;
        if overflows && (1..=width).contains(&length) {
            lines.push(std::mem::take(&mut line));
        }
        for letter in piece.chars() {
            if letter != ' ' && line.chars().count() >= width {
                lines.push(std::mem::take(&mut line));
            }
            line.push(letter);
        }
    }
    lines.push(line);
    lines.iter().map(|line| line.trim_end().to_owned()).filter(|line| !line.is_empty()).collect()
}
