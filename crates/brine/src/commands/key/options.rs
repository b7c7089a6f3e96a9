//! The command line of `salt-key`.

use std::path::PathBuf;

use brine_client::keys::Standing;
use brine_diagnostic::Result;
use brine_value::Map;
use clap::Parser;
use clap::builder::BoolishValueParser;

use crate::commands::api_login::LoginOptions;
use crate::options::{CommonOptions, OutputOptions, Overrides};

/// Lists, accepts, rejects and deletes minions' keys
#[derive(Parser)]
#[command(mut_arg("log_level", |option| option.short(None)), mut_arg("eauth", |option| option.short(None).hide(true)))]
#[command(mut_arg("username", |option| option.hide(true)), mut_arg("password", |option| option.hide(true)))]
pub struct Options {
    /// List the keys that are: pre (unaccepted), acc, rej, den or all
    #[arg(short, long, value_name = "STANDING")]
    pub list: Option<String>,
    /// List all keys
    #[arg(short = 'L', long)]
    pub list_all: bool,
    /// Accept the unaccepted keys that match; several globs may have commas between them
    #[arg(short, long, value_name = "GLOB")]
    pub accept: Option<String>,
    /// Accept all unaccepted keys
    #[arg(short = 'A', long)]
    pub accept_all: bool,
    /// Reject the unaccepted keys that match
    #[arg(short, long, value_name = "GLOB")]
    pub reject: Option<String>,
    /// Reject all unaccepted keys
    #[arg(short = 'R', long)]
    pub reject_all: bool,
    /// Also accept rejected keys, or reject accepted ones
    #[arg(long)]
    include_all: bool,
    /// Also reject accepted keys
    #[arg(long)]
    include_accepted: bool,
    /// Also accept rejected keys
    #[arg(long)]
    include_rejected: bool,
    /// Also accept or reject denied keys
    #[arg(long)]
    include_denied: bool,
    /// Print the keys that match
    #[arg(short, long, value_name = "GLOB")]
    pub print: Option<String>,
    /// Print all keys
    #[arg(short = 'P', long)]
    pub print_all: bool,
    /// Delete the keys that match
    #[arg(short, long, value_name = "GLOB")]
    pub delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long)]
    pub delete_all: bool,
    /// Print the fingerprints of the keys that match
    #[arg(short, long, value_name = "GLOB")]
    pub finger: Option<String>,
    /// Print all fingerprints, and the master's own
    #[arg(short = 'F', long)]
    pub finger_all: bool,

    /// Do not ask before changing keys
    #[arg(short, long)]
    pub yes: bool,
    /// Print nothing but errors
    #[arg(short, long)]
    pub quiet: bool,
    /// Run as this user
    #[arg(short, long)]
    user: Option<String>,
    /// Whether shutting a minion out replaces the key that it shares with the others
    #[arg(long, value_name = "True|False", value_parser = BoolishValueParser::new())]
    rotate_aes_key: Option<bool>,
    /// Whether a deleted minion's grains, pillar and mine are kept
    #[arg(long, value_name = "True|False", value_parser = BoolishValueParser::new())]
    preserve_minions: Option<bool>,

    /// Make the pair NAME.pem and NAME.pub
    #[arg(long, value_name = "NAME", help_heading = "Making keys")]
    pub gen_keys: Option<String>,
    /// Where to put them
    #[arg(long, value_name = "FOLDER", default_value = ".", help_heading = "Making keys")]
    pub gen_keys_dir: PathBuf,
    /// Their size in bits, from 2048 to 8192
    #[arg(long, value_name = "BITS", help_heading = "Making keys")]
    keysize: Option<u16>,
    /// Sign the master's public key, for `master_use_pubkey_signature`
    #[arg(long, help_heading = "Making keys")]
    pub gen_signature: bool,
    /// The key to sign with [default: master_sign.pem]
    #[arg(id = "priv", long = "priv", value_name = "FILE", help_heading = "Making keys")]
    pub private: Option<PathBuf>,
    /// The key to sign [default: master.pub]
    #[arg(id = "pub", long = "pub", value_name = "FILE", help_heading = "Making keys")]
    pub public: Option<PathBuf>,
    /// Where to put the signature
    #[arg(long, value_name = "FOLDER", help_heading = "Making keys")]
    pub signature_path: Option<PathBuf>,
    /// Make the signing key if there is none
    #[arg(long, help_heading = "Making keys")]
    pub auto_create: bool,

    #[command(flatten)]
    login: LoginOptions,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Options {
    /// The settings that these options override.
    pub fn settings(&self) -> Result<Map> {
        self.login.refuse_for("salt-key")?;
        let mut settings = Map::new();
        settings.set("user", self.user.as_ref());
        settings.set("rotate_aes_key", self.rotate_aes_key);
        settings.set("preserve_minions", self.preserve_minions);
        settings.set("keysize", self.keysize);
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }

    pub fn acceptable(&self) -> Vec<Standing> {
        self.pending_and((self.include_all || self.include_rejected).then_some(Standing::Rejected))
    }

    pub fn rejectable(&self) -> Vec<Standing> {
        self.pending_and((self.include_all || self.include_accepted).then_some(Standing::Accepted))
    }

    fn pending_and(&self, other: Option<Standing>) -> Vec<Standing> {
        [Some(Standing::Pending), other, self.include_denied.then_some(Standing::Denied)]
            .into_iter()
            .flatten()
            .collect()
    }
}
