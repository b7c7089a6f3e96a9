//! The formats through their public functions. Expected values are what Python and Salt give.

#[cfg(test)]
mod properties;
#[cfg(test)]
mod regex;
#[cfg(test)]
mod words;
#[cfg(test)]
mod yaml;
