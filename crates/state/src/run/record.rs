//! Entering each result in the return, and telling those who follow the run.

use brine_function::{Arguments, Outcome, Verdict};
use brine_value::{Map, Value, map};

use super::Run;
use super::report::Finished;
use crate::Chunk;

impl Run<'_, '_> {
    pub(super) fn announce(&self, chunk: &Chunk) {
        if let Some(progress) = &self.progress {
            progress.state_started(&chunk.id, &format!("{}.{}", chunk.module, chunk.function));
        }
    }

    pub(super) fn record(&mut self, chunk: &Chunk, mut finished: Finished, number: usize) {
        let delegated = finished.outcome.extra.remove("sub_state_run");
        if finished.outcome.verdict == Verdict::Failed && !self.cx.scope().dry_run {
            let failhard = chunk.low.get("failhard").or(self.cx.config().raw.get("failhard"));
            self.halted |= failhard.is_some_and(Value::is_truthy);
        }
        let (key, entry) = (chunk.key(), finished.into_entry(chunk, number));
        if let Some(progress) = &self.progress {
            progress.state_finished(&key, &entry);
        }
        self.fire_event(chunk, &entry);
        self.entries.insert(key, entry);
        for result in delegated.iter().filter_map(Value::as_list).flat_map(|results| results.iter())
        {
            self.record_delegated(chunk, result);
        }
    }

    /// A state that another ran for itself gets an entry of its own, which no requisite can name.
    fn record_delegated(&mut self, parent: &Chunk, result: &Value) {
        let low = |key: &str, default: &str| {
            let value = result.get("low").and_then(|low| low.get(key));
            value.map_or_else(|| default.to_owned(), Value::to_string)
        };
        let key = [
            low("state", ""),
            low("__id__", &parent.id),
            low("name", &parent.name),
            low("fun", ""),
        ];
        let verdict = match result.get("result") {
            Some(Value::Null) => Verdict::Pending,
            Some(flag) if flag.is_truthy() => Verdict::Succeeded,
            _ => Verdict::Failed,
        };
        let comment = result.get("comment").map(Value::to_string).unwrap_or_default();
        let changes = result.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
        let finished = Finished::timing(|_| Outcome::new(verdict, comment).with_changes(changes));
        let mut entry = finished.into_entry(parent, self.take_numbers(1));
        entry.insert("__state_ran__", true);
        self.entries.insert(key.join("_|-"), entry);
    }

    /// A masterless machine has nobody to tell.
    fn fire_event(&self, chunk: &Chunk, entry: &Map) {
        let config = self.cx.config();
        let Some(wanted) = chunk
            .low
            .get("fire_event")
            .filter(|wanted| wanted.is_truthy() && (config.is_master() || !config.masterless))
        else {
            return;
        };
        let subject = wanted.as_str().or(entry.get_str("name")).unwrap_or_default();
        let tag = format!(
            "salt/state_result/{}/{}/{subject}",
            self.options.jid.as_deref().unwrap_or_default(),
            config.id
        );
        if let Err(problem) = self
            .cx
            .call("event.fire_master", &Arguments::new().arg(map! { "ret" => entry }).arg(tag))
        {
            chunk.place_of("fire_event").warn(format!("cannot fire the event: {problem}"));
        }
    }
}
