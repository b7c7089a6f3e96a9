//! Arguments that a state refuses to take together.

use brine_diagnostic::error;
use brine_value::Value;

use super::Subject;
use crate::Kind;

/// States, and sets of their arguments. At most one of the sets may be used.
const EXCLUSIONS: &[(&str, &[&str])] = &[
    ("archive.extracted", &["clean", "clean_parent"]),
    ("archive.extracted", &["skip_files_list_verify", "skip_verify"]),
    ("docker_image.present", &["build", "load"]),
    ("file.append file.prepend file.blockreplace", &["source", "sources"]),
    ("file.append file.prepend file.blockreplace", &["source_hash", "source_hashes"]),
    (
        "file.blockreplace",
        &[
            "append_if_not_found",
            "prepend_if_not_found",
            "insert_before_match",
            "insert_after_match",
        ],
    ),
    ("file.decode", &["encoded_data", "contents_pillar"]),
    ("file.directory", &["clean", "max_depth"]),
    ("file.keyvalue", &["key value", "key_values"]),
    ("file.managed", &["source", "contents", "contents_pillar", "contents_grains"]),
    ("file.replace", &["append_if_not_found", "prepend_if_not_found"]),
    ("file.serialize", &["dataset", "dataset_pillar"]),
    ("file.serialize", &["serializer", "formatter"]),
    ("git.config_set", &["value", "multivar"]),
    ("group.present", &["members", "addusers delusers"]),
    ("lvm.lv_present", &["size", "extents"]),
    ("pip.installed", &["no_index", "index_url extra_index_url"]),
    ("pkg.installed", &["pkgs", "sources"]),
    ("pkgrepo.managed", &["enabled", "disabled"]),
    ("postgres_extension.absent", &["cascade", "restrict"]),
];

/// These count as given even when they are false or zero.
const MEANT_WHEN_FALSE: [&str; 3] = ["disabled", "enabled", "max_depth"];

impl Subject<'_> {
    pub(super) fn check_exclusions(&self) {
        let is_used = |name: &&str| {
            let counts = |value: &Value| {
                value.is_truthy() || !value.is_null() && MEANT_WHEN_FALSE.contains(name)
            };
            self.chunk.low().get(*name).is_some_and(counts)
        };
        let is_own = |states: &str| states.split(' ').any(|state| state == self.function);
        for (_, sets) in EXCLUSIONS.iter().filter(|(states, _)| is_own(states)) {
            let mut used = sets.iter().filter_map(|set| set.split(' ').find(is_used));
            if let Some((first, second)) = used.next().zip(used.next()) {
                let problem =
                    error!("{}: `{first}` cannot be combined with `{second}`", self.function);
                let finding = self.unless_avoided(Kind::Argument, self.at(second, problem));
                self.ledger.add(finding.doubted_if(self.is_doubtful));
            }
        }
    }
}
