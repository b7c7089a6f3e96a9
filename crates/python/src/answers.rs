//! What the interpreter may ask of Brine while it works.

use brine_formats::{Serializer, argument, yaml};
use brine_function::prelude::*;
use brine_function::{Signature, State};
use brine_output::{Outputter, Palette, Settings};

use crate::catalog::Catalog;
use crate::folders::Kind;
use crate::interpreter::Interpreter;
use crate::states;

#[derive(Args)]
struct Question {
    /// What is asked.
    ask: Str,
    /// A dotted function, a grain, a serializer or an outputter.
    #[arg(default)]
    name: Str,
    /// The table that the name is in: `functions`, `states`, `runners` or `utils`.
    #[arg(default)]
    table: Str,
    /// Passes over users' modules, for `salt.modules.*` and `salt.states.*`.
    built_in: bool,
    /// A call's positional arguments.
    #[arg(default)]
    args: Vec<Value>,
    /// A call's named arguments.
    #[arg(default)]
    kwargs: Map,
    /// What the caller has set `__opts__["test"]` to, if it changed it.
    test: Option<bool>,
    /// What to parse, serialize or format.
    #[arg(default)]
    data: Value,
}

pub fn answer(cx: &Context, asker: &Interpreter, question: &Map) -> Result<Value> {
    let question = Question::from_map(question)?;
    let cx = &cx.scoped(|scope| scope.dry_run = question.test.unwrap_or(scope.dry_run));
    Ok(match question.ask.as_str() {
        "find" => question.find(cx).map(|found| map! { "path" => found.source }).into(),
        "names" => question.names(cx).into(),
        "call" => question.call(cx)?,
        "grain" => cx.grains().get(&question.name).into_iter().collect::<List>().into(),
        "grains" => cx.grains().all().into(),
        "pillar" => asker.unless_sent(&cx.pillar().data).into(),
        "lowstate" => cx.scope().state.as_ref().map(|state| state.lowstate.to_vec()).into(),
        "load_yaml" => {
            yaml::load(&question.data.to_text()).map_err(|error| error.in_file("YAML"))?
        }
        "serialize" => Value::text_or_bytes(
            &Serializer::named(&question.name)?.serialize(&question.data, &question.kwargs)?,
        ),
        "format" => {
            let settings = Settings::new(&cx.config().raw, Palette::Plain)?;
            Outputter::named(&question.name).format(&question.data, &settings).into()
        }
        "type_words" => {
            let (positional, named) = argument::parse_input(question.args, &[]);
            list![positional, named].into()
        }
        other => bail!("the interpreter asked for `{other}`, which is unknown"),
    })
}

impl Question {
    fn find(&self, cx: &Context) -> Option<&'static Signature> {
        let function = match self.table.as_str() {
            "states" => return self.state(cx).map(|state| &state.signature),
            "runners" | "utils" => {
                let (module, name) = self.name.split_once('.')?;
                Catalog::of(cx).function(cx, Kind::named(&self.table)?, module, name)
            }
            _ if self.built_in => cx.registry().built_in().find_function(&self.name),
            _ => cx.registry().find_function(&self.name),
        };
        function.map(|function| &function.signature)
    }

    /// Salt's `mod_watch` is one function a module; here each state names its own.
    fn state(&self, cx: &Context) -> Option<&'static State> {
        let (module, name) = self.name.split_once('.')?;
        let built_in = cx.registry().built_in();
        let found = match self.built_in {
            true => built_in.find_state(module, name),
            false => cx.registry().find_state(module, name),
        };
        found.or_else(|| {
            let parts =
                built_in.modules().filter(|part| part.name == module && name == "mod_watch");
            let original = self.kwargs.get_str("sfun");
            parts
                .flat_map(|part| part.states)
                .filter(|state| original.is_none_or(|name| state.signature.is_called(name)))
                .find_map(|state| state.watch)
        })
    }

    fn names(&self, cx: &Context) -> Vec<String> {
        match self.table.as_str() {
            "states" => cx.registry().states().map(|(name, _)| name).collect(),
            "utils" => {
                let mut names = Vec::new();
                Catalog::of(cx).search(cx, Kind::Utils, None, false, &mut |part| {
                    let own = part.functions.iter().map(|function| function.signature.name);
                    names.extend(own.map(|name| format!("{}.{name}", part.name)));
                    false
                });
                names
            }
            _ => cx.registry().functions().map(|(name, _)| name).collect(),
        }
    }

    /// Python calls Python by itself, so only built-in functions and states come here.
    fn call(&self, cx: &Context) -> Result<Value> {
        let missing = || format!("'{}' is not available.", self.name);
        let arguments = Arguments { positional: self.args.clone(), named: self.kwargs.clone() };
        // Python may have changed the machine since Brine last looked.
        cx.machine_changed();
        let reply = if self.table == "states" {
            states::call(cx, &self.name, self.state(cx).explain(missing)?, arguments)?.into()
        } else {
            let function = cx.registry().built_in().find_function(&self.name).explain(missing)?;
            cx.invoke_as(&self.name, function, &arguments)?
        };
        Ok(list![reply.value, reply.retcode].into())
    }
}
