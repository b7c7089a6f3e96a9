//! Safe access to libyaml's event parser and emitter.
#![expect(unsafe_code, reason = "libyaml-rs has only a C-style interface")]

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use brine_value::Str;
use libyaml_rs as sys;

use crate::{MAX_DEPTH, SyntaxError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScalarStyle {
    /// Unquoted where that reads back the same.
    #[default]
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

#[derive(Default)]
pub struct Properties {
    pub anchor: Option<Str>,
    pub tag: Option<Str>,
}

pub enum Event {
    DocumentStart,
    Alias(Str),
    /// `plain` scalars get their type from their text.
    Scalar {
        properties: Properties,
        text: Str,
        plain: bool,
    },
    ListStart(Properties),
    MapStart(Properties),
    /// The end of a list, a map, a document or the stream.
    End,
}

impl Event {
    pub fn properties(&mut self) -> Option<&mut Properties> {
        match self {
            Self::Scalar { properties, .. }
            | Self::ListStart(properties)
            | Self::MapStart(properties) => Some(properties),
            _ => None,
        }
    }
}

pub struct Parser<'a> {
    /// Boxed, because it points into itself.
    raw: Box<MaybeUninit<sys::yaml_parser_t>>,
    source: Cow<'a, str>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str) -> Self {
        Self::reading(with_last_keys_spelt_out(source))
    }

    fn reading(source: Cow<'a, str>) -> Self {
        let mut raw = Box::new_uninit();
        // SAFETY: initialising fills the whole parser and cannot fail, since allocation aborts
        // instead. The parser keeps a pointer into the text of `source`, which stays in place and outlives it.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw.as_mut_ptr());
            sys::yaml_parser_set_encoding(raw.as_mut_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(
                raw.as_mut_ptr(),
                source.as_ptr(),
                source.len() as u64,
            );
        }
        Self { raw, source }
    }

    /// The next event and its line.
    pub fn next(&mut self) -> Result<(Event, u32), SyntaxError> {
        loop {
            let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
            // SAFETY: the parser is initialised. On success so is the event, which is copied
            // before it is deleted, once.
            unsafe {
                if !sys::yaml_parser_parse(self.raw.as_mut_ptr(), raw.as_mut_ptr()).ok {
                    return Err(self.error());
                }
                let line = line(raw.assume_init_ref().start_mark);
                let event = copy_event(raw.assume_init_ref());
                sys::yaml_event_delete(raw.as_mut_ptr());
                if let Some(event) = event {
                    return Ok((event, line));
                }
            }
        }
    }

    /// The kind and the offset of the next token, until the end or an error. Not to be mixed with `next`.
    fn next_token(&mut self) -> Option<(sys::yaml_token_type_t, usize)> {
        let mut raw = MaybeUninit::<sys::yaml_token_t>::uninit();
        // SAFETY: the parser is initialised. On success so is the token, which is read before it
        // is deleted, once.
        let (kind, offset) = unsafe {
            if !sys::yaml_parser_scan(self.raw.as_mut_ptr(), raw.as_mut_ptr()).ok {
                return None;
            }
            let found = (raw.assume_init_ref().type_, raw.assume_init_ref().start_mark.index);
            sys::yaml_token_delete(raw.as_mut_ptr());
            found
        };
        Some((kind, usize::try_from(offset).ok()?)).filter(|_| kind != sys::YAML_STREAM_END_TOKEN)
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = self.raw.assume_init_ref();
            (parser, text(parser.problem.cast()), text(parser.context.cast()))
        };
        let message = format!("invalid YAML: {}", problem.unwrap_or_default());
        if parser.error == sys::YAML_READER_ERROR {
            let offset = usize::try_from(parser.problem_offset).unwrap_or(usize::MAX);
            return SyntaxError::at_offset(message, self.source.as_bytes(), offset);
        }
        let related = context.map(|context| (context.to_string(), line(parser.context_mark)));
        SyntaxError { message, line: line(parser.problem_mark), related }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser is initialised and not used again.
        unsafe { sys::yaml_parser_delete(self.raw.as_mut_ptr()) }
    }
}

/// Turns `[a, ?]` into `[a, ?~]`. After an empty key this libyaml drops the `]`, which Salt's does not.
fn with_last_keys_spelt_out(source: &str) -> Cow<'_, str> {
    let may_be_empty_key = |at: usize| source[at + 1..].trim_start().starts_with([']', '#']);
    if !memchr::memchr_iter(b'?', source.as_bytes()).any(may_be_empty_key) {
        return source.into();
    }
    let mut scanner = Parser::reading(source.into());
    let (mut spelt, mut copied, mut depth, mut after_key) = (String::new(), 0, 0, false);
    // Scanning slows with depth, and the loader refuses what is deeper.
    while let Some((kind, offset)) = scanner.next_token().filter(|_| depth <= MAX_DEPTH + 1) {
        match kind {
            sys::YAML_FLOW_SEQUENCE_START_TOKEN | sys::YAML_FLOW_MAPPING_START_TOKEN => depth += 1,
            sys::YAML_FLOW_SEQUENCE_END_TOKEN | sys::YAML_FLOW_MAPPING_END_TOKEN => {
                depth = depth.saturating_sub(1);
            }
            _ => {}
        }
        if after_key && kind == sys::YAML_FLOW_SEQUENCE_END_TOKEN {
            spelt.extend([&source[copied..offset], "~"]);
            copied = offset;
        }
        after_key = kind == sys::YAML_KEY_TOKEN && depth > 0;
    }
    if copied == 0 { source.into() } else { (spelt + &source[copied..]).into() }
}

fn line(mark: sys::yaml_mark_t) -> u32 {
    u32::try_from(mark.line + 1).unwrap_or(u32::MAX)
}

/// # Safety
/// `event` must come from the parser and not yet be deleted.
unsafe fn copy_event(event: &sys::yaml_event_t) -> Option<Event> {
    // SAFETY: each arm reads the member of the union that the event's type names, whose pointers
    // are null or C strings; a scalar's value is `length` bytes long.
    unsafe {
        let properties =
            |anchor: *mut u8, tag: *mut u8| Properties { anchor: text(anchor), tag: text(tag) };
        let data = &event.data;
        Some(match event.type_ {
            sys::YAML_STREAM_START_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_ALIAS_EVENT => Event::Alias(text(data.alias.anchor).unwrap_or_default()),
            sys::YAML_SCALAR_EVENT => {
                let bytes = slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                Event::Scalar {
                    properties: properties(data.scalar.anchor, data.scalar.tag),
                    text: str::from_utf8(bytes)
                        .map_or_else(|_| String::from_utf8_lossy(bytes).into(), Str::new),
                    plain: data.scalar.plain_implicit,
                }
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                Event::ListStart(properties(data.sequence_start.anchor, data.sequence_start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                Event::MapStart(properties(data.mapping_start.anchor, data.mapping_start.tag))
            }
            _ => Event::End,
        })
    }
}

/// # Safety
/// `pointer` must be null or a C string.
unsafe fn text(pointer: *const u8) -> Option<Str> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer.cast()) }.to_string_lossy().into())
}

pub enum Output<'a> {
    StreamStart,
    DocumentStart {
        explicit: bool,
    },
    Alias(&'a CString),
    /// The tag is left out when the text is written in a way that `implied` says gives its type.
    Scalar {
        tag: &'static CStr,
        text: &'a str,
        style: ScalarStyle,
        implied: Implied,
    },
    ListStart {
        anchor: Option<&'a CString>,
        flow: bool,
    },
    ListEnd,
    MapStart {
        anchor: Option<&'a CString>,
        flow: bool,
    },
    MapEnd,
    DocumentEnd {
        explicit: bool,
    },
    StreamEnd,
}

#[derive(Clone, Copy)]
pub struct Implied {
    pub when_plain: bool,
    pub when_quoted: bool,
}

pub struct Emitter<'a> {
    raw: Box<MaybeUninit<sys::yaml_emitter_t>>,
    out: PhantomData<&'a mut Vec<u8>>,
}

impl<'a> Emitter<'a> {
    pub fn new(out: &'a mut Vec<u8>, options: &super::DumpOptions) -> Self {
        let mut raw = Box::new_uninit();
        // SAFETY: initialising fills the whole emitter and cannot fail. It keeps a pointer to
        // `out`, which stays borrowed for as long as it lives.
        unsafe {
            let emitter = raw.as_mut_ptr();
            let _ = sys::yaml_emitter_initialize(emitter);
            sys::yaml_emitter_set_output(emitter, append, ptr::from_mut(out).cast());
            sys::yaml_emitter_set_indent(emitter, options.indent);
            sys::yaml_emitter_set_width(emitter, options.width);
            sys::yaml_emitter_set_unicode(emitter, options.allow_unicode);
            sys::yaml_emitter_set_canonical(emitter, options.canonical);
        }
        Self { raw, out: PhantomData }
    }

    /// Whether it was written: events in a valid order always are, unless a text is over 2 GiB.
    pub fn emit(&mut self, output: &Output<'_>) -> bool {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the emitter is initialised, and takes over the event only once that is too.
        unsafe {
            initialize(event.as_mut_ptr(), output)
                && sys::yaml_emitter_emit(self.raw.as_mut_ptr(), event.as_mut_ptr()).ok
        }
    }
}

impl Drop for Emitter<'_> {
    fn drop(&mut self) {
        // SAFETY: the emitter is initialised and not used again.
        unsafe { sys::yaml_emitter_delete(self.raw.as_mut_ptr()) }
    }
}

/// # Safety
/// `event` must be writable.
unsafe fn initialize(event: *mut sys::yaml_event_t, output: &Output<'_>) -> bool {
    let name =
        |anchor: Option<&CString>| anchor.map_or(ptr::null(), |name| name.as_ptr().cast::<u8>());
    // SAFETY: every pointer is null, a C string, or text with its length, and libyaml copies them.
    unsafe {
        match *output {
            Output::StreamStart => {
                sys::yaml_stream_start_event_initialize(event, sys::YAML_UTF8_ENCODING)
            }
            Output::DocumentStart { explicit } => {
                let (version, tags) = (ptr::null_mut(), ptr::null_mut());
                sys::yaml_document_start_event_initialize(event, version, tags, tags, !explicit)
            }
            Output::Alias(anchor) => sys::yaml_alias_event_initialize(event, name(Some(anchor))),
            Output::Scalar { tag, text, style, implied } => {
                let Ok(length) = i32::try_from(text.len()) else { return false };
                sys::yaml_scalar_event_initialize(
                    event,
                    ptr::null(),
                    tag.as_ptr().cast(),
                    text.as_ptr(),
                    length,
                    implied.when_plain,
                    implied.when_quoted,
                    style.into(),
                )
            }
            Output::ListStart { anchor, flow } => {
                let style = if flow {
                    sys::YAML_FLOW_SEQUENCE_STYLE
                } else {
                    sys::YAML_BLOCK_SEQUENCE_STYLE
                };
                let tag = c"tag:yaml.org,2002:seq".as_ptr().cast();
                sys::yaml_sequence_start_event_initialize(event, name(anchor), tag, true, style)
            }
            Output::ListEnd => sys::yaml_sequence_end_event_initialize(event),
            Output::MapStart { anchor, flow } => {
                let style =
                    if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                let tag = c"tag:yaml.org,2002:map".as_ptr().cast();
                sys::yaml_mapping_start_event_initialize(event, name(anchor), tag, true, style)
            }
            Output::MapEnd => sys::yaml_mapping_end_event_initialize(event),
            Output::DocumentEnd { explicit } => {
                sys::yaml_document_end_event_initialize(event, !explicit)
            }
            Output::StreamEnd => sys::yaml_stream_end_event_initialize(event),
        }
        .ok
    }
}

impl From<ScalarStyle> for sys::yaml_scalar_style_t {
    fn from(style: ScalarStyle) -> Self {
        match style {
            ScalarStyle::Plain => sys::YAML_PLAIN_SCALAR_STYLE,
            ScalarStyle::SingleQuoted => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
            ScalarStyle::DoubleQuoted => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            ScalarStyle::Literal => sys::YAML_LITERAL_SCALAR_STYLE,
            ScalarStyle::Folded => sys::YAML_FOLDED_SCALAR_STYLE,
        }
    }
}

/// # Safety
/// `out` must be the vector given to [`Emitter::new`], and `buffer` must hold `size` bytes.
unsafe fn append(out: *mut c_void, buffer: *mut u8, size: u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        (*out.cast::<Vec<u8>>()).extend_from_slice(slice::from_raw_parts(buffer, size as usize))
    };
    1
}
