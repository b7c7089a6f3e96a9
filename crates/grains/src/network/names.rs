//! Host names and addresses from the system's resolver, which is never waited for beyond a deadline.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use dns_lookup::{AddrInfo, AddrInfoHints};

use crate::probe;

/// Long enough for the resolver to give up on one dead name server and ask the next.
const DEADLINE: Duration = Duration::from_secs(6);
/// More addresses than this are shared among the threads.
const MAX_THREADS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The canonical form of this machine's name, or the name itself if it does not resolve.
pub fn qualified_host_name() -> String {
    let answers = look_up(&host_name(), libc::AF_UNSPEC, libc::AI_CANONNAME);
    answers.into_iter().find_map(|answer| answer.canonname).unwrap_or_else(host_name)
}

/// The addresses of a name in the resolver's order, without repeats.
pub fn addresses_of(name: &str, family: Option<Family>) -> Vec<IpAddr> {
    let family = match family {
        Some(Family::V4) => libc::AF_INET,
        Some(Family::V6) => libc::AF_INET6,
        None => libc::AF_UNSPEC,
    };
    let mut seen = BTreeSet::new();
    let addresses = look_up(name, family, 0).into_iter().map(|answer| answer.sockaddr.ip());
    addresses.filter(|address| seen.insert(*address)).collect()
}

fn look_up(name: &str, address: i32, flags: i32) -> Vec<AddrInfo> {
    let hints = AddrInfoHints { flags, address, socktype: libc::SOCK_STREAM, protocol: 0 };
    let ask = move |name: &String| {
        let answers = dns_lookup::getaddrinfo(Some(name), None, Some(hints)).ok()?;
        Some(answers.flatten().collect::<Vec<_>>())
    };
    side_by_side(&[name.to_owned()], ask).pop().unwrap_or_default()
}

/// The names that addresses point back to, as far as they are known in time.
pub fn names_of(addresses: &[IpAddr]) -> Vec<String> {
    side_by_side(addresses, |address| {
        let (name, _) = dns_lookup::getnameinfo(&(*address, 0).into(), libc::NI_NAMEREQD).ok()?;
        Some(name)
    })
}

/// The qualified names of all of this machine's addresses but the loopback ones.
pub fn own_qualified_names() -> BTreeSet<String> {
    let interfaces = super::interfaces().unwrap_or_default();
    let addresses = interfaces
        .iter()
        .flat_map(|interface| &interface.addresses)
        .map(|address| address.net.addr());
    let names = names_of(&addresses.filter(|address| !address.is_loopback()).collect::<Vec<_>>());
    let hosts = probe::read("/etc/hosts").unwrap_or_default();
    names.iter().map(|name| qualified_alias(name, &hosts).to_owned()).collect()
}

/// A short name gives way to the first dotted name on its line of the hosts file.
fn qualified_alias<'a>(name: &'a str, hosts: &'a str) -> &'a str {
    let mut lines =
        hosts.lines().map(|line| line.split('#').next().unwrap_or(line).split_whitespace().skip(1));
    let names = lines.find(|names| names.clone().next() == Some(name));
    names.and_then(|mut names| names.find(|alias| alias.contains('.'))).unwrap_or(name)
}

/// A thread that misses the deadline is left to finish by itself: the resolver cannot be interrupted.
fn side_by_side<Q, A>(
    questions: &[Q],
    ask: impl Fn(&Q) -> Option<A> + Copy + Send + 'static,
) -> Vec<A>
where
    Q: Clone + Send + 'static,
    A: Send + 'static,
{
    let (sender, receiver) = mpsc::channel();
    for share in questions.chunks(questions.len().div_ceil(MAX_THREADS).max(1)) {
        let (share, sender) = (share.to_vec(), sender.clone());
        let work = move || share.iter().filter_map(ask).try_for_each(|answer| sender.send(answer));
        if let Err(problem) = thread::Builder::new().spawn(work) {
            tracing::warn!("Cannot start a thread to resolve names: {problem}");
        }
    }
    drop(sender);
    let deadline = Instant::now() + DEADLINE;
    let next = || receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
    let answers = std::iter::from_fn(next).collect();
    if Instant::now() >= deadline {
        tracing::warn!(
            "The resolver gave no answer within {} seconds; check /etc/resolv.conf",
            DEADLINE.as_secs()
        );
    }
    answers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_take_a_dotted_alias() {
        let hosts = "10.0.0.1 web web.example.org # a.b\n10.0.0.2 db\n";
        assert_eq!(qualified_alias("web", hosts), "web.example.org");
        assert_eq!(qualified_alias("db", hosts), "db");
    }
}
