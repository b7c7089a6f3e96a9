//! Compound targets such as `web* and not G@os:Arch`, and the nodegroups that they may name.

use std::iter::Peekable;
use std::vec;

use brine_value::{Map, Value};

use crate::{Kind, Target, TargetError};

const MAX_DEPTH: usize = 64;
const MAX_WORDS: usize = 100_000;
const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

pub fn parse(words: Vec<String>, nodegroups: &Map) -> Result<Target, TargetError> {
    let mut expanded = Vec::new();
    expand(words, nodegroups, 0, &mut expanded)?;
    let mut parser = Parser { words: expanded.into_iter().peekable() };
    let target = parser.any(0)?;
    match parser.words.next() {
        None => Ok(target),
        extra => Err(unexpected("`and` or `or`", extra)),
    }
}

/// A compound target's words with each nodegroup spelt out, for minions, which do not know the master's groups.
pub fn without_nodegroups(
    expression: &Value,
    nodegroups: &Map,
) -> Result<Vec<String>, TargetError> {
    let mut expanded = Vec::new();
    expand(words(expression), nodegroups, 0, &mut expanded).map(|()| expanded)
}

pub fn words(expression: &Value) -> Vec<String> {
    match expression {
        Value::List(words) => words.iter().map(Value::to_string).collect(),
        _ => expression.to_text().split_whitespace().map(String::from).collect(),
    }
}

fn expand(
    words: Vec<String>,
    nodegroups: &Map,
    depth: usize,
    expanded: &mut Vec<String>,
) -> Result<(), TargetError> {
    if depth > MAX_DEPTH || expanded.len() > MAX_WORDS {
        return Err(TargetError::TooDeep);
    }
    for word in words {
        let Some(name) = word.strip_prefix("N@") else {
            expanded.push(word);
            continue;
        };
        let definition =
            nodegroups.step(name).ok_or_else(|| TargetError::UnknownNodegroup(name.into()))?;
        let members = nodegroup_words(definition);
        // Salt pastes in a group that stands alone without brackets, and fleets rely on what that matches.
        let bracketed = depth > 0 || members.iter().any(|word| word.starts_with("N@"));
        expanded.extend(bracketed.then(|| "(".into()));
        expand(members, nodegroups, depth + 1, expanded)?;
        expanded.extend(bracketed.then(|| ")".into()));
    }
    Ok(())
}

/// A nodegroup of plain words is a list of ids, or a regular expression if it looks like one.
fn nodegroup_words(definition: &Value) -> Vec<String> {
    let words = words(definition);
    let is_plain = |word: &String| {
        !OPERATORS.contains(&word.as_str()) && !word.contains('*') && engine(word).is_none()
    };
    if !words.iter().all(is_plain) {
        return words;
    }
    let joined = words.join(",");
    let is_regex = joined.contains(['(', ')', '[', ']', '{', '}', '\\', '?']);
    vec![format!("{}@{joined}", if is_regex { 'E' } else { 'L' })]
}

struct Parser {
    words: Peekable<vec::IntoIter<String>>,
}

impl Parser {
    fn any(&mut self, depth: usize) -> Result<Target, TargetError> {
        let mut targets = vec![self.all(depth)?];
        while self.take("or") {
            targets.push(self.all(depth)?);
        }
        Ok(Target::Any(targets))
    }

    fn all(&mut self, depth: usize) -> Result<Target, TargetError> {
        let mut targets = vec![self.one(depth)?];
        // `a not b` means `a and not b`.
        while self.take("and") || self.words.peek().is_some_and(|word| word == "not") {
            targets.push(self.one(depth)?);
        }
        Ok(Target::All(targets))
    }

    fn one(&mut self, depth: usize) -> Result<Target, TargetError> {
        if depth > MAX_DEPTH {
            return Err(TargetError::TooDeep);
        }
        if self.take("not") {
            return Ok(Target::Not(Box::new(self.one(depth + 1)?)));
        }
        if self.take("(") {
            let inner = self.any(depth + 1)?;
            return if self.take(")") {
                Ok(inner)
            } else {
                Err(unexpected("`)`", self.words.next()))
            };
        }
        match self.words.next() {
            Some(word) if !OPERATORS.contains(&word.as_str()) => simple(&word),
            other => Err(unexpected("a target", other)),
        }
    }

    fn take(&mut self, operator: &str) -> bool {
        self.words.next_if(|word| word == operator).is_some()
    }
}

fn unexpected(expected: &'static str, found: Option<String>) -> TargetError {
    let found = found.map_or_else(|| "the end".into(), |word| format!("`{word}`"));
    TargetError::Syntax { expected, found }
}

fn simple(word: &str) -> Result<Target, TargetError> {
    let Some((letter, delimiter, pattern)) = engine(word) else {
        return Ok(Target::Glob(word.into()));
    };
    let kind = match letter {
        'G' => Kind::Grain,
        'P' => Kind::GrainPcre,
        'I' => Kind::Pillar,
        'J' => Kind::PillarPcre,
        'L' => Kind::List,
        'S' => Kind::Ipcidr,
        'E' => Kind::Pcre,
        _ => return Err(TargetError::UnsupportedEngine(word.into())),
    };
    Target::parse(kind, &pattern.into(), delimiter, &Map::new())
}

/// Splits `G@pattern`, or `G|@pattern` with its own delimiter.
fn engine(word: &str) -> Option<(char, &str, &str)> {
    let (prefix, pattern) = word.split_once('@').filter(|(_, pattern)| !pattern.is_empty())?;
    let mut characters = prefix.chars();
    let letter = characters.next().filter(|letter| "GPIJLNSERTM".contains(*letter))?;
    match characters.as_str() {
        "" => Some((letter, ":", pattern)),
        delimiter if "GPIJ".contains(letter) && delimiter.chars().count() == 1 => {
            Some((letter, delimiter, pattern))
        }
        _ => None,
    }
}
