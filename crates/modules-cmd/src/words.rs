//! Splitting a command into words without a shell.

use brine_function::{Result, bail};

/// Splits as Python's `shlex.split` does: quotes and backslashes group, and nothing else is special.
pub fn split_words(line: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && matches!(character, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => {
                let Some(escaped) = characters.next() else {
                    bail!("the command ends in a backslash")
                };
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ => word.push(character),
        }
    }
    if let Some(quote) = quote {
        bail!("the command has a {quote} that is never closed");
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group() {
        let words = split_words(r##"a\ b 'c\' "d\"\e"f '' #g|h"##).unwrap();
        assert_eq!(words, ["a b", r"c\", r#"d"\ef"#, "", "#g|h"]);
    }

    #[test]
    fn unfinished_words_are_refused() {
        assert!(split_words("echo 'a").is_err());
        assert!(split_words(r"echo a\").is_err());
    }
}
