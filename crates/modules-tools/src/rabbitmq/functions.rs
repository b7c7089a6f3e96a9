//! The `rabbitmq` functions.

use brine_function::prelude::*;
use brine_host::process::Command;

use super::Tools;

/// `EX_DATAERR`, which is how `rabbitmqctl` refuses a login.
const REFUSED: i32 = 65;

fn reported(heading: &str, command: &Command) -> Result<Map> {
    Ok(map! { heading => command.succeed()?.text() })
}

/// Returns each user's tags.
#[function]
pub fn list_users(cx: &Context, #[arg(flatten)] tools: Tools) -> Result<Map> {
    let rows = tools.rows(cx, "list_users", &[])?;
    Ok(rows.into_iter().filter_map(|mut row| row.remove("user").zip(row.remove("tags"))).collect())
}

/// Tells whether a user exists.
#[function]
pub fn user_exists(
    cx: &Context,
    /// The user.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<bool> {
    Ok(list_users(cx, tools)?.contains_key(name.as_str()))
}

/// Adds a user.
#[function]
pub fn add_user(
    cx: &Context,
    /// The user.
    name: String,
    /// The password; without one, the user cannot log in by password.
    password: Option<String>,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    if let Some(password) = password {
        return reported("Added", &tools.with_password(cx, "add_user", &name, &password)?);
    }
    // RabbitMQ insists on a password at first.
    let unguessable =
        cx.call("random.get_str", &Arguments::new().arg(32).named("punctuation", false))?;
    let added = add_user(cx, name.clone(), Some(unguessable.parse()?), tools.clone())?;
    clear_password(cx, name, tools)?;
    Ok(added)
}

/// Removes a user.
#[function]
pub fn delete_user(
    cx: &Context,
    /// The user.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Deleted", &tools.control(cx, "delete_user", &[&name])?)
}

/// Sets a user's password.
#[function]
pub fn change_password(
    cx: &Context,
    /// The user.
    name: String,
    /// The password.
    password: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Password Changed", &tools.with_password(cx, "change_password", &name, &password)?)
}

/// Removes a user's password.
#[function]
pub fn clear_password(
    cx: &Context,
    /// The user.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Password Cleared", &tools.control(cx, "clear_password", &[&name])?)
}

/// Tells whether a user has this password.
#[function]
pub fn check_password(
    cx: &Context,
    /// The user.
    name: String,
    /// The password.
    password: String,
    #[arg(flatten)] tools: Tools,
) -> Result<bool> {
    let output = tools.with_password(cx, "authenticate_user", &name, &password)?.run()?;
    if output.code == REFUSED { Ok(false) } else { output.checked().map(|_| true) }
}

/// Replaces a user's tags.
#[function]
pub fn set_user_tags(
    cx: &Context,
    /// The user.
    name: String,
    /// The tags.
    tags: OneOrMany<String>,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    let operands: Vec<&str> = [&name].into_iter().chain(tags.iter()).map(String::as_str).collect();
    reported("Tag(s) set", &tools.control(cx, "set_user_tags", &operands)?)
}

/// Returns what a user may configure, write and read, by virtual host.
#[function]
pub fn list_user_permissions(
    cx: &Context,
    /// The user.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    let rows = tools.rows(cx, "list_user_permissions", &[&name])?;
    Ok(rows.into_iter().filter_map(|mut row| Some((row.remove("vhost")?, row))).collect())
}

/// Sets what a user may do in a virtual host.
#[function]
pub fn set_permissions(
    cx: &Context,
    /// The virtual host.
    vhost: String,
    /// The user.
    user: String,
    /// A pattern of what the user may configure.
    #[arg(default = ".*")]
    conf: String,
    /// The same, for writing.
    #[arg(default = ".*")]
    write: String,
    /// The same, for reading.
    #[arg(default = ".*")]
    read: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported(
        "Permissions Set",
        &tools
            .control(cx, "set_permissions", &[])?
            .args(["-p", &vhost, "--", &user, &conf, &write, &read]),
    )
}

/// Returns the names of the virtual hosts.
#[function]
pub fn list_vhosts(cx: &Context, #[arg(flatten)] tools: Tools) -> Result<List> {
    Ok(tools
        .rows(cx, "list_vhosts", &[])?
        .into_iter()
        .filter_map(|mut row| row.remove("name"))
        .collect())
}

/// Tells whether a virtual host exists.
#[function]
pub fn vhost_exists(
    cx: &Context,
    /// The virtual host.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<bool> {
    Ok(list_vhosts(cx, tools)?.contains(&name.into()))
}

/// Adds a virtual host.
#[function]
pub fn add_vhost(
    cx: &Context,
    /// The virtual host.
    vhost: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Added", &tools.control(cx, "add_vhost", &[&vhost])?)
}

/// Removes a virtual host, with its queues.
#[function]
pub fn delete_vhost(
    cx: &Context,
    /// The virtual host.
    vhost: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Deleted", &tools.control(cx, "delete_vhost", &[&vhost])?)
}

/// Returns the names of the enabled plugins.
#[function]
pub fn list_enabled_plugins(cx: &Context, #[arg(flatten)] tools: Tools) -> Result<Vec<String>> {
    Ok(tools.plugins(cx, "list", &[])?.args(["-q", "-m", "-e"]).succeed()?.lines())
}

/// Tells whether a plugin is enabled.
#[function]
pub fn plugin_is_enabled(
    cx: &Context,
    /// The plugin.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<bool> {
    Ok(list_enabled_plugins(cx, tools)?.contains(&name))
}

/// Enables a plugin.
#[function]
pub fn enable_plugin(
    cx: &Context,
    /// The plugin.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Enabled", &tools.plugins(cx, "enable", &[&name])?)
}

/// Disables a plugin.
#[function]
pub fn disable_plugin(
    cx: &Context,
    /// The plugin.
    name: String,
    #[arg(flatten)] tools: Tools,
) -> Result<Map> {
    reported("Disabled", &tools.plugins(cx, "disable", &[&name])?)
}
