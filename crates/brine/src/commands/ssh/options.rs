//! The command line of `salt-ssh`.

use std::ffi::OsString;
use std::path::PathBuf;

use brine_diagnostic::Result;
use brine_target::Kind;
use brine_value::Map;
use clap::Parser;

use crate::options::{CommonOptions, OutputOptions, Overrides};
use crate::terminal::ask_password;

/// Runs a function on hosts that have no minion, over ssh
#[derive(Parser)]
#[command(override_usage = "salt-ssh [OPTIONS] TARGET FUNCTION [ARGUMENT | NAME=VALUE]...")]
pub struct Options {
    /// A glob of roster ids, or [USER@]HOST
    pub target: Option<String>,
    /// The function and its arguments, each read as YAML
    pub words: Vec<OsString>,

    /// The target is a regular expression
    #[arg(short = 'E', long, group = "kind")]
    pcre: bool,
    /// The target is a list of ids, with commas between
    #[arg(short = 'L', long, group = "kind")]
    list: bool,
    /// The target names one of ssh_list_nodegroups
    #[arg(short = 'N', long, group = "kind")]
    nodegroup: bool,
    /// The target is a grain and a glob, for the cache roster
    #[arg(short = 'G', long, group = "kind")]
    grain: bool,
    /// List the roster's hosts
    #[arg(short = 'H', long = "hosts")]
    pub list_hosts: bool,
    /// Run a shell command instead of a function, sending nothing to the host
    #[arg(short, long = "raw-shell", visible_alias = "raw")]
    pub raw_shell: bool,
    /// The kind of roster: flat, dir, sshconfig, sshknownhosts, ansible, cache, scan, or one in _roster
    #[arg(long, value_name = "KIND")]
    roster: Option<String>,
    /// The roster [default: roster, in the configuration folder]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<PathBuf>,
    /// The ports that the scan roster tries [default: 22]
    #[arg(long = "scan-ports", value_name = "PORT,...")]
    ssh_scan_ports: Option<String>,
    /// How long it waits for each [default: 0.01]
    #[arg(long = "scan-timeout", value_name = "SECONDS")]
    ssh_scan_timeout: Option<f64>,
    /// How many hosts to work on at once [default: 25]
    #[arg(long = "max-procs", value_name = "COUNT")]
    ssh_max_procs: Option<usize>,
    /// Print all returns together, at the end
    #[arg(short, long)]
    pub r#static: bool,
    /// Print the job's id first
    #[arg(short, long)]
    pub verbose: bool,
    /// Named arguments whose values stay text
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub no_parse: Vec<String>,
    /// Remove the binary and its caches from each host afterwards
    #[arg(short = 'w', long = "wipe")]
    ssh_wipe: bool,
    /// Use a new folder on each host, and remove it afterwards
    #[arg(short = 'W', long)]
    rand_thin_dir: bool,
    /// Run the roster's ssh_pre_flight script even on hosts that are not new
    #[arg(long = "pre-flight")]
    ssh_run_pre_flight: bool,

    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    needless: Needless,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging in")]
struct Login {
    /// The user, unless the roster names one [default: root]
    #[arg(long = "user", value_name = "USER")]
    ssh_user: Option<String>,
    /// The private key [default: ssh/salt-ssh.rsa in pki_dir, made if need be]
    #[arg(long = "priv", value_name = "FILE")]
    ssh_priv: Option<String>,
    /// Its passphrase
    #[arg(long = "priv-passwd", value_name = "TEXT")]
    ssh_priv_passwd: Option<String>,
    /// The password. Other users of this machine can see it; --askpass hides it
    #[arg(long = "passwd", value_name = "TEXT")]
    ssh_passwd: Option<String>,
    /// Ask for the password
    #[arg(long = "askpass")]
    ssh_askpass: bool,
    /// Add the key to each host's authorized_keys
    #[arg(long = "key-deploy")]
    ssh_key_deploy: bool,
    /// Offer no other key
    #[arg(long = "identities-only")]
    ssh_identities_only: bool,
    /// Run through sudo
    #[arg(long = "sudo")]
    ssh_sudo: bool,
    /// Accept any host key, and remember new ones
    #[arg(short, long)]
    ignore_host_keys: bool,
    /// Accept any host key, and remember none
    #[arg(long)]
    no_host_keys: bool,
    /// An option as for `ssh -o`; may be repeated
    #[arg(long = "ssh-option", value_name = "NAME=VALUE")]
    ssh_options: Vec<String>,
    /// Forwardings as for `ssh -R`, with commas between
    #[arg(long = "remote-port-forwards", value_name = "LIST")]
    ssh_remote_port_forwards: Option<String>,
    /// Wait for ever on a host that has gone silent
    #[arg(long)]
    disable_keepalive: bool,
    /// Seconds between checks that a host is still there [default: 60]
    #[arg(long = "keepalive-interval", value_name = "SECONDS")]
    ssh_keepalive_interval: Option<u32>,
    /// How many of them may go unanswered [default: 3]
    #[arg(long = "keepalive-count-max", value_name = "COUNT")]
    ssh_keepalive_count_max: Option<u32>,
}

/// Options that ask Salt for what Brine always does: fresh grains, every file, a current copy of itself.
#[derive(clap::Args)]
struct Needless {
    #[arg(long = "refresh-cache", alias = "refresh", hide = true)]
    refresh_cache: bool,
    #[arg(long, hide = true)]
    extra_filerefs: Option<String>,
    #[arg(short = 't', long = "regen-thin", alias = "thin", hide = true)]
    regen_thin: bool,
    #[arg(long, hide = true)]
    relenv: bool,
}

impl Options {
    pub fn kind(&self) -> Kind {
        match self {
            Self { pcre: true, .. } => Kind::Pcre,
            Self { list: true, .. } => Kind::List,
            Self { nodegroup: true, .. } => Kind::Nodegroup,
            Self { grain: true, .. } => Kind::Grain,
            _ => Kind::Glob,
        }
    }

    /// The settings that these options override.
    pub fn settings(&self) -> Result<Map> {
        let mut settings = Map::new();
        settings.set("roster", self.roster.as_ref());
        settings.set("roster_file", self.roster_file.as_ref());
        settings.set("ssh_scan_ports", self.ssh_scan_ports.as_ref());
        settings.set("ssh_scan_timeout", self.ssh_scan_timeout);
        settings.set("ssh_max_procs", self.ssh_max_procs);
        settings.switch_on("ssh_wipe", self.ssh_wipe);
        settings.switch_on("ssh_run_pre_flight", self.ssh_run_pre_flight);
        settings.switch_on("rand_thin_dir", self.rand_thin_dir);
        settings.switch_on("refresh_cache", self.needless.refresh_cache);
        settings.set("extra_filerefs", self.needless.extra_filerefs.as_ref());
        settings.switch_on("regen_thin", self.needless.regen_thin);
        settings.switch_on("relenv", self.needless.relenv);
        settings.insert("__cli", "salt-ssh");
        self.login.apply(&mut settings)?;
        self.common.apply(&mut settings);
        self.output.apply(&mut settings);
        Ok(settings)
    }
}

impl Login {
    fn apply(&self, settings: &mut Map) -> Result<()> {
        settings.set("ssh_user", self.ssh_user.as_ref());
        settings.set("ssh_priv", self.ssh_priv.as_ref());
        settings.set("ssh_priv_passwd", self.ssh_priv_passwd.as_ref());
        settings.set("ssh_passwd", self.ssh_passwd.as_ref());
        settings.set("ssh_passwd", self.ssh_askpass.then(ask_password).transpose()?);
        settings.switch_on("ssh_key_deploy", self.ssh_key_deploy);
        settings.switch_on("ssh_identities_only", self.ssh_identities_only);
        settings.switch_on("ssh_sudo", self.ssh_sudo);
        settings.switch_on("ignore_host_keys", self.ignore_host_keys);
        settings.switch_on("no_host_keys", self.no_host_keys);
        settings.set("ssh_options", Some(self.ssh_options.clone()).filter(|all| !all.is_empty()));
        settings.set("ssh_remote_port_forwards", self.ssh_remote_port_forwards.as_ref());
        settings.set("ssh_keepalive", self.disable_keepalive.then_some(false));
        settings.set("ssh_keepalive_interval", self.ssh_keepalive_interval);
        settings.set("ssh_keepalive_count_max", self.ssh_keepalive_count_max);
        Ok(())
    }
}
