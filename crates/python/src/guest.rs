//! The Python that is built into the binary, and sent to each interpreter as it starts.

use brine_value::Map;

pub const BOOT: &str = include_str!("../guest/boot.py");

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../guest/", $path)))),*] };
}

const SOURCES: &[(&str, &str)] = embed![
    "brine/__init__.py",
    "brine/channel.py",
    "brine/codec.py",
    "brine/failures.py",
    "brine/loader.py",
    "brine/master.py",
    "brine/requests.py",
    "brine/scope.py",
    "brine/serve.py",
    "brine/shims.py",
    "brine/tables.py",
    "brine/unheeded.py",
    "salt/__init__.py",
    "salt/_compat.py",
    "salt/client.py",
    "salt/config.py",
    "salt/defaults.py",
    "salt/exceptions.py",
    "salt/ext/__init__.py",
    "salt/ext/six.py",
    "salt/loader.py",
    "salt/pillar.py",
    "salt/returners.py",
    "salt/runner.py",
    "salt/serializers/__init__.py",
    "salt/serializers/json.py",
    "salt/serializers/yaml.py",
    "salt/syspaths.py",
    "salt/template.py",
    "salt/utils/__init__.py",
    "salt/utils/args.py",
    "salt/utils/atomicfile.py",
    "salt/utils/beacons.py",
    "salt/utils/data.py",
    "salt/utils/decorators/__init__.py",
    "salt/utils/decorators/path.py",
    "salt/utils/dictdiffer.py",
    "salt/utils/dictupdate.py",
    "salt/utils/extmods.py",
    "salt/utils/files.py",
    "salt/utils/functools.py",
    "salt/utils/hashutils.py",
    "salt/utils/http.py",
    "salt/utils/itertools.py",
    "salt/utils/jid.py",
    "salt/utils/json.py",
    "salt/utils/master.py",
    "salt/utils/network.py",
    "salt/utils/odict.py",
    "salt/utils/path.py",
    "salt/utils/platform.py",
    "salt/utils/state.py",
    "salt/utils/stringutils.py",
    "salt/utils/systemd.py",
    "salt/utils/templates.py",
    "salt/utils/user.py",
    "salt/utils/versions.py",
    "salt/utils/yaml.py",
    "salt/version.py",
    "salt/wheel.py",
];

/// Each file's text by its path.
pub fn sources() -> Map {
    SOURCES.iter().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_embedded() {
        let mut folders = vec![format!("{}/guest", env!("CARGO_MANIFEST_DIR"))];
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path.display().to_string());
                } else if path.extension() == Some("py".as_ref()) && !path.ends_with("boot.py") {
                    assert!(SOURCES.iter().any(|(name, _)| path.ends_with(name)), "{path:?}");
                }
            }
        }
    }
}
