//! Comparing the options that were asked for with those that the kernel shows.

use std::collections::BTreeMap;

use brine_function::prelude::*;
use brine_host::accounts;

use super::active::Mount;

/// Options that only `mount` or a helper reads, with or without a value.
const NEVER_SHOWN: &str = "_netdev actimeo auto backup-volfile-servers bg bind comment credentials \
    defaults delay_connect direct-io-mode fg group intr loop noauto nobootwait nofail nointr nonempty \
    nouser owner pass password port private rbind reconnect remount retry rprivate rshared rslave secret \
    secretfile shared slave soft transform_symlinks user users";

/// Defaults, which the kernel shows only by the absence of their opposites.
const SHOWN_BY_ABSENCE: [(&str, &str); 8] = [
    ("async", "sync"),
    ("atime", "noatime"),
    ("dev", "nodev"),
    ("diratime", "nodiratime"),
    ("exec", "noexec"),
    ("norelatime", "relatime"),
    ("strictatime", "relatime"),
    ("suid", "nosuid"),
];

#[derive(Args, Default)]
pub struct Comparison {
    /// More options that the kernel does not show, and that so never cause a remount.
    extra_mount_invisible_options: CommaList,
    /// More names of options whose values the kernel does not show.
    extra_mount_invisible_keys: CommaList,
    /// By type of file system, names of options to overlook.
    #[arg(default)]
    extra_mount_ignore_fs_keys: BTreeMap<String, CommaList>,
    /// How the kernel shows options that it spells differently.
    #[arg(default)]
    extra_mount_translate_options: BTreeMap<String, String>,
    /// Like `extra_mount_invisible_options`.
    hidden_opts: CommaList,
}

impl Comparison {
    /// The wanted options that are not in force.
    pub fn unmet(&self, wanted: &[String], kind: &str, mount: &Mount) -> Vec<String> {
        let shown: Vec<_> = mount.all_options().into_iter().map(canonical).collect();
        let is_shown = |option: &str| shown.iter().any(|shown| shown == option);
        let wanted = wanted.iter().map(|option| canonical(&self.translated(option, kind)));
        let is_met = |option: &str| {
            is_shown(option)
                || SHOWN_BY_ABSENCE
                    .iter()
                    .any(|(default, opposite)| option == *default && !is_shown(opposite))
                || self.is_invisible(option, kind)
        };
        wanted.filter(|option| !is_met(option)).collect()
    }

    fn translated(&self, option: &str, kind: &str) -> String {
        match (self.extra_mount_translate_options.get(option), option.split_once('=')) {
            (Some(shown), _) => shown.clone(),
            (None, Some(("user", name))) if kind == "cifs" => format!("username={name}"),
            (None, Some(("nfsvers", version))) => format!("vers={version}"),
            _ if matches!(option, "tcp" | "udp") => format!("proto={option}"),
            _ => option.into(),
        }
    }

    fn is_invisible(&self, option: &str, kind: &str) -> bool {
        let key = key_of(option);
        let lists = [
            &self.extra_mount_invisible_options,
            &self.extra_mount_invisible_keys,
            &self.hidden_opts,
        ];
        let mut listed = lists
            .into_iter()
            .chain(self.extra_mount_ignore_fs_keys.get(kind))
            .flat_map(|list| &list.0);
        NEVER_SHOWN.split(' ').any(|name| name == key)
            || key.starts_with(['x', 'X']) && key.get(1..2) == Some("-")
            || listed.any(|name| name == option || name == key)
            // A remount cannot change these, and a share of memory is shown in kilobytes.
            || (kind == "tmpfs" && (matches!(key, "mode" | "uid" | "gid") || option.ends_with('%')))
            || (kind == "ramfs" && key == "size")
            // The server picks the minor version.
            || option == "vers=4"
    }
}

/// An option for a message, without a value that may be a secret.
pub fn shown(option: &str) -> &str {
    Some(key_of(option)).filter(|key| key.starts_with("pass") || *key == "secret").unwrap_or(option)
}

fn key_of(option: &str) -> &str {
    option.split_once('=').map_or(option, |(key, _)| key)
}

/// One spelling for sizes, modes and accounts.
fn canonical(option: &str) -> String {
    let Some((key, value)) = option.split_once('=') else { return option.into() };
    let value = match key {
        "size" => amount(value).map(|bytes| format!("{}k", bytes.div_ceil(4096) * 4)),
        "nr_inodes" => amount(value).map(|count| count.to_string()),
        "uid" => accounts::user_by_name(value).map(|user| user.uid.to_string()),
        "gid" => accounts::group_by_name(value).map(|group| group.gid.to_string()),
        _ if key.ends_with("mode") => {
            u32::from_str_radix(value, 8).ok().map(|mode| format!("{mode:o}"))
        }
        _ => None,
    };
    value.map_or_else(|| option.into(), |value| format!("{key}={value}"))
}

fn amount(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(digits)?.to_lowercase();
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit)?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_differences_count() {
        let words = |text: &str| text.split(',').map(String::from).collect::<Vec<_>>();
        let mount = Mount {
            options: words("ro,noexec"),
            shared_options: words("rw,size=1048576k"),
            ..Mount::default()
        };
        let unmet = |wanted| Comparison::default().unmet(&words(wanted), "tmpfs", &mount);
        assert!(
            unmet("defaults,size=1G,ro,suid,mode=1777,x-systemd.automount,password=a").is_empty()
        );
        assert_eq!(unmet("rw,exec,size=2m,nodev"), ["rw", "exec", "size=2048k", "nodev"]);
    }
}
