//! The daemon's local sockets: Salt's event bus, and the control socket.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use brine_diagnostic::{Explain, Result};
use brine_function::services::Refresh;
use brine_host::fs::{Mode, NewFolders};
use brine_schedule::{Entries, Table};
use brine_value::{Map, Value};
use brine_wire::bus::{Event, Framing, Reader, Sockets};

use super::Minion;
use crate::control::{self, Answer, Request};
use crate::locked;

/// A listener that takes longer than this over an event is dropped.
const LISTENER_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Bus {
    listeners: Mutex<Vec<UnixStream>>,
}

impl Bus {
    pub fn publish(&self, event: &Event, framing: Framing) {
        let Ok(frame) = event.frame(framing) else { return };
        locked(&self.listeners).retain_mut(|listener| listener.write_all(&frame).is_ok());
    }

    fn add(&self, listener: UnixStream) -> Result<()> {
        listener.set_write_timeout(Some(LISTENER_PATIENCE))?;
        let mut listeners = locked(&self.listeners);
        // Writing nothing fails if the other side has gone, which a quiet bus would otherwise never notice.
        listeners.retain_mut(|listener| listener.write(&[]).is_ok());
        listeners.push(listener);
        Ok(())
    }
}

/// Removes the sockets when it is dropped.
pub struct Served(Vec<PathBuf>);

impl Drop for Served {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}

type Handler = fn(&Arc<Minion>, UnixStream) -> Result<()>;

pub fn serve(minion: &Arc<Minion>) -> Result<Served> {
    let (folder, id) = (&minion.settings.sock_dir, &minion.config.id);
    NewFolders::default().mode(Mode::new(0o755)).create(folder)?;
    let Sockets { listen, fire } = Sockets::of_minion(folder, id);
    let sockets: [(PathBuf, Handler); 3] = [
        (listen, |minion, listener| minion.bus.add(listener)),
        (fire, take_events),
        (control::socket_path(folder, id), answer),
    ];
    let mut served = Served(Vec::new());
    for (path, handler) in sockets {
        let _ = std::fs::remove_file(&path);
        let listener =
            UnixListener::bind(&path).explain(|| format!("cannot listen on {}", path.display()))?;
        Mode::new(0o600).apply(&path)?;
        served.0.push(path);
        minion.spawn("socket", move |minion| accept(minion, &listener, handler))?;
    }
    Ok(served)
}

fn accept(minion: &Arc<Minion>, listener: &UnixListener, handler: Handler) {
    for stream in listener.incoming() {
        let served = stream.explain(|| "cannot accept a connection").and_then(|stream| {
            // The socket's mode says the same, but is set only after it exists.
            let peer = rustix::net::sockopt::socket_peercred(&stream)?.uid;
            if !peer.is_root() && peer != rustix::process::geteuid() {
                return Ok(());
            }
            minion.spawn("client", move |minion| {
                if let Err(problem) = handler(minion, stream) {
                    tracing::debug!("A local client: {problem}");
                }
            })
        });
        if let Err(problem) = served {
            tracing::warn!("{problem}");
            std::thread::sleep(LISTENER_PATIENCE);
        }
    }
}

fn take_events(minion: &Arc<Minion>, mut stream: UnixStream) -> Result<()> {
    let (mut reader, mut chunk) = (Reader::default(), [0; 8 << 10]);
    loop {
        match stream.read(&mut chunk)? {
            0 => return Ok(()),
            count => reader.feed(&chunk[..count]),
        }
        while let Some(event) = reader.decode()? {
            minion.bus.publish(&event, minion.settings.event_framing);
            if let Err(problem) = obey(minion, event) {
                tracing::warn!("{problem}");
            }
        }
    }
}

/// The events by which Salt's own tools and modules ask things of a minion.
fn obey(minion: &Minion, Event { tag, mut data }: Event) -> Result<()> {
    match tag.as_str() {
        "pillar_refresh" | "grains_refresh" => {
            minion.refresh(Refresh { grains: true, pillar: true })?
        }
        "module_refresh" => minion.refresh(Refresh { grains: true, pillar: false })?,
        "beacons_refresh" => minion.alarm.ring(),
        "environ_setenv" => minion.jobs.set_environment(&data),
        "fire_master" => {
            data.retain(|key, value| key == "pretag" || key != "_stamp" && !value.is_null());
            minion.fire_master(&data);
        }
        _ => {}
    }
    Ok(())
}

fn answer(minion: &Arc<Minion>, stream: UnixStream) -> Result<()> {
    let answered = control::receive(&stream).and_then(|request| match request {
        Request::Refresh { grains, pillar } => {
            minion.refresh(Refresh { grains, pillar }).map(Value::from)
        }
        Request::ConnectedMasters => {
            let connected = minion.uplinks.iter().filter(|uplink| uplink.is_connected());
            Ok(connected
                .map(|uplink| &uplink.master().channel.settings().host)
                .collect::<Vec<_>>()
                .into())
        }
        Request::Entries(table) => {
            let status =
                if table == Table::Schedule { minion.schedule_status() } else { Map::new() };
            let Entries { own, pillar, .. } = minion.entries(table);
            Ok(vec![own, pillar, status].into())
        }
        Request::Edit(table, edit) => minion.edit(table, &edit).map(|()| true.into()),
        Request::RunScheduled(name) => minion.run_scheduled(&name).map(|()| true.into()),
        Request::StateRunEnded => {
            minion.state_run_ended.store(true, Ordering::Relaxed);
            minion.alarm.ring();
            Ok(Value::Null)
        }
        Request::CheckConfiguration => {
            let config = Arc::new((minion.reload)()?);
            super::check(&config)?;
            (minion.library.grains)(&config).map(|_| Value::Null)
        }
    });
    let answer: Answer = answered.map_err(|problem| problem.to_string());
    control::send(&stream, &answer)
}
