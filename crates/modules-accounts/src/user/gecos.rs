//! The details in an account's comment field.

use brine_function::prelude::*;

#[derive(Args, Default)]
pub struct Details {
    /// The user's full name.
    pub fullname: Option<String>,
    /// The user's room.
    pub roomnumber: Option<String>,
    /// The user's telephone number at work.
    pub workphone: Option<String>,
    /// The user's telephone number at home.
    pub homephone: Option<String>,
    /// Anything else about the user.
    pub other: Option<String>,
}

impl Details {
    pub const NAMES: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

    /// The comment field with the details that are given replaced.
    pub fn applied_to(&self, gecos: &str) -> Result<String> {
        let given =
            [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other];
        let mut parts = split(gecos);
        for ((part, given), name) in parts.iter_mut().zip(given).zip(Self::NAMES) {
            let Some(given) = given else { continue };
            if given.contains(',') && name != "other" {
                bail!("`{name}` cannot hold a comma, which separates a user's details");
            }
            *part = given;
        }
        // Leaves `Name,,,` alone, as Debian's `adduser` writes it.
        if parts == split(gecos) {
            return Ok(gecos.into());
        }
        Ok(parts.join(",").trim_end_matches(',').into())
    }
}

pub fn split(gecos: &str) -> [&str; 5] {
    let mut parts = gecos.splitn(5, ',');
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_only_what_is_given() {
        let room = |room: &str| Details { roomnumber: Some(room.into()), ..Details::default() };
        assert_eq!(room("12").applied_to("Ann,,,").unwrap(), "Ann,12");
        assert_eq!(room("").applied_to("Ann,,,").unwrap(), "Ann,,,");
        assert_eq!(room("1").applied_to(",,,,a,b").unwrap(), ",1,,,a,b");
        assert!(room("1,2").applied_to("").is_err());
    }
}
