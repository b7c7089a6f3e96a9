//! `/metrics` for Prometheus and `/health` for load balancers, from the `metrics` setting.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use brine_config::Config;
use brine_diagnostic::{Explain, Result};
use brine_function::Args;
use brine_store::Standing;
use brine_value::Map;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::{Master, net};

const CONNECTIONS: usize = 16;
/// A master that takes longer to answer is not well.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Args)]
struct Settings {
    /// Whether there are metrics.
    enabled: bool,
    /// How they leave.
    #[arg(default = "otlp-http")]
    exporter: String,
    /// Where Prometheus finds them.
    #[arg(default)]
    prometheus: Map,
}

#[derive(Args)]
struct Address {
    /// The address to listen on.
    #[arg(default = "127.0.0.1")]
    host: String,
    /// The port.
    #[arg(default = 9464)]
    port: u16,
}

/// What has happened since the master started.
#[derive(Default)]
pub struct Counters {
    pub jobs_published: Counter,
    pub returns_succeeded: Counter,
    pub returns_failed: Counter,
    pub sign_ins_accepted: Counter,
    pub sign_ins_refused: Counter,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add_one(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn read(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub fn serve(master: &Arc<Master>) -> Result<()> {
    let Some(listener) = bind(&master.config).explain(|| "the setting `metrics`")? else {
        return Ok(());
    };
    let (listener, master) = (tokio::net::TcpListener::from_std(listener)?, Arc::clone(master));
    tokio::spawn(async move {
        let places = Arc::new(Semaphore::new(CONNECTIONS));
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(problem) => {
                    net::pause_accepting(&problem).await;
                    continue;
                }
            };
            let master = Arc::clone(&master);
            let service = service_fn(move |request: Request<_>| {
                let (master, path) = (Arc::clone(&master), request.uri().path().to_owned());
                async move { Ok::<_, Infallible>(answer(&master, &path).await) }
            });
            let served = http1::Builder::new()
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), service);
            tokio::spawn(async move {
                let _place = place;
                drop(timeout(PATIENCE * 2, served).await);
            });
        }
    });
    Ok(())
}

fn bind(config: &Config) -> Result<Option<TcpListener>> {
    let settings = Settings::from_map(&config.setting("metrics")?.unwrap_or_default())?;
    if !settings.enabled {
        return Ok(None);
    }
    if settings.exporter != "prometheus" {
        tracing::warn!("There are no metrics: Brine supports only `exporter: prometheus`");
        return Ok(None);
    }
    let Address { host, port } = Address::from_map(&settings.prometheus)?;
    let listener = TcpListener::bind((host.as_str(), port))
        .explain(|| format!("cannot listen on {host}:{port}"))?;
    listener.set_nonblocking(true)?;
    Ok(Some(listener))
}

async fn answer(master: &Arc<Master>, path: &str) -> Response<String> {
    let text = match path {
        "/metrics" => timeout(PATIENCE, master.offload(Master::metrics)).await,
        "/health" => timeout(PATIENCE, check_health(master)).await,
        _ => return response(StatusCode::NOT_FOUND, "There are /metrics and /health\n".into()),
    };
    match text.ok().explain(|| "the master is too busy to answer").flatten() {
        Ok(text) => response(StatusCode::OK, text),
        Err(problem) => response(StatusCode::SERVICE_UNAVAILABLE, format!("{problem}\n")),
    }
}

/// Tries what every job needs: the keys, and the job store.
async fn check_health(master: &Arc<Master>) -> Result<String> {
    master.require_cluster_contact()?;
    master.offload(|master| master.keys.list(Standing::Accepted)).await?;
    master.journal.write(|_| Ok(())).await?;
    Ok("ok\n".into())
}

fn response(status: StatusCode, text: String) -> Response<String> {
    let mut response = Response::new(text);
    *response.status_mut() = status;
    let format = header::HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(header::CONTENT_TYPE, format);
    response
}

impl Master {
    fn metrics(&self) -> Result<String> {
        let counters = &self.counters;
        let keys = |standing| self.keys.list(standing).map(|ids| ids.len() as u64);
        let connected = self.presence()?.iter().filter(|minion| minion.connected).count();
        Ok([
            family(
                "salt_master_connected_minions_count",
                "Minions that are connected.",
                &[("", connected as u64)],
            ),
            family(
                "salt_master_keys",
                "Minions' keys.",
                &[
                    (r#"{standing="accepted"}"#, keys(Standing::Accepted)?),
                    (r#"{standing="pending"}"#, keys(Standing::Pending)?),
                    (r#"{standing="rejected"}"#, keys(Standing::Rejected)?),
                    (r#"{standing="denied"}"#, keys(Standing::Denied)?),
                ],
            ),
            family(
                "salt_jobs_published_total",
                "Jobs sent to minions.",
                &[("", counters.jobs_published.read())],
            ),
            family(
                "salt_jobs_completed_total",
                "Returns from minions.",
                &[
                    (r#"{success="true"}"#, counters.returns_succeeded.read()),
                    (r#"{success="false"}"#, counters.returns_failed.read()),
                ],
            ),
            family(
                "salt_auth_attempts_total",
                "Minions' sign-ins.",
                &[
                    (r#"{result="accepted"}"#, counters.sign_ins_accepted.read()),
                    (r#"{result="refused"}"#, counters.sign_ins_refused.read()),
                ],
            ),
        ]
        .concat())
    }
}

/// One metric in Prometheus's text format, with a sample for each set of labels.
fn family(name: &str, help: &str, samples: &[(&str, u64)]) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let samples: Vec<_> =
        samples.iter().map(|(labels, value)| format!("{name}{labels} {value}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{}", samples.concat())
}
