//! What a metric is given: a table, and the costly parts that metrics share.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::Interventions;
use crate::input::{Defined, Limits};
use crate::prepared::Prepared;
use crate::progress::Progress;
use crate::random::Seed;

/// Something that several metrics read, computed once for each table.
pub(crate) trait Part: Any + Sized {
    fn compute(cx: &Workspace) -> Defined<Self>;
}

/// The options that metrics read.
#[derive(Clone, Copy)]
pub(crate) struct MetricOptions {
    pub seed: Seed,
    pub limits: Limits,
    pub discrete_latents: bool,
    pub batch: usize,
}

/// The table and cached parts that metrics read. Metrics use it one at a time, and each spreads its
/// own work over threads. It is deliberately not `Sync`: a worker that waited for a part could
/// steal the job that computes it, and deadlock.
pub(crate) struct Workspace<'a> {
    pub table: &'a Prepared<'a>,
    pub settings: MetricOptions,
    pub interventions: Option<&'a dyn Interventions>,
    pub progress: Progress<'a>,
    parts: RefCell<HashMap<TypeId, Defined<Rc<dyn Any>>>>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        table: &'a Prepared<'a>,
        settings: MetricOptions,
        interventions: Option<&'a dyn Interventions>,
        progress: Progress<'a>,
    ) -> Self {
        Self {
            table,
            settings,
            interventions,
            progress,
            parts: RefCell::default(),
        }
    }

    pub fn shared<P: Part>(&self) -> Defined<Rc<P>> {
        let id = TypeId::of::<P>();
        if !self.parts.borrow().contains_key(&id) {
            let part = P::compute(self).map(|part| Rc::new(part) as Rc<dyn Any>);
            self.parts.borrow_mut().insert(id, part);
        }
        let part = self.parts.borrow()[&id].clone()?;
        Ok(part.downcast().expect("parts are stored by their type"))
    }

    /// The part, if a metric has already asked for it and it is defined.
    pub fn computed<P: Part>(&self) -> Option<Rc<P>> {
        let part = self.parts.borrow().get(&TypeId::of::<P>())?.clone();
        part.ok()?.downcast().ok()
    }
}
