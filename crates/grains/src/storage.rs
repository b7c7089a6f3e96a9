//! Disks, RAID arrays and logical volumes.

use std::collections::{BTreeMap, BTreeSet};

use brine_value::{Map, map};

use crate::{Machine, probe};

pub fn disks(_: &Machine) -> Map {
    let (mut spinning, mut solid) = (Vec::new(), Vec::new());
    for device in probe::entries("/sys/block") {
        if device.read_link().is_ok_and(|target| target.starts_with("../devices/virtual")) {
            continue;
        }
        let name = device.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match probe::read_trimmed(device.join("queue/rotational")).as_deref() {
            Some("0") => solid.push(name),
            Some("1") => spinning.push(name),
            _ => {}
        }
    }
    let fibre_channel = probe::exists("/sys/class/fc_host");
    let mut grains =
        map! { "disks" => spinning, "ssds" => solid, "fibre_channel_host" => fibre_channel };
    if let Some(mdstat) = probe::read("/proc/mdstat") {
        let names = mdstat.lines().filter_map(|line| Some(line.split_once(" : ")?.0));
        grains.insert(
            "mdadm",
            names.filter(|name| *name != "Personalities").collect::<BTreeSet<_>>(),
        );
    }
    grains
}

pub fn logical_volumes(_: &Machine) -> Map {
    if probe::which("lvm").is_none() {
        return Map::new();
    }
    let report = |command, columns| {
        probe::output("lvm", &[command, "--noheadings", "-o", columns]).unwrap_or_default()
    };
    let (groups, volumes) = (report("vgs", "vg_name"), report("lvs", "vg_name,lv_name"));
    let mut by_group: BTreeMap<&str, Vec<&str>> =
        groups.split_whitespace().map(|group| (group, Vec::new())).collect();
    for (group, volume) in volumes.lines().filter_map(|line| line.trim().split_once(' ')) {
        by_group.entry(group).or_default().push(volume.trim());
    }
    map! { "lvm" => by_group }
}
