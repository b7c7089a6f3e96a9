//! Signing policies, on this machine or on the minion that is the authority.

use brine_function::prelude::*;

use super::certificate::{Certificate, Request};
use super::name::ATTRIBUTES;
use super::old_names::modernised;
use super::order::Order;
use super::pem::Encoding;

/// What only the authority's own policy may set: each reads or writes its files.
const AUTHORITY_ONLY: [&str; 6] = [
    "signing_private_key",
    "signing_private_key_passphrase",
    "signing_cert",
    "private_key",
    "copypath",
    "prepend_cn",
];

#[derive(Args, Clone)]
pub struct Authority {
    /// The minion that signs; the master must let this one call `x509.sign_remote_certificate` there.
    pub ca_server: Option<String>,
    /// An entry of `x509_signing_policies`, in the signer's pillar or configuration, which overrides the arguments.
    pub signing_policy: Option<String>,
}

impl Authority {
    pub fn policy(&self, cx: &Context) -> Result<Map> {
        match (&self.ca_server, &self.signing_policy) {
            (None, None) => Ok(Map::new()),
            (None, Some(name)) => local_policy(cx, name),
            (Some(server), _) => {
                let policy = self.ask(cx, server, Map::new(), true)?;
                let mut policy = policy.as_map().map(modernised).unwrap_or_default();
                if let Some(certificate) = policy.get_mut("signing_cert") {
                    *certificate = Value::text_or_bytes(
                        &Certificate::load(certificate)?.encode(Encoding::Pem, &[])?,
                    );
                }
                Ok(policy)
            }
        }
    }

    pub fn order(&self, cx: &Context, arguments: &Map) -> Result<Order> {
        Order::read(&overridden(arguments, self.policy(cx)?))
    }

    pub fn issue(&self, cx: &Context, arguments: &Map) -> Result<Certificate> {
        let Some(server) = &self.ca_server else { return self.order(cx, arguments)?.issue() };
        let (order, mut sent) = (Order::read(arguments)?, modernised(arguments));
        sent.retain(|key, _| {
            !AUTHORITY_ONLY.iter().any(|own| key == own) && *key != "private_key_passphrase"
        });
        sent.insert("public_key", order.subject_key()?.pem());
        sent.extend(order.request()?.map(|request| {
            ("csr", Value::text_or_bytes(&Encoding::Pem.encode(Request::LABEL, &request.signed.0)))
        }));
        if !sent.contains_key("not_after") {
            sent.entry("days_valid").or_insert(365.into());
        }
        Certificate::load(&self.ask(cx, server, sent, false)?)
            .map_err(|problem| problem.context(format!("the answer of {server}")))
    }

    fn ask(&self, cx: &Context, server: &str, arguments: Map, policy_only: bool) -> Result<Value> {
        let Some(policy) = &self.signing_policy else {
            bail!("`ca_server` needs a `signing_policy`")
        };
        let call = Arguments::new().arg(server).arg("x509.sign_remote_certificate");
        let answers = cx.call(
            "publish.publish",
            &call.named("arg", list![policy, arguments, policy_only]).named("timeout", 60),
        )?;
        let Some(answer) = answers.as_map().and_then(|answers| answers.values().next()) else {
            bail!(
                "{server} did not answer; does the master's `peer` setting allow x509.sign_remote_certificate?"
            );
        };
        match (answer.get("errors").filter(|errors| errors.is_truthy()), answer.get("data")) {
            (None, Some(data)) => Ok(data.clone()),
            (errors, _) => bail!("{server} refused: {}", errors.unwrap_or(answer)),
        }
    }
}

/// Serves another minion's call: the policy without its secrets, or a certificate's DER.
pub fn serve(
    cx: &Context,
    name: &str,
    arguments: &Map,
    policy_only: bool,
    caller: Option<&str>,
) -> Result<Value> {
    let mut policy = local_policy(cx, name)?;
    if let Some(pattern) = policy.remove("minions") {
        let Some(caller) = caller else {
            bail!("the policy is for certain minions, and the caller is unknown")
        };
        if !is_allowed(cx, &pattern.to_text(), caller)? {
            bail!("{caller} may not use the policy {name}");
        }
    }
    if policy_only {
        policy.retain(|key, _| !key.to_text().starts_with("signing_private_key"));
        if let Some(certificate) = policy.get_mut("signing_cert") {
            *certificate = Value::Bytes(Certificate::load(certificate)?.signed.0.into());
        }
        return Ok(policy.into());
    }
    let mut arguments = modernised(arguments);
    arguments.retain(|key, _| !AUTHORITY_ONLY.iter().any(|own| key == own));
    let is_path = |value: &Value| value.as_str().is_some_and(|text| !text.contains("-----BEGIN"));
    if ["public_key", "csr"].iter().filter_map(|key| arguments.get(*key)).any(is_path) {
        bail!("`public_key` and `csr` must be PEM text or DER bytes");
    }
    Ok(Value::Bytes(Order::read(&overridden(&arguments, policy))?.issue()?.signed.0.into()))
}

/// Only the master can match another minion's grains or pillar.
fn is_allowed(cx: &Context, pattern: &str, caller: &str) -> Result<bool> {
    if !pattern.contains('@') {
        return Ok(brine_formats::glob::matches(pattern, caller));
    }
    let call = Arguments::new().arg("match.compound_matches").named("arg", list![pattern, caller]);
    Ok(cx.call("publish.runner", &call)?.get("res").is_some_and(|matched| *matched == caller))
}

fn local_policy(cx: &Context, name: &str) -> Result<Map> {
    for function in ["pillar.get", "config.get"] {
        let policies = cx.call(function, &Arguments::new().arg("x509_signing_policies"))?;
        if let Some(policy) = policies.get(name).filter(|policy| policy.is_truthy()) {
            let parts: OneOrMany<Map> =
                policy.parse().map_err(|problem| error!("the signing policy {name}: {problem}"))?;
            return Ok(modernised(&parts.0.into_iter().flatten().collect()));
        }
    }
    bail!("there is no signing policy {name} in `x509_signing_policies`")
}

/// A policy's subject is joined to the caller's, if both are lists or both mappings.
fn overridden(arguments: &Map, mut policy: Map) -> Map {
    let mut merged = modernised(arguments);
    if ATTRIBUTES.iter().any(|(key, ..)| policy.contains_key(*key)) {
        merged.remove("subject");
    }
    match (policy.get_mut("subject"), merged.get("subject")) {
        (Some(Value::Map(fixed)), Some(Value::Map(asked))) => {
            *fixed = asked.iter().chain(fixed.iter()).collect()
        }
        (Some(Value::List(fixed)), Some(Value::List(asked))) => fixed.extend(asked.iter()),
        _ => {}
    }
    merged.extend(policy);
    merged
}
