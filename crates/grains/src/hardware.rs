//! Processors, memory, graphics and firmware.

use brine_value::{Map, Value, map};

use crate::{Machine, probe};

pub fn processors(_: &Machine) -> Map {
    parse_cpuinfo(&probe::read("/proc/cpuinfo").unwrap_or_default())
}

fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(key, value)| (key.trim(), value.trim()))
}

fn parse_cpuinfo(text: &str) -> Map {
    let (mut count, mut model, mut flags) = (0_u32, "Unknown", "");
    for (key, value) in fields(text) {
        match key {
            "processor" => count += 1,
            "# processors" => count = value.parse().unwrap_or(count),
            "vendor_id" | "model name" | "cpu" => model = value,
            "Processor" => (count, model) = (1, value.split('-').next().unwrap_or(value)),
            "flags" | "Features" => flags = value,
            _ => {}
        }
    }
    let flags: Vec<_> = flags.split_whitespace().collect();
    map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags }
}

pub fn memory(_: &Machine) -> Map {
    let meminfo = probe::read("/proc/meminfo").unwrap_or_default();
    let mebibytes = |name| {
        let size = fields(&meminfo).find(|(key, _)| *key == name);
        size.and_then(|(_, size)| size.split(' ').next()?.parse::<u64>().ok()).unwrap_or(0) / 1024
    };
    map! { "mem_total" => mebibytes("MemTotal"), "swap_total" => mebibytes("SwapTotal") }
}

pub fn graphics(machine: &Machine) -> Map {
    // Only lspci knows the models' names; it is asked only if there is something to name.
    let is_graphics = |class: String| class.starts_with("0x03") || class.starts_with("0x12");
    let wanted = machine.enabled("enable_lspci")
        && machine.enabled("enable_gpu_grains")
        && pci_attribute("class").any(is_graphics);
    let listing = wanted.then(|| probe::output("lspci", &["-vmm"])).flatten().unwrap_or_default();
    let gpus: Vec<Map> = listing.split("\n\n").filter_map(parse_gpu).collect();
    map! { "num_gpus" => gpus.len(), "gpus" => gpus }
}

/// One attribute of every PCI device.
pub fn pci_attribute(name: &str) -> impl Iterator<Item = String> {
    let devices = probe::entries("/sys/bus/pci/devices").into_iter();
    devices.filter_map(move |device| probe::read_trimmed(device.join(name)))
}

fn parse_gpu(record: &str) -> Option<Map> {
    const CLASSES: [&str; 4] = [
        "vga compatible controller",
        "3d controller",
        "display controller",
        "processing accelerators",
    ];
    const VENDORS: [&str; 7] = ["nvidia", "amd", "ati", "intel", "vmware", "matrox", "aspeed"];
    let field = |name| fields(record).find(|(key, _)| *key == name).map(|(_, value)| value);
    if !CLASSES.contains(&field("Class")?.to_lowercase().as_str()) {
        return None;
    }
    let maker = field("Vendor")?.to_lowercase();
    let is_maker =
        |name: &&str| maker.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name);
    let vendor = VENDORS.into_iter().find(is_maker).unwrap_or("unknown");
    Some(map! { "vendor" => vendor, "model" => field("Device")? })
}

pub fn dmi(name: &str) -> Option<String> {
    probe::read_trimmed(format!("/sys/class/dmi/id/{name}"))
}

pub fn firmware(_: &Machine) -> Map {
    const DMI: [(&str, &str); 7] = [
        ("biosversion", "bios_version"),
        ("biosvendor", "bios_vendor"),
        ("biosreleasedate", "bios_date"),
        ("boardname", "board_name"),
        ("productname", "product_name"),
        ("manufacturer", "sys_vendor"),
        ("serialnumber", "product_serial"),
    ];
    let mut grains = device_tree();
    grains.extend(DMI.into_iter().filter_map(|(grain, file)| Some((grain, dmi(file)?))));
    grains.extend(dmi("product_uuid").map(|uuid| ("uuid", uuid.to_lowercase())));
    grains
}

/// ARM boards and POWER machines describe themselves here rather than through DMI.
fn device_tree() -> Map {
    let property = |name| {
        probe::read_trimmed(format!("/proc/device-tree/{name}")).filter(|text| !text.is_empty())
    };
    let mut grains = Map::new();
    if let Some(model) = property("model") {
        match model.split_once(',') {
            Some((maker, product)) => {
                grains.extend([("manufacturer", maker), ("productname", product)])
            }
            None => grains.extend([("productname", Value::from(model))]),
        }
    }
    let serial = property("serial-number").or_else(|| property("system-id"));
    grains.extend(serial.map(|serial| ("serialnumber", serial)));
    grains
}

pub fn efi(_: &Machine) -> Map {
    const SECURE_BOOT: &str = "SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";
    let efi = probe::exists("/sys/firmware/efi/efivars") || probe::exists("/sys/firmware/efi/vars");
    let secure = [format!("efivars/{SECURE_BOOT}"), format!("vars/{SECURE_BOOT}/data")]
        .iter()
        .find_map(|path| std::fs::read(format!("/sys/firmware/efi/{path}")).ok())
        .is_some_and(|variable| variable.last() == Some(&1));
    map! { "efi" => efi, "efi-secure-boot" => secure }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_arm_processors() {
        let grains = parse_cpuinfo("processor\t: 0\nFeatures\t: fp asimd\n\nprocessor\t: 1\n");
        assert_eq!(
            format!("{grains:?}"),
            "{'num_cpus': 2, 'cpu_model': 'Unknown', 'cpu_flags': ['fp', 'asimd']}"
        );
    }

    #[test]
    fn names_graphics_cards_only() {
        let card = "Class:\tVGA compatible controller\nVendor:\tAdvanced Micro Devices, Inc. [AMD/ATI]\nDevice:\tNavi 21";
        assert_eq!(parse_gpu(card), Some(map! { "vendor" => "amd", "model" => "Navi 21" }));
        assert_eq!(parse_gpu("Class:\tHost bridge\nVendor:\tIntel\nDevice:\t440FX"), None);
    }
}
