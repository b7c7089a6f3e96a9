//! The kernel's tables of counters, each under Salt's names.

use brine_function::prelude::*;

use crate::kernel::{self, Counters};
use crate::{number, record};

/// Returns the processors' time counters, and the counts of interrupts and processes.
#[function]
pub fn cpustats() -> Result<Map> {
    let shaped = |(name, numbers): (String, Vec<u64>)| {
        let (total, each) = numbers.split_first()?;
        let value: Value = match name.as_str() {
            "cpu" => {
                record("user nice system idle iowait irq softirq steal", numbers.iter().copied())
                    .into()
            }
            "intr" => map! { "total" => *total, "irqs" => each }.into(),
            "softirq" => map! { "total" => *total, "softirqs" => each }.into(),
            _ => (*total).into(),
        };
        Some((name, value))
    };
    Ok(Counters::read("/proc/stat")?.0.into_iter().filter_map(shaped).collect())
}

/// Returns each figure of `/proc/meminfo` with its unit.
#[function]
pub fn meminfo() -> Result<Map> {
    let text = kernel::read("/proc/meminfo")?;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    Ok(fields
        .map(|(name, figure)| (name, record("value unit", figure.split_whitespace())))
        .collect())
}

/// Returns the description of the last processor.
#[function]
pub fn cpuinfo() -> Result<Map> {
    let text = kernel::read("/proc/cpuinfo")?;
    let field = |(name, value): (&str, &str)| -> (String, Value) {
        let name = name.trim();
        (
            name.into(),
            if name == "flags" {
                value.split_whitespace().collect::<List>().into()
            } else {
                value.trim().into()
            },
        )
    };
    Ok(text.lines().filter_map(|line| line.split_once(':')).map(field).collect())
}

/// Returns each block device's counters.
#[function]
pub fn diskstats() -> Result<Map> {
    const COLUMNS: &str = "major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed \
        writes_merged sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
    let text = kernel::read("/proc/diskstats")?;
    Ok(kernel::rows(&text)
        .filter_map(|row| Some((*row.get(2)?, record(COLUMNS, row.into_iter().map(number)))))
        .collect())
}

/// Returns the virtual memory counters.
#[function]
pub fn vmstats() -> Result<Map> {
    Ok(Counters::read("/proc/vmstat")?
        .0
        .into_iter()
        .map(|(name, numbers)| (name, numbers.first().copied()))
        .collect())
}

/// Returns the network protocols' extended counters.
#[function]
pub fn netstats() -> Result<Map> {
    let text = kernel::read("/proc/net/netstat")?;
    let lines: Vec<_> = text.lines().filter_map(|line| line.split_once(':')).collect();
    let tables = lines.as_chunks().0.iter();
    Ok(tables
        .map(|[(name, columns), (_, values)]| {
            (name, record(columns, values.split_whitespace().map(number)))
        })
        .collect())
}

/// Returns each interface's traffic counters.
#[function]
pub fn netdev() -> Result<Map> {
    const COLUMNS: &str = "rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast \
        tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed";
    let shaped = |(name, numbers): (String, Vec<u64>)| {
        let mut counters = record(COLUMNS, numbers);
        counters.insert("iface", &name);
        counters.sort_keys();
        (name, counters)
    };
    Ok(Counters::read("/proc/net/dev")?.0.into_iter().map(shaped).collect())
}
