//! /minions, /jobs and /keys: short ways to say common calls.

use brine_diagnostic::Result;
use brine_value::{Map, Value, map};

use crate::auth::User;
use crate::http::{Answer, Failure, Request, Response};
use crate::{Api, lowstate};

pub fn grains(api: &Api, user: &User, target: &str) -> Answer<Map> {
    let call = map! { "client" => "local", "tgt" => target, "fun" => "grains.items" };
    Ok(map! { "return" => lowstate::run(api, user, call)? })
}

pub fn start_jobs(api: &Api, user: &User, request: &Request) -> Answer<Map> {
    let mut jobs = Vec::new();
    for mut call in request.lowstate()? {
        call.insert("client", "local_async");
        jobs.extend(lowstate::run(api, user, call)?);
    }
    let link = |job: &Value| Some(map! { "href" => format!("/jobs/{}", job.get("jid")?) });
    let links: Vec<_> = jobs.iter().filter_map(link).collect();
    Ok(map! { "return" => jobs, "_links" => map! { "jobs" => links } })
}

pub fn jobs(api: &Api, user: &User) -> Answer<Map> {
    let call = map! { "client" => "runner", "fun" => "jobs.list_jobs" };
    Ok(map! { "return" => lowstate::run(api, user, call)? })
}

pub fn job(api: &Api, user: &User, jid: &str) -> Answer<Map> {
    let call = map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => jid };
    let info = lowstate::run(api, user, call)?;
    let results = info.first().and_then(|job| job.get("Result")?.as_map()).into_iter().flatten();
    let returns: Map = results.map(|(minion, result)| (minion, result.get("return"))).collect();
    Ok(map! { "info" => info, "return" => vec![returns] })
}

pub fn keys(api: &Api, user: &User, id: Option<&str>) -> Answer<Map> {
    let call = match id {
        Some(id) => map! { "client" => "wheel", "fun" => "key.finger", "match" => id },
        None => map! { "client" => "wheel", "fun" => "key.list_all" },
    };
    Ok(map! { "return" => wheel_result(&lowstate::run(api, user, call)?)? })
}

/// Makes and accepts a minion's key pair, and gives it as a tar file.
pub fn new_key(api: &Api, request: &Request) -> Answer {
    let mut call = request.lowstate()?.into_iter().next().unwrap_or_default();
    let id = call.remove("mid").or_else(|| call.remove("id_"));
    let id = id.ok_or_else(|| Failure::bad_request("`mid` must name the minion"))?;
    call.extend(map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => &id });
    let pair = wheel_result(&lowstate::run_with_credentials(api, request.address, call)?)?;
    let part = |name: &str| pair.get(name).and_then(Value::as_str);
    let Some((public, private)) = part("pub").zip(part("priv")) else {
        return Err(Failure::bad_request(format!("{id} has a key already; `force` replaces it")));
    };
    Ok(Response::whole("application/x-tar", archive(public, private)?)
        .header("content-disposition", &format!("attachment; filename=\"saltkeys-{id}.tar\""))
        .header("cache-control", "no-store"))
}

fn wheel_result(results: &[Value]) -> Answer<Value> {
    let field = |name: &str| results.first()?.get("data")?.get(name).cloned();
    let result = field("return").unwrap_or_default();
    match field("success") {
        Some(Value::Bool(true)) => Ok(result),
        _ => Err(Failure::bad_request(result)),
    }
}

fn archive(public: &str, private: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, mode, content) in [("minion.pub", 0o644, public), ("minion.pem", 0o600, private)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(crate::now() as u64);
        archive.append_data(&mut header, name, content.as_bytes())?;
    }
    Ok(archive.into_inner()?)
}
