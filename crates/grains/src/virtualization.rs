//! Whether this is a virtual machine or a container, and of what kind.
//!
//! The first detector that is installed gives the answer, which the kernel's files then correct.

use std::os::unix::fs::MetadataExt;

use brine_value::{Map, list, map};

use crate::hardware::{dmi, pci_attribute};
use crate::{Machine, probe};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Platform {
    kind: &'static str,
    subtype: Option<String>,
}

impl Platform {
    fn new(kind: &'static str) -> Self {
        Self { kind, subtype: None }
    }

    fn with(kind: &'static str, subtype: &str) -> Self {
        Self { kind, subtype: Some(subtype.into()) }
    }
}

pub fn gather(_: &Machine) -> Map {
    let firmware = Firmware::read();
    let detected = match probe::output("virt-what", &[]) {
        Some(facts) => facts.lines().find_map(from_virt_what),
        None => probe::output("systemd-detect-virt", &[])
            .and_then(|name| from_systemd(&name))
            .or_else(|| firmware.platform())
            .or_else(from_pci_devices),
    };
    let mut platform = detected.unwrap_or(Platform::new("physical"));
    correct_from_kernel(&mut platform, &firmware);
    if platform.subtype.is_some() && platform.kind == "physical" {
        platform.kind = "virtual";
    }
    firmware.name_cloud(&mut platform);
    let mut grains = map! { "virtual" => platform.kind };
    grains.extend(platform.subtype.map(|subtype| ("virtual_subtype", subtype)));
    if platform.kind == "xen" {
        add_xen_details(&mut grains);
    }
    grains
}

fn from_systemd(name: &str) -> Option<Platform> {
    const UNCHANGED: [&str; 8] =
        ["qemu", "kvm", "oracle", "xen", "bochs", "chroot", "uml", "systemd-nspawn"];
    Some(match name {
        "vmware" => Platform::new("VMware"),
        "microsoft" => Platform::new("VirtualPC"),
        "lxc" | "lxc-libvirt" => Platform::with("container", "LXC"),
        "podman" => Platform::with("container", "Podman"),
        "docker" => Platform::with("container", "Docker"),
        "amazon" => Platform::with("Nitro", "Amazon EC2"),
        _ => Platform::new(UNCHANGED.into_iter().find(|known| *known == name)?),
    })
}

fn from_virt_what(fact: &str) -> Option<Platform> {
    Some(match fact {
        "kvm" | "qemu" | "uml" | "xen" | "lxc" | "docker" | "vmware" => from_systemd(fact)?,
        "parallels" => Platform::new("Parallels"),
        "nutanix_ahv" => Platform::with("kvm", "Nutanix AHV"),
        "hyperv" => Platform::new("HyperV"),
        "ibm_power-kvm" => Platform::new("kvm"),
        _ => Platform::with("LPAR", fact.strip_prefix("ibm_power-lpar_")?),
    })
}

fn from_pci_devices() -> Option<Platform> {
    pci_attribute("vendor").find_map(|vendor| match vendor.as_str() {
        "0x15ad" => Some(Platform::new("VMware")),
        "0x80ee" => Some(Platform::new("VirtualBox")),
        "0x1af4" | "0x1b36" => Some(Platform::new("kvm")),
        _ => None,
    })
}

#[derive(Default)]
struct Firmware {
    maker: String,
    product: String,
    version: String,
    bios_vendor: String,
}

impl Firmware {
    fn read() -> Self {
        let [maker, product, version, bios_vendor] =
            ["sys_vendor", "product_name", "product_version", "bios_vendor"]
                .map(|name| dmi(name).unwrap_or_default());
        Self { maker, product, version, bios_vendor }
    }

    fn platform(&self) -> Option<Platform> {
        let Self { maker, product, bios_vendor, .. } = self;
        let mentions = |word| [maker, product, bios_vendor].iter().any(|text| text.contains(word));
        Some(match maker.as_str() {
            "oVirt" => Platform::with("kvm", "ovirt"),
            "Microsoft Corporation" if product == "Virtual Machine" => Platform::new("VirtualPC"),
            "Nutanix" if product == "AHV" => Platform::new("kvm"),
            "Amazon EC2" if !product.contains(".metal") => Platform::new("kvm"),
            _ if mentions("VMware") => Platform::new("VMware"),
            _ if mentions("Parallels Software") => Platform::new("Parallels"),
            _ if ["QEMU", "Bochs", "SeaBIOS"].into_iter().any(mentions) => Platform::new("kvm"),
            _ => return None,
        })
    }

    fn name_cloud(&self, platform: &mut Platform) {
        if !matches!(platform.kind, "qemu" | "kvm" | "xen") {
            return;
        }
        if self.maker == "Amazon EC2" {
            let kind = if platform.kind == "xen" { "xen" } else { "Nitro" };
            *platform = Platform::with(kind, &format!("Amazon EC2 ({})", self.product));
        } else if self.version.contains(".amazon") {
            platform.subtype = Some("Amazon EC2".into());
        } else if self.maker == "Nutanix" && self.product == "AHV" {
            platform.subtype = Some("Nutanix AHV".into());
        }
    }
}

fn correct_from_kernel(platform: &mut Platform, firmware: &Firmware) {
    let root = |path| std::fs::metadata(path).map(|meta| (meta.dev(), meta.ino()));
    if matches!((root("/"), root("/proc/1/root/.")), (Ok(ours), Ok(first)) if ours != first) {
        platform.subtype = Some("chroot".into());
    }
    if probe::exists("/proc/vz/version") {
        platform.kind = "openvzhn";
    } else if probe::exists("/proc/vz/veinfo") {
        platform.kind = "openvzve";
    }
    if let Some(domain) = xen_domain(firmware) {
        *platform = Platform::with("xen", domain);
    }
    if probe::read("/proc/cpuinfo").is_some_and(|text| text.contains("QEMU Virtual CPU")) {
        platform.kind = "kvm";
    }
    match firmware.product.as_str() {
        product if product.contains("VirtualBox") => platform.kind = "VirtualBox",
        product if product.contains("RHEV Hypervisor") => *platform = Platform::with("kvm", "rhev"),
        product if product.contains("oVirt Node") => *platform = Platform::with("kvm", "ovirt"),
        product if product.contains("Google") => platform.kind = "gce",
        product if product.contains("BHYVE") => platform.kind = "bhyve",
        _ => {}
    }
    let groups = probe::read("/proc/1/cgroup").unwrap_or_default();
    let in_group = |prefix: &str| groups.contains(&format!(":/{prefix}"));
    let marked_lxc =
        || probe::read("/proc/1/environ").is_some_and(|text| text.contains("container=lxc"));
    if in_group("lxc/") || marked_lxc() {
        *platform = Platform::with("container", "LXC");
    } else if in_group("kubepods/") {
        platform.subtype = Some("kubernetes".into());
    } else if in_group("libpod_parent/") {
        platform.subtype = Some("libpod".into());
    } else if ["system.slice/docker", "docker/", "docker-ce/"].into_iter().any(in_group) {
        *platform = Platform::with("container", "Docker");
    }
}

fn xen_domain(firmware: &Firmware) -> Option<&'static str> {
    if !["/sys/bus/xen", "/proc/xen", "/proc/sys/xen"].into_iter().any(probe::exists) {
        return None;
    }
    let capabilities = probe::read("/proc/xen/capabilities");
    if probe::exists("/proc/xen/xsd_kva")
        || capabilities.as_ref().is_some_and(|text| text.contains("control_d"))
    {
        Some("Xen Dom0")
    } else if firmware.product == "HVM domU" {
        Some("Xen HVM DomU")
    } else {
        (capabilities.is_some() || probe::exists("/sys/bus/xen/drivers/xenconsole"))
            .then_some("Xen PV DomU")
    }
}

fn add_xen_details(grains: &mut Map) {
    /// By bit number, as in Xen's `features.h`.
    #[rustfmt::skip]
    const FEATURES: [&str; 15] = [
        "writable_page_tables", "writable_descriptor_tables", "auto_translated_physmap", "supervisor_mode_kernel",
        "pae_pgdir_above_4gb", "mmu_pt_update_preserve_ad", "", "gnttab_map_avail_bits", "hvm_callback_vector",
        "hvm_safe_pvclock", "hvm_pirqs", "dom0", "grant_map_identity", "memory_op_vnode_supported", "ARM_SMCCC_supported",
    ];
    let read = |name| probe::read_trimmed(format!("/sys/hypervisor/{name}"));
    if let [Some(major), Some(minor), Some(extra)] =
        ["version/major", "version/minor", "version/extra"].map(read)
    {
        grains.insert("virtual_hv_version", format!("{major}.{minor}{extra}"));
        grains.insert("virtual_hv_version_info", list![major, minor, extra]);
    }
    if let Some(features) = read("properties/features") {
        let bits = u128::from_str_radix(&features, 16).unwrap_or(0);
        let set = FEATURES
            .iter()
            .enumerate()
            .filter(|(bit, name)| bits >> bit & 1 == 1 && !name.is_empty());
        grains.insert("virtual_hv_features", features);
        grains.insert("virtual_hv_features_list", set.map(|(_, name)| name).collect::<Vec<_>>());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detectors_are_translated() {
        assert_eq!(from_systemd("docker"), Some(Platform::with("container", "Docker")));
        assert_eq!(from_systemd("none"), None);
        assert_eq!(from_virt_what("ibm_power-lpar_shared"), Some(Platform::with("LPAR", "shared")));
    }

    #[test]
    fn firmware_names_the_instance_type() {
        let firmware = Firmware {
            maker: "Amazon EC2".into(),
            product: "m5.large".into(),
            ..Firmware::default()
        };
        let mut platform = firmware.platform().unwrap();
        firmware.name_cloud(&mut platform);
        assert_eq!(platform, Platform::with("Nitro", "Amazon EC2 (m5.large)"));
    }
}
