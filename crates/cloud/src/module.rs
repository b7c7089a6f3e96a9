//! The `cloud` functions and states of a minion, which use the master's files and keys on its machine.

use brine_client::Client;
use brine_function::Module;
use brine_function::prelude::*;

use crate::inventory::Selection;
use crate::{Cloud, Machine, Report, runner};

pub static MODULES: &[Module] = &[Module {
    name: "cloud",
    doc: "Making and destroying machines, as salt-cloud does, for the master on this machine.",
    functions: &[
        runner::ACTION,
        runner::CREATE,
        runner::DESTROY,
        runner::FULL_QUERY,
        GET_INSTANCE,
        HAS_INSTANCE,
        runner::LIST_IMAGES,
        runner::LIST_LOCATIONS,
        runner::LIST_SIZES,
        runner::MAP_RUN,
        PROFILE,
        runner::QUERY,
        runner::SELECT_QUERY,
    ],
    states: &[ABSENT, FROM_PROFILE, PRESENT],
}];

/// A session's service: makes the context of the master whose files are beside a minion's.
pub struct MasterHere(pub fn(&Context) -> Result<Context>);

pub fn open(cx: &Context, overrides: Map) -> Result<Cloud> {
    let progress = |name: &str, step: &str| tracing::info!("{name}: {step}");
    if cx.config().is_master() && Client::of(cx).is_ok() {
        return Cloud::load(cx, overrides, progress);
    }
    let master = cx.session().services.get::<MasterHere>();
    let master = master.explain(|| "this command cannot make or destroy machines")?.0(cx)?;
    let pillar = cx.pillar().data.get("cloud").and_then(Value::as_map).cloned();
    Cloud::with_pillar(&master, &pillar.unwrap_or_default(), overrides, progress)
}

/// Makes machines from a profile.
#[function]
fn profile(
    cx: &Context,
    /// The profile.
    profile: String,
    /// Their names: a list, or text with commas.
    names: CommaList,
    /// Settings that win over the profile.
    #[arg(default)]
    vm_overrides: Map,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// More settings like `opts`, such as `parallel`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Reply> {
    runner::profile(cx, profile, names, opts, vm_overrides, kwargs)
}

/// Returns all that is known of a machine, if it exists.
#[function]
fn get_instance(
    cx: &Context,
    /// The machine.
    name: String,
    /// The provider to ask.
    #[arg(default = "all")]
    provider: String,
) -> Result<Option<Map>> {
    let selection = find(&open(cx, Map::new())?, &name, &provider)?;
    Ok(selection.found.into_iter().next().map(|found| found.node.details))
}

/// Tells whether a machine exists.
#[function]
fn has_instance(
    cx: &Context,
    /// The machine.
    name: String,
    /// The provider to ask.
    #[arg(default = "all")]
    provider: String,
) -> Result<bool> {
    Ok(get_instance(cx, name, provider)?.is_some())
}

/// Makes sure that a machine exists, making it without a profile.
#[state]
fn present(
    cx: &Context,
    /// The machine.
    name: String,
    /// The provider.
    cloud_provider: String,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// What a profile would have, such as `image` and `size`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Plan> {
    plan_making(open(cx, opts)?, Machine::of_provider(&name, &cloud_provider, kwargs))
}

/// Makes sure that a machine exists, making it from a profile.
#[state(name = "profile")]
fn from_profile(
    cx: &Context,
    /// The machine.
    name: String,
    /// The profile.
    profile: String,
    /// Settings that win over the cloud files.
    #[arg(default)]
    opts: Map,
    /// Settings that win over the profile.
    #[arg(extra)]
    kwargs: Map,
) -> Result<Plan> {
    plan_making(open(cx, opts)?, Machine::of_profile(&name, &profile, kwargs))
}

/// Makes sure that no provider has a machine of this name, and deletes the key of one that it destroys.
#[state(strict)]
fn absent(
    cx: &Context,
    /// The machine.
    name: String,
) -> Result<Plan> {
    let cloud = open(cx, Map::new())?;
    let selection = find(&cloud, &name, "all")?;
    if selection.found.is_empty() {
        return Ok(Plan::unchanged(format!("There is no machine {name}")));
    }
    Ok(Plan::change(format!("{name} would be destroyed"), Map::new(), move |_cx, outcome| {
        conclude(cloud.destroy(selection), &format!("{name} was destroyed"), outcome)
    }))
}

/// A provider that cannot be asked may have the machine.
fn find(cloud: &Cloud, name: &str, provider: &str) -> Result<Selection> {
    let selection = cloud.select(&[name.into()], provider)?;
    match selection.unlisted.first() {
        Some((provider, problem)) => bail!("cannot ask {}: {problem}", provider.full_name()),
        None => Ok(selection),
    }
}

fn plan_making(cloud: Cloud, machine: Machine) -> Result<Plan> {
    let (plan, name) = (cloud.plan(std::slice::from_ref(&machine), &[])?, machine.name);
    if let Some((_, problem)) = plan.refused.first() {
        return Err(problem.clone());
    }
    if !plan.existing.is_empty() {
        return Ok(Plan::unchanged(format!("{name} exists already")));
    }
    Ok(Plan::change(format!("{name} would be made"), Map::new(), move |_cx, outcome| {
        conclude(cloud.create(plan), &format!("{name} was made"), outcome)
    }))
}

fn conclude(report: Report, success: &str, outcome: &mut Outcome) -> Result<()> {
    if report.has_failed {
        bail!("{}", first_error(&report.data).unwrap_or("The provider failed"));
    }
    outcome.changes = report.data;
    outcome.say(success);
    Ok(())
}

fn first_error(data: &Map) -> Option<&str> {
    data.get_str("Error").or_else(|| data.values().filter_map(Value::as_map).find_map(first_error))
}
