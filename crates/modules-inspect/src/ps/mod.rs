//! The `ps` functions, in the shapes that Python's psutil gives them.

mod details;
mod find;
mod machine;

use brine_function::Module;

use self::details::*;
use self::find::*;
use self::machine::*;

#[rustfmt::skip]
pub const MODULE: Module = Module {
    name: "ps",
    doc: "Processes, and the use of processors, memory and disks.",
    functions: &[
        BOOT_TIME, CPU_PERCENT, CPU_TIMES, DISK_IO_COUNTERS, DISK_PARTITION_USAGE, DISK_PARTITIONS, DISK_USAGE,
        GET_PID_LIST, GET_USERS, KILL_PID, LSOF, NETSTAT, NETWORK_IO_COUNTERS, NUM_CPUS, PGREP, PKILL, PROC_INFO, PSAUX, SS,
        STATUS, SWAP_MEMORY, TOP, TOTAL_PHYSICAL_MEMORY, VIRTUAL_MEMORY,
    ],
    states: &[],
};
