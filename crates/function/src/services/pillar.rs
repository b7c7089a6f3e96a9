//! A minion's pillar, and who compiles it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use brine_diagnostic::Diagnostic;
use brine_value::{Map, Str};

use crate::Context;

pub trait PillarSource: Send + Sync {
    /// Call [`Context::compile_pillar`] rather than this.
    fn compile(&self, cx: &Context, request: &PillarRequest) -> Pillar;
}

/// Where an environment is not given, the configured one is used.
#[derive(Clone, Debug, Default)]
pub struct PillarRequest {
    pub saltenv: Option<Str>,
    pub pillarenv: Option<Str>,
    /// From `pillar={...}` on the command line.
    pub overrides: Map,
}

/// Whatever compiled, and what did not. State runs stop on any error.
#[derive(Clone, Debug, Default)]
pub struct Pillar {
    pub data: Map,
    pub errors: Vec<Diagnostic>,
}

/// The pillar of a scope: a request, and its answer once someone has asked.
#[derive(Default)]
pub struct PillarCell {
    request: PillarRequest,
    compiled: Mutex<Option<Arc<Pillar>>>,
    left_by_templates: Mutex<TemplateChanges>,
}

/// What templates did to their variables, which later templates see and functions do not.
#[derive(Default)]
pub struct TemplateChanges {
    /// All of an SLS file's `pillar`.
    pub pillar: Option<Map>,
    /// The entries of `grains` that they changed.
    pub grains: Map,
    /// What each of those really was at the time, or null.
    pub real_grains: Map,
}

impl PillarCell {
    pub fn requesting(request: PillarRequest) -> Arc<Self> {
        Arc::new(Self { request, ..Self::default() })
    }

    pub fn holding(pillar: Pillar) -> Arc<Self> {
        Arc::new(Self { compiled: Mutex::new(Some(Arc::new(pillar))), ..Self::default() })
    }

    pub fn request(&self) -> &PillarRequest {
        &self.request
    }

    pub fn replace(&self, pillar: Pillar) {
        *self.compiled() = Some(Arc::new(pillar));
    }

    /// The next reader compiles it again.
    pub fn forget(&self) {
        *self.compiled() = None;
        self.left_by_templates().pillar = None;
    }

    /// They are kept here so that they end with the job, and never reach another minion's templates.
    pub fn left_by_templates(&self) -> MutexGuard<'_, TemplateChanges> {
        self.left_by_templates.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get_or_compile(
        &self,
        compile: impl FnOnce(&PillarRequest) -> Pillar,
    ) -> Arc<Pillar> {
        if let Some(pillar) = &*self.compiled() {
            return Arc::clone(pillar);
        }
        let pillar = Arc::new(compile(&self.request));
        Arc::clone(self.compiled().get_or_insert(pillar))
    }

    fn compiled(&self) -> MutexGuard<'_, Option<Arc<Pillar>>> {
        self.compiled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
