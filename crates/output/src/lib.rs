//! Outputters and live progress.
