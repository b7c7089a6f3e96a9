//! Request bodies: JSON, YAML and forms.

use std::collections::BTreeMap;

use brine_formats::{argument, json, yaml};
use brine_value::{List, Map, Value};
use hyper::StatusCode;

use crate::http::{Answer, Failure, Request};

impl Request {
    /// The body's data, by its `Content-Type`. An empty body is null.
    pub fn data(&self) -> Answer<Value> {
        if self.body.is_empty() {
            return Ok(Value::Null);
        }
        let text = str::from_utf8(&self.body)
            .map_err(|_| Failure::bad_request("the body is not UTF-8"))?;
        let media = self.header("content-type").and_then(|media| media.split(';').next());
        let invalid =
            |format, problem| Failure::bad_request(format!("the body is not {format}: {problem}"));
        match media.unwrap_or("text/plain").trim().to_ascii_lowercase().as_str() {
            "application/json" => json::load(text).map_err(|problem| invalid("JSON", problem)),
            "application/x-yaml" | "application/yaml" | "text/yaml" => {
                yaml::load(text).map_err(|problem| invalid("YAML", problem))
            }
            "application/x-www-form-urlencoded" => Ok(form(text).into()),
            // Browsers label a script's JSON so.
            "text/plain" => Ok(json::load(text).unwrap_or_else(|_| text.into())),
            _ => Err(Failure::new(
                StatusCode::NOT_ACCEPTABLE,
                "a body must be JSON, YAML, a form or plain text",
            )),
        }
    }

    /// The calls in the body, which is one mapping or a list of them.
    pub fn lowstate(&self) -> Answer<Vec<Map>> {
        match self.data()? {
            Value::Map(call) => Ok(vec![call]),
            calls => calls.parse().map_err(|_| {
                Failure::bad_request("the body must be a mapping, or a list of mappings")
            }),
        }
    }
}

/// A repeated field is a list, an empty one is left out, and only `arg` and `kwarg` are typed.
fn form(text: &str) -> Map {
    let mut fields = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in
        form_urlencoded::parse(text.as_bytes()).filter(|(_, value)| !value.is_empty())
    {
        fields.entry(name.into_owned()).or_default().push(value.into_owned());
    }
    let typed = |(name, values): (String, Vec<String>)| {
        let value = match (name.as_str(), values.as_slice()) {
            ("arg", _) => {
                values.iter().map(|word| argument::yamlify(word)).collect::<List>().into()
            }
            ("kwarg", [only]) => argument::yamlify(only),
            (_, [only]) => only.into(),
            _ => Value::from(values),
        };
        (name, value)
    };
    fields.into_iter().map(typed).collect()
}
