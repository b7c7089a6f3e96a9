//! A Jinja 3.1 engine with Python's semantics.
//!
//! [`Template::parse`] turns text into a template that threads can share. A [`Runtime`] renders it,
//! and asks a [`Host`] for everything that is not Jinja's own: other templates, variables, and
//! further filters and tests.
//!
//! ```text
//! let template = Template::parse("hello.j2", "Hello {{ name }}", &Syntax::default())?;
//! let text = Runtime::new(&host, Options::default()).render(&template)?.text;
//! ```
//!
//! The tags `load_yaml`, `load_json`, `load_text` and their `import_*` forms pass their text to the
//! host's filter `load_yaml`, `load_json` or `load_text`.

mod args;
mod eval;
mod format;
mod host;
mod library;
mod limits;
mod methods;
mod object;
mod syntax;

pub use args::Args;
pub use eval::{Options, Rendered, Runtime, SourceMap};
pub use host::{Dynamic, Host, LazyMap, Loaded};
pub use limits::Tally;
pub use methods::with_ascii_digits;
pub use object::{Dict, Freezer, Generator, Iter, List, Object, Range, Undefined, View};
pub use syntax::{Syntax, Template};
