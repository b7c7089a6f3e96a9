//! The traits through which calls reach the rest of Brine. The `brine` crate plugs in their implementations.

mod files;
mod grains;
mod pillar;
mod progress;
mod renderer;

pub use files::*;
pub use grains::*;
pub use pillar::*;
pub use progress::*;
pub use renderer::*;
