//! JSON as Python reads and writes it: with `NaN`, `Infinity` and integers of any size.

mod dump;
mod load;

pub use dump::{DumpOptions, dump, dump_in_pieces, dump_within_limit, write_string};
pub use load::{load, load_prefix};
