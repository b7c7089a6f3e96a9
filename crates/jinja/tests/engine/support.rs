//! A host that keeps its templates in memory.

use std::collections::HashMap;

use brine_diagnostic::Result;
use brine_jinja::{Args, Host, Loaded, Object, Options, Rendered, Runtime, Syntax, Template};

#[derive(Default)]
pub struct Memory {
    pub files: HashMap<String, String>,
    pub globals: HashMap<&'static str, Box<dyn Fn() -> Object>>,
    pub syntax: Syntax,
    pub lenient: bool,
}

impl Memory {
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|(name, text)| (name.to_string(), text.to_string()));
        Self { files: files.collect(), ..Self::default() }
    }

    pub fn render(&self, source: &str) -> Result<Rendered> {
        let template = Template::parse("main", source, &self.syntax)?;
        Runtime::new(self, Options { strict_undefined: !self.lenient, source_map: true })
            .render(&template)
    }

    pub fn failure(&self, source: &str) -> String {
        self.render(source).err().unwrap_or_else(|| panic!("{source} should fail")).to_string()
    }
}

impl Host for Memory {
    fn load(&self, name: &str, _from: &Template) -> Result<Option<Loaded>> {
        let Some(source) = self.files.get(name) else { return Ok(None) };
        let template = Template::parse(name, source, &self.syntax)?;
        Ok(Some(Loaded { template, globals: vec![("own_name".into(), name.into())] }))
    }

    fn global(&self, name: &str) -> Result<Option<Object>> {
        Ok(self.globals.get(name).map(|make| make()))
    }

    fn has_filter(&self, name: &str) -> bool {
        name == "load_json"
    }

    fn filter(&self, _rt: &Runtime, _name: &str, text: Object, _args: Args) -> Result<Object> {
        Ok(brine_formats::json::load(text.expect_str()?)?.into())
    }
}

/// Runs `test` with the stack that rendering threads have.
pub fn with_large_stack(test: fn()) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}
