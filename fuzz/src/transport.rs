//! Cutting a stream into messages gives the same however the bytes arrive.

use crate::framing::{Decoder, Incoming, Limits, Socket, Transport};

const LIMITS: Limits = Limits { bytes: 300, values: 40 };

pub fn decode(transport: Transport, input: &[u8]) {
    let after_handshake = [&transport.opening(Socket::Request), input].concat();
    for stream in [input, &after_handshake] {
        for socket in [Socket::Router, Socket::Publisher] {
            let whole = messages(transport, socket, stream, usize::MAX);
            assert_eq!(whole, messages(transport, socket, stream, 3));
        }
    }
}

/// What came before the first error, and whether there was one.
fn messages(
    transport: Transport,
    socket: Socket,
    stream: &[u8],
    piece_length: usize,
) -> (Vec<Incoming>, bool) {
    let (mut decoder, mut received) = (Decoder::new(transport, socket, LIMITS), Vec::new());
    for piece in stream.chunks(piece_length) {
        decoder.feed(piece);
        while let Some(outcome) = decoder.decode().transpose() {
            let Ok(incoming) = outcome else { return (received, true) };
            received.push(incoming);
        }
    }
    (received, false)
}
