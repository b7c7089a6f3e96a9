//! Python's `fnmatch`: `*`, `?` and `[...]`, with no escapes and no special meaning for `/`.

/// Whether all of `text` fits `pattern`. Case matters.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    // Only the latest `*` ever needs to take more.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, text));
        } else if let Some((c, rest)) = split_first(text)
            && let Some(after) = accept(pattern, c)
        {
            (pattern, text) = (after, rest);
        } else if pattern.is_empty() && text.is_empty() {
            return true;
        } else if let Some((after_star, taken)) = retry
            && let Some((_, rest)) = split_first(taken)
        {
            (pattern, text) = (after_star, rest);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// Whether `pattern` can match anything but itself.
pub fn has_wildcards(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut characters = text.chars();
    Some((characters.next()?, characters.as_str()))
}

/// The rest of `pattern`, if its first element matches `c`.
fn accept(pattern: &str, c: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '['
        && let Some((found, after)) = class(rest, c)
    {
        return found.then_some(after);
    }
    (first == '?' || first == c).then_some(rest)
}

/// Whether `c` is in the class, and what follows it. `None` if it never closes.
fn class(pattern: &str, c: char) -> Option<(bool, &str)> {
    let (negated, pattern) =
        pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
    let (end, _) = pattern.char_indices().skip(1).find(|(_, c)| *c == ']')?;
    let (mut members, after) = (pattern.get(..end)?, pattern.get(end + 1..)?);
    let mut found = false;
    while let Some((low, rest)) = split_first(members) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        found |= (low..=high).contains(&c);
        members = rest;
    }
    Some((found != negated, after))
}
