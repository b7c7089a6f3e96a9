//! The functions that every template sees.

use std::cell::Cell;
use std::rc::Rc;

use brine_diagnostic::{Result, bail};

use crate::methods::{self, capitalize};
use crate::{Args, Dict, Dynamic, List, Object, Range, Runtime, limits};

const FILLER_WORDS: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor \
    incididunt ut labore et dolore magna aliqua enim ad minim veniam quis nostrud ullamco laboris nisi";

pub fn global(name: &str) -> Option<Object> {
    let function: fn(Args) -> Result<Object> = match name {
        "dict" => return Some(Object::dynamic(DictClass)),
        "range" => range,
        "namespace" => |args| Ok(Object::dynamic(Namespace(new_dict(args)?))),
        "cycler" => cycler,
        "joiner" => joiner,
        "lipsum" => lipsum,
        _ => return None,
    };
    let name = brine_value::Str::new(name);
    Some(Object::function(move |_, args| {
        function(args).map_err(|error| error.context(format_args!("`{name}`")))
    }))
}

fn new_dict(args: Args) -> Result<Dict> {
    let dict = Dict::new();
    dict.update(args).map(|()| dict)
}

fn range(args: Args) -> Result<Object> {
    let bounds =
        args.only_positional()?.iter().map(Object::expect_int).collect::<Result<Vec<_>>>()?;
    let range = match bounds[..] {
        [stop] => Range { start: 0, stop, step: 1 },
        [start, stop] => Range { start, stop, step: 1 },
        [_, _, 0] => bail!("the step cannot be zero"),
        [start, stop, step] => Range { start, stop, step },
        _ => bail!("it takes one to three integers"),
    };
    if range.count() > limits::RANGE_ITEMS {
        bail!("the sandbox allows no more than {} items", limits::RANGE_ITEMS);
    }
    Ok(Object::Range(Rc::new(range)))
}

fn joiner(args: Args) -> Result<Object> {
    let [separator] = args.optional(["sep"])?;
    let replies = List::from(vec!["".into(), separator.unwrap_or_else(|| ", ".into())]);
    let next = Cell::new(0);
    Ok(Object::function(move |_, args| {
        args.none().map(|()| replies.get(next.replace(1)).unwrap_or_default())
    }))
}

fn lipsum(args: Args) -> Result<Object> {
    let [paragraphs, html, least, most] = args.optional(["n", "html", "min", "max"])?;
    let count = |given: Option<Object>, default| given.map_or(Ok(default), |it| it.expect_count());
    let (paragraphs, least, most) = (count(paragraphs, 5)?, count(least, 20)?, count(most, 100)?);
    limits::check_items(paragraphs.saturating_mul(most))?;
    if least >= most {
        bail!("`min` must be less than `max`");
    }
    let vocabulary = Vec::from_iter(FILLER_WORDS.split(' '));
    let paragraph = |_| {
        let words = (0..fastrand::usize(least..most))
            .filter_map(|_| fastrand::choice(&vocabulary).copied());
        let sentence = |words: &[&str]| capitalize(&words.join(" ")) + ".";
        Vec::from_iter(Vec::from_iter(words).chunks(12).map(sentence)).join(" ")
    };
    let paragraphs = (0..paragraphs).map(paragraph);
    Ok(match html.map_or(Ok(true), |html| html.is_truthy())? {
        true => Object::Markup(
            Vec::from_iter(paragraphs.map(|it| format!("<p>{it}</p>"))).join("\n").into(),
        ),
        false => Vec::from_iter(paragraphs).join("\n\n").into(),
    })
}

/// `dict`, which can be called and also has `dict.fromkeys`.
struct DictClass;

impl Dynamic for DictClass {
    fn type_name(&self) -> &'static str {
        "type"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok(methods::attribute(&Dict::new().into(), name).filter(|_| name == "fromkeys"))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _rt: &Runtime, args: Args) -> Result<Object> {
        new_dict(args).map(Object::Dict).map_err(|error| error.context("`dict`"))
    }

    fn repr(&self) -> Result<String> {
        Ok("<class 'dict'>".into())
    }
}

/// The one kind of object whose attributes `set` can change.
pub struct Namespace(Dict);

impl Namespace {
    pub fn set(&self, name: &str, value: Object) -> Result<()> {
        self.0.insert(name.into(), value)
    }
}

impl Dynamic for Namespace {
    fn type_name(&self) -> &'static str {
        "Namespace"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok(self.0.get_str(name))
    }

    fn repr(&self) -> Result<String> {
        Ok(format!("<Namespace {}>", Object::Dict(self.0.clone()).repr()?))
    }
}

#[derive(Clone)]
struct Cycler {
    items: List,
    position: Rc<Cell<usize>>,
}

fn cycler(args: Args) -> Result<Object> {
    let items = List::from(args.only_positional()?);
    if items.is_empty() {
        bail!("it needs at least one item");
    }
    Ok(Object::dynamic(Cycler { items, position: Rc::default() }))
}

impl Dynamic for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        let Self { items, position } = self.clone();
        Ok(match name {
            "current" => items.get(position.get()),
            "items" => Some(Object::Tuple(items)),
            "pos" => Some(position.get().into()),
            "reset" => Some(Object::function(move |_, args| {
                args.none().map(|()| position.set(0)).map(Object::from)
            })),
            "next" => Some(Object::function(move |_, args| {
                args.none()?;
                Ok(items
                    .get(position.replace((position.get() + 1) % items.len()))
                    .unwrap_or_default())
            })),
            _ => None,
        })
    }
}
