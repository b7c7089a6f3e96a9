//! Filters that pick from, transform or combine the items of a sequence.

use brine_diagnostic::{Result, bail, error};

use super::Path;
use crate::methods::{self, given};
use crate::{Args, Generator, Object, Runtime, View, limits};

pub fn first(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    value
        .iterate()?
        .next()
        .unwrap_or_else(|| Ok(rt.undefined("an empty sequence has no first item")))
}

pub fn last(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    if matches!(value, Object::Generator(_) | Object::Set(_)) {
        bail!("a {} has no last item; pass it through `list` first", value.type_name());
    }
    Ok(value.to_vec()?.pop().unwrap_or_else(|| rt.undefined("an empty sequence has no last item")))
}

pub fn random(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    match fastrand::choice(0..value.length()?) {
        Some(index) => rt.item(&value, &index.into())?.defined().cloned(),
        None => Ok(rt.undefined("an empty sequence has no item to choose")),
    }
}

pub fn reverse(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    if let Some(text) = value.as_str() {
        return Ok(value.same_kind(String::from_iter(text.chars().rev())));
    }
    let mut items = value.to_vec()?;
    items.reverse();
    let gives_list = matches!(value, Object::Generator(_) | Object::Set(_));
    Ok(if gives_list { items.into() } else { Object::generator(items) })
}

pub fn items(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    args.none()?;
    if value.is_undefined() {
        return Ok(Object::generator(Vec::new()));
    }
    Object::View(View::Items, value.expect_dict()?.clone()).to_vec().map(Object::generator)
}

pub fn join(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [separator, attribute] = args.optional(["d", "attribute"])?;
    let (separator, path) = (separator.unwrap_or_else(|| "".into()), Path::new(attribute.as_ref()));
    let items =
        value.to_vec()?.iter().map(|item| path.follow(rt, item)).collect::<Result<Vec<_>>>()?;
    if rt.autoescapes()
        && items.iter().chain([&separator]).any(|it| matches!(it, Object::Markup(_)))
    {
        return Ok(Object::Markup(
            methods::join(&items, &separator.escaped()?, Object::escaped)?.into(),
        ));
    }
    Ok(methods::join(&items, &separator.to_text()?, Object::to_text)?.into())
}

pub fn sum(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [attribute, start] = args.optional(["attribute", "start"])?;
    let (start, path) = (start.unwrap_or(Object::Int(0)), Path::new(attribute.as_ref()));
    if start.as_str().is_some() {
        bail!("text cannot be summed; use `join`");
    }
    value.iterate()?.try_fold(start, |total, item| total.plus(&path.follow(rt, &item?)?))
}

pub fn map(rt: &Runtime, value: Object, mut args: Args) -> Result<Object> {
    Ok(Generator::of(|results| {
        if !value.is_truthy()? {
            return Ok(());
        }
        if let Some(filter) = args.shift() {
            for item in value.to_vec()? {
                results.push(rt.filter(filter.expect_str()?, item, args.clone())?);
            }
            return Ok(());
        }
        let ([attribute], [default]) = args.bind(["attribute"], ["default"])?;
        let (path, default) = (Path::new(Some(&attribute)), given(default));
        for item in value.iterate()? {
            results.push(path.follow_or(rt, &item?, default.as_ref())?);
        }
        Ok(())
    }))
}

pub fn select_by_attribute(
    rt: &Runtime,
    value: &Object,
    mut args: Args,
    wanted: bool,
) -> Result<Object> {
    let attribute = args.shift().ok_or_else(|| error!("the name of the attribute is missing"))?;
    Ok(select(rt, value, Some(&attribute), args, wanted))
}

/// The items for which the test named by the first argument gives `wanted`.
pub fn select(
    rt: &Runtime,
    value: &Object,
    attribute: Option<&Object>,
    mut args: Args,
    wanted: bool,
) -> Object {
    let (path, test) = (Path::new(attribute), args.shift());
    Generator::of(|kept| {
        if !value.is_truthy()? {
            return Ok(());
        }
        for item in value.iterate()? {
            let item = item?;
            let subject = path.follow(rt, &item)?;
            let outcome = match &test {
                Some(test) => rt.test(test.expect_str()?, subject, args.clone())?,
                None => subject.is_truthy()?,
            };
            limits::check_items(kept.len())?;
            kept.extend((outcome == wanted).then_some(item));
        }
        Ok(())
    })
}

pub fn batch(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let ([size], [filler]) = args.bind(["linecount"], ["fill_with"])?;
    let (items, is_zero, size) = (value.to_vec()?, size.expect_int()? == 0, size.expect_count()?);
    // A size below 1 gives one batch of everything, and 0 an empty one before it.
    let mut batches = Vec::from_iter((is_zero && !items.is_empty()).then(Vec::new));
    batches.extend(items.chunks(if size == 0 { usize::MAX } else { size }).map(<[_]>::to_vec));
    if let (Some(last), Some(filler)) = (batches.last_mut(), given(filler)) {
        limits::check_items(size)?;
        last.resize(size.max(last.len()), filler);
    }
    Ok(Object::generator(batches.into_iter().map(Object::from).collect()))
}

pub fn slice(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let ([count], [filler]) = args.bind(["slices"], ["fill_with"])?;
    if count.expect_int()? == 0 {
        bail!("the count cannot be 0");
    }
    let (count, filler) = (count.expect_count()?, given(filler));
    limits::check_items(count)?;
    let mut items = value.to_vec()?.into_iter();
    let (size, longer) = (items.len() / count.max(1), items.len() % count.max(1));
    let column = |index| {
        let items = items.by_ref().take(size + usize::from(index < longer));
        items.chain(filler.clone().filter(|_| index >= longer)).collect()
    };
    Ok(Object::generator((0..count).map(column).collect()))
}
