//! The short names by which Salt trees know distributions and their families.

/// The `os` grain for a distribution's own `NAME`.
pub fn os(id: &str, full_name: &str) -> String {
    let name = without_linux(full_name);
    let squeezed: String = name.to_lowercase().chars().filter(|c| *c != ' ').take(10).collect();
    let known = match squeezed.as_str() {
        _ if id == "pop" => "Pop",
        _ if id == "astra" && full_name.ends_with("(Orel)") => "AstraLinuxCE",
        _ if id == "astra" && full_name.ends_with("(Smolensk)") => "AstraLinuxSE",
        "alibabaclo" => "Alinux",
        "almalinux" | "almalinuxk" => "AlmaLinux",
        "alt" => "ALT",
        "amazonami" => "Amazon",
        "archarm" => "Arch ARM",
        "cloudlinux" | "cloudserve" => "CloudLinux",
        "enterprise" | "oracleserv" => "OEL",
        "fedoraremi" | "pidora" => "Fedora",
        "gentoobase" => "Gentoo",
        "linuxmint" => "Mint",
        "manjarolin" => "Manjaro",
        "neon" => "KDE neon",
        "nilrt" => "NILinuxRT",
        "photon" => "VMware Photon OS",
        "redhatente" => "RedHat",
        "scientific" => "ScientificLinux",
        "sles" => "SUSE",
        "slesexpand" => "RES",
        "univention" => "Univention",
        "virtuozzo" => "Virtuozzo",
        "void" => "Void",
        _ => return name,
    };
    known.to_owned()
}

/// Drops each "Linux" or "GNU/Linux" that is not the first word.
fn without_linux(full_name: &str) -> String {
    let mut name = full_name.to_owned();
    for word in ["gnu/linux", "linux"] {
        let lower = name.to_ascii_lowercase();
        let places: Vec<usize> = lower.rmatch_indices(word).map(|(at, _)| at).collect();
        for at in places {
            let before = name.get(..at).and_then(|head| head.chars().next_back());
            if let Some(separator) = before.filter(|c| !c.is_alphanumeric() && *c != '_') {
                name.replace_range(at - separator.len_utf8()..at + word.len(), "");
            }
        }
    }
    name.trim().to_owned()
}

#[rustfmt::skip]
const FAMILIES: [(&str, &[&str]); 5] = [
    ("Debian", &[
        "antiX", "AstraLinuxCE", "AstraLinuxSE", "Cumulus", "Deepin", "Devuan", "elementary", "elementary OS", "Kali",
        "KDE neon", "Linaro", "Mendel", "Mint", "OSMC", "Parrot OS", "Pop", "Raspbian", "Trisquel", "TurnKey", "Ubuntu",
        "Univention",
    ]),
    ("RedHat", &[
        "Alinux", "AlmaLinux", "ALT", "AlterOS", "Amazon", "CentOS", "CentOS Stream", "CloudLinux", "Fedora", "OEL",
        "openEuler", "OVS", "RED OS", "RES", "Rocky", "Sangoma", "ScientificLinux", "Virtuozzo", "VMware Photon OS", "XCP",
        "XCP-ng", "XenServer",
    ]),
    ("Suse", &[
        "alfaLinux", "alfaLinux Rise", "openSUSE", "openSUSE Leap", "openSUSE Tumbleweed", "SLED", "SLES_SAP", "SUSE",
        "SUSE Enterprise Server",
    ]),
    ("Arch", &["Antergos", "Arch ARM", "EndeavourOS", "Manjaro", "Manjaro ARM"]),
    ("Gentoo", &["Funtoo"]),
];

/// The `os_family` grain. A distribution that is in no family is its own.
pub fn family(os: &str) -> &str {
    FAMILIES.iter().find(|(_, members)| members.contains(&os)).map_or(os, |(family, _)| family)
}
