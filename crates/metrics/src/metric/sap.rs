//! Separated attribute predictability (Kumar et al.).

use ndarray::s;
use rayon::prelude::*;

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::fit::svm::Svm;
use crate::fit::units::in_usual_units;
use crate::input::Defined;
use crate::shared::correlation::{CORRELATING, Pearson};
use crate::shared::design::Design;
use crate::shared::{from_rows, mean_gap};
use crate::stats::{mean, sorted};
use crate::workspace::Workspace;

pub(super) const DISCRETE: Metric = Metric::new(
    "sap_discrete",
    "SAP",
    "How much better each factor's best latent classifies it than the second best.",
    &SEPARATING,
    discrete,
)
.in_family("sap")
.by_default()
.needing_two_latents()
.measuring(Definition::Compact);

pub(super) const CONTINUOUS: Metric = Metric::new(
    "sap_continuous",
    "SAP (continuous)",
    "How much more of each factor's variance its best latent explains than the second best.",
    &CORRELATING,
    continuous,
)
.in_family("sap")
.using_order()
.needing_two_latents()
.measuring(Definition::Compact);

static SEPARATING: Computation = Computation {
    name: "linear classifiers",
    scope: Scope::Split,
    extremes: Extremes::Factors,
    cost: |size| {
        size.latents
            * (size.rows * (25.0 + 10.0 * size.factors + 0.5 * size.classes) + 3e3 * size.classes)
    },
};

fn discrete(cx: &Workspace) -> Defined<f64> {
    let design = cx.shared::<Design>()?;
    let (design, progress) = (&*design, &cx.progress);
    design.check_classes()?;
    let tests = design.per_factor(|k| {
        design.training(k, usize::MAX)?;
        design.test(k).map(|test| (test.rows, test.classes))
    })?;
    let codes = in_usual_units(
        design.codes.slice(s![..design.train, ..]),
        design.codes.view(),
    );
    let accuracies = (0..design.latents.len()).into_par_iter().map(|j| {
        progress.step(1.0 / design.latents.len() as f64)?;
        let z = codes.column(j).to_vec();
        let ascending = sorted(z[..design.train].iter().copied());
        let by_factor = design
            .factors
            .iter()
            .zip(&tests)
            .map(|(factor, (rows, classes))| {
                let labelled = |&(z, row): &(f64, usize)| Some((z, factor.classes[row]? as usize));
                let examples: Vec<_> = ascending.iter().filter_map(labelled).collect();
                let svm = Svm::fit(&examples, factor.count);
                let is_right = |(&row, &class): (&usize, &usize)| svm.predict(z[row]) == class;
                mean(rows.iter().zip(classes).map(is_right).map(f64::from))
            });
        Ok(by_factor.collect())
    });
    let accuracies: Vec<_> = accuracies.collect::<Defined<_>>()?;
    Ok(mean_gap(from_rows(&accuracies).view()))
}

fn continuous(cx: &Workspace) -> Defined<f64> {
    Ok(mean_gap(cx.shared::<Pearson>()?.matrix.pow2().view()))
}
