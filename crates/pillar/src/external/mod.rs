//! The sources that `ext_pillar` may name. One that fails is an error, never an empty answer.

mod command;
mod file_tree;
mod stack;

use brine_config::Config;
use brine_function::{Args, Context, Explain, Result, bail, did_you_mean};
use brine_target::{Kind, Target};
use brine_top::ThisMinion;
use brine_value::{Map, Str, Value, map};

/// What a source is given. The context's pillar is what has been compiled so far.
pub struct Call<'a> {
    pub cx: &'a Context,
    pub config: &'a Config,
    pub pillarenv: Option<&'a str>,
    /// `pillarenv`, else `saltenv`, else `base`.
    pub environment: &'a str,
    pub settings: &'a Value,
}

type Source = fn(&Call<'_>) -> Result<Map>;

const SOURCES: &[(&str, Source)] = &[
    ("cmd_json", command::json),
    ("cmd_yaml", command::yaml),
    ("cmd_yamlex", command::yaml),
    ("file_tree", file_tree::load),
    ("gpg", gpg),
    ("nodegroups", nodegroups),
    ("stack", stack::load),
];

pub fn load(name: &str, call: &Call<'_>) -> Result<Map> {
    match SOURCES.iter().find(|(known, _)| *known == name) {
        Some((_, source)) => source(call),
        None => bail!(
            "Brine does not support it{}",
            did_you_mean(name, SOURCES.iter().map(|(known, _)| known))
        ),
    }
}

impl Call<'_> {
    /// Settings are a mapping, or else a list or a single value that fills the parameters in order.
    fn arguments<T: Args>(&self) -> Result<T> {
        let names: Vec<_> = T::PARAMETERS.to_vec().iter().map(|parameter| parameter.name).collect();
        let named = match self.settings {
            Value::Map(named) => named.clone(),
            Value::List(values) if values.len() > names.len() => bail!("it has too many settings"),
            Value::List(values) => names.iter().zip(values).collect(),
            value => names.iter().zip([value]).collect(),
        };
        if let Some(unknown) = named.keys().find(|key| !names.iter().any(|name| *key == name)) {
            bail!("unknown setting `{unknown}`{}", did_you_mean(&unknown.to_text(), &names));
        }
        T::from_map(&named)
    }

    /// The nodegroups that the minion is in.
    fn nodegroups(&self) -> Result<Vec<Str>> {
        let mut names = Vec::new();
        for name in self.config.nodegroups.keys() {
            let target = Target::parse(Kind::Nodegroup, name, ":", &self.config.nodegroups);
            if target.explain(|| format!("nodegroup `{name}`"))?.matches(&ThisMinion::new(self.cx))
            {
                names.push(name.to_text().into());
            }
        }
        Ok(names)
    }
}

/// Decrypts all that came before.
fn gpg(call: &Call<'_>) -> Result<Map> {
    Ok(crate::decrypt(call.cx, &call.cx.pillar().data.clone().into(), "gpg")?.parse()?)
}

#[derive(Args)]
struct NodegroupSettings {
    /// The key that gets the list of the minion's nodegroups.
    #[arg(default = "nodegroups")]
    pillar_name: Str,
}

fn nodegroups(call: &Call<'_>) -> Result<Map> {
    let settings: NodegroupSettings = call.arguments()?;
    Ok(map! { settings.pillar_name => call.nodegroups()? })
}
