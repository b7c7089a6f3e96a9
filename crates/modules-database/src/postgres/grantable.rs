//! The kinds of object that privileges are granted on, and who holds which.

use brine_function::prelude::*;

use super::literal;
use super::server::Server;
use crate::Row;

/// Stands for belonging to a group, so that it can be treated as a privilege.
const MEMBERSHIP: &str = "MEMBER";

choice! {
    pub enum Kind {
        Table = "table",
        Sequence = "sequence",
        Function = "function",
        Schema = "schema",
        Tablespace = "tablespace",
        Language = "language",
        Database = "database",
        Group = "group",
    }
}

impl Kind {
    /// What `ALL` means on every version of the server.
    pub fn privileges(self) -> &'static [&'static str] {
        match self {
            Self::Table => {
                &["INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"]
            }
            Self::Sequence => &["SELECT", "UPDATE", "USAGE"],
            Self::Function => &["EXECUTE"],
            Self::Schema => &["USAGE", "CREATE"],
            Self::Tablespace => &["CREATE"],
            Self::Language => &["USAGE"],
            Self::Database => &["CREATE", "TEMPORARY", "CONNECT"],
            Self::Group => &[MEMBERSHIP],
        }
    }

    pub fn means_all(self, name: &str) -> bool {
        matches!(self, Self::Table | Self::Sequence | Self::Function)
            && name.eq_ignore_ascii_case("ALL")
    }

    /// A row for each privilege that anyone has on each matching object, and one for an object with none.
    pub fn holdings(
        self,
        cx: &Context,
        server: &Server,
        schema: &str,
        name: &str,
    ) -> Result<Vec<Row>> {
        let (is_all, schema, name) = (self.means_all(name), literal(schema), literal(name));
        let relations = |kinds| {
            format!(
                "pg_class o WHERE relkind IN ({kinds}) AND ({is_all} OR relname = {name})
             AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})"
            )
        };
        let (prefix, code, source) = match self {
            Self::Table => ("rel", 'r', relations("'r', 'v', 'm', 'p', 'f'")),
            Self::Sequence => ("rel", 's', relations("'S'")),
            Self::Function => ("pro", 'f', format!(
                "pg_proc o WHERE prokind <> 'p' AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = {schema})
                 AND ({is_all} OR replace({name}, ' ', '') IN (proname, replace(o.oid::regprocedure::text, ' ', ''),
                      replace(proname || '(' || oidvectortypes(proargtypes) || ')', ' ', '')))"
            )),
            Self::Schema => ("nsp", 'n', format!("pg_namespace o WHERE nspname = {name}")),
            Self::Tablespace => ("spc", 't', format!("pg_tablespace o WHERE spcname = {name}")),
            Self::Language => ("lan", 'l', format!("pg_language o WHERE lanname = {name}")),
            Self::Database => ("dat", 'd', format!("pg_database o WHERE datname = {name}")),
            Self::Group => {
                return server.query(cx, &format!(
                    "SELECT quote_ident(rolname) AS object, pg_get_userbyid(member) AS grantee, '{MEMBERSHIP}' AS privilege,
                            admin_option AS grantable, member IS NOT NULL AS explicit
                     FROM pg_roles r LEFT JOIN pg_auth_members ON roleid = r.oid WHERE rolname = {name}"
                ));
            }
        };
        let owner = if self == Self::Database { "datdba".into() } else { format!("{prefix}owner") };
        server.query(cx, &format!(
            "SELECT object, pg_get_userbyid(owner) AS owner, privilege_type AS privilege, is_grantable AS grantable,
                    CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS grantee,
                    acl IS NOT NULL AND grantee IS NOT NULL AS explicit
             FROM (SELECT (pg_identify_object(o.tableoid, o.oid, 0)).identity AS object, {owner} AS owner, {prefix}acl AS acl
                   FROM {source}) AS objects
             LEFT JOIN aclexplode(coalesce(acl, acldefault('{code}', owner))) ON true"
        ))
    }
}
