//! One thing that a check has to say.

use brine_diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub level: Level,
    pub kind: Kind,
    pub problem: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    /// A run would fail.
    Error,
    /// A run would go on, or the mistake may come from a guess.
    Warning,
    NotEvaluated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Configuration,
    Pillar,
    /// Files that are missing or do not render, and IDs that conflict.
    Compile,
    Function,
    Argument,
    Type,
    Unsupported,
    Source,
    Template,
    Requisite,
    Cycle,
    Offline,
}

impl Finding {
    pub(crate) fn error(kind: Kind, problem: Diagnostic) -> Self {
        Self { level: Level::Error, kind, problem }
    }

    pub(crate) fn warning(kind: Kind, problem: Diagnostic) -> Self {
        Self { level: Level::Warning, kind, problem }
    }

    pub(crate) fn skipped(problem: Diagnostic) -> Self {
        Self { level: Level::NotEvaluated, kind: Kind::Offline, problem }
    }

    /// Makes an error a warning if it may be the check's own fault.
    pub(crate) fn doubted_if(self, is_doubtful: bool) -> Self {
        if !is_doubtful || self.level != Level::Error {
            return self;
        }
        let problem =
            self.problem.note("not certain: it may follow from what could not be evaluated");
        Self::warning(self.kind, problem)
    }
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::NotEvaluated => "not evaluated",
        }
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Configuration => "configuration",
            Self::Pillar => "pillar",
            Self::Compile => "compile",
            Self::Function => "function",
            Self::Argument => "argument",
            Self::Type => "type",
            Self::Unsupported => "unsupported",
            Self::Source => "source",
            Self::Template => "template",
            Self::Requisite => "requisite",
            Self::Cycle => "cycle",
            Self::Offline => "offline",
        }
    }
}
