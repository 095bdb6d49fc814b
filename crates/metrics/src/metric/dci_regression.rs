//! DCI from regressions on the factors' raw values, by the protocol of Carbonneau et al.

use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::fit::forest::SortedRows;
use crate::fit::lasso::Lasso;
use crate::input::Defined;
use crate::prepared::{Extent, folds};
use crate::progress::Progress;
use crate::random::{Purpose, Seed, Stream};
use crate::shared::design::Design;
use crate::shared::{check_pairs, from_columns, importance};
use crate::stats::{argmax, mean, ratio};
use crate::workspace::{Part, Workspace};

const FOLDS: usize = 10;
const ALPHAS: [f64; 8] = [1e-4, 1e-3, 0.01, 0.1, 0.2, 0.4, 0.8, 1.0];
const DEPTHS: [usize; 5] = [8, 16, 32, 64, 128];
const FRACTIONS: [f64; 4] = [0.2, 0.4, 0.8, 1.0];

pub(super) const LASSO_DISENTANGLEMENT: Metric =
    disentanglement::<ByLasso>("dci_lasso_disentanglement", "DCI disentanglement (lasso)")
        .measuring(Definition::Modular);
pub(super) const LASSO_COMPLETENESS: Metric =
    completeness::<ByLasso>("dci_lasso_completeness", "DCI completeness (lasso)")
        .measuring(Definition::Compact);
pub(super) const LASSO_INFORMATIVENESS: Metric =
    informativeness::<ByLasso>("dci_lasso_informativeness", "DCI informativeness (lasso)")
        .in_sample();
pub(super) const FOREST_DISENTANGLEMENT: Metric =
    disentanglement::<ByForest>("dci_forest_disentanglement", "DCI disentanglement (forest)")
        .measuring(Definition::Modular);
pub(super) const FOREST_COMPLETENESS: Metric =
    completeness::<ByForest>("dci_forest_completeness", "DCI completeness (forest)")
        .measuring(Definition::Compact);
pub(super) const FOREST_INFORMATIVENESS: Metric =
    informativeness::<ByForest>("dci_forest_informativeness", "DCI informativeness (forest)")
        .in_sample();

const fn disentanglement<R: Regressor>(key: &'static str, title: &'static str) -> Metric {
    let meaning = "How nearly each latent matters to the regression of one factor alone.";
    let metric = Metric::new(key, title, meaning, R::COMPUTATION, |cx| {
        Ok(importance::disentanglement(
            cx.shared::<Regressions<R>>()?.importance.view(),
        ))
    });
    regression::<R>(metric).needing_two_factors()
}

const fn completeness<R: Regressor>(key: &'static str, title: &'static str) -> Metric {
    let meaning = "How nearly each factor's regression rests on one latent alone.";
    let metric = Metric::new(key, title, meaning, R::COMPUTATION, |cx| {
        let regressions = cx.shared::<Regressions<R>>()?;
        let factors = regressions.importance.columns().into_iter();
        Ok(mean(factors.map(importance::concentration)))
    });
    regression::<R>(metric).needing_two_latents()
}

const fn informativeness<R: Regressor>(key: &'static str, title: &'static str) -> Metric {
    let meaning = "How closely the regressions fit the factors, on their own training rows.";
    regression::<R>(Metric::new(key, title, meaning, R::COMPUTATION, |cx| {
        // A uniform factor on [0, 1] has variance 1/12.
        let regressions = cx.shared::<Regressions<R>>()?;
        Ok(mean(
            regressions
                .errors
                .iter()
                .map(|mse| (1.0 - 12.0 * mse).max(0.0)),
        ))
    }))
}

const fn regression<R: Regressor>(metric: Metric) -> Metric {
    metric
        .in_family(R::FAMILY)
        .using_order()
        .only_if(|input| input.continuous_factor)
}

/// A regression model with a grid of hyperparameters.
trait Regressor: 'static {
    const FAMILY: &'static str;
    const COMPUTATION: &'static Computation;
    /// Whether it needs memory for every pair of latents.
    const PAIRS_LATENTS: bool = false;

    /// The predictions for `held_out` under each setting.
    fn try_settings(train: &Data, held_out: ArrayView2<f64>, rng: &mut Stream) -> Vec<Array1<f64>>;

    /// The importances and the fitted values under one setting.
    fn fit(data: &Data, setting: usize, rng: &mut Stream) -> (Vec<f64>, Array1<f64>);
}

struct ByLasso;

impl Regressor for ByLasso {
    const FAMILY: &'static str = "dci_lasso";
    const PAIRS_LATENTS: bool = true;
    const COMPUTATION: &'static Computation = &Computation {
        name: "lasso regressions",
        scope: Scope::Limited,
        extremes: Extremes::None,
        cost: |size| size.rows * size.factors * size.latents * (150.0 + size.latents),
    };

    fn try_settings(train: &Data, held_out: ArrayView2<f64>, _: &mut Stream) -> Vec<Array1<f64>> {
        let lasso = Lasso::new(train.codes.view());
        ALPHAS
            .map(|alpha| lasso.fit(train.target.view(), alpha).predict(held_out))
            .into()
    }

    fn fit(data: &Data, setting: usize, _: &mut Stream) -> (Vec<f64>, Array1<f64>) {
        let model = Lasso::new(data.codes.view()).fit(data.target.view(), ALPHAS[setting]);
        (
            model.weights.abs().to_vec(),
            model.predict(data.codes.view()),
        )
    }
}

struct ByForest;

impl Regressor for ByForest {
    const FAMILY: &'static str = "dci_forest";
    const COMPUTATION: &'static Computation = &Computation {
        name: "random forests",
        scope: Scope::Limited,
        extremes: Extremes::None,
        cost: |size| 2000.0 * size.factors * size.rows * size.rows.log2() * (size.latents + 3.0),
    };

    fn try_settings(train: &Data, held_out: ArrayView2<f64>, rng: &mut Stream) -> Vec<Array1<f64>> {
        let sorted = SortedRows::new(train.codes.view(), train.target.view());
        let forests =
            FRACTIONS.map(|fraction| sorted.grow(DEPTHS[DEPTHS.len() - 1], fraction, rng));
        let at = |depth| {
            forests
                .iter()
                .map(move |forest| forest.predict(held_out, depth))
        };
        DEPTHS.into_iter().flat_map(at).collect()
    }

    fn fit(data: &Data, setting: usize, rng: &mut Stream) -> (Vec<f64>, Array1<f64>) {
        let (depth, fraction) = (
            DEPTHS[setting / FRACTIONS.len()],
            FRACTIONS[setting % FRACTIONS.len()],
        );
        let forest =
            SortedRows::new(data.codes.view(), data.target.view()).grow(depth, fraction, rng);
        let fitted = forest.predict(data.codes.view(), depth);
        (forest.importance, fitted)
    }
}

/// Codes and one factor, each column scaled to [0, 1].
struct Data {
    codes: Array2<f64>,
    target: Array1<f64>,
}

impl Data {
    fn new(mut codes: Array2<f64>, target: Vec<f64>) -> Self {
        let mut target = Array1::from(target);
        for mut column in codes.columns_mut().into_iter().chain([target.view_mut()]) {
            let extent = Extent::of(&column.to_vec());
            column.mapv_inplace(|x| ratio(x - extent.low, extent.width()));
        }
        Self { codes, target }
    }

    fn without(&self, fold: &Range<usize>) -> Self {
        let rows: Vec<usize> = (0..self.target.len())
            .filter(|row| !fold.contains(row))
            .collect();
        Self {
            codes: self.codes.select(Axis(0), &rows),
            target: self.target.select(Axis(0), &rows),
        }
    }

    /// The setting with the least held-out error, or the first if there are no folds.
    fn choose<R: Regressor>(
        &self,
        folds: &[Range<usize>],
        seed: Seed,
        progress: &Progress,
    ) -> Defined<usize> {
        let errors = folds.par_iter().enumerate().map(|(index, fold)| {
            progress.poll()?;
            let rng = &mut seed.stream(Purpose::Forest, index);
            let held_out = self.codes.slice(s![fold.clone(), ..]);
            let predictions = R::try_settings(&self.without(fold), held_out, rng);
            let actual = self.target.slice(s![fold.clone()]);
            Ok(predictions
                .iter()
                .map(|p| squared_error(p, actual))
                .collect())
        });
        let errors = from_columns(&errors.collect::<Defined<Vec<_>>>()?);
        Ok(argmax(-errors.sum_axis(Axis(1))))
    }
}

fn squared_error(predicted: &Array1<f64>, actual: ArrayView1<f64>) -> f64 {
    mean((predicted - &actual).pow2())
}

struct Regressions<R> {
    importance: Array2<f64>,
    /// The mean squared error for each factor.
    errors: Vec<f64>,
    regressor: PhantomData<R>,
}

impl<R: Regressor> Part for Regressions<R> {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let design = cx.shared::<Design>()?;
        let (design, seed, progress) = (&*design, cx.settings.seed, &cx.progress);
        if R::PAIRS_LATENTS {
            check_pairs(design.latents.len(), cx.settings.limits)?;
        }
        let fits = design.per_factor(|k| {
            let examples = design.every_row(k)?;
            let data = Data::new(examples.codes, examples.values);
            let rng = &mut seed.stream(Purpose::Forest, k);
            let setting =
                data.choose::<R>(&folds(&examples.group, FOLDS), Seed::draw(rng), progress)?;
            let (importance, fitted) = R::fit(&data, setting, rng);
            progress.step(1.0 / design.factors.len() as f64)?;
            Ok((importance, squared_error(&fitted, data.target.view())))
        })?;
        let (importance, errors): (Vec<_>, _) = fits.into_iter().unzip();
        Ok(Self {
            importance: design.widen(from_columns(&importance).view()),
            errors,
            regressor: PhantomData,
        })
    }
}
