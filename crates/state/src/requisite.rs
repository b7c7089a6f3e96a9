//! The kinds of requisite, and the ways to name their targets.

use brine_function::Context;
use brine_value::{OneOrMany, Str, Value};

/// In rising precedence, which decides how far a dependent pulls its requisite forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Kind {
    /// In the order that a state's requisites are linked.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }

    pub fn named(keyword: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.keyword() == keyword)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u16);

impl Kinds {
    pub fn insert(&mut self, kind: Kind) {
        self.0 |= 1 << kind as u16;
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u16 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |kind| self.contains(*kind))
    }
}

/// One entry of a requisite's list: `pkg: nginx`, or a bare `nginx`.
pub(crate) struct Target<'a> {
    /// A state module, `sls`, or [`Target::ANY_MODULE`].
    pub module: &'a str,
    pub name: &'a Value,
}

impl<'a> Target<'a> {
    pub const ANY_MODULE: &'static str = "id";

    pub fn parse(entry: &'a Value) -> Option<Self> {
        match entry {
            Value::Str(_) => Some(Self { module: Self::ANY_MODULE, name: entry }),
            Value::Map(map) => {
                let (module, name) = map.get_index(0)?;
                Some(Self { module: module.as_str()?, name })
            }
            _ => None,
        }
    }
}

/// Whether a keyword holds a list of targets that `extend` adds to.
pub(crate) fn is_direct(keyword: &str) -> bool {
    keyword == "listen" || Kind::named(keyword).is_some()
}

/// The keywords that the `disabled_requisites` setting turns off.
pub(crate) fn disabled(cx: &Context) -> Vec<Str> {
    let setting = cx.config().raw.get("disabled_requisites");
    setting.and_then(|value| value.parse::<OneOrMany<Str>>().ok()).unwrap_or_default().0
}
