//! Facts about this machine, gathered when first read.
