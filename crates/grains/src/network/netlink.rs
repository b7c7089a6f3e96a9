//! Asking the kernel for one of its routing tables, as rtnetlink(7) describes.

use std::io;
use std::net::IpAddr;

use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with,
};

const HEADER_LENGTH: usize = 16;
/// The kernel puts no more than this in one datagram of a dump.
const DATAGRAM_LIMIT: usize = 32 * 1024;

/// One row of a table: a fixed part of `N` bytes, then attributes.
pub struct Row<const N: usize> {
    pub fixed: [u8; N],
    attributes: Vec<u8>,
}

pub fn dump<const N: usize>(request: u16) -> io::Result<Vec<Row<N>>> {
    let socket = socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    let mut message = Vec::new();
    message.extend(((HEADER_LENGTH + N) as u32).to_ne_bytes());
    message.extend(request.to_ne_bytes());
    message.extend(((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    message.resize(HEADER_LENGTH + N, 0);
    retry_on_intr(|| send(&socket, &message, SendFlags::empty()))?;

    let mut rows = Vec::new();
    let mut buffer = vec![0; DATAGRAM_LIMIT];
    loop {
        let (length, _) = retry_on_intr(|| recv(&socket, &mut buffer[..], RecvFlags::empty()))?;
        let mut rest = buffer.get(..length).unwrap_or_default();
        while !rest.is_empty() {
            let (kind, body) = next_message(&mut rest).ok_or(io::ErrorKind::InvalidData)?;
            match i32::from(kind) {
                libc::NLMSG_DONE | libc::NLMSG_ERROR => {
                    return match body.first_chunk().map_or(0, |code| i32::from_ne_bytes(*code)) {
                        0 => Ok(rows),
                        code => Err(io::Error::from_raw_os_error(code.saturating_abs())),
                    };
                }
                _ => rows.extend(
                    body.split_first_chunk()
                        .map(|(fixed, rest)| Row { fixed: *fixed, attributes: rest.to_vec() }),
                ),
            }
        }
    }
}

fn next_message<'a>(rest: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let [a, b, c, d, e, f] = *rest.first_chunk()?;
    let body = take(rest, HEADER_LENGTH, u32::from_ne_bytes([a, b, c, d]) as usize)?;
    Some((u16::from_ne_bytes([e, f]), body))
}

/// Takes a record of `length` bytes and its padding, and gives what follows its header.
fn take<'a>(rest: &mut &'a [u8], header: usize, length: usize) -> Option<&'a [u8]> {
    let body = rest.get(header..length)?;
    *rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some(body)
}

impl<const N: usize> Row<N> {
    pub fn bytes(&self, wanted: u16) -> Option<&[u8]> {
        let mut rest = self.attributes.as_slice();
        loop {
            let [a, b, c, d] = *rest.first_chunk()?;
            let body = take(&mut rest, 4, u16::from_ne_bytes([a, b]).into())?;
            if u16::from_ne_bytes([c, d]) == wanted {
                return Some(body);
            }
        }
    }

    pub fn number(&self, attribute: u16) -> Option<u32> {
        self.bytes(attribute)?.first_chunk().copied().map(u32::from_ne_bytes)
    }

    pub fn text(&self, attribute: u16) -> Option<String> {
        Some(String::from_utf8_lossy(self.bytes(attribute)?).trim_end_matches('\0').to_owned())
    }

    pub fn address(&self, attribute: u16) -> Option<IpAddr> {
        let bytes = self.bytes(attribute)?;
        <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
    }

    /// A MAC address, or the IP address that a tunnel has in its place.
    pub fn link_address(&self, attribute: u16) -> Option<String> {
        if let Some(address) = self.address(attribute) {
            return Some(address.to_string());
        }
        let octets: Vec<_> =
            self.bytes(attribute)?.iter().map(|octet| format!("{octet:02x}")).collect();
        Some(octets.join(":"))
    }

    /// The 32-bit field at `offset` of the fixed part.
    pub fn field(&self, offset: usize) -> u32 {
        self.fixed
            .get(offset..)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |field| u32::from_ne_bytes(*field))
    }
}
