//! The pillar that a master compiles.

use brine_config::Config;
use brine_diagnostic::Diagnostic;
use brine_function::Context;
use brine_function::services::{Pillar, PillarRequest, PillarSource};
use brine_value::{Map, OneOrMany, Value, map, merge};

use super::Link;

const ERRORS: &str = "_errors";

pub struct RemotePillar(pub Link);

impl PillarSource for RemotePillar {
    fn compile(&self, cx: &Context, request: &PillarRequest) -> Pillar {
        let fields = pillar_request(cx.config(), cx.grains().all(), request);
        let fetched = self.0.patiently(|channel| channel.pillar(fields.clone()));
        pillar_from(fetched.and_then(|data| Ok(data.parse()?)).unwrap_or_else(|problem| {
            tracing::error!("Cannot get the pillar: {problem}");
            map! { ERRORS => vec![format!("Cannot get the pillar: {problem}")] }
        }))
    }
}

/// The fields of a `_pillar` command.
pub fn pillar_request(config: &Config, grains: Map, request: &PillarRequest) -> Map {
    let saltenv = request.saltenv.as_ref().or(config.saltenv.as_ref());
    let inherited = saltenv.filter(|_| config.flag("pillarenv_from_saltenv"));
    map! {
        "grains" => grains,
        "saltenv" => saltenv,
        "pillarenv" => request.pillarenv.as_ref().or(inherited).or(config.pillarenv.as_ref()),
        "pillar_override" => &request.overrides,
        "extra_minion_data" => for_external_pillars(config),
    }
}

/// A master reports what failed to compile inside the data.
pub fn pillar_from(data: Map) -> Pillar {
    let errors = match data.get(ERRORS) {
        Some(Value::List(errors)) => {
            errors.iter().map(|error| Diagnostic::new(error.to_text())).collect()
        }
        _ => Vec::new(),
    };
    Pillar { data, errors }
}

/// The settings that `pass_to_ext_pillars` names, each at its own depth.
fn for_external_pillars(config: &Config) -> Map {
    let named = config.setting::<OneOrMany<String>>("pass_to_ext_pillars").ok().flatten();
    let (settings, mut passed) = (Value::from(&config.raw), Map::new());
    for path in named.unwrap_or_default().iter() {
        let nest = |value: &Value| {
            path.rsplit(':').fold(value.clone(), |inner, key| map! { key => inner }.into())
        };
        if let Some(Value::Map(nested)) = settings.traverse(path, ":").map(nest) {
            merge::recursive(&mut passed, &nested, merge::Lists::extend_if(false));
        }
    }
    passed
}
