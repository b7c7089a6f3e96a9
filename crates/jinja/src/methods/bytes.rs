//! The methods of `bytes`, and converting between bytes and text.

use brine_diagnostic::{Result, error};
use brine_formats::text::{Errors, decode_as, encode_as};
use brine_value::Value;

use super::{Method, TextMethod, text, text_or};
use crate::{Args, Object, Runtime};

/// Characters from here on have no case and no class, so they can stand for bytes above 127.
const PRIVATE_USE: u32 = 0xe000;

pub fn find(name: &str) -> Option<Method> {
    Some(Method::Object(match name {
        "decode" => |_, bytes, args| {
            let (encoding, errors) = codec(args)?;
            Ok(decode_as(contents(bytes), &encoding, errors)?.into())
        },
        "hex" => |_, bytes, args| {
            let [separator] = args.optional(["sep"])?;
            let pairs = Vec::from_iter(contents(bytes).iter().map(|byte| format!("{byte:02x}")));
            Ok(pairs.join(text_or(&separator, "")?).into())
        },
        "fromhex" => |_, _, args| {
            let digits = args.one("string")?.expect_str()?.replace(' ', "");
            let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
            let bytes: Option<_> = (0..digits.len()).step_by(2).map(byte).collect();
            bytes.map(Object::Bytes).ok_or_else(|| error!("expected pairs of hexadecimal digits"))
        },
        _ => return text::shared_method(name).map(Method::Text),
    }))
}

pub fn encode(text: &str, args: Args) -> Result<Object> {
    let (encoding, errors) = codec(args)?;
    Ok(Object::Bytes(encode_as(text, &encoding, errors)?.into()))
}

/// Runs a method of `str` on bytes disguised as text.
pub fn call_as_text(
    rt: &Runtime,
    method: TextMethod,
    bytes: &[u8],
    mut args: Args,
) -> Result<Object> {
    for argument in args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value))
    {
        *argument = match &*argument {
            Object::Tuple(all) => Object::tuple(disguise_all(all.to_vec())?),
            Object::List(_) | Object::Generator(_) => disguise_all(argument.to_vec()?)?.into(),
            other => disguise_argument(other)?,
        };
    }
    let result = method(rt, &disguise(bytes), args)?;
    text::map_texts(result, &|text| Object::Bytes(text.chars().map(|c| c as u8).collect()))
}

fn disguise(bytes: &[u8]) -> String {
    let offset = |byte: u8| if byte.is_ascii() { 0 } else { PRIVATE_USE };
    bytes.iter().filter_map(|&byte| char::from_u32(offset(byte) + u32::from(byte))).collect()
}

fn disguise_all(arguments: Vec<Object>) -> Result<Vec<Object>> {
    arguments.iter().map(disguise_argument).collect()
}

fn disguise_argument(argument: &Object) -> Result<Object> {
    match argument {
        Object::Bytes(bytes) => Ok(disguise(bytes).into()),
        Object::Str(_) | Object::Markup(_) => Err(argument.unexpected("bytes")),
        _ => Ok(argument.clone()),
    }
}

fn contents(bytes: &Object) -> &[u8] {
    if let Object::Bytes(bytes) = bytes { bytes } else { &[] }
}

fn codec(args: Args) -> Result<(String, Errors)> {
    let [encoding, errors] = args.optional(["encoding", "errors"])?;
    Ok((text_or(&encoding, "utf-8")?.into(), Value::from(text_or(&errors, "strict")?).parse()?))
}
