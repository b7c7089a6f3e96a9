//! Clusters, through Debian's `pg_createcluster` and its relatives.

use brine_function::Module;
use brine_function::prelude::*;
use brine_host::process::Output;

use crate::{change, given, or_empty};

pub const MODULE: Module = Module {
    name: "postgres_cluster",
    doc: "PostgreSQL clusters on Debian and Ubuntu.",
    functions: &[],
    states: &[PRESENT, ABSENT],
};

#[derive(Args)]
pub struct Cluster {
    /// PostgreSQL's major version.
    version: String,
    /// The cluster.
    #[arg(default = "main")]
    name: String,
}

#[derive(Args)]
pub struct Settings {
    /// The port to listen on.
    port: Option<u16>,
    /// The locale of new databases.
    locale: Option<String>,
    /// The encoding of new databases.
    encoding: Option<String>,
    /// The data folder.
    datadir: Option<String>,
    /// Lets the owner's group read the data.
    allow_group_access: bool,
    /// Keeps checksums of data pages.
    data_checksums: bool,
    /// The size of a log segment, in megabytes.
    wal_segsize: Option<String>,
}

/// Returns the clusters as `version/name`.
#[function]
pub fn cluster_list(
    cx: &Context,
    /// Gives each one's port, status, owner, folder and log.
    verbose: bool,
) -> Result<Value> {
    let all = clusters(cx)?;
    Ok(if verbose { all.into() } else { all.keys().collect::<List>().into() })
}

/// Tells whether a cluster exists.
#[function]
pub fn cluster_exists(cx: &Context, #[arg(flatten)] cluster: Cluster) -> Result<bool> {
    Ok(clusters(cx)?.contains_key(&cluster.key()))
}

/// Creates a cluster, and returns the program's output, or false.
#[function]
pub fn cluster_create(
    cx: &Context,
    #[arg(flatten)] cluster: Cluster,
    #[arg(flatten)] settings: Settings,
) -> Reply {
    cluster
        .create(cx, &settings)
        .map_or_else(|problem| or_empty::<bool>(Err(problem)), |output| output.report().into())
}

/// Removes a cluster with all its data.
#[function]
pub fn cluster_remove(
    cx: &Context,
    #[arg(flatten)] cluster: Cluster,
    /// Stops it if it is running.
    stop: bool,
) -> Result<Map> {
    let mut report = cluster.remove(cx, stop)?.report();
    report.insert("changes", format!("Removed the cluster {}", cluster.key()));
    Ok(report)
}

/// Makes sure that a cluster exists.
#[state(strict)]
fn present(
    cx: &Context,
    #[arg(flatten)] cluster: Cluster,
    #[arg(flatten)] settings: Settings,
) -> Result<Plan> {
    let key = cluster.key();
    let Some(current) = clusters(cx)?.remove(&key) else {
        return Ok(change(format!("create the cluster {key}"), (&key, "Present"), move |cx| {
            cluster.create(cx, &settings).map(drop)
        }));
    };
    for (field, wanted) in
        [("port", Value::from(settings.port)), ("datadir", given(&settings.datadir).into())]
    {
        if let Some(actual) =
            current.get(field).filter(|actual| wanted.is_truthy() && **actual != wanted)
        {
            bail!("the cluster {key} has the {field} {actual}, which this state cannot change");
        }
    }
    Ok(Plan::unchanged(format!("The cluster {key} exists")))
}

/// Makes sure that a cluster does not exist, stopping it and deleting its data.
#[state(strict)]
fn absent(cx: &Context, #[arg(flatten)] cluster: Cluster) -> Result<Plan> {
    let (key, name) = (cluster.key(), cluster.name.clone());
    if !clusters(cx)?.contains_key(&key) {
        return Ok(Plan::unchanged(format!("There is no cluster {key}")));
    }
    Ok(change(format!("remove the cluster {key}"), (&name, "Absent"), move |cx| {
        cluster.remove(cx, true).map(drop)
    }))
}

fn clusters(cx: &Context) -> Result<Map> {
    let entry = |line: &String| match *line.split_whitespace().collect::<Vec<_>>() {
        [version, name, port, status, user, datadir, log, ..] => Some((
            format!("{version}/{name}"),
            map! { "port" => port.parse::<u16>().ok(), "status" => status, "user" => user, "datadir" => datadir, "log" => log },
        )),
        _ => None,
    };
    Ok(cx
        .command("pg_lsclusters")
        .arg("--no-header")
        .succeed()?
        .lines()
        .iter()
        .filter_map(entry)
        .collect())
}

impl Cluster {
    fn key(&self) -> String {
        format!("{}/{}", self.version, self.name)
    }

    fn create(&self, cx: &Context, settings: &Settings) -> Result<Output> {
        cx.command("pg_createcluster")
            .option("--port", settings.port.map(|port| port.to_string()))
            .option("--locale", given(&settings.locale))
            .option("--encoding", given(&settings.encoding))
            .option("--datadir", given(&settings.datadir))
            .args([&self.version, &self.name, "--"])
            .flag("--allow-group-access", settings.allow_group_access)
            .flag("--data-checksums", settings.data_checksums)
            .option("--wal-segsize", given(&settings.wal_segsize))
            .succeed()
    }

    fn remove(&self, cx: &Context, stop: bool) -> Result<Output> {
        cx.command("pg_dropcluster")
            .flag("--stop", stop)
            .args([&self.version, &self.name])
            .succeed()
    }
}
