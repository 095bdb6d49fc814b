//! Batches of codes that share one factor's value, from a model or from the table.

use std::fmt::Display;
use std::rc::Rc;

use ndarray::{Array2, ArrayView2, Axis};
use rand::RngExt;
use rand::seq::IndexedRandom;
use unbraid_core::Error;

use super::design::Design;
use crate::Interventions;
use crate::input::Defined;
use crate::prepared::check_codes;
use crate::progress::Progress;
use crate::random::Stream;
use crate::workspace::Workspace;

pub(crate) const TRAINING_POINTS: usize = 10_000;
pub(crate) const EVALUATION_POINTS: usize = 5_000;
pub(crate) const BATCH: usize = 64;

/// A source of batches of codes, each as (rows, latents kept by the [`Design`]).
pub(crate) trait Sampler {
    /// Independent observations.
    fn any(&self, count: usize, rng: &mut Stream) -> Defined<Array2<f64>>;

    /// `sets` consecutive groups of `size` observations. Within a group, `factor` has one value.
    fn agreeing(
        &self,
        factor: usize,
        sets: usize,
        size: usize,
        rng: &mut Stream,
    ) -> Defined<Array2<f64>>;
}

/// A sampler that intervenes on the model if there is one, and otherwise draws from the table.
pub(crate) fn sampler<'a>(cx: &'a Workspace) -> Defined<Box<dyn Sampler + 'a>> {
    Ok(match cx.interventions {
        Some(_) => Box::new(FactorGrid::new(cx)?),
        None => Box::new(Rows::new(cx.shared()?)?),
    })
}

/// Draws the training points, then the evaluation points. Each is a uniformly chosen factor, and
/// the features that `describe` computes for it.
pub(crate) fn points<T>(
    cx: &Workspace,
    rng: &mut Stream,
    mut describe: impl FnMut(usize, &mut Stream) -> Defined<T>,
) -> Defined<(Vec<usize>, Vec<T>)> {
    const POINTS: usize = TRAINING_POINTS + EVALUATION_POINTS;
    let point = |_| {
        cx.progress.step(1.0 / POINTS as f64)?;
        let factor = rng.random_range(0..cx.table.factors.len());
        Ok((factor, describe(factor, rng)?))
    };
    (0..POINTS).map(point).collect()
}

/// Conditions on a factor by drawing, with replacement, from the rows that share its value.
struct Rows {
    design: Rc<Design>,
    /// By factor: the class of each labelled row, and the rows of each class.
    factors: Vec<(Vec<usize>, Vec<Vec<usize>>)>,
}

impl Rows {
    fn new(design: Rc<Design>) -> Defined<Self> {
        let factors = design.factors.iter().enumerate();
        let factors =
            factors.map(|(k, factor)| Ok((design.every_row(k)?.classes, factor.rows_by_class())));
        let factors = factors.collect::<Defined<_>>()?;
        Ok(Self { design, factors })
    }

    fn codes(&self, rows: &[usize]) -> Array2<f64> {
        let codes = &self.design.codes;
        Array2::from_shape_fn((rows.len(), codes.ncols()), |(i, j)| codes[[rows[i], j]])
    }
}

impl Sampler for Rows {
    fn any(&self, count: usize, rng: &mut Stream) -> Defined<Array2<f64>> {
        let rows = (0..count).map(|_| rng.random_range(0..self.design.codes.nrows()));
        Ok(self.codes(&rows.collect::<Vec<_>>()))
    }

    fn agreeing(
        &self,
        factor: usize,
        sets: usize,
        size: usize,
        rng: &mut Stream,
    ) -> Defined<Array2<f64>> {
        let (classes, rows_by_class) = &self.factors[factor];
        let mut rows = Vec::with_capacity(sets * size);
        for _ in 0..sets {
            let classmates = &rows_by_class[classes[rng.random_range(0..classes.len())]];
            rows.extend((0..size).filter_map(|_| classmates.choose(rng)));
        }
        Ok(self.codes(&rows))
    }
}

/// Intervenes on a factor by encoding observations from the full grid.
pub(crate) struct FactorGrid<'a> {
    model: &'a dyn Interventions,
    design: Rc<Design>,
    progress: &'a Progress<'a>,
    all_latents: usize,
    /// The number of values of each factor as they were given, constant ones included.
    pub sizes: Vec<usize>,
}

impl<'a> FactorGrid<'a> {
    pub fn new(cx: &'a Workspace) -> Defined<Self> {
        let model = cx.interventions.ok_or(
            "it needs a model and a full factor grid; from a table, use unfairness_observational",
        )?;
        Ok(Self {
            model,
            design: cx.shared()?,
            progress: &cx.progress,
            all_latents: cx.table.latents(),
            sizes: model.factor_sizes(),
        })
    }

    /// Uniformly random classes, (count, factors as given).
    pub fn classes(&self, count: usize, rng: &mut Stream) -> Array2<usize> {
        let shape = (count, self.sizes.len());
        Array2::from_shape_fn(shape, |(_, k)| rng.random_range(0..self.sizes[k]))
    }

    pub fn encode(&self, classes: ArrayView2<usize>) -> Defined<Array2<f64>> {
        self.progress.poll()?;
        let fail = |error| self.progress.tracker.abort(error);
        let codes = self.model.encode(classes).map_err(fail)?;
        let (found, expected) = (codes.dim(), (classes.nrows(), self.all_latents));
        if found != expected {
            let cause = format!("the codes have shape {found:?}, where {expected:?} was expected");
            return Err(fail(cannot_intervene(&cause)));
        }
        check_codes(codes.view().into()).map_err(|cause| fail(cannot_intervene(&cause)))?;
        Ok(codes.select(Axis(1), &self.design.latents).mapv(f64::from))
    }
}

impl Sampler for FactorGrid<'_> {
    fn any(&self, count: usize, rng: &mut Stream) -> Defined<Array2<f64>> {
        self.encode(self.classes(count, rng).view())
    }

    fn agreeing(
        &self,
        factor: usize,
        sets: usize,
        size: usize,
        rng: &mut Stream,
    ) -> Defined<Array2<f64>> {
        let mut classes = self.classes(sets * size, rng);
        let mut fixed = classes.column_mut(self.design.factors[factor].source);
        for mut set in fixed.exact_chunks_mut(size) {
            let value = set[0];
            set.fill(value);
        }
        self.encode(classes.view())
    }
}

/// Fails unless the model's grid has a positive size for each of `factors` factors.
pub(crate) fn check_grid(model: &dyn Interventions, factors: usize) -> Result<(), Error> {
    let sizes = model.factor_sizes();
    if sizes.len() == factors && !sizes.contains(&0) {
        return Ok(());
    }
    let cause = format!(
        "the grid has sizes {sizes:?}; give a positive one for each of the {factors} factors"
    );
    Err(cannot_intervene(&cause))
}

fn cannot_intervene(cause: &impl Display) -> Error {
    Error::Data(format!("could not encode interventions: {cause}"))
}
