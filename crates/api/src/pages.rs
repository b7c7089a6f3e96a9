//! The files of a web application such as SaltGUI, which anyone may read.

use std::path::Path;

use crate::http::{Answer, Failure, Request, Response};
use crate::routes::below;
use crate::settings::Settings;

/// `None` if the request is not for a page.
pub fn find(settings: &Settings, request: &Request, path: &[&str]) -> Option<Answer> {
    if let Some((folder, names)) =
        settings.static_folder.as_ref().zip(below(path, &settings.static_path))
        && !names.iter().any(|name| name.starts_with('.') || name.contains('/'))
        && let Ok(response) = serve(&folder.join(names.join("/")))
    {
        return Some(Ok(response));
    }
    if let (Some(icon), ["favicon.ico"]) = (&settings.favicon, path) {
        return Some(serve(icon));
    }
    let is_navigation =
        request.accepted().contains(&"text/html") && below(path, &settings.static_path).is_none();
    let app = settings.app.as_ref()?;
    (is_navigation || below(path, &settings.app_path).is_some()).then(|| serve(app))
}

fn serve(file: &Path) -> Answer {
    let content = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    Ok(Response::whole(media_type(file), content.ok_or_else(Failure::not_found)?))
}

fn media_type(file: &Path) -> &'static str {
    match file.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "css" => "text/css; charset=utf-8",
        "gif" => "image/gif",
        "htm" | "html" => "text/html; charset=utf-8",
        "ico" => "image/vnd.microsoft.icon",
        "jpeg" | "jpg" => "image/jpeg",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "json" | "map" => "application/json",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "txt" => "text/plain; charset=utf-8",
        "wasm" => "application/wasm",
        "webp" => "image/webp",
        "woff" => "font/woff",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}
