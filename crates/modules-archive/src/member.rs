//! One thing in an archive, and whether it stays inside the folder that it is extracted to.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use brine_function::prelude::*;
use brine_host::fs::{Mode, Owner, realpath};

/// The kernel's own limit on links in one path.
const MAX_LINKS: u32 = 40;

#[derive(Clone, Debug)]
pub struct Member {
    /// As the archive has it.
    pub name: PathBuf,
    pub kind: Kind,
    pub mode: Option<Mode>,
    pub owner: Owner,
    pub modified: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink(PathBuf),
    /// Another name for an earlier member.
    HardLink(PathBuf),
    /// A device or a pipe.
    Special,
}

impl Member {
    pub fn new(name: impl Into<PathBuf>, kind: Kind) -> Self {
        Self { name: name.into(), kind, mode: None, owner: Owner::default(), modified: None }
    }

    /// As `tar --strip-components` leaves it, if anything is left.
    pub fn stripped(self, levels: usize) -> Option<Self> {
        let strip = |name: &Path| {
            let mut parts = name.components();
            parts.by_ref().filter(|part| *part != Component::RootDir).take(levels).count();
            parts.as_path().to_owned()
        };
        let kind = match &self.kind {
            Kind::HardLink(target) => Kind::HardLink(strip(target)),
            kind => kind.clone(),
        };
        Some(Self { name: strip(&self.name), kind, ..self })
            .filter(|member| !member.name.as_os_str().is_empty())
    }
}

/// A member's path below the destination. Like `tar`, it drops a leading slash.
pub fn inside(name: &Path) -> Result<PathBuf> {
    if name.components().any(|part| part == Component::ParentDir) {
        bail!("The archive's member {} would leave the folder", name.display());
    }
    Ok(name.components().filter(|part| matches!(part, Component::Normal(_))).collect())
}

/// Fails if a member or a link's target would be outside the destination, or a member is written through a link.
pub fn check_contained(members: &[Member]) -> Result<()> {
    let mut links = HashMap::new();
    for member in members {
        if let Kind::Symlink(target) = &member.kind
            && links
                .insert(inside(&member.name)?, target.as_path())
                .is_some_and(|earlier| earlier != target)
        {
            bail!("The archive has two different links called {}", member.name.display());
        }
    }
    let is_direct =
        |path: &Path, own: usize| path.ancestors().skip(own).all(|path| !links.contains_key(path));
    for member in members {
        let path = inside(&member.name)?;
        let contained = match &member.kind {
            Kind::Symlink(_) => {
                path.parent().is_some()
                    && is_direct(&path, 1)
                    && resolves(&links, &mut PathBuf::new(), &path, &mut { MAX_LINKS })
            }
            Kind::HardLink(target) => is_direct(&path, 0) && is_direct(&inside(target)?, 0),
            Kind::Folder => is_direct(&path, 0),
            Kind::File | Kind::Special => path.parent().is_some() && is_direct(&path, 0),
        };
        if !contained {
            bail!(
                "The archive's member {} leads out of the folder, or through a link",
                member.name.display()
            );
        }
    }
    Ok(())
}

/// Follows `path` from `place` through the archive's own links, and tells whether it stays inside.
fn resolves(
    links: &HashMap<PathBuf, &Path>,
    place: &mut PathBuf,
    path: &Path,
    links_left: &mut u32,
) -> bool {
    path.components().all(|part| match part {
        Component::CurDir => true,
        Component::ParentDir => place.pop(),
        Component::RootDir | Component::Prefix(_) => false,
        Component::Normal(name) => match links.get(&place.join(name)) {
            Some(_) if *links_left == 0 => false,
            Some(target) => {
                *links_left -= 1;
                resolves(links, place, target, links_left)
            }
            None => {
                place.push(name);
                true
            }
        },
    })
}

/// Where a member goes, unless links that are on the disk already would take it out of `top`, a real path.
pub fn destination(top: &Path, name: &Path) -> Result<PathBuf> {
    let relative = inside(name)?;
    let (Some(parent), Some(last)) = (relative.parent(), relative.file_name()) else {
        return Ok(top.to_owned());
    };
    let folder = realpath(top.join(parent));
    if !folder.starts_with(top) {
        bail!(
            "A link in {} would take the archive's member {} out of it",
            top.display(),
            name.display()
        );
    }
    Ok(folder.join(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_contained(members: &[&str]) -> bool {
        let member = |text: &&str| match (text.split_once(" -> "), text.split_once(" => ")) {
            (Some((name, target)), _) => Member::new(name, Kind::Symlink(target.into())),
            (_, Some((name, target))) => Member::new(name, Kind::HardLink(target.into())),
            _ => Member::new(text, Kind::File),
        };
        check_contained(&members.iter().map(member).collect::<Vec<_>>()).is_ok()
    }

    #[test]
    fn accepts_links_that_stay_inside() {
        assert!(is_contained(&["./a/f", "/a/g", "a/bin/l -> ../f", "a/m -> bin/l", "a/h => a/f"]));
    }

    #[test]
    fn refuses_every_way_out() {
        for members in [
            &["a/../../f"][..],
            &["l -> /etc"],
            &["a/l -> ../.."],
            &["here -> .", "l -> here/.."],
            &["l -> a", "l/f"],
            &["h => ../f"],
            &["a/b/l -> ../..", "h => a/b/l"],
            &["l -> l"],
            &[". -> a"],
        ] {
            assert!(!is_contained(members), "{members:?}");
        }
    }
}
