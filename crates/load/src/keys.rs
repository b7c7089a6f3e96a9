//! Thousands of distinct 2048-bit RSA keys in seconds, by pairing up a small pool of primes.
//!
//! They cost a master exactly what any key does. But they share factors, so anyone who sees two of them can
//! work out both private keys: they are for load alone, and their private halves never leave this process.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result};
use brine_wire::crypto::{self, PrivateKey};
use num_bigint::BigUint;

const BITS: u16 = 2048;
const EXPONENT: u32 = 65_537;
const INTEGER: u8 = 0x02;
const SEQUENCE: u8 = 0x30;

pub struct KeyPair {
    pub private: PrivateKey,
    pub public_pem: String,
}

pub fn weak_keys(count: usize) -> Result<Vec<Arc<KeyPair>>> {
    let (mut primes, mut keys) = (Vec::new(), Vec::with_capacity(count));
    while keys.len() < count {
        for prime in primes_of(&PrivateKey::generate(BITS)?)? {
            for earlier in primes.iter().take(count - keys.len()) {
                let private = from_primes(&prime, earlier)?;
                let public_pem = crypto::normalised(&private.public_pem()?);
                keys.push(Arc::new(KeyPair { private, public_pem }));
            }
            primes.push(prime);
        }
    }
    Ok(keys)
}

/// PKCS#1 lists the version, the modulus and both exponents, and then the primes.
fn primes_of(key: &PrivateKey) -> Result<Vec<BigUint>> {
    let body: String = key.to_pem()?.lines().filter(|line| !line.starts_with('-')).collect();
    let der = BASE64_STANDARD.decode(body)?;
    let mut fields = take_element(&mut der.as_slice()).explain(|| "a key is not DER")?;
    let integers = std::iter::from_fn(|| take_element(&mut fields));
    Ok(integers.skip(4).take(2).map(BigUint::from_bytes_be).collect())
}

fn from_primes(p: &BigUint, q: &BigUint) -> Result<PrivateKey> {
    let (e, below_p, below_q) = (BigUint::from(EXPONENT), p - 1u8, q - 1u8);
    let inverses = e.modinv(&(&below_p * &below_q)).zip(q.modinv(p));
    let (d, coefficient) = inverses.explain(|| "two primes do not make a key")?;
    let (d_p, d_q) = (&d % below_p, &d % below_q);
    let fields = [&BigUint::ZERO, &(p * q), &e, &d, p, q, &d_p, &d_q, &coefficient];
    let der = element(SEQUENCE, &fields.map(integer).concat());
    PrivateKey::parse(&format!(
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        BASE64_STANDARD.encode(der)
    ))
}

fn take_element<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match *rest.split_off(..2)? {
        [_, short @ ..0x80] => usize::from(short),
        [_, long] => {
            let digits = rest.split_off(..usize::from(long - 0x80))?;
            digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit))
        }
        _ => return None,
    };
    rest.split_off(..length)
}

fn integer(number: &BigUint) -> Vec<u8> {
    let mut digits = number.to_bytes_be();
    if digits.first().is_some_and(|first| *first >= 0x80) {
        digits.insert(0, 0);
    }
    element(INTEGER, &digits)
}

fn element(tag: u8, content: &[u8]) -> Vec<u8> {
    let header = match content.len().to_be_bytes() {
        [.., 0, short @ ..0x80] => vec![tag, short],
        [.., 0, low] => vec![tag, 0x81, low],
        [.., high, low] => vec![tag, 0x82, high, low],
    };
    [header.as_slice(), content].concat()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use brine_wire::crypto::PublicKey;

    use super::*;

    #[test]
    fn each_key_is_its_own_and_works() {
        let keys = weak_keys(8).unwrap();
        assert_eq!(keys.iter().map(|key| &key.public_pem).collect::<HashSet<_>>().len(), 8);
        for key in keys {
            let signature = key.private.sign_x931(b"salt").unwrap();
            assert_eq!(signature.len() * 8, usize::from(BITS));
            assert!(PublicKey::parse(&key.public_pem).unwrap().verifies_x931(b"salt", &signature));
        }
    }
}
