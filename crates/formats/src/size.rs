//! Units of size, as Salt's `human_to_bytes` reads them.

/// What `KB`, `MB` and so on are powers of. `K` and `KiB` are always 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kilobyte {
    Binary,
    Decimal,
}

/// How many bytes a unit such as `B`, `k` or `MiB` stands for, in any case.
pub fn unit_factor(unit: &str, kilobyte: Kilobyte) -> Option<u128> {
    let unit = unit.to_lowercase();
    let (prefix, suffix) = unit.split_at_checked(1)?;
    let power = u32::try_from("bkmgtpezy".find(prefix)?).ok()?;
    let base: u128 = match (power, suffix) {
        (1.., "b") if kilobyte == Kilobyte::Decimal => 1000,
        (1.., "b" | "ib") | (_, "") => 1024,
        _ => return None,
    };
    Some(base.pow(power))
}
