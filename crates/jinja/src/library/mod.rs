//! Jinja's own filters, tests and globals.

mod globals;
mod html;
mod numbers;
mod ordering;
mod predicates;
mod sequences;
mod text;
mod urlize;
mod wrap;

use brine_diagnostic::Result;
pub use globals::{Namespace, global};
pub use html::{strip_tags, unescape};
pub use predicates::{TEST_NAMES, test};

use crate::methods::flag;
use crate::{Args, Object, Runtime};

type Filter = fn(&Runtime, Object, Args) -> Result<Object>;

/// Defines a lookup function and the list of the names that it knows.
macro_rules! table {
    ($find:ident -> $entry:ty, $names:ident; $($($name:literal)|+ => $value:expr,)*) => {
        pub const $names: &[&str] = &[$($($name,)+)*];

        pub fn $find(name: &str) -> Option<$entry> {
            Some(match name {
                $($($name)|+ => $value,)*
                _ => return None,
            })
        }
    };
}
use table;

table! {
    filter -> Filter, FILTER_NAMES;
    "abs" => numbers::abs,
    "attr" => attr,
    "batch" => sequences::batch,
    "capitalize" => |_, value, args| text::recase(&value, args, crate::methods::capitalize),
    "center" => text::center,
    "count" | "length" => |_, value, args| args.none().and(value.length()).map(Object::from),
    "d" | "default" => default,
    "dictsort" => ordering::dictsort,
    "e" | "escape" => |_, value, args| args.none().and(value.escaped()).map(Object::Markup),
    "filesizeformat" => numbers::filesizeformat,
    "first" => sequences::first,
    "float" => numbers::float,
    "forceescape" => |_, value, args| args.none().and(Object::Str(value.to_text()?).escaped()).map(Object::Markup),
    "format" => text::format,
    "groupby" => ordering::groupby,
    "indent" => text::indent,
    "int" => numbers::int,
    "items" => sequences::items,
    "join" => sequences::join,
    "last" => sequences::last,
    "list" => |_, value, args| args.none().and(value.to_vec()).map(Object::from),
    "lower" => |_, value, args| text::recase(&value, args, text::lowercase),
    "map" => sequences::map,
    "max" => |rt, value, args| ordering::extreme(rt, &value, args, |new, best| best.less_than(new)),
    "min" => |rt, value, args| ordering::extreme(rt, &value, args, Object::less_than),
    "pprint" => text::pprint,
    "random" => sequences::random,
    "reject" => |rt, value, args| Ok(sequences::select(rt, &value, None, args, false)),
    "rejectattr" => |rt, value, args| sequences::select_by_attribute(rt, &value, args, false),
    "replace" => text::replace,
    "reverse" => sequences::reverse,
    "round" => numbers::round,
    "safe" => |_, value, args| args.none().and(value.to_text()).map(Object::Markup),
    "select" => |rt, value, args| Ok(sequences::select(rt, &value, None, args, true)),
    "selectattr" => |rt, value, args| sequences::select_by_attribute(rt, &value, args, true),
    "slice" => sequences::slice,
    "sort" => ordering::sort,
    "string" => |_, value, args| args.none().and(value.to_text()).map(|text| value.same_kind(text)),
    "striptags" => |_, value, args| args.none().and(value.to_text()).map(|text| strip_tags(&text).into()),
    "sum" => sequences::sum,
    "title" => text::title,
    "tojson" => html::tojson,
    "trim" => |_, value, args| Ok(value.same_kind(crate::methods::strip(&value.to_text()?, args, true, true)?)),
    "truncate" => text::truncate,
    "unique" => ordering::unique,
    "upper" => |_, value, args| text::recase(&value, args, text::uppercase),
    "urlencode" => html::urlencode,
    "urlize" => urlize::urlize,
    "wordcount" => text::wordcount,
    "wordwrap" => wrap::wordwrap,
    "xmlattr" => html::xmlattr,
}

fn default(_: &Runtime, value: Object, args: Args) -> Result<Object> {
    let [fallback, if_false] = args.optional(["default_value", "boolean"])?;
    let falls_back = value.is_undefined() || (flag(if_false)? && !value.is_truthy()?);
    Ok(if falls_back { fallback.unwrap_or_else(|| "".into()) } else { value })
}

fn attr(rt: &Runtime, value: Object, args: Args) -> Result<Object> {
    let name = args.one("name")?.to_text()?;
    Ok(rt.find_attribute(&value, &name)?.unwrap_or_else(|| rt.missing_member(&value, &name)))
}

/// The `attribute` argument of a filter: a path such as `address.lines.0`.
struct Path(Vec<Object>);

impl Path {
    fn new(attribute: Option<&Object>) -> Self {
        let step = |step: &str| step.parse::<usize>().map_or_else(|_| step.into(), Object::from);
        Self(match attribute {
            None | Some(Object::None) => Vec::new(),
            Some(Object::Str(path) | Object::Markup(path)) => path.split('.').map(step).collect(),
            Some(key) => vec![key.clone()],
        })
    }

    fn follow(&self, rt: &Runtime, item: &Object) -> Result<Object> {
        self.follow_or(rt, item, None)
    }

    fn follow_or(&self, rt: &Runtime, item: &Object, default: Option<&Object>) -> Result<Object> {
        self.0.iter().try_fold(item.clone(), |item, step| {
            let found = rt.item(&item, step)?;
            Ok(default.filter(|_| found.is_undefined()).cloned().unwrap_or(found))
        })
    }
}
