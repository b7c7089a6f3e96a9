//! `salt-key`: decides which minions the master serves.

mod options;

use std::collections::BTreeSet;
use std::ffi::OsString;

use brine_client::Client;
use brine_client::keys::{self, STANDINGS, SignatureRequest, Standing};
use brine_config::Config;
use brine_diagnostic::Result;
use brine_host::digest::Algorithm;
use brine_names::MinionId;
use brine_output::Outputter;
use brine_value::{Map, map};

use crate::commands::master::shared;
use crate::exit::{Ending, Status, Stop};
use crate::printer::{Printer, print_line};
use options::Options;

const USUAL_BITS: u16 = 2048;

struct Desk {
    options: Options,
    client: Client,
    printer: Printer,
}

struct Change {
    /// As in "going to be accepted".
    participle: &'static str,
    standings: Vec<Standing>,
    /// The answer that an empty line gives.
    is_presumed: bool,
    apply: fn(&Client, Standing, &MinionId) -> Result<()>,
}

pub fn run(words: Vec<OsString>) -> Ending {
    let options: Options = crate::options::parse("salt-key", words)?;
    // Anyone may make a pair for themselves.
    let config = match options.gen_keys {
        Some(_) => shared::configure(&options.common, options.settings())?,
        None => shared::configure_as_master(&options.common, options.settings())?,
    };
    let mut desk =
        Desk { options, client: shared::client(&config)?, printer: Printer::new(&config.raw)? };
    desk.act(&config)
}

impl Desk {
    /// Of several actions, the first in Salt's order is taken.
    fn act(&mut self, config: &Config) -> Ending {
        let (options, client) = (&self.options, &self.client);
        let glob = |one: &Option<String>, all: bool| one.clone().or(all.then(|| "*".into()));
        let bits = config.setting("keysize")?.unwrap_or(USUAL_BITS);
        let shown = if let Some(name) = &options.gen_keys {
            let public = keys::generate_files(&options.gen_keys_dir, name, bits)?;
            map! { "return" => keys::fingerprint(&public, Algorithm::Sha256) }
        } else if options.gen_signature {
            client.sign_own_key(&SignatureRequest {
                private: options.private.as_deref(),
                public: options.public.as_deref(),
                folder: options.signature_path.as_deref(),
                create_with_bits: options.auto_create.then_some(bits),
            })?;
            map! { "return" => true }
        } else if let Some(word) = options.list.clone().or(options.list_all.then(|| "all".into())) {
            client.list_keys(
                keys::standings_called(&word).map_err(|problem| Status::USAGE.because(problem))?,
            )?
        } else if let Some(glob) = glob(&options.print, options.print_all) {
            client.key_texts(&keys::patterns(&glob))?
        } else if let Some(glob) = glob(&options.accept, options.accept_all) {
            let standings = options.acceptable();
            return self.change(
                &glob,
                &Change {
                    participle: "accepted",
                    standings,
                    is_presumed: true,
                    apply: Client::accept_key,
                },
            );
        } else if let Some(glob) = glob(&options.reject, options.reject_all) {
            let standings = options.rejectable();
            return self.change(
                &glob,
                &Change {
                    participle: "rejected",
                    standings,
                    is_presumed: true,
                    apply: Client::reject_key,
                },
            );
        } else if let Some(glob) = glob(&options.delete, options.delete_all) {
            let standings = STANDINGS.into();
            return self.change(
                &glob,
                &Change {
                    participle: "deleted",
                    standings,
                    is_presumed: false,
                    apply: Client::delete_key,
                },
            );
        } else if let Some(glob) = glob(&options.finger, options.finger_all) {
            client.key_fingerprints(&keys::patterns(&glob), Algorithm::named(&config.hash_type)?)?
        } else {
            client.list_keys(&STANDINGS)?
        };
        self.show(shown).map(|()| Status::SUCCESS)
    }

    fn change(&mut self, glob: &str, change: &Change) -> Ending {
        let chosen = self.client.match_keys(&keys::patterns(glob))?.among(&change.standings);
        if chosen.0.is_empty() {
            self.say(format!(
                "The key glob '{glob}' does not match any {} keys.",
                described(&change.standings)
            ))?;
            return Ok(Status::SUCCESS);
        }
        self.say(format!("The following keys are going to be {}:", change.participle))?;
        self.show(chosen.to_map())?;
        if !self.options.yes && !crate::terminal::agrees_to_proceed(change.is_presumed, "--yes")? {
            return Ok(Status::SUCCESS);
        }
        let (mut status, mut done) = (Status::SUCCESS, BTreeSet::new());
        for (standing, id) in &chosen.0 {
            match (change.apply)(&self.client, *standing, id) {
                Ok(()) if done.insert(id) => {
                    self.say(format!("Key for minion {id} {}.", change.participle))?
                }
                Ok(()) => {}
                Err(problem) => status = Stop::from(problem).report(),
            }
        }
        Ok(status)
    }

    fn show(&mut self, keys: Map) -> Result<(), Stop> {
        if self.options.quiet {
            Ok(())
        } else {
            self.printer.print(&keys.into(), Outputter::Key, 0)
        }
    }

    fn say(&self, line: String) -> Result<(), Stop> {
        if self.options.quiet { Ok(()) } else { print_line(line) }
    }
}

fn described(standings: &[Standing]) -> String {
    let word = |standing: &Standing| match standing {
        Standing::Pending => "unaccepted",
        Standing::Accepted => "accepted",
        Standing::Rejected => "rejected",
        Standing::Denied => "denied",
    };
    match standings.iter().map(word).collect::<Vec<_>>().as_slice() {
        [] => String::new(),
        [only] => (*only).into(),
        [others @ .., last] => format!("{} or {last}", others.join(", ")),
    }
}
