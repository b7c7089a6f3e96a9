//! The methods of integers and floats.

use brine_diagnostic::{Result, bail};
use brine_value::BigInt;
use num_bigint::Sign;
use num_traits::{Signed, Zero, float::FloatCore};

use super::{ObjectMethod, flag, text_or};
use crate::{Args, Object, limits};

pub fn integer_method(name: &str) -> Option<ObjectMethod> {
    Some(match name {
        "bit_length" => |_, number, args| Ok(BigInt::from(whole(number, args)?.bits()).into()),
        "bit_count" => {
            |_, number, args| Ok(BigInt::from(whole(number, args)?.magnitude().count_ones()).into())
        }
        "conjugate" => |_, number, args| Ok(whole(number, args)?.into()),
        "as_integer_ratio" => {
            |_, number, args| Ok(Object::tuple([whole(number, args)?.into(), Object::Int(1)]))
        }
        "to_bytes" => |_, number, args| to_bytes(&number.as_bigint().unwrap_or_default(), args),
        "from_bytes" => |_, _, args| from_bytes(args),
        _ => return None,
    })
}

pub fn float_method(name: &str) -> Option<ObjectMethod> {
    Some(match name {
        "is_integer" => {
            |_, number, args| args.none().and(Ok((number.expect_f64()?.fract() == 0.0).into()))
        }
        "conjugate" => |_, number, args| args.none().map(|()| number.clone()),
        "as_integer_ratio" => |_, number, args| args.none().and(ratio(number.expect_f64()?)),
        "hex" => |_, number, args| args.none().and(Ok(hexadecimal(number.expect_f64()?).into())),
        _ => return None,
    })
}

fn whole(number: &Object, args: Args) -> Result<BigInt> {
    args.none().map(|()| number.as_bigint().unwrap_or_default())
}

/// Turns bytes with the least significant first into the wanted order, or back.
fn reorder(mut bytes: Vec<u8>, order: &Option<Object>) -> Result<Vec<u8>> {
    match text_or(order, "big")? {
        "big" => bytes.reverse(),
        "little" => {}
        _ => bail!("the byte order must be `big` or `little`"),
    }
    Ok(bytes)
}

fn to_bytes(number: &BigInt, args: Args) -> Result<Object> {
    let [length, order, signed] = args.optional(["length", "byteorder", "signed"])?;
    let (length, signed) = (length.map_or(Ok(1), |length| length.expect_count())?, flag(signed)?);
    limits::check_text(length)?;
    let mut bytes = if signed { number.to_signed_bytes_le() } else { number.to_bytes_le().1 };
    if (bytes.len() > length && !number.is_zero()) || (number.is_negative() && !signed) {
        bail!("the integer does not fit");
    }
    bytes.resize(length, if number.is_negative() { 0xff } else { 0 });
    Ok(Object::Bytes(reorder(bytes, &order)?.into()))
}

fn from_bytes(args: Args) -> Result<Object> {
    let ([bytes], [order, signed]) = args.bind(["bytes"], ["byteorder", "signed"])?;
    let bytes = bytes.iterate()?.map(|byte| Ok(u8::try_from(byte?.expect_int()?)?));
    let bytes = reorder(bytes.collect::<Result<_>>()?, &order)?;
    limits::check_integer(bytes.len() as u64 * 8)?;
    Ok(match flag(signed)? {
        true => BigInt::from_signed_bytes_le(&bytes).into(),
        false => BigInt::from_bytes_le(Sign::Plus, &bytes).into(),
    })
}

fn ratio(number: f64) -> Result<Object> {
    if !number.is_finite() {
        bail!("infinity and NaN have no ratio");
    }
    let (mantissa, exponent, sign) = number.integer_decode();
    let zeros = mantissa.trailing_zeros().min(63);
    let exponent = if mantissa == 0 { 0 } else { i64::from(exponent) + i64::from(zeros) };
    let numerator = (BigInt::from(mantissa >> zeros) * sign) << exponent.max(0);
    Ok(Object::tuple([numerator.into(), (BigInt::from(1) << (-exponent).max(0)).into()]))
}

fn hexadecimal(number: f64) -> String {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let fraction = number.to_bits() & ((1 << 52) - 1);
    match (number.to_bits() >> 52 & 0x7ff).cast_signed() {
        0x7ff => number.to_string().to_lowercase(),
        0 if fraction == 0 => format!("{sign}0x0.0p+0"),
        0 => format!("{sign}0x0.{fraction:013x}p-1022"),
        exponent => format!("{sign}0x1.{fraction:013x}p{:+}", exponent - 1023),
    }
}
