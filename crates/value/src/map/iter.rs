//! Walking a map in order.

use std::slice;

use crate::Value;

macro_rules! iterators {
    ($($(#[$attribute:meta])* $name:ident($inner:ident) -> $item:ty = |$pair:pat_param| $part:expr;)*) => {$(
        $(#[$attribute])*
        pub struct $name<'a>(pub(super) slice::$inner<'a, (Value, Value)>);

        impl<'a> Iterator for $name<'a> {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                self.0.next().map(|$pair| $part)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl DoubleEndedIterator for $name<'_> {
            #[inline]
            fn next_back(&mut self) -> Option<Self::Item> {
                self.0.next_back().map(|$pair| $part)
            }
        }

        impl ExactSizeIterator for $name<'_> {}
    )*};
}

iterators! {
    #[derive(Clone, Default)]
    Iter(Iter) -> (&'a Value, &'a Value) = |(key, value)| (key, value);
    #[derive(Clone, Default)]
    Keys(Iter) -> &'a Value = |(key, _)| key;
    #[derive(Clone, Default)]
    Values(Iter) -> &'a Value = |(_, value)| value;
    IterMut(IterMut) -> (&'a Value, &'a mut Value) = |(key, value)| (&*key, value);
}
