//! Splitting a file of SQL into statements.

/// Drops comments, except the `/*!` kind that the server runs, and follows `DELIMITER` lines.
pub fn statements(script: &str) -> Vec<String> {
    let (mut all, mut current) = (Vec::new(), String::new());
    let (mut rest, mut delimiter) = (script, ";");
    while let Some(first) = rest.chars().next() {
        let line = || rest.split('\n').next().unwrap_or(rest);
        let is_dashes = rest
            .strip_prefix("--")
            .is_some_and(|after| after.chars().next().is_none_or(char::is_whitespace));
        let length = if rest.get(..10).is_some_and(|word| word.eq_ignore_ascii_case("delimiter "))
            && current.trim().is_empty()
        {
            delimiter = line().split_whitespace().nth(1).unwrap_or(delimiter);
            line().len()
        } else if rest.starts_with(delimiter) {
            all.push(std::mem::take(&mut current));
            delimiter.len()
        } else if first == '#' || is_dashes {
            line().len()
        } else if rest.starts_with("/*") && !rest.starts_with("/*!") && !rest.starts_with("/*M!") {
            current.push(' ');
            rest[2..].find("*/").map_or(rest.len(), |end| end + 4)
        } else {
            let length = if matches!(first, '\'' | '"' | '`') {
                quoted_length(rest, first)
            } else {
                first.len_utf8()
            };
            current += &rest[..length];
            length
        };
        rest = &rest[length..];
    }
    all.push(current);
    all.iter()
        .map(|statement| statement.trim().to_owned())
        .filter(|statement| !statement.is_empty())
        .collect()
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        if character == quote {
            return index + 1;
        }
        if character == '\\' && quote != '`' {
            characters.next();
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::statements;

    #[test]
    fn splits_outside_quotes_and_comments() {
        let script = "a 'x;\\'y'; -- no;\nb /* ; */`;`;\nDELIMITER //\nc; d//\n# e;\n/*!40101 f */";
        assert_eq!(statements(script), ["a 'x;\\'y'", "b  `;`", "c; d", "/*!40101 f */"]);
    }
}
