//! Upgrading Brine itself, and going back.

mod build;

use std::path::Path;
use std::time::Duration;

use brine_function::Module;
use brine_function::prelude::*;
use brine_function::services::MasterLink;
use brine_install::upgrade::{Journal, Step, Trial, Upgrade, current};
use brine_install::{CONFIG_FOLDER, Layout, Release};

use build::{Build, Verification};

pub static MODULES: &[Module] = &[Module {
    name: "brine",
    doc: "The release of Brine that a machine runs.",
    functions: &[ROLLBACK, STATUS, UPGRADE],
    states: &[UPGRADED],
}];

#[derive(Args, Clone, Copy)]
pub struct Patience {
    /// How many seconds the restarted minion has to reach a master, before the machine goes back.
    #[arg(default = Duration::from_secs(60))]
    deadline: Duration,
}

/// Switches to another Brine binary and restarts the services. Goes back if the minion then reaches no master.
#[function]
pub fn upgrade(
    cx: &Context,
    /// The binary: a `salt://` path, a URL or a path.
    source: String,
    #[arg(flatten)] verification: Verification,
    #[arg(flatten)] patience: Patience,
) -> Result<Reply> {
    let layout = changeable_layout(cx)?;
    let build = Build::new(cx, &source, verification)?;
    reply(&layout, install(cx, &layout, &build, patience)?)
}

/// Switches to the release before the current one, as carefully as `brine.upgrade` does.
#[function]
pub fn rollback(cx: &Context, #[arg(flatten)] patience: Patience) -> Result<Reply> {
    let layout = changeable_layout(cx)?;
    let upgrade = Upgrade::begin(&layout)?;
    let previous = upgrade.previous()?;
    reply(&layout, upgrade.move_to(previous, trial(cx, patience))?)
}

/// Returns the current and the previous release, and what came of the latest upgrade or rollback.
#[function]
pub fn status() -> Result<Map> {
    let layout = Layout::standard();
    Ok(map! {
        "current" => layout.current().as_ref().map(Release::name),
        "previous" => layout.previous().as_ref().map(Release::name),
        "latest" => Journal::load(&layout)?.as_ref().map(Journal::report),
    })
}

/// Makes sure that the machine runs a given Brine binary, as `brine.upgrade` does. Later states still run.
#[state(strict)]
pub fn upgraded(
    cx: &Context,
    /// The binary, unless `source` is given.
    name: String,
    /// The binary: a `salt://` path, a URL or a path.
    source: Option<String>,
    #[arg(flatten)] verification: Verification,
    #[arg(flatten)] patience: Patience,
) -> Result<Plan> {
    let layout = changeable_layout(cx)?;
    let build = Build::new(cx, &source.unwrap_or(name), verification)?;
    let old = current(&layout)?;
    if build.is_in_use(&layout)? {
        return Ok(Plan::unchanged(already(&old)));
    }
    let predicted = map! { "old" => old.name(), "new" => build.to_string() };
    Ok(Plan::change(
        format!("Brine would be upgraded to {build}"),
        predicted,
        move |cx, outcome| {
            match install(cx, &layout, &build, patience)? {
                None => outcome.say(already(&current(&layout)?)),
                Some(journal) if journal.step == Step::Switched => {
                    outcome.changes =
                        map! { "old" => journal.from.name(), "new" => journal.to.name() };
                    outcome.say(journal.comment());
                }
                Some(journal) => outcome.fail(journal.comment()),
            }
            Ok(())
        },
    ))
}

fn install(
    cx: &Context,
    layout: &Layout,
    build: &Build,
    patience: Patience,
) -> Result<Option<Journal>> {
    if build.is_in_use(layout)? {
        return Ok(None);
    }
    let file = build.fetch(cx)?;
    let upgrade = Upgrade::begin(layout)?;
    let admitted = upgrade.admit(&file, |copy| build.verify(copy));
    let release = admitted.explain(|| format!("{build} was refused, and nothing was changed"))?;
    upgrade.move_to(release, trial(cx, patience))
}

fn changeable_layout(cx: &Context) -> Result<Layout> {
    if !rustix::process::geteuid().is_root() {
        bail!("only root can change the release of Brine");
    }
    // A trial watches the machine's own minion, and could not vouch for another.
    if cx.config().config_dir != Path::new(CONFIG_FOLDER) {
        bail!("only the minion that is configured in {CONFIG_FOLDER} can change the release");
    }
    Ok(Layout::standard())
}

fn trial(cx: &Context, Patience { deadline }: Patience) -> Trial {
    Trial { deadline, has_master: cx.session().services.get::<dyn MasterLink>().is_some() }
}

fn reply(layout: &Layout, journal: Option<Journal>) -> Result<Reply> {
    let Some(journal) = journal else {
        let release = current(layout)?;
        return Ok(Reply::new(map! {
            "outcome" => "unchanged",
            "from" => release.name(),
            "to" => release.name(),
            "comment" => already(&release),
        }));
    };
    Ok(Reply::new(journal.report()).with_retcode((journal.step != Step::Switched).into()))
}

fn already(release: &Release) -> String {
    format!("Brine {release} is in use already")
}
