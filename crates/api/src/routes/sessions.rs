//! /login, /logout and /token.

use brine_value::{Map, Value, map};

use crate::Api;
use crate::http::{Answer, Failure, Format, Request};

pub fn log_in(api: &Api, request: &Request, format: Format) -> Answer {
    api.require_master()?;
    let credentials = request.lowstate()?.into_iter().next().unwrap_or_default();
    let user = api.check_password(&credentials, request.address)?;
    let token = api.gate.issue(&user, &credentials)?;
    let permissions = api.gate.listed_permissions(&user);
    let session = map! {
        "token" => &token.secret,
        "expire" => token.expire,
        "start" => token.start,
        "user" => &user.name,
        "eauth" => &user.eauth,
        "perms" => if permissions.is_empty() { Value::from(Map::new()) } else { permissions.into() },
    };
    let response = format.respond(map! { "return" => vec![session] });
    let cookie = cookie(api, &token.secret, token.expire - token.start);
    Ok(response.header("x-auth-token", &token.secret).header("set-cookie", &cookie))
}

pub fn log_out(api: &Api, request: &Request, format: Format) -> Answer {
    api.user_of(request)?;
    api.gate.revoke(request.token().unwrap_or_default())?;
    let response = format.respond(map! { "return" => "Your token has been cleared" });
    Ok(response.header("set-cookie", &cookie(api, "", 0.0)))
}

pub fn make_tokens(api: &Api, request: &Request, format: Format) -> Answer {
    api.require_master()?;
    let make = |credentials: Map| {
        if !["username", "password", "eauth"].iter().all(|name| credentials.contains_key(*name)) {
            return Err(Failure::bad_request("a token needs `username`, `password` and `eauth`"));
        }
        let user = api.check_password(&credentials, request.address)?;
        let token = api.gate.issue(&user, &credentials)?;
        let mut described = map! {
            "start" => token.start, "expire" => token.expire, "name" => user.name, "eauth" => user.eauth,
        };
        described.extend((!user.groups.is_empty()).then_some(("groups", user.groups)));
        described.insert("token", token.secret);
        Ok(described)
    };
    Ok(format.respond(request.lowstate()?.into_iter().map(make).collect::<Answer<Vec<_>>>()?))
}

fn cookie(api: &Api, token: &str, seconds: f64) -> String {
    let secure = if api.tls.is_some() { "; Secure" } else { "" };
    format!("session_id={token}; Max-Age={seconds:.0}; Path=/; HttpOnly; SameSite=Strict{secure}")
}
