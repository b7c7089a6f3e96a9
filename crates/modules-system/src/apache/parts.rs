//! Enabling Apache's modules, sites and configuration snippets, with Debian's and SUSE's `a2` tools.

use std::path::Path;

use brine_function::prelude::*;
use brine_function::{Function, Module};
use brine_host::process::Output;

use crate::machine::{operand, tool};

pub const FUNCTIONS: &[Function] = &[
    A2DISCONF,
    A2DISMOD,
    A2DISSITE,
    A2ENCONF,
    A2ENMOD,
    A2ENSITE,
    CHECK_CONF_ENABLED,
    CHECK_MOD_ENABLED,
    CHECK_SITE_ENABLED,
];

pub const CONF_STATES: Module = Module {
    name: "apache_conf",
    doc: "Apache's configuration snippets.",
    functions: &[],
    states: &[CONF_DISABLED, CONF_ENABLED],
};

pub const MODULE_STATES: Module = Module {
    name: "apache_module",
    doc: "Apache's modules.",
    functions: &[],
    states: &[MOD_DISABLED, MOD_ENABLED],
};

pub const SITE_STATES: Module = Module {
    name: "apache_site",
    doc: "Apache's sites.",
    functions: &[],
    states: &[SITE_DISABLED, SITE_ENABLED],
};

choice! { enum Part { Conf = "Conf", Mod = "Mod", Site = "Site" } }
choice! { enum Switch { Enable = "Enable", Disable = "Disable" } }

impl Switch {
    fn done(self) -> &'static str {
        if self == Self::Enable { "enabled" } else { "disabled" }
    }
}

impl Part {
    fn is_enabled(self, cx: &Context, name: &str) -> Result<bool> {
        if self == Self::Mod && cx.grains().text("os_family") == "Suse" {
            let enabled = tool(cx, "a2enmod", "apache2")?.arg("-l").succeed()?.text();
            return Ok(enabled.split_whitespace().any(|module| module == name));
        }
        let (folder, ending) = match self {
            Self::Conf => ("conf", ".conf"),
            Self::Mod => ("mods", ".load"),
            Self::Site => ("sites", ".conf"),
        };
        let ending = if name.ends_with(ending) || name.ends_with(".conf") { "" } else { ending };
        let is_linked = |name: &str| {
            Path::new(&format!("/etc/apache2/{folder}-enabled/{name}{ending}")).is_symlink()
        };
        Ok(is_linked(name) || (self == Self::Site && name == "default" && is_linked("000-default")))
    }

    fn program(self, switch: Switch) -> String {
        format!("a2{}{self}", if switch == Switch::Enable { "en" } else { "dis" }).to_lowercase()
    }

    fn switch(self, cx: &Context, name: &str, switch: Switch) -> Result<Output> {
        tool(cx, &self.program(switch), "apache2")?.arg(operand(name)?).run()
    }

    fn plan(self, cx: &Context, name: String, switch: Switch) -> Result<Plan> {
        let done = switch.done();
        if self.is_enabled(cx, &name)? == (switch == Switch::Enable) {
            return Ok(Plan::unchanged(format!("{name} is {done} already")));
        }
        let changes = match switch {
            Switch::Enable => map! { "old" => (), "new" => &name },
            Switch::Disable => map! { "old" => &name, "new" => () },
        };
        Ok(Plan::change(format!("{name} would be {done}"), changes.clone(), move |cx, outcome| {
            self.switch(cx, &name, switch)?.checked()?;
            outcome.changes = changes;
            outcome.say(format!("{name} was {done}"));
            Ok(())
        }))
    }

    fn answer(self, cx: &Context, name: &str, switch: Switch) -> Result<Reply> {
        let code = self.switch(cx, name, switch)?.code;
        let status = match code {
            0 => format!("{self} {name} {}", switch.done()).into(),
            1 => format!("{self} {name} Not found").into(),
            other => Value::from(other),
        };
        let answer = map! { "Name" => format!("Apache2 {switch} {self}"), self.as_str() => name, "Status" => status };
        Ok(Reply::new(answer).with_retcode(code))
    }
}

/// Makes sure that a snippet is enabled.
#[state(strict, name = "enabled")]
fn conf_enabled(
    cx: &Context,
    /// The snippet.
    name: String,
) -> Result<Plan> {
    Part::Conf.plan(cx, name, Switch::Enable)
}

/// Makes sure that a snippet is disabled.
#[state(strict, name = "disabled")]
fn conf_disabled(
    cx: &Context,
    /// The snippet.
    name: String,
) -> Result<Plan> {
    Part::Conf.plan(cx, name, Switch::Disable)
}

/// Tells whether a snippet is enabled.
#[function]
fn check_conf_enabled(
    cx: &Context,
    /// The snippet.
    conf: String,
) -> Result<bool> {
    Part::Conf.is_enabled(cx, &conf)
}

/// Enables a snippet.
#[function]
fn a2enconf(
    cx: &Context,
    /// The snippet.
    conf: String,
) -> Result<Reply> {
    Part::Conf.answer(cx, &conf, Switch::Enable)
}

/// Disables a snippet.
#[function]
fn a2disconf(
    cx: &Context,
    /// The snippet.
    conf: String,
) -> Result<Reply> {
    Part::Conf.answer(cx, &conf, Switch::Disable)
}

/// Makes sure that a module is enabled.
#[state(strict, name = "enabled")]
fn mod_enabled(
    cx: &Context,
    /// The module.
    name: String,
) -> Result<Plan> {
    Part::Mod.plan(cx, name, Switch::Enable)
}

/// Makes sure that a module is disabled.
#[state(strict, name = "disabled")]
fn mod_disabled(
    cx: &Context,
    /// The module.
    name: String,
) -> Result<Plan> {
    Part::Mod.plan(cx, name, Switch::Disable)
}

/// Tells whether a module is enabled.
#[function]
fn check_mod_enabled(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
) -> Result<bool> {
    Part::Mod.is_enabled(cx, &module)
}

/// Enables a module.
#[function]
fn a2enmod(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
) -> Result<Reply> {
    Part::Mod.answer(cx, &module, Switch::Enable)
}

/// Disables a module.
#[function]
fn a2dismod(
    cx: &Context,
    /// The module.
    #[arg(name = "mod")]
    module: String,
) -> Result<Reply> {
    Part::Mod.answer(cx, &module, Switch::Disable)
}

/// Makes sure that a site is enabled.
#[state(strict, name = "enabled")]
fn site_enabled(
    cx: &Context,
    /// The site.
    name: String,
) -> Result<Plan> {
    Part::Site.plan(cx, name, Switch::Enable)
}

/// Makes sure that a site is disabled.
#[state(strict, name = "disabled")]
fn site_disabled(
    cx: &Context,
    /// The site.
    name: String,
) -> Result<Plan> {
    Part::Site.plan(cx, name, Switch::Disable)
}

/// Tells whether a site is enabled.
#[function]
fn check_site_enabled(
    cx: &Context,
    /// The site.
    site: String,
) -> Result<bool> {
    Part::Site.is_enabled(cx, &site)
}

/// Enables a site.
#[function]
fn a2ensite(
    cx: &Context,
    /// The site.
    site: String,
) -> Result<Reply> {
    Part::Site.answer(cx, &site, Switch::Enable)
}

/// Disables a site.
#[function]
fn a2dissite(
    cx: &Context,
    /// The site.
    site: String,
) -> Result<Reply> {
    Part::Site.answer(cx, &site, Switch::Disable)
}
