//! The `cloud` runner, most of whose functions a minion has too.

use brine_function::Module;
use brine_function::prelude::*;

use crate::module::open;
use crate::{Detail, Listing, Machine, Report};

pub static RUNNERS: &[Module] = &[Module {
    name: "cloud",
    doc: "Making and destroying machines, as salt-cloud does. Nothing asks before it acts.",
    functions: &[
        ACTION,
        CREATE,
        DESTROY,
        FULL_QUERY,
        LIST_IMAGES,
        LIST_LOCATIONS,
        LIST_SIZES,
        MAP_RUN,
        PROFILE,
        QUERY,
        SELECT_QUERY,
    ],
    states: &[],
}];

/// Makes machines from a profile.
#[function]
pub fn profile(
    cx: &Context,
    /// The profile.
    #[arg(alias = "profile")]
    prof: String,
    /// Their names: a list, or text with commas.
    #[arg(alias = "names")]
    instances: CommaList,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// Settings that win over the profile.
    #[arg(keyword, default)]
    vm_overrides: Map,
    /// More settings like `opts`, such as `parallel`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let cloud = open(cx, opts.into_iter().chain(kwargs).collect())?;
    let machines: Vec<_> = instances
        .0
        .iter()
        .map(|name| Machine::of_profile(name, &prof, vm_overrides.clone()))
        .collect();
    Ok(reply(cloud.create(cloud.plan(&machines, &[])?)))
}

/// Makes machines without a profile.
#[function]
pub fn create(
    cx: &Context,
    /// The provider.
    provider: String,
    /// Their names: a list, or text with commas.
    #[arg(alias = "names")]
    instances: CommaList,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// What a profile would have, such as `image` and `size`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let cloud = open(cx, opts)?;
    let machines: Vec<_> = instances
        .0
        .iter()
        .map(|name| Machine::of_provider(name, &provider, kwargs.clone()))
        .collect();
    Ok(reply(cloud.create(cloud.plan(&machines, &[])?)))
}

/// Makes the machines of a map that do not exist yet.
#[function(unsupported = "map_pillar hard")]
pub fn map_run(
    cx: &Context,
    /// The map's file.
    path: Option<String>,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// The map itself, instead of a file.
    #[arg(keyword)]
    map_data: Option<Map>,
    /// More settings like `opts`, such as `parallel`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let cloud = open(cx, opts.into_iter().chain(kwargs).collect())?;
    let machines = match (path, map_data) {
        (Some(path), None) => cloud.read_map(&path)?,
        (None, Some(data)) => crate::map::machines_of(&data)?,
        _ => bail!("give either `path` or `map_data`"),
    };
    Ok(reply(cloud.converge(cloud.plan(&machines, &[])?)))
}

/// Destroys machines, and deletes their keys.
#[function]
pub fn destroy(
    cx: &Context,
    /// Their names: a list, or text with commas.
    #[arg(alias = "names")]
    instances: CommaList,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
) -> Result<Reply> {
    let cloud = open(cx, opts)?;
    let selection = cloud.select(&instances.0, "all")?;
    if selection.is_empty() {
        bail!("there is no machine called {}", instances.0.join(", "));
    }
    Ok(reply(cloud.destroy(selection)))
}

/// Runs an action on machines, or a function of a provider.
#[function]
#[allow(clippy::too_many_arguments, reason = "they are Salt's")]
pub fn action(
    cx: &Context,
    /// The action or function, such as `stop`.
    #[arg(alias = "fun")]
    func: String,
    /// A map of the machines.
    cloudmap: Option<String>,
    /// Their names: a list, or text with commas.
    #[arg(alias = "names")]
    instances: CommaList,
    /// The provider, for a function.
    provider: Option<String>,
    /// The name of one machine.
    instance: Option<String>,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// The action's arguments.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    let cloud = open(cx, opts)?;
    let names: Vec<_> = instances.0.into_iter().chain(instance).collect();
    let selection = match (cloudmap, names.is_empty(), provider) {
        (Some(path), true, None) => cloud.select_map(&cloud.read_map(&path)?)?,
        (None, false, provider) => cloud.select(&names, provider.as_deref().unwrap_or("all"))?,
        (None, true, Some(provider)) => {
            return cloud.function(&func, &provider, &kwargs).map(reply);
        }
        _ => bail!("give one of `cloudmap`, `instances` and `provider`"),
    };
    Ok(reply(cloud.act(&func, selection, &kwargs)))
}

/// Lists the machines of every provider.
#[function]
pub fn query(
    cx: &Context,
    /// How much to tell.
    #[arg(default = Detail::Summary)]
    query_type: Detail,
) -> Result<Reply> {
    open(cx, Map::new())?.query(query_type, "all").map(reply)
}

/// Lists the machines with all that is known of them.
#[function]
pub fn full_query(
    cx: &Context,
    /// How much to tell.
    #[arg(default = Detail::Full)]
    query_type: Detail,
) -> Result<Reply> {
    query(cx, query_type)
}

/// Lists the machines with the fields in `query.selection`.
#[function]
pub fn select_query(
    cx: &Context,
    /// How much to tell.
    #[arg(default = Detail::Selected)]
    query_type: Detail,
) -> Result<Reply> {
    query(cx, query_type)
}

/// Lists the images that a provider offers.
#[function]
pub fn list_images(
    cx: &Context,
    /// The provider.
    #[arg(default = "all")]
    provider: String,
) -> Result<Reply> {
    list(cx, Listing::Images, &provider)
}

/// Lists a provider's locations.
#[function]
pub fn list_locations(
    cx: &Context,
    /// The provider.
    #[arg(default = "all")]
    provider: String,
) -> Result<Reply> {
    list(cx, Listing::Locations, &provider)
}

/// Lists the sizes that a provider offers.
#[function]
pub fn list_sizes(
    cx: &Context,
    /// The provider.
    #[arg(default = "all")]
    provider: String,
) -> Result<Reply> {
    list(cx, Listing::Sizes, &provider)
}

fn list(cx: &Context, listing: Listing, provider: &str) -> Result<Reply> {
    open(cx, Map::new())?.list(listing, provider, &Map::new()).map(reply)
}

fn reply(report: Report) -> Reply {
    Reply::new(report.data).with_retcode(report.has_failed.into())
}
