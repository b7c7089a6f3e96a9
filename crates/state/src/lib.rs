//! Compiling declarations to a graph of states, and running it.
