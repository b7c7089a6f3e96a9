//! A queue of frames for one reader, who is dropped on falling too far behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::mpsc;

use super::complain;

const MAX_FRAMES: usize = 100_000;
/// A single frame may be larger, if nothing else waits.
const MAX_BYTES: usize = 256 << 20;
/// Joining copies frames that all readers otherwise share.
const JOINED_BYTES: usize = 8 << 10;

pub struct Outbox {
    frames: mpsc::Sender<Arc<[u8]>>,
    waiting_bytes: Arc<AtomicUsize>,
}

pub struct Frames {
    frames: mpsc::Receiver<Arc<[u8]>>,
    waiting_bytes: Arc<AtomicUsize>,
}

impl Outbox {
    pub fn new() -> (Self, Frames) {
        let ((sender, receiver), waiting_bytes) = (mpsc::channel(MAX_FRAMES), Arc::default());
        (
            Self { frames: sender, waiting_bytes: Arc::clone(&waiting_bytes) },
            Frames { frames: receiver, waiting_bytes },
        )
    }

    /// False means that the reader has gone or must go: drop the outbox.
    pub fn offer(&self, frame: &Arc<[u8]>, reader: &str) -> bool {
        let has_room = self.waiting_bytes.fetch_add(frame.len(), Ordering::Relaxed) < MAX_BYTES;
        let queued = has_room && self.frames.try_send(Arc::clone(frame)).is_ok();
        if !queued && self.is_open() {
            complain(format_args!("{reader} does not keep up, and is dropped"));
        }
        queued
    }

    pub fn is_open(&self) -> bool {
        !self.frames.is_closed()
    }
}

impl Frames {
    /// Small frames that have queued up come joined, so that they take one write.
    pub async fn next(&mut self) -> Option<Arc<[u8]>> {
        let mut bytes = self.frames.recv().await?;
        if !self.frames.is_empty() && self.waiting_bytes.load(Ordering::Relaxed) <= JOINED_BYTES {
            let mut joined = bytes.to_vec();
            while joined.len() < JOINED_BYTES
                && let Ok(frame) = self.frames.try_recv()
            {
                joined.extend_from_slice(&frame);
            }
            bytes = joined.into();
        }
        self.waiting_bytes.fetch_sub(bytes.len(), Ordering::Relaxed);
        Some(bytes)
    }
}
