//! Passing parts of the pillar through a renderer that decrypts, such as `gpg`.

use brine_config::Config;
use brine_formats::yaml;
use brine_function::services::Template;
use brine_function::{Context, Explain, Result, bail};
use brine_value::{Map, OneOrMany, Str, Value};

/// Decrypts every text in `value`.
pub fn decrypt(cx: &Context, value: &Value, renderer: &str) -> Result<Value> {
    let allowed: OneOrMany<Str> =
        cx.config().setting("decrypt_pillar_renderers")?.unwrap_or_default();
    if !allowed.iter().any(|name| name == renderer) {
        bail!("the renderer `{renderer}` is not in `decrypt_pillar_renderers`");
    }
    let options = yaml::DumpOptions { sort_keys: false, ..yaml::DumpOptions::block() };
    // Inside a mapping, so that the first stage gives data even for plain text.
    let document = yaml::dump(&brine_value::map! { "value" => value }.into(), &options);
    let template =
        Template { secret: true, ..Template::new("encrypted pillar data", document.as_bytes()) };
    let rendered = cx.renderer().render_data(cx, Some(&format!("yaml|{renderer}")), &template)?;
    Ok(rendered.value.get("value").cloned().unwrap_or_default())
}

/// For `pillar_enc`. A command line writes the line breaks of a cipher text as `\n`.
pub fn decrypt_overrides(cx: &Context, overrides: Map, renderer: &str) -> Result<Map> {
    let mut overrides = Value::from(overrides);
    restore_line_breaks(&mut overrides);
    Ok(decrypt(cx, &overrides, renderer).explain(|| "cannot decrypt `pillar`")?.parse()?)
}

fn restore_line_breaks(value: &mut Value) {
    match value {
        Value::Str(text) if text.contains("-----BEGIN ") => {
            *text = text.replace("\\n", "\n").into()
        }
        Value::List(items) => items.items_mut().iter_mut().for_each(restore_line_breaks),
        Value::Map(entries) => entries.iter_mut().for_each(|(_, value)| restore_line_breaks(value)),
        _ => {}
    }
}

/// Follows the `decrypt_pillar` setting: a mapping from keys to renderers, or a list of keys or such mappings.
pub(crate) fn configured_keys(cx: &Context, config: &Config, data: &mut Map) -> Result<()> {
    let items: OneOrMany<Value> = config.setting("decrypt_pillar")?.unwrap_or_default();
    let keys = items.iter().flat_map(|item| match item {
        Value::Map(renderers) => renderers.clone(),
        key => brine_value::map! { key => () },
    });
    for (key, renderer) in keys {
        let delimiter: Str = config.setting("decrypt_pillar_delimiter")?.unwrap_or(":".into());
        let renderer =
            renderer.parse::<Option<Str>>()?.or(config.setting("decrypt_pillar_default")?);
        let key = key.to_text();
        let mut path = key.split(&*delimiter);
        let first = path.next().and_then(|name| data.get_mut(name));
        let found = first.and_then(|first| {
            path.try_fold(first, |value, name| value.as_map_mut()?.get_mut(name))
        });
        if let Some(value) = found {
            *value = decrypt(cx, value, renderer.as_deref().unwrap_or("gpg"))
                .explain(|| format!("cannot decrypt the pillar key `{key}`"))?;
        }
    }
    Ok(())
}
