//! Running a whole template, with inheritance: `extends`, `block`, `super` and `self`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use brine_diagnostic::{Result, bail};
use brine_value::Str;

use super::modules::not_found;
use super::scope::{Frame, Scope, Unit};
use super::{Output, Runtime, unknown};
use crate::limits::Call;
use crate::syntax::ast::{Block, Expr};
use crate::{Args, Dynamic, Object, Template};

/// A template and those that it extends.
#[derive(Default)]
pub struct Inheritance {
    /// A block comes before the ones that it overrides.
    blocks: RefCell<Vec<(Arc<Template>, Arc<Block>)>>,
    /// The template to run next, and the line that asked for it.
    parent: RefCell<Option<(Arc<Template>, u32)>>,
}

impl Inheritance {
    fn add(&self, template: &Arc<Template>) {
        let blocks = template.tree.blocks.iter().map(|block| (template.clone(), block.clone()));
        self.blocks.borrow_mut().extend(blocks);
    }

    fn version(&self, name: &str, level: usize) -> Option<(Arc<Template>, Arc<Block>)> {
        self.blocks.borrow().iter().filter(|(_, block)| block.name == name).nth(level).cloned()
    }
}

impl Runtime<'_> {
    pub(super) fn run_template(
        &self,
        template: &Arc<Template>,
        root: Rc<Scope>,
        out: &mut Output,
    ) -> Result<()> {
        let unit = Unit { template: template.clone(), root, inheritance: Rc::default() };
        unit.inheritance.add(template);
        let muted = out.muted;
        let result = self.with_autoescape(false, || self.run_unit(unit, out));
        out.muted = muted;
        result
    }

    fn run_unit(&self, unit: Unit, out: &mut Output) -> Result<()> {
        let _call = Call::enter()?;
        let frame = Frame { scope: unit.root.clone(), unit: Rc::new(unit), escapes: false };
        let Unit { template, root, inheritance } = &*frame.unit;
        if let Some(absent) = template.tree.required.iter().find(|it| !self.has(it.role, &it.name))
        {
            return Err(template.blame(absent.line, unknown(absent.role, &absent.name)));
        }
        out.muted = false;
        self.run(&template.tree.body, &frame, out)?;
        let Some((template, line)) = inheritance.parent.take() else { return Ok(()) };
        self.run_unit(Unit { template, root: root.clone(), inheritance: inheritance.clone() }, out)
            .map_err(|error| frame.trace(line, "extended", error))
    }

    pub(super) fn extend(&self, name: &Expr, frame: &Frame, out: &mut Output) -> Result<()> {
        let (line, name) = (name.line, self.evaluate(name, frame)?);
        let loaded =
            self.load(&name, frame).map_err(|error| frame.trace(line, "extended", error))?;
        let parent = loaded.ok_or_else(|| not_found(&name))?.template;
        frame.unit.inheritance.add(&parent);
        if frame.unit.inheritance.parent.replace(Some((parent, line))).is_some() {
            bail!("a template can extend only one other");
        }
        out.muted = true;
        Ok(())
    }

    pub(super) fn run_block(&self, block: &Block, frame: &Frame, out: &mut Output) -> Result<()> {
        if block.required && frame.unit.inheritance.version(&block.name, 1).is_none() {
            bail!("the required block `{}` is not overridden", block.name);
        }
        let scope = if block.scoped { &frame.scope } else { &frame.unit.root };
        let blocks = Blocks { inheritance: frame.unit.inheritance.clone(), scope: scope.clone() };
        BlockVersion { blocks, name: block.name.clone(), level: 0 }.run(self, out)
    }
}

/// The value of `self`.
#[derive(Clone)]
pub struct Blocks {
    inheritance: Rc<Inheritance>,
    scope: Rc<Scope>,
}

impl Blocks {
    pub fn of(frame: &Frame) -> Object {
        frame.unit.root.enclose();
        Object::dynamic(Self {
            inheritance: frame.unit.inheritance.clone(),
            scope: frame.unit.root.clone(),
        })
    }

    fn version(&self, name: &str, level: usize) -> Option<Object> {
        self.inheritance.version(name, level)?;
        Some(Object::dynamic(BlockVersion { blocks: self.clone(), name: name.into(), level }))
    }
}

impl Dynamic for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }

    fn attribute(&self, _rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok(self.version(name, 0))
    }
}

/// A block as one template defines it; level 0 overrides all others.
struct BlockVersion {
    blocks: Blocks,
    name: Str,
    level: usize,
}

impl BlockVersion {
    fn run(&self, rt: &Runtime, out: &mut Output) -> Result<()> {
        let _call = Call::enter()?;
        let Blocks { inheritance, scope: root } = self.blocks.clone();
        let Some((template, block)) = inheritance.version(&self.name, self.level) else {
            return Ok(());
        };
        let scope = Scope::new(Some(root.clone()));
        scope.set(&"super".into(), self.overridden(rt));
        let frame =
            Frame { unit: Rc::new(Unit { template, root, inheritance }), scope, escapes: false };
        rt.run(&block.body, &frame, out).map(drop)
    }

    fn overridden(&self, rt: &Runtime) -> Object {
        let absent = || rt.undefined(&format!("the block `{}` overrides no other", self.name));
        self.blocks.version(&self.name, self.level + 1).unwrap_or_else(absent)
    }
}

impl Dynamic for BlockVersion {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }

    fn attribute(&self, rt: &Runtime, name: &str) -> Result<Option<Object>> {
        Ok((name == "super").then(|| self.overridden(rt)))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, rt: &Runtime, args: Args) -> Result<Object> {
        args.none()?;
        rt.capture(|out| self.run(rt, out))
    }
}
