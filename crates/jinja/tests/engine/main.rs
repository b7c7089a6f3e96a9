//! Tests of the engine through its public interface.

#[cfg(test)]
mod behaviour;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod recorded;
#[cfg(test)]
mod support;
