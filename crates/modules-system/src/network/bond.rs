//! The options of the bonding driver. Each distribution has its own defaults.

use brine_function::prelude::*;

use super::options::Options;

pub type Settings = Vec<(&'static str, String)>;

const MODES: [&str; 7] = [
    "balance-rr",
    "active-backup",
    "balance-xor",
    "broadcast",
    "802.3ad",
    "balance-tlb",
    "balance-alb",
];
const ROUND_ROBIN: usize = 0;
const ACTIVE_BACKUP: usize = 1;
const XOR: usize = 2;
const LACP: usize = 4;
const TRANSMIT_BALANCED: usize = 5;
const ADAPTIVE: usize = 6;

pub fn for_debian(options: &Options, takes_carrier_in_backup: bool) -> Result<Settings> {
    let mode = mode(options)?;
    let mut settings = vec![("mode", mode.to_string())];
    let number = |name, default: u32| -> Result<_> {
        Ok((name, options.number(name)?.unwrap_or(default).to_string()))
    };
    if matches!(mode, ROUND_ROBIN | XOR) {
        settings.extend([arp_targets(options)?, number("arp_interval", 250)?]);
    } else {
        settings.extend([number("miimon", 100)?, number("downdelay", 200)?, number("updelay", 0)?]);
        settings.extend(aggregation(options, mode)?);
        let carrier =
            ("use_carrier", options.worded("use_carrier", "1", "0")?.unwrap_or("on".into()));
        if mode == ACTIVE_BACKUP {
            settings.extend(primary(options, mode)?);
            settings.extend(takes_carrier_in_backup.then_some(carrier));
        } else {
            settings.push(carrier);
            settings.extend(primary(options, mode)?);
        }
    }
    settings.extend(hashing(options, mode)?);
    Ok(settings)
}

pub fn for_red_hat(options: &Options) -> Result<Settings> {
    let mode = mode(options)?;
    let mut settings = vec![("mode", mode.to_string())];
    let miimon = options.number("miimon")?;
    if let Some(interval) = miimon {
        settings.push(("miimon", interval.to_string()));
        for name in ["downdelay", "updelay"] {
            let Some(delay) = options.number(name)? else { continue };
            if delay.checked_rem(interval) != Some(0) {
                bail!("`{name}` must be a multiple of `miimon`");
            }
            settings.push((name, delay.to_string()));
        }
        if options.peek("downdelay").is_none() {
            settings.push(("downdelay", interval.saturating_mul(2).to_string()));
        }
        let carrier = options.worded("use_carrier", "1", "0")?;
        settings.push(("use_carrier", carrier.unwrap_or("0".into())));
    }
    if matches!(mode, ROUND_ROBIN | XOR)
        && let Some(interval) = options.number("arp_interval")?
    {
        settings.extend([("arp_interval", interval.to_string()), arp_targets(options)?]);
    } else if miimon.unwrap_or(0) == 0 {
        bail!("a bond needs `miimon`, or in the modes 0 and 2 `arp_interval`");
    }
    settings.extend(aggregation(options, mode)?);
    settings.extend(primary(options, mode)?);
    settings.extend(hashing(options, mode)?);
    Ok(settings)
}

/// As `name=value` words.
pub fn words(settings: &Settings) -> Vec<String> {
    settings.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

fn mode(options: &Options) -> Result<usize> {
    let mode = options.required("mode")?;
    let number = MODES.iter().position(|name| *name == mode).or(mode.parse().ok());
    let number = number.filter(|number| *number < MODES.len());
    number.explain(|| format!("`mode` must be 0 to 6, or one of {}", MODES.join(", ")))
}

fn arp_targets(options: &Options) -> Result<(&'static str, String)> {
    let targets = options.list("arp_ip_target")?;
    if !(1..=16).contains(&targets.len()) {
        bail!("`arp_ip_target` must list 1 to 16 addresses");
    }
    Ok(("arp_ip_target", targets.join(",")))
}

fn aggregation(options: &Options, mode: usize) -> Result<Settings> {
    if mode != LACP {
        return Ok(Settings::new());
    }
    let rate = options.one_of("lacp_rate", &["slow", "fast", "0", "1"])?;
    let is_fast = matches!(rate.as_deref(), Some("fast" | "1"));
    let selection = options.number("ad_select")?.unwrap_or(0);
    Ok(vec![("lacp_rate", u8::from(is_fast).to_string()), ("ad_select", selection.to_string())])
}

fn primary(options: &Options, mode: usize) -> Result<Option<(&'static str, String)>> {
    if !matches!(mode, ACTIVE_BACKUP | TRANSMIT_BALANCED | ADAPTIVE) {
        return Ok(None);
    }
    Ok(options.text("primary")?.map(|name| ("primary", name)))
}

fn hashing(options: &Options, mode: usize) -> Result<Option<(&'static str, String)>> {
    const POLICIES: [&str; 6] =
        ["layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4", "vlan+srcmac"];
    if !matches!(mode, XOR | LACP) {
        return Ok(None);
    }
    Ok(options.one_of("hashing-algorithm", &POLICIES)?.map(|policy| ("xmit_hash_policy", policy)))
}
