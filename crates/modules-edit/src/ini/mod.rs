//! Options and sections of INI files.

mod document;
mod functions;
mod states;

use std::path::Path;

use brine_function::Module;
use brine_function::prelude::*;

use self::document::Document;
use self::functions::*;
use self::states::*;
use crate::codec::Codec;
use crate::text_file::TextFile;

pub const MODULE: Module = Module {
    name: "ini",
    doc: "Options and sections of INI files.",
    functions: &[GET_INI, GET_OPTION, GET_SECTION, REMOVE_OPTION, REMOVE_SECTION, SET_OPTION],
    states: &[OPTIONS_ABSENT, OPTIONS_PRESENT, SECTIONS_ABSENT, SECTIONS_PRESENT],
};

#[derive(Args)]
pub struct Dialect {
    /// What stands between an option's name and its value.
    #[arg(default = "=".into())]
    separator: String,
    /// The file's encoding, if it is not UTF-8.
    encoding: Codec,
}

struct IniFile {
    file: TextFile,
    document: Document,
    no_spaces: bool,
}

impl IniFile {
    /// A missing file reads as empty.
    fn read(path: &Path, dialect: &Dialect) -> Result<Self> {
        if dialect.separator.is_empty() {
            bail!("`separator` must not be empty");
        }
        let file = TextFile::read(path, dialect.encoding.clone())?;
        let document = Document::parse(&file.text, &dialect.separator);
        Ok(Self { file, document, no_spaces: false })
    }

    fn save(&self, cx: &Context) -> Result<()> {
        self.file
            .save(cx, &self.document.render(self.no_spaces).replace('\n', self.file.line_ending()))
    }
}
