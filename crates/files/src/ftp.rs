//! Downloading one file over passive FTP.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use brine_config::HttpSettings;
use brine_function::{Explain, Result, bail};

use crate::Url;

/// The most that a server may say on the control connection.
const MAX_TALK: u64 = 1 << 20;
const NO_SUCH_FILE: u16 = 550;

/// False if the server has no such file.
pub fn download(settings: &HttpSettings, url: &Url, out: &mut dyn Write) -> Result<bool> {
    let mut session = Session::open(settings, url)?;
    let data = connect(settings, session.passive_address()?)?;
    match session.ask(&format!("RETR {}", remote_path(url)))? {
        (NO_SUCH_FILE, _) => return Ok(false),
        (100..200, _) => {}
        (code, _) => bail!("the server refused the download with code {code}"),
    }
    io::copy(&mut &data, out)?;
    drop(data);
    match session.reply()? {
        (200..300, _) => Ok(true),
        (code, _) => bail!("the download broke off with code {code}"),
    }
}

pub fn exists(settings: &HttpSettings, url: &Url) -> Result<bool> {
    let (code, _) = Session::open(settings, url)?.ask(&format!("SIZE {}", remote_path(url)))?;
    Ok(code != NO_SUCH_FILE)
}

/// Relative to the folder that the user logs in to.
fn remote_path(url: &Url) -> String {
    let path = url.decoded_path();
    path.strip_prefix('/').unwrap_or(&path).to_owned()
}

struct Session(BufReader<io::Take<TcpStream>>);

impl Session {
    fn open(settings: &HttpSettings, url: &Url) -> Result<Self> {
        let host = url.authority.trim_matches(['[', ']']);
        let addresses =
            url.authority.to_socket_addrs().or_else(|_| (host, 21).to_socket_addrs())?;
        let mut attempts = addresses.map(|address| connect(settings, address));
        let first = attempts.next().explain(|| "the host has no address")?;
        let control = first.or_else(|problem| attempts.find_map(Result::ok).ok_or(problem))?;
        let mut session = Self(BufReader::new(control.take(MAX_TALK)));
        session.reply()?;

        let anonymous = ("anonymous".to_owned(), "anonymous@".to_owned());
        let (user, password) = url.credentials.as_ref().unwrap_or(&anonymous);
        let (mut code, _) = session.ask(&format!("USER {user}"))?;
        if code == 331 {
            (code, _) = session.ask(&format!("PASS {password}"))?;
        }
        if !(200..300).contains(&code) {
            bail!("the server refused the login with code {code}");
        }
        session.ask("TYPE I")?;
        Ok(session)
    }

    /// Always on the control connection's host, so that a server cannot send us elsewhere.
    fn passive_address(&mut self) -> Result<SocketAddr> {
        let mut address = self.stream().peer_addr()?;
        let (_, text) = self.ask(if address.is_ipv4() { "PASV" } else { "EPSV" })?;
        let numbers = text.split(|c: char| !c.is_ascii_digit());
        let numbers: Vec<u16> = numbers.filter_map(|number| number.parse().ok()).collect();
        address.set_port(match numbers[..] {
            [227, _, _, _, _, high @ ..256, low @ ..256, ..] => high * 256 + low,
            [229, port, ..] => port,
            _ => bail!("the server refused passive mode"),
        });
        Ok(address)
    }

    fn ask(&mut self, command: &str) -> Result<(u16, String)> {
        if command.contains(['\r', '\n']) {
            bail!("the URL holds a line break");
        }
        self.stream().write_all(format!("{command}\r\n").as_bytes())?;
        self.reply()
    }

    /// The last line of a reply, which is the first to start with a code and a space.
    fn reply(&mut self) -> Result<(u16, String)> {
        for line in self.0.by_ref().split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if let Some(code @ 100..600) =
                line.split_once(' ').and_then(|(code, _)| code.parse().ok())
            {
                return Ok((code, line));
            }
        }
        bail!("the server closed the connection")
    }

    fn stream(&self) -> &TcpStream {
        self.0.get_ref().get_ref()
    }
}

fn connect(settings: &HttpSettings, address: SocketAddr) -> io::Result<TcpStream> {
    let stream =
        TcpStream::connect_timeout(&address, settings.connect_timeout.unwrap_or(Duration::MAX))?;
    stream.set_read_timeout(settings.request_timeout)?;
    stream.set_write_timeout(settings.request_timeout)?;
    Ok(stream)
}
