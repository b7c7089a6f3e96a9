//! SELinux labels: `user:role:type:range`.

use std::path::Path;

use brine_function::prelude::*;
use brine_host::fs::{selinux_label, set_selinux_label};

const PART_NAMES: [&str; 4] = ["User", "Role", "Type", "Range"];

/// The parts of a label that are managed.
#[derive(Args, Clone, Debug, Default)]
pub struct Label {
    /// The SELinux user.
    pub seuser: Option<String>,
    /// The SELinux role.
    pub serole: Option<String>,
    /// The SELinux type.
    pub setype: Option<String>,
    /// The SELinux range.
    pub serange: Option<String>,
}

impl Label {
    pub fn is_empty(&self) -> bool {
        self.parts().iter().all(Option::is_none)
    }

    /// `Old` and `New`, if the file's label differs.
    pub fn difference(&self, path: &Path) -> Result<Option<Map>> {
        if self.is_empty() { Ok(None) } else { Ok(self.difference_from(&label_of(path)?)) }
    }

    /// With `persist`, the policy learns the label too, so that relabelling keeps it.
    pub fn apply(&self, cx: &Context, path: &Path, persist: bool) -> Result<()> {
        let current = label_of(path)?;
        let mut old = current.splitn(4, ':');
        let parts = self.parts().map(|wanted| wanted.or(old.next()));
        if persist {
            let [user, _, _, range] = self.parts();
            let record = |verb| {
                let command =
                    cx.command("semanage").args(["fcontext", verb]).option("--type", parts[2]);
                command.option("--seuser", user).option("--range", range).arg(path).succeed()
            };
            record("--add").or_else(|_| record("--modify"))?;
        }
        set_selinux_label(path, &parts.into_iter().flatten().collect::<Vec<_>>().join(":"))
    }

    fn difference_from(&self, current: &str) -> Option<Map> {
        let (old, new): (Vec<_>, Vec<_>) = PART_NAMES
            .iter()
            .zip(current.splitn(4, ':').chain(std::iter::repeat("")).zip(self.parts()))
            .filter_map(|(part, (old, new))| {
                new.filter(|new| *new != old)
                    .map(|new| (format!("{part}: {old}"), format!("{part}: {new}")))
            })
            .unzip();
        (!new.is_empty()).then(|| map! { "Old" => old.join(" "), "New" => new.join(" ") })
    }

    fn parts(&self) -> [Option<&str>; 4] {
        [&self.seuser, &self.serole, &self.setype, &self.serange]
            .map(|part| part.as_deref().filter(|part| !part.is_empty()))
    }
}

fn label_of(path: &Path) -> Result<String> {
    selinux_label(path).explain(|| format!("{} has no SELinux label", path.display()))
}

impl FromValue for Label {
    const EXPECTED: &'static str = "a mapping of `seuser`, `serole`, `setype` and `serange`";

    fn from_value(value: &Value) -> Result<Self, TypeError> {
        Self::from_map(&value.parse()?).map_err(|problem| TypeError::new(problem.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_only_the_parts_that_differ() {
        let wanted = Label::from_map(&map! { "setype" => "etc_t", "serange" => "s0:c1" }).unwrap();
        assert_eq!(wanted.difference_from("u:r:etc_t:s0:c1"), None);
        assert_eq!(
            wanted.difference_from("u:r:tmp_t:s0"),
            Some(map! { "Old" => "Type: tmp_t Range: s0", "New" => "Type: etc_t Range: s0:c1" })
        );
    }
}
