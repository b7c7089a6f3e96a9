//! The sources that `ext_pillar` may name. One that fails is an error, never an empty answer.

mod command;
pub mod etcd;
mod file_tree;
mod git;
mod stack;

use brine_config::Config;
use brine_function::{Args, Context, Explain, Result, Shelf, bail, did_you_mean};
use brine_target::{Kind, Target};
use brine_top::ThisMinion;
use brine_value::{Map, Str, Value, map};

use crate::Merging;
use crate::trace::{self, Layer, Origin};

/// What a source is given. The context's pillar is what has been compiled so far.
pub struct Call<'a> {
    pub cx: &'a Context,
    pub config: &'a Config,
    pub pillarenv: Option<&'a str>,
    /// `pillarenv`, else `saltenv`, else `base`.
    pub environment: &'a str,
    pub settings: &'a Value,
    pub merging: Merging,
    /// Shared by the sources of one compilation.
    pub memory: &'a Shelf,
}

enum Source {
    Plain(fn(&Call<'_>) -> Result<Map>),
    /// Knows where each of its keys came from.
    Traced(fn(&Call<'_>) -> Result<Layer>),
}

const SOURCES: &[(&str, Source)] = &[
    ("cmd_json", Source::Plain(command::json)),
    ("cmd_yaml", Source::Plain(command::yaml)),
    ("cmd_yamlex", Source::Plain(command::yaml)),
    ("etcd", Source::Traced(etcd::load)),
    ("file_tree", Source::Plain(file_tree::load)),
    ("git", Source::Traced(git::load)),
    ("gpg", Source::Traced(gpg)),
    ("nodegroups", Source::Plain(nodegroups)),
    ("stack", Source::Plain(stack::load)),
];

pub fn load(name: &str, call: &Call<'_>) -> Result<Layer> {
    let opaque = |data| Layer::new(data, trace::Source::Whole(Origin::External(name.into())));
    // Users' own modules may replace a built-in one.
    if let Some(found) = call.cx.registry().external_pillar(name, call.settings)? {
        return Ok(opaque(if found.is_truthy() { found.parse()? } else { Map::new() }));
    }
    match SOURCES.iter().find(|(known, _)| *known == name) {
        Some((_, Source::Traced(source))) => source(call),
        Some((_, Source::Plain(source))) => source(call).map(opaque),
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

/// Decrypts all that came before, which keeps its origins.
fn gpg(call: &Call<'_>) -> Result<Layer> {
    let decrypted = crate::decrypt(call.cx, &call.cx.pillar().data.clone().into(), "gpg")?;
    Ok(Layer::untraced(decrypted.parse()?))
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
