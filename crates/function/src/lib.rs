//! Declaring a function, binding its arguments, and the context it is called in.
//!
//! One declaration gives binding, type errors, "did you mean", `sys.doc` and the reference pages.
//!
//! ```text
//! /// Tells whether a path is a regular file.
//! #[function]
//! pub fn file_exists(
//!     /// The path to look at.
//!     path: PathBuf,
//! ) -> bool { path.is_file() }
//!
//! /// Makes sure that a file does not exist.
//! #[state]
//! pub fn absent(
//!     cx: &Context,
//!     /// The file to remove.
//!     name: PathBuf,
//! ) -> Result<Plan> {
//!     if !name.exists() {
//!         return Ok(Plan::unchanged("The file is absent already"));
//!     }
//!     Ok(Plan::change("The file would be removed", map! { "removed" => &name }, move |_cx, outcome| {
//!         fs::remove_file(&name).explain(|| format!("cannot remove {}", name.display()))?;
//!         outcome.changes.insert("removed", name);
//!         outcome.say("Removed the file");
//!         Ok(())
//!     }))
//! }
//!
//! pub static MODULES: &[Module] =
//!     &[Module { name: "file", doc: "Files and folders.", functions: &[FILE_EXISTS], states: &[ABSENT] }];
//! ```
//!
//! Each attribute leaves the Rust function as it is and adds a constant with its name in capitals. A first
//! parameter `cx: &Context` is optional. A function returns anything that converts to a value, or a
//! [`Reply`]; a state returns a [`Plan`]; either may be in a [`Result`]. An error fails the call or the state.
//!
//! | On the function | Meaning |
//! | --- | --- |
//! | `name = "true"`, `alias = "ipaddrs"` | the name that users write, and further ones |
//! | `unsupported = "a b"` | arguments that Salt honours and Brine refuses |
//! | `lenient` (functions) | an unknown argument warns instead of failing: Salt takes `**kwargs` there |
//! | `strict` (states) | an unknown argument fails instead of warning: Salt takes no `**kwargs` there |
//! | `watch = OTHER_STATE` (states) | the planner that `watch` and `listen` ask, given the same arguments |
//!
//! Parameters are in Salt's positional order, and have any [`FromValue`] type. `Option` and `OneOrMany` may be
//! left out, and `bool` defaults to false.
//!
//! | `#[arg(...)]` | Meaning |
//! | --- | --- |
//! | `default`, `default = EXPR` | used when the argument is left out, or is null and the type takes no null |
//! | `name = "type"`, `alias = "old"` | the name that users write, and further ones |
//! | `keyword` | never given by position |
//! | `rest` | the remaining positional arguments, as a `Vec` |
//! | `extra` | the remaining named arguments, as a `Map`; goes last |
//! | `flatten` | the fields of a struct that derives [`Args`], for shared or long lists |

extern crate self as brine_function;

mod bind;
mod comma_list;
mod command;
mod context;
mod declare;
mod library;
mod plan;
mod registry;
mod reply;
pub mod services;
mod shelf;
mod signature;

pub use bind::{Args, Arguments, Binder, Found};
pub use brine_diagnostic::{Diagnostic, Explain, Location, Result, bail, did_you_mean, error};
pub use brine_function_macros::{Args, function, state};
pub use brine_value::FromValue;
pub use comma_list::CommaList;
pub use context::{Context, RunningState, Scope, Session};
pub use declare::{Body, Function, Module, Returned, State};
pub use library::{Extensions, Library, Search, Sort};
pub use plan::{Action, Outcome, Plan, Verdict};
pub use registry::Registry;
pub use reply::Reply;
pub use shelf::Shelf;
pub use signature::{Entry, Parameter, Parameters, Role, Signature, accepts, is_required};

/// What nearly every file of a module uses.
pub mod prelude {
    pub use brine_value::{
        FromValue, List, Map, OneOrMany, Str, TypeError, Value, choice, list, map,
    };

    pub use crate::{
        Args, Arguments, CommaList, Context, Diagnostic, Explain, Outcome, Plan, Reply, Result,
        Verdict, bail, error, function, state,
    };
}
