//! The lines of `/etc/passwd`, `/etc/group` and `/etc/shadow`.

use std::path::PathBuf;

/// One line of an account database.
pub trait Record: Sized {
    /// The database's name, which is also its file's in `/etc`.
    const DATABASE: &'static str;

    fn from_fields(fields: &[&str]) -> Option<Self>;

    fn name(&self) -> &str;

    /// Skips comments, NIS's `+` and `-` lines, and whatever is malformed.
    fn parse_all(text: &str) -> Vec<Self> {
        text.lines()
            .map(str::trim_start)
            .filter(|line| !line.starts_with(['#', '+', '-']))
            .filter_map(|line| Self::from_fields(&line.split(':').collect::<Vec<_>>()))
            .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// Nearly always `x`, which stands for the entry in `/etc/shadow`.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: PathBuf,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub password: String,
    pub gid: u32,
    pub members: Vec<String>,
}

/// Dates are days since 1970, and an empty field is -1. It has no `Debug`, since it holds a hash.
#[derive(Clone, PartialEq, Eq)]
pub struct Shadow {
    pub name: String,
    pub hash: String,
    pub last_change: i64,
    pub min_days: i64,
    pub max_days: i64,
    pub warn_days: i64,
    pub inactive_days: i64,
    pub expires: i64,
}

impl Record for User {
    const DATABASE: &'static str = "passwd";

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let &[name, password, uid, gid, gecos, home, ref shell @ ..] = fields else { return None };
        Some(Self {
            name: name.into(),
            password: password.into(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            gecos: gecos.into(),
            home: home.into(),
            shell: shell.join(":"),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl Record for Group {
    const DATABASE: &'static str = "group";

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let &[name, password, gid, ref members @ ..] = fields else { return None };
        let members = members.iter().flat_map(|list| list.split(',')).map(str::trim);
        Some(Self {
            name: name.into(),
            password: password.into(),
            gid: gid.parse().ok()?,
            members: members.filter(|member| !member.is_empty()).map(String::from).collect(),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl Record for Shadow {
    const DATABASE: &'static str = "shadow";

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let &[name, hash, ref days @ ..] = fields else { return None };
        let day = |index: usize| days.get(index).and_then(|day| day.parse().ok()).unwrap_or(-1);
        Some(Self {
            name: name.into(),
            hash: hash.into(),
            last_change: day(0),
            min_days: day(1),
            max_days: day(2),
            warn_days: day(3),
            inactive_days: day(4),
            expires: day(5),
        })
    }

    fn name(&self) -> &str {
        &self.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_what_is_not_an_account() {
        let users =
            User::parse_all("# a:x:1:1:::\n+::::::\n\nbad:x:one:1:::\nann:x:5:6:Ann:/h:/bin/sh\n");
        assert_eq!(
            users.iter().map(|user| (user.name(), user.uid)).collect::<Vec<_>>(),
            [("ann", 5)]
        );
    }

    #[test]
    fn empty_fields_are_no_members_and_no_limit() {
        assert!(Group::parse_all("staff:x:50:\n")[0].members.is_empty());
        let shadow = &Shadow::parse_all("ann:!:19000:0:99999:7:::\n")[0];
        assert_eq!((shadow.warn_days, shadow.expires), (7, -1));
    }
}
