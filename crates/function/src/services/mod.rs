//! The traits through which calls reach the rest of Brine. The `brine` crate plugs in their implementations.

mod daemon;
mod files;
mod fleet;
mod grains;
mod master;
mod pillar;
mod progress;
mod renderer;
mod restart;

pub use daemon::*;
pub use files::*;
pub use fleet::*;
pub use grains::*;
pub use master::*;
pub use pillar::*;
pub use progress::*;
pub use renderer::*;
