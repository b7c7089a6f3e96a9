//! Staying connected to one master of a group, and receiving its jobs.

use std::collections::HashSet;
use std::convert::Infallible;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::PillarRequest;
use brine_names::Jid;
use brine_value::{Map, map};
use brine_wire::client::{Failure, Subscription};

use super::Minion;
use super::outbox::{Message, Outbox};
use crate::remote::{Master, pillar_request};
use crate::{Job, locked};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// A connection that lasted this long was a good one, so the pauses start afresh after it.
const STEADY: Duration = Duration::from_secs(10);
const FIRST_PILLAR_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PILLAR_PAUSE: Duration = Duration::from_mins(5);
/// After so many more copies, those of jobs that have returned are forgotten.
const COPIES_PER_PRUNING: usize = 256;
/// How often the same complaint is logged.
const REMINDER: Duration = Duration::from_mins(10);

pub struct Uplink {
    /// Never empty. Several are tried in turn.
    masters: Vec<Master>,
    state: Mutex<State>,
    pub outbox: Outbox,
}

#[derive(Default)]
struct State {
    /// Which master is in use, or was last.
    current: usize,
    connection: Option<TcpStream>,
    pillar: Option<Map>,
    /// Whether the current master has this minion's grains, and has given it the pillar.
    is_acquainted: bool,
    is_pursuing_pillar: bool,
    /// The jobs that came here after they had come from another master, as all of a cluster's do.
    copies: HashSet<Jid>,
}

impl Uplink {
    pub fn new(names: &[String], config: &Config, grains: &Map) -> Result<Self> {
        let masters = names.iter().map(|name| Master::new(name, config, grains, None));
        Ok(Self {
            masters: masters.collect::<Result<_>>()?,
            state: Mutex::default(),
            outbox: Outbox::default(),
        })
    }

    pub fn master(&self) -> &Master {
        &self.masters[locked(&self.state).current]
    }

    /// The other masters of the group.
    pub fn stand_ins(&self) -> impl Iterator<Item = &Master> {
        let current = &self.master().name;
        self.masters.iter().filter(move |master| master.name != *current)
    }

    pub fn includes(&self, name: &str) -> bool {
        self.masters.iter().any(|master| master.name == name)
    }

    pub fn is_connected(&self) -> bool {
        locked(&self.state).connection.is_some()
    }

    pub fn has_sent_copy(&self, jid: &Jid) -> bool {
        locked(&self.state).copies.contains(jid)
    }

    pub fn pillar(&self) -> Option<Map> {
        locked(&self.state).pillar.clone()
    }

    /// If the master is away, the pillar is fetched when it is back.
    pub fn refresh_pillar(&self, minion: &Minion) -> Result<()> {
        locked(&self.state).is_acquainted = false;
        if !self.is_connected() {
            bail!("the master {} is not connected", self.master().name);
        }
        self.fetch_pillar(minion, self.master(), true)
    }

    /// Leaves a stand-in once the first master takes this minion again.
    pub fn fail_back(&self) {
        let is_elsewhere = locked(&self.state).current != 0;
        if is_elsewhere
            && self.masters[0].channel.sign_in().is_ok()
            && let Some(connection) = &locked(&self.state).connection
        {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// Never gives up, whatever a master says.
    pub fn serve(self: &Arc<Self>, minion: &Arc<Minion>) {
        let settings = &minion.settings;
        sleep(settings.random_startup_delay.mul_f64(fastrand::f64()));
        let longest_pause = Duration::from_millis(settings.recon_max).max(FIRST_PAUSE);
        let (mut pause, mut refusals) = (FIRST_PAUSE, 0);
        let mut complaints = vec![None::<(String, Instant)>; self.masters.len()];
        loop {
            let mut all_refuse = true;
            for ((index, master), complaint) in self.masters.iter().enumerate().zip(&mut complaints)
            {
                let started = Instant::now();
                let Err(failure) = self.attend(minion, index, master);
                let was_connected = locked(&self.state).connection.take().is_some();
                complain(master, &failure, complaint);
                let is_refusal = !matches!(failure, Failure::Unreachable(_) | Failure::Failed(_));
                all_refuse &= is_refusal;
                if is_refusal {
                    // A master forgets the grains of a minion whose key it deletes.
                    locked(&self.state).is_acquainted = false;
                }
                if was_connected {
                    minion.wake_couriers();
                    minion.fire("__master_disconnected", map! { "master" => &master.name });
                    if started.elapsed() > STEADY {
                        (pause, refusals, *complaint) = (FIRST_PAUSE, 0, None);
                        break;
                    }
                }
            }
            if all_refuse {
                refusals += 1;
                let (step, most) =
                    (settings.acceptance_wait_time, settings.acceptance_wait_time_max);
                sleep(step.saturating_mul(refusals).min(most).max(step).max(FIRST_PAUSE));
            } else {
                // At random, so that a fleet does not come back to its master all at once.
                sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
                pause = pause.mul_f64(1.5).min(longest_pause);
            }
        }
    }

    fn attend(
        self: &Arc<Self>,
        minion: &Arc<Minion>,
        index: usize,
        master: &Master,
    ) -> Result<Infallible, Failure> {
        master.channel.disconnect();
        master.channel.sign_in()?;
        let is_acquainted = {
            let mut state = locked(&self.state);
            state.is_acquainted &= std::mem::replace(&mut state.current, index) == index;
            state.is_acquainted
        };
        // A minion without its pillar can still be reached, and told to fetch it again.
        if !is_acquainted && let Err(problem) = self.fetch_pillar(minion, master, false) {
            tracing::error!("{problem}");
            self.pursue_pillar(minion);
        }
        let mut subscription = Subscription::open(Arc::clone(&master.channel), minion.owed())?;
        locked(&self.state).connection = Some(subscription.socket()?);
        tracing::info!("Connected to the master {}", master.name);
        minion.fire("__master_connected", map! { "master" => &master.name });
        self.announce(minion);
        minion.check_pillar_tables();
        minion.alarm.ring();
        loop {
            match Job::published(subscription.next_job()?, &master.name) {
                Ok(job) if !minion.is_targeted_by(&job) => subscription.confirm(job.jid, false)?,
                // With a receipt, whoever sent it again would wait for a return that goes to the first sender.
                Ok(job) if !minion.is_new(&job.jid) => {
                    tracing::debug!("Job {} has come before, and does not run again", job.jid);
                    self.note_copy(minion, job.jid);
                }
                Ok(job) => {
                    let jid = job.jid.clone();
                    minion.start(job);
                    subscription.confirm(jid, true)?;
                }
                Err(problem) => tracing::warn!("Dropped a publish: {problem}"),
            }
        }
    }

    fn note_copy(&self, minion: &Minion, jid: Jid) {
        let count = locked(&self.state).copies.len();
        if (count + 1).is_multiple_of(COPIES_PER_PRUNING) {
            let owed = minion.owed();
            locked(&self.state).copies.retain(|copy| owed.binary_search(copy).is_ok());
        }
        locked(&self.state).copies.insert(jid);
        self.outbox.look_at_spool();
    }

    /// Asks until the master gives it: schedules, beacons and targets depend on the daemon's pillar.
    fn pursue_pillar(self: &Arc<Self>, minion: &Arc<Minion>) {
        if std::mem::replace(&mut locked(&self.state).is_pursuing_pillar, true) {
            return;
        }
        let uplink = Arc::clone(self);
        let started = minion.spawn("pillar", move |minion| {
            let mut pause = FIRST_PILLAR_PAUSE;
            while uplink.lacks_pillar() {
                sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
                pause = (pause * 2).min(LONGEST_PILLAR_PAUSE);
                let _alone = locked(&minion.refreshing);
                if uplink.is_connected()
                    && uplink.fetch_pillar(minion, uplink.master(), false).is_ok()
                {
                    minion.check_pillar_tables();
                    minion.alarm.ring();
                }
            }
        });
        if let Err(problem) = started {
            tracing::warn!("The pillar is not asked for again: {problem}");
            locked(&self.state).is_pursuing_pillar = false;
        }
    }

    /// The pursuit ends with the answer no.
    fn lacks_pillar(&self) -> bool {
        let mut state = locked(&self.state);
        state.is_pursuing_pillar = !state.is_acquainted;
        state.is_pursuing_pillar
    }

    fn fetch_pillar(&self, minion: &Minion, master: &Master, bypass_cache: bool) -> Result<()> {
        if minion.config.masterless {
            return Ok(());
        }
        let mut fields = pillar_request(&minion.config, minion.grains(), &PillarRequest::default());
        fields.extend(bypass_cache.then_some(("clean_cache", true)));
        let pillar = master.channel.pillar(fields);
        let pillar =
            pillar.explain(|| format!("cannot get the pillar from {}", master.name))?.parse()?;
        let mut state = locked(&self.state);
        (state.pillar, state.is_acquainted) = (Some(pillar), true);
        Ok(())
    }

    fn announce(&self, minion: &Minion) {
        let (id, settings) = (&minion.config.id, &minion.settings);
        let now = jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y");
        let mut event = map! { "data" => format!("Minion {id} started at {now}"), "pretag" => () };
        if !settings.start_event_grains.is_empty() {
            let mut grains = minion.grains();
            grains.retain(|name, _| settings.start_event_grains.contains(name));
            event.insert("grains", grains);
        }
        let legacy = settings.enable_legacy_startup_events.then(|| "minion_start".to_owned());
        for tag in legacy.into_iter().chain([format!("salt/minion/{id}/start")]) {
            event.insert("tag", tag);
            self.outbox.post(Message::Event(event.clone()));
        }
        self.outbox.retry_all();
    }
}

fn complain(master: &Master, failure: &Failure, last: &mut Option<(String, Instant)>) {
    let text = format!("{}: {failure}. The minion keeps trying", master.name);
    if last.as_ref().is_some_and(|(said, when)| *said == text && when.elapsed() < REMINDER) {
        return tracing::debug!("{text}");
    }
    match failure {
        Failure::Unreachable(_) | Failure::Pending => tracing::warn!("{text}"),
        _ => tracing::error!("{text}"),
    }
    *last = Some((text, Instant::now()));
}
