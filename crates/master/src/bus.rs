//! The event bus: whatever is fired, here or through its socket, goes to every listener on every master.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use brine_diagnostic::{Explain, Result};
use brine_store::cluster::Message;
use brine_value::Map;
use brine_wire::bus::{Event, Framing, Reader, Sockets};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::cluster::{Change, Membership};
use crate::net::{self, Outbox};
use crate::{Master, locked};

/// These are between a command and the reactor beside it.
const LOCAL_TAGS: &str = "salt/reactors/manage/";

pub struct Bus {
    framing: Framing,
    listeners: Mutex<Vec<Outbox>>,
    cluster: Option<Arc<Membership>>,
}

impl Bus {
    pub fn new(framing: Framing, cluster: Option<Arc<Membership>>) -> Self {
        Self { framing, listeners: Mutex::default(), cluster }
    }

    /// With no one listening, the event is never built.
    pub fn fire(&self, event: impl FnOnce() -> (String, Map)) {
        if self.cluster.is_some() || !locked(&self.listeners).is_empty() {
            let (tag, data) = event();
            self.spread(Event::new(tag, data));
        }
    }

    fn spread(&self, event: Event) {
        match self.cluster.as_ref().filter(|_| !event.tag.starts_with(LOCAL_TAGS)) {
            None => self.forward(&event),
            Some(membership) => {
                // Reactors tell two like events apart by their stamps.
                let is_stamped = event.data.contains_key("_stamp");
                let Event { tag, data } =
                    if is_stamped { event } else { Event::new(event.tag, event.data) };
                membership.post.offer(Change::Tell(Message::Event { tag, data }));
            }
        }
    }

    /// To this master's listeners alone.
    pub fn forward(&self, event: &Event) {
        if locked(&self.listeners).is_empty() {
            return;
        }
        match event.frame(self.framing).map(Arc::from) {
            Ok(frame) => locked(&self.listeners)
                .retain(|listener| listener.offer(&frame, "An event listener")),
            Err(problem) => tracing::error!("Cannot fire the event {}: {problem}", event.tag),
        }
    }
}

pub fn serve(master: &Arc<Master>) -> Result<()> {
    let sock_dir = &master.settings.sock_dir;
    let sockets = Sockets::of_master(sock_dir);
    // With `publisher_acl`, Salt lets in the group that the operator gives the folder.
    let listen_mode =
        if master.settings.publisher_acl.names().next().is_some() { 0o660 } else { 0o600 };
    accept_each(master, &sockets.listen, listen_mode, feed_listener)?;
    accept_each(master, &sockets.fire, 0o600, take_events)?;
    // Salt's Python client takes this file's presence as the sign of a running master.
    bind(&sock_dir.join("publish_pull.ipc"), 0o600).map(drop)
}

pub fn accept_each<F: Future<Output = Result<()>> + Send + 'static>(
    master: &Arc<Master>,
    path: &Path,
    mode: u32,
    serve: fn(Arc<Master>, UnixStream) -> F,
) -> Result<()> {
    let (listener, master) = (bind(path, mode)?, Arc::clone(master));
    tokio::spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let served = serve(Arc::clone(&master), stream);
                    tokio::spawn(async {
                        served
                            .await
                            .inspect_err(|problem| tracing::debug!("A local client: {problem}"))
                    });
                }
                Err(problem) => net::pause_accepting(&problem).await,
            }
        }
    });
    Ok(())
}

/// The socket is made in a private folder and moved out, so it is never open to more users than `mode` says.
fn bind(path: &Path, mode: u32) -> Result<UnixListener> {
    let bind = || {
        let private = path.with_file_name(".new");
        brine_host::fs::remove_tree(&private)?;
        std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700)
            .create(&private)?;
        let staged = private.join("s");
        let listener = UnixListener::bind(&staged)?;
        fs::set_permissions(&staged, fs::Permissions::from_mode(mode))?;
        fs::rename(&staged, path)?;
        fs::remove_dir(&private)?;
        Ok::<_, brine_diagnostic::Diagnostic>(listener)
    };
    bind().explain(|| format!("cannot listen on {}", path.display()))
}

async fn feed_listener(master: Arc<Master>, mut stream: UnixStream) -> Result<()> {
    let (outbox, mut frames) = Outbox::new();
    locked(&master.bus.listeners).push(outbox);
    let mut ignored = [0; 64];
    loop {
        tokio::select! {
            frame = frames.next() => match frame {
                Some(frame) => net::patiently(stream.write_all(&frame)).await?,
                None => return Ok(()),
            },
            read = stream.read(&mut ignored) => if read? == 0 { return Ok(()) },
        }
    }
}

async fn take_events(master: Arc<Master>, mut stream: UnixStream) -> Result<()> {
    let (mut reader, mut chunk) = (Reader::default(), Vec::with_capacity(16 << 10));
    while stream.read_buf(&mut chunk).await? > 0 {
        reader.feed(&chunk);
        chunk.clear();
        while let Some(event) = reader.decode()? {
            master.bus.spread(event);
        }
    }
    Ok(())
}
