//! Names such as `DNS:example.com` and `IP:192.0.2.1`.

use std::net::IpAddr;

use brine_function::prelude::*;

use super::der::{Element, constructed, oid, primitive, tagged};
use super::name::Name;

pub fn encode(text: &str) -> Result<Vec<u8>> {
    let Some((kind, value)) = text.split_once(':') else {
        bail!("`{text}` is not like `DNS:example.com`")
    };
    let value = value.trim();
    let ascii = |number| match value.is_ascii() && !value.is_empty() && !value.contains(' ') {
        true => Ok(tagged(primitive(number), value)),
        false => bail!(
            "`{value}` must be ASCII without spaces; write an international name in its `xn--` form"
        ),
    };
    match kind.trim().to_lowercase().as_str() {
        "email" => ascii(1),
        "dns" => ascii(2),
        "uri" => ascii(6),
        "dirname" => Ok(tagged(constructed(4), Name::parse(&value.into())?.0)),
        "ip" | "ip address" => Ok(tagged(
            primitive(7),
            address(value).ok_or_else(|| error!("`{value}` is not an IP address"))?,
        )),
        "rid" => {
            Ok(tagged(primitive(8), Element::parse(&oid(value)?).map_or(&[][..], |id| id.content)))
        }
        _ => bail!("`{kind}` is not one of DNS, IP, email, URI, dirName and RID"),
    }
}

/// A network is followed by its mask.
fn address(text: &str) -> Option<Vec<u8>> {
    let (host, prefix) =
        text.split_once('/').map_or((text, None), |(host, prefix)| (host, Some(prefix)));
    let mut bytes = match host.parse().ok()? {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    };
    if let Some(prefix) = prefix {
        let prefix = prefix.parse::<usize>().ok().filter(|&prefix| prefix <= bytes.len() * 8)?;
        bytes.extend(
            (0..bytes.len())
                .map(|index| (0xff00_u16 >> prefix.saturating_sub(index * 8).min(8)) as u8),
        );
    }
    Some(bytes)
}

pub fn describe(name: Element<'_>) -> String {
    let text = String::from_utf8_lossy(name.content);
    let host = |bytes: &[u8]| match bytes.len() {
        4 => bytes.iter().map(u8::to_string).collect::<Vec<_>>().join("."),
        _ => bytes.chunks(2).map(hex::encode).collect::<Vec<_>>().join(":"),
    };
    match name.tag & 0x1f {
        1 => format!("mail:{text}"),
        2 => format!("DNS:{text}"),
        4 => format!("dirName:{}", Name(name.content.to_vec())),
        6 => format!("URI:{text}"),
        7 if matches!(name.content.len(), 8 | 32) => {
            let (network, mask) = name.content.split_at(name.content.len() / 2);
            format!(
                "IP:{}/{}",
                host(network),
                mask.iter().map(|byte| byte.count_ones()).sum::<u32>()
            )
        }
        7 => format!("IP:{}", host(name.content)),
        8 => format!("RID:{}", name.dotted()),
        _ => format!("other:{}", hex::encode(name.content)),
    }
}
