//! Stands in for the GPU in a build without the feature `gpu`. No value of these types can exist.
#![allow(missing_docs, reason = "the real types have the docs")]

use unbraid_core::{Error, Result};

use crate::engine::{Destination, Inputs, Terms};
use crate::learner::{Learner, StepInfo};

pub enum Gpu {}

impl Gpu {
    pub fn open(_most: usize) -> Result<Vec<&'static Self>> {
        Err(Error::Setting(
            "this build cannot use a GPU; build it with --features gpu, or use --device cpu".into(),
        ))
    }

    pub fn name(&self) -> &str {
        match *self {}
    }

    pub fn is_software(&self) -> bool {
        match *self {}
    }

    pub fn runs_that_fit(&self, _bytes: f64, _most: usize) -> usize {
        match *self {}
    }
}

pub struct Packs(&'static Gpu);

impl Packs {
    pub fn new(gpu: &'static Gpu, _runs: usize, _run_bytes: f64) -> Self {
        Self(gpu)
    }

    pub fn open(&self, _runs: usize) -> Vec<Seat> {
        match *self.0 {}
    }

    pub fn for_tries<T>(&self, _most: usize, _work: impl FnOnce(usize) -> T) -> T {
        match *self.0 {}
    }
}

pub enum Seat {}

impl Seat {
    pub fn packs(&self) -> &Packs {
        match *self {}
    }

    pub(crate) fn take(self, _: &mut impl Learner, _: StepInfo) -> Result<Member> {
        match self {}
    }
}

pub(crate) enum Member {}

impl Member {
    pub fn destination(&self) -> Destination {
        match *self {}
    }

    pub fn submit(&mut self, _: &mut impl Learner, _: Vec<Inputs>) {
        match *self {}
    }

    pub fn collect(&mut self, _: &mut impl Learner) -> Result<Vec<Terms>> {
        match *self {}
    }

    pub fn download(&mut self, _: &mut impl Learner) -> Result<()> {
        match *self {}
    }

    pub fn upload(&mut self, _: &impl Learner) -> Result<()> {
        match *self {}
    }
}
