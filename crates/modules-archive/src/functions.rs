//! Functions that read and write archives themselves.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use brine_files::fetch::{self, Request, Source};
use brine_function::prelude::*;
use brine_host::fs::{Mode, WholeFile, normpath};
use brine_modules_file::paths::plain_folders;
use brine_modules_file::walk::Walk;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::contents::Contents;
use crate::member::check_contained;
use crate::programs::{Names, Trim, render};
use crate::reader::{Archive, Format};
use crate::unpack::Unpacking;

#[derive(Args)]
pub struct Fetching {
    /// Whether to remove a downloaded archive from the cache afterwards.
    clean: bool,
    /// The environment of a `salt://` archive.
    #[arg(keyword)]
    saltenv: Option<Str>,
    /// What a download must hash to.
    #[arg(keyword)]
    source_hash: Option<String>,
    /// Whether to ask the server if the cached copy is current.
    #[arg(keyword)]
    use_etag: bool,
}

impl Fetching {
    fn with<T>(
        self,
        cx: &Context,
        source: &Source,
        read: impl FnOnce(PathBuf) -> Result<T>,
    ) -> Result<T> {
        let cx = &cx.in_environment(self.saltenv);
        let request = Request {
            source_hash: self.source_hash.as_deref(),
            use_etag: self.use_etag,
            ..Request::without_hash(source)
        };
        let found = read(request.fetch(cx)?)?;
        if self.clean {
            fetch::forget(cx, source)?;
        }
        Ok(found)
    }
}

/// Lists what an archive holds.
#[function]
pub fn list(
    cx: &Context,
    /// The archive's path or URL.
    name: Source,
    /// `tar`, `zip` or `rar`, if the name does not tell.
    archive_format: Option<Format>,
    /// A command that prints a tar archive with an unusual compression, such as `lz4 -dc`.
    options: Option<String>,
    /// How many leading folders to drop from each name.
    strip_components: Option<usize>,
    #[arg(flatten)] fetching: Fetching,
    /// Whether to list folders, files and links apart, and those at the top level too.
    verbose: bool,
) -> Result<Value> {
    let format = archive_format.map_or_else(|| Format::guess(name.file_name()), Ok)?;
    let members = fetching.with(cx, &name, |path| {
        Archive { path, format, password: None, decompressor: options }.members(cx)
    })?;
    let members: Vec<_> = members
        .into_iter()
        .filter_map(|member| member.stripped(strip_components.unwrap_or(0)))
        .collect();
    let contents = Contents::of(&members, format);
    Ok(if verbose { contents.into() } else { contents.all().into() })
}

/// Tells whether a zip archive needs a password.
#[function]
pub fn is_encrypted(
    cx: &Context,
    /// The archive's path or URL.
    name: Source,
    #[arg(flatten)] fetching: Fetching,
) -> Result<bool> {
    fetching.with(cx, &name, |path| {
        Archive { path, format: Format::Zip, password: None, decompressor: None }.is_encrypted()
    })
}

#[derive(Args)]
pub struct Unzip {
    /// The archive.
    zip_file: String,
    /// The folder to extract into.
    dest: String,
    /// Members to leave out.
    #[arg(default)]
    excludes: Names,
    /// Has no effect: `archive.cmd_unzip` takes options.
    #[arg(name = "options")]
    _options: Option<String>,
    /// A template engine to render the paths through.
    template: Option<String>,
    /// How many names to return at most; `True` is 100.
    #[arg(keyword, default)]
    trim_output: Trim,
    /// The password.
    #[arg(keyword)]
    password: Option<String>,
    /// Whether files get the modes that the archive has for them.
    #[arg(keyword, default = true)]
    extract_perms: bool,
}

/// Extracts a zip archive, and returns the names of its members; to do so as another user, use `archive.cmd_unzip`.
#[function(unsupported = "runas")]
pub fn unzip(cx: &Context, #[arg(flatten)] job: Unzip) -> Result<List> {
    let [path, folder] = [job.zip_file, job.dest]
        .map(|path| render(cx, job.template.as_deref(), path).map(PathBuf::from));
    let (archive, folder) = (
        Archive { path: path?, format: Format::Zip, password: job.password, decompressor: None },
        folder?,
    );
    check_contained(&archive.members(cx)?)?;
    plain_folders(cx).create(&folder)?;
    let names = Unpacking { keep_modes: job.extract_perms, excluded: &job.excludes.0 }
        .run(cx, &archive, &folder)?;
    Ok(job.trim_output.cut_openly(names))
}

/// Makes a zip archive, and returns the names of its members; to do so as another user, use `archive.cmd_zip`.
#[function(unsupported = "runas")]
pub fn zip(
    cx: &Context,
    /// The archive.
    zip_file: String,
    /// The paths to pack; wildcards are expanded.
    sources: Names,
    /// A template engine to render the paths through.
    template: Option<String>,
    /// The folder that relative paths, and the names in the archive, start from.
    cwd: Option<PathBuf>,
    /// Has no effect: the large format is used when it is needed.
    #[arg(keyword, name = "zip64")]
    _zip64: bool,
) -> Result<Vec<String>> {
    let render = |text| render(cx, template.as_deref(), text);
    let mut paths = Vec::new();
    for source in
        Names(sources.0.into_iter().map(render).collect::<Result<_>>()?).expanded(cwd.as_deref())
    {
        let top = normpath(cwd.clone().unwrap_or_default().join(&source));
        if top.is_relative() {
            bail!("the relative path {source} needs an absolute `cwd`");
        }
        // Each folder, then its files, then its subfolders.
        let mut below: Vec<_> = Walk::default()
            .below(&top)?
            .into_iter()
            .filter(|entry| !(entry.is_link && entry.is_folder))
            .collect();
        below.sort_by_cached_key(|entry| {
            (
                entry.path.ancestors().nth(usize::from(!entry.is_folder)).map(Path::to_owned),
                !entry.is_folder,
            )
        });
        paths.extend([top].into_iter().chain(below.into_iter().map(|entry| entry.path)));
    }
    let zip_file = render(zip_file)?;
    let mut staged = WholeFile::at(&zip_file).umask(cx.scope().umask).stage()?;
    let mut writer = ZipWriter::new(staged.file());
    let add = |path: &PathBuf| {
        add(&mut writer, path, cwd.as_deref()).explain(|| format!("cannot pack {}", path.display()))
    };
    let names = paths.iter().map(add).collect::<Result<_>>()?;
    writer.finish()?;
    staged.commit().map(|()| names)
}

fn add(writer: &mut ZipWriter<&mut File>, path: &Path, cwd: Option<&Path>) -> Result<String> {
    let found = path.metadata()?;
    let relative = cwd
        .and_then(|cwd| path.strip_prefix(cwd).ok())
        .map_or_else(|| path.strip_prefix("/"), Ok)?;
    let name = normpath(relative).display().to_string();
    let options = SimpleFileOptions::default()
        .unix_permissions(Mode::of(&found).bits())
        .large_file(found.len() > u64::from(u32::MAX / 2));
    let options = options.last_modified_time(zip_time(&found).unwrap_or_default());
    if found.is_dir() {
        writer.add_directory(&name, options)?;
        return Ok(name + "/");
    }
    if !found.is_file() {
        bail!("it is neither a file nor a folder");
    }
    writer.start_file(&name, options)?;
    io::copy(&mut File::open(path)?, writer)?;
    Ok(name)
}

/// Zip archives hold local times, from 1980 on.
fn zip_time(found: &std::fs::Metadata) -> Option<zip::DateTime> {
    let time = jiff::tz::TimeZone::system().to_datetime(found.modified().ok()?.try_into().ok()?);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(time.year().unsigned_abs(), month, day, hour, minute, second)
        .ok()
}
