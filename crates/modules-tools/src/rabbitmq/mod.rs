//! RabbitMQ's users, virtual hosts and plugins, through its command-line tools.

mod functions;
mod states;

use brine_function::prelude::*;
use brine_function::{Module, State};
use brine_host::process::Command;

use self::functions::*;
use crate::arguments::refuse_option;

#[rustfmt::skip]
pub const MODULE: Module = Module {
    name: "rabbitmq",
    doc: "RabbitMQ's users, virtual hosts and plugins.",
    functions: &[
        ADD_USER, ADD_VHOST, CHANGE_PASSWORD, CHECK_PASSWORD, CLEAR_PASSWORD, DELETE_USER, DELETE_VHOST,
        DISABLE_PLUGIN, ENABLE_PLUGIN, LIST_ENABLED_PLUGINS, LIST_USER_PERMISSIONS, LIST_USERS, LIST_VHOSTS,
        PLUGIN_IS_ENABLED, SET_PERMISSIONS, SET_USER_TAGS, USER_EXISTS, VHOST_EXISTS,
    ],
    states: &[],
};
pub const PLUGIN: Module =
    with_states("rabbitmq_plugin", "RabbitMQ's plugins.", &[states::DISABLED, states::ENABLED]);
pub const USER: Module =
    with_states("rabbitmq_user", "RabbitMQ's users.", &[states::USER_ABSENT, states::USER_PRESENT]);
pub const VHOST: Module = with_states(
    "rabbitmq_vhost",
    "RabbitMQ's virtual hosts.",
    &[states::VHOST_ABSENT, states::VHOST_PRESENT],
);

const fn with_states(name: &'static str, doc: &'static str, states: &'static [State]) -> Module {
    Module { name, doc, functions: &[], states }
}

/// How the tools are run.
#[derive(Args, Clone)]
pub struct Tools {
    /// The user to run them as.
    runas: Option<String>,
}

impl Tools {
    fn command(
        &self,
        cx: &Context,
        program: &str,
        action: &str,
        operands: &[&str],
    ) -> Result<Command> {
        operands.iter().try_for_each(|operand| refuse_option("name", operand))?;
        let path = cx.which(program).explain(|| format!("`{program}` is not installed"))?;
        // Erlang warns about, and garbles, names in a locale that is not UTF-8.
        let command = cx.command(path).env("LC_ALL", "C.UTF-8").runas(self.runas.as_deref());
        Ok(command.arg(action).args(operands))
    }

    fn control(&self, cx: &Context, action: &str, operands: &[&str]) -> Result<Command> {
        self.command(cx, "rabbitmqctl", action, operands)
    }

    fn plugins(&self, cx: &Context, action: &str, operands: &[&str]) -> Result<Command> {
        self.command(cx, "rabbitmq-plugins", action, operands)
    }

    /// The password goes to standard input, where other users cannot see it.
    fn with_password(
        &self,
        cx: &Context,
        action: &str,
        user: &str,
        password: &str,
    ) -> Result<Command> {
        if password.is_empty() || password.contains('\n') || password.trim() != password {
            bail!("`password` must be one line, with no white space around it");
        }
        Ok(self.control(cx, action, &[user])?.stdin(format!("{password}\n")))
    }

    fn rows(&self, cx: &Context, action: &str, operands: &[&str]) -> Result<Vec<Map>> {
        let output = self.control(cx, action, operands)?.arg("--formatter=json").succeed()?;
        let rows =
            brine_formats::json::load(&output.text()).ok().and_then(|rows| rows.parse().ok());
        rows.explain(|| format!("`rabbitmqctl {action}` did not print a list in JSON"))
    }
}
