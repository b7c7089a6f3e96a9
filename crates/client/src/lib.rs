//! Asking a master on this machine to run jobs.
