//! A `.repo` file, edited so that everything else in it stays as it was written.

use std::fmt;
use std::ops::Range;

use brine_value::{Map, Value};

pub struct RepoFile {
    lines: Vec<String>,
}

impl RepoFile {
    pub fn parse(text: &str) -> Self {
        Self { lines: text.lines().map(String::from).collect() }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| heading(line))
    }

    /// A section's options as text, and its `comments` as a list.
    pub fn options(&self, id: &str) -> Option<Map> {
        let body = self.body(id)?;
        let mut options = Map::new();
        for (key, span) in self.spans(body.clone()) {
            let lines: Vec<_> = self.lines.get(span)?.iter().map(|line| line.trim()).collect();
            options.insert(key, lines.join("\n").split_once('=')?.1.trim());
        }
        let comments =
            self.lines.get(body)?.iter().filter_map(|line| line.trim().strip_prefix('#'));
        let comments: Vec<_> = comments.map(str::trim_start).collect();
        options.extend((!comments.is_empty()).then(|| ("comments", Value::from(comments))));
        Some(options)
    }

    /// Sets or removes an option, adding the section if it is missing.
    pub fn set(&mut self, id: &str, key: &str, value: Option<&str>) {
        let body = self.body(id).unwrap_or_else(|| {
            self.lines.extend([format!("[{id}]"), String::new()]);
            self.lines.len() - 1..self.lines.len()
        });
        let spans = self.spans(body.clone());
        let end = spans.last().map_or(body.start, |(_, span)| span.end);
        let span =
            spans.into_iter().rfind(|(found, _)| found == key).map_or(end..end, |(_, span)| span);
        let text = value.map(|value| format!("{key}={}", value.trim().replace('\n', "\n ")));
        self.lines.splice(span, text.iter().flat_map(|text| text.lines()).map(String::from));
    }

    pub fn set_comments(&mut self, id: &str, comments: &[String]) {
        let Some(body) = self.body(id) else { return };
        let mut lines: Vec<_> = self.lines.drain(body.clone()).collect();
        lines.retain(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
        lines.extend(comments.iter().map(|comment| format!("# {comment}")).chain([String::new()]));
        self.lines.splice(body.start..body.start, lines);
    }

    pub fn remove(&mut self, id: &str) {
        while let Some(body) = self.body(id) {
            self.lines.drain(body.start - 1..body.end);
        }
    }

    /// The lines under a section's heading.
    fn body(&self, id: &str) -> Option<Range<usize>> {
        let start = self.lines.iter().position(|line| heading(line) == Some(id))? + 1;
        let length =
            self.lines.iter().skip(start).take_while(|line| heading(line).is_none()).count();
        Some(start..start + length)
    }

    /// Each option's lines. An indented line continues the one before it.
    fn spans(&self, body: Range<usize>) -> Vec<(String, Range<usize>)> {
        let mut spans: Vec<(String, Range<usize>)> = Vec::new();
        for (index, line) in self.lines.iter().enumerate().take(body.end).skip(body.start) {
            match (spans.last_mut(), line.split_once('=')) {
                _ if line.trim().is_empty() || line.trim().starts_with(['#', ';']) => {}
                (Some((_, span)), _) if line.starts_with([' ', '\t']) => span.end = index + 1,
                (_, Some((key, _))) => spans.push((key.trim().to_lowercase(), index..index + 1)),
                _ => {}
            }
        }
        spans
    }
}

fn heading(line: &str) -> Option<&str> {
    line.trim_end().strip_prefix('[')?.strip_suffix(']')
}

impl fmt::Display for RepoFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

#[cfg(test)]
mod tests {
    use brine_value::{list, map};

    use super::*;

    #[test]
    fn an_edit_touches_only_its_option() {
        let mut file =
            RepoFile::parse("# top\n[a]\nName = A\ngpgkey=one\n  two\n#note\n\n[b]\nname = B\n");
        let options = map! { "name" => "A", "gpgkey" => "one\ntwo", "comments" => list!["note"] };
        assert_eq!(file.options("a"), Some(options));
        file.set("a", "gpgkey", None);
        file.set("a", "baseurl", Some("x\ny"));
        assert_eq!(
            file.to_string(),
            "# top\n[a]\nName = A\nbaseurl=x\n y\n#note\n\n[b]\nname = B\n"
        );
        file.remove("a");
        assert_eq!(file.to_string(), "# top\n[b]\nname = B\n");
    }
}
