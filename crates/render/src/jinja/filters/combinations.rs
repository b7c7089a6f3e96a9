//! The filters that Salt takes from Python's `itertools`.

use brine_diagnostic::{Result, bail};
use brine_jinja::{Args, Object};

use super::{expect_count, given};

/// How many items all the tuples of a result may hold together.
const MAX_ITEMS: usize = 10_000_000;

fn columns(first: &Object, args: Args) -> Result<Vec<Vec<Object>>> {
    [first].into_iter().chain(&args.only_positional()?).map(Object::to_vec).collect()
}

fn rows(columns: &[Vec<Object>], count: Option<usize>, fill: &Object) -> Object {
    let row = |index| {
        Object::tuple(Vec::from_iter(
            columns.iter().map(|column| column.get(index).unwrap_or(fill).clone()),
        ))
    };
    Object::generator((0..count.unwrap_or(0)).map(row).collect())
}

pub fn zip(value: Object, args: Args) -> Result<Object> {
    let columns = columns(&value, args)?;
    Ok(rows(&columns, columns.iter().map(Vec::len).min(), &Object::None))
}

pub fn zip_longest(value: Object, mut args: Args) -> Result<Object> {
    let fill = args.take("fillvalue").unwrap_or_default();
    let columns = columns(&value, args)?;
    Ok(rows(&columns, columns.iter().map(Vec::len).max(), &fill))
}

pub fn compress(value: Object, args: Args) -> Result<Object> {
    let pairs = value.iterate()?.zip(args.one("selectors")?.iterate()?);
    let kept = pairs.map(|(item, selector)| selector?.is_truthy()?.then_some(item).transpose());
    kept.filter_map(Result::transpose).collect::<Result<_>>().map(Object::generator)
}

pub fn product(value: Object, mut args: Args) -> Result<Object> {
    let repeat = args.take("repeat").as_ref().map_or(Ok(1), expect_count)?;
    let columns = columns(&value, args)?;
    let places = columns.iter().cycle().take(columns.len().saturating_mul(repeat));
    tuples(places, |_, _| true)
}

pub fn permutations(value: Object, args: Args) -> Result<Object> {
    let ([length], items) = (args.optional(["r"])?, value.to_vec()?);
    let length = given(length).as_ref().map_or(Ok(items.len()), expect_count)?;
    tuples(std::iter::repeat_n(&items, length), |chosen, next| !chosen.contains(&next))
}

pub fn combinations(value: Object, args: Args) -> Result<Object> {
    let (length, items) = (expect_count(&args.one("r")?)?, value.to_vec()?);
    let leaves_enough = |chosen: &[usize], next| items.len() - next >= length - chosen.len();
    tuples(std::iter::repeat_n(&items, length), |chosen, next| {
        chosen.last() < Some(&next) && leaves_enough(chosen, next)
    })
}

pub fn with_replacement(value: Object, args: Args) -> Result<Object> {
    let (length, items) = (expect_count(&args.one("r")?)?, value.to_vec()?);
    tuples(std::iter::repeat_n(&items, length), |chosen, next| chosen.last() <= Some(&next))
}

/// Every tuple with one item from each place, where `allowed` accepts each index after those chosen.
fn tuples<'a>(
    places: impl Iterator<Item = &'a Vec<Object>> + Clone,
    allowed: impl Fn(&[usize], usize) -> bool,
) -> Result<Object> {
    let (mut choices, mut work) = (vec![Vec::new()], 0);
    for place in places.clone() {
        let mut longer = Vec::new();
        for chosen in &choices {
            for next in (0..place.len()).filter(|next| allowed(chosen, *next)) {
                work += chosen.len() + 1;
                if work > MAX_ITEMS {
                    bail!("the result has more than {MAX_ITEMS} items");
                }
                longer.push([chosen.as_slice(), &[next]].concat());
            }
        }
        choices = longer;
        if choices.is_empty() {
            break;
        }
    }
    let items = |chosen: Vec<usize>| {
        chosen
            .into_iter()
            .zip(places.clone())
            .filter_map(|(index, place)| place.get(index).cloned())
    };
    Ok(Object::generator(
        choices.into_iter().map(|chosen| Object::tuple(Vec::from_iter(items(chosen)))).collect(),
    ))
}
