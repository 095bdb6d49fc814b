//! InfoMEC (Hsu et al.): modularity, compactness and explicitness, all measured as information.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use statrs::function::gamma::digamma;

use crate::definition::{Computation, Definition, Extremes, Metric, Scope};
use crate::fit::compact;
use crate::fit::logistic::{Problem, logistic_cost};
use crate::input::Defined;
use crate::prepared::{Extent, Labels, number};
use crate::random::{Purpose, Stream};
use crate::shared::design::{Design, standardise_by};
use crate::shared::information::{Dependence, factor_entropy};
use crate::shared::{from_rows, varying};
use crate::stats::{max, mean, ratio, sorted, standardised};
use crate::workspace::{Part, Workspace};

const NEIGHBOURS: usize = 10;
/// A latent is active if its range exceeds this share of the widest.
const ACTIVE_RANGE: f64 = 1.0 / 20.0;
const MAX_DISCRETE_LEVELS: usize = 256;

pub(super) const INFOM: Metric = Metric::new(
    "infom",
    "InfoM",
    "How much of each active latent's information is about one factor.",
    &NEIGHBOURING,
    modularity,
)
.in_family("infomec")
.needing_two_factors()
.measuring(Definition::Modular);

pub(super) const INFOC: Metric = Metric::new(
    "infoc",
    "InfoC",
    "How much of the information about each factor sits in one active latent.",
    &NEIGHBOURING,
    compactness,
)
.in_family("infomec")
.needing_two_latents()
.measuring(Definition::Compact);

pub(super) const INFOE: Metric = Metric::new(
    "infoe",
    "InfoE",
    "How much of each factor's information a linear classifier draws from the code.",
    &DECODING,
    explicitness,
)
.in_family("infomec")
.in_sample()
// The fit weights the classes and the loss does not, so it can do worse than guessing.
.between(f64::NEG_INFINITY, 1.0);

static NEIGHBOURING: Computation = Computation {
    name: "nearest neighbours",
    scope: Scope::Limited,
    extremes: Extremes::Factors,
    cost: |size| size.rows * size.latents * (40.0 + 120.0 * size.factors),
};

static DECODING: Computation = Computation {
    name: "linear information",
    scope: Scope::Limited,
    extremes: Extremes::Factors,
    cost: |size| logistic_cost(size.rows, size.latents, size.classes),
};

fn modularity(cx: &Workspace) -> Defined<f64> {
    let active = cx.shared::<ActiveLatents>()?;
    dominance(active.information.view()).map_err(|j| {
        format!(
            "active latent {} (counting from 0) carries no factor",
            active.latents[j]
        )
    })
}

fn compactness(cx: &Workspace) -> Defined<f64> {
    let active = cx.shared::<ActiveLatents>()?;
    if active.latents.len() < 2 {
        return Err("it needs at least two active latents, and there is one".into());
    }
    dominance(active.information.t())
        .map_err(|k| format!("no latent carries factor '{}'", cx.table.factors[k].name))
}

/// The mean share of each row's largest entry, scaled to [0, 1]. The error is the index of a row
/// that is all zeros.
fn dominance(information: ArrayView2<f64>) -> Result<f64, usize> {
    let share = |(place, row): (usize, ArrayView1<f64>)| match row.sum() {
        0.0 => Err(place),
        sum => Ok(max(row.iter().copied()) / sum),
    };
    let shares = information.rows().into_iter().enumerate().map(share);
    let even = 1.0 / information.ncols() as f64;
    Ok((mean(shares.collect::<Result<Vec<_>, _>>()?) - even) / (1.0 - even))
}

fn explicitness(cx: &Workspace) -> Defined<f64> {
    let design = cx.shared::<Design>()?;
    let (design, progress, discrete) = (&*design, &cx.progress, cx.settings.discrete_latents);
    design.check_classes()?;
    let by_factor = design.per_factor(|k| {
        let rows = design.every_row(k)?;
        let features = match discrete {
            true => one_hot(rows.codes.view())?,
            false => standardise_by(rows.codes.view(), rows.codes.view()),
        };
        let problem = Problem::new(features.view(), &rows.classes).balanced();
        let fitted = problem
            .fit(f64::INFINITY, &[], progress)?
            .log_probabilities(features.view());
        let (_, targets) = compact(&rows.classes);
        let loss = -mean(targets.into_iter().enumerate().map(|own| fitted[own]));
        Ok(1.0 - loss / (fitted.ncols() as f64).ln())
    })?;
    Ok(mean(by_factor))
}

/// Each row's level of a discrete latent, and the number of levels.
fn levels(latent: &[f64]) -> Defined<(impl Iterator<Item = usize> + Clone + use<>, usize)> {
    let (levels, count) = number(latent);
    if count > MAX_DISCRETE_LEVELS {
        return Err(format!(
            "the latents are declared discrete, but one has {count} values; the most is {MAX_DISCRETE_LEVELS}"
        ));
    }
    Ok((
        levels.into_iter().flatten().map(|level| level as usize),
        count,
    ))
}

fn one_hot(codes: ArrayView2<f64>) -> Defined<Array2<f64>> {
    let latents = codes.columns().into_iter().map(|z| levels(&z.to_vec()));
    let latents: Vec<_> = latents.collect::<Defined<_>>()?;
    let mut features = Array2::zeros((codes.nrows(), latents.iter().map(|z| z.1).sum()));
    let mut first = 0;
    for (levels, count) in latents {
        for (row, level) in levels.enumerate() {
            features[[row, first + level]] = 1.0;
        }
        first += count;
    }
    Ok(features)
}

struct ActiveLatents {
    latents: Vec<usize>,
    /// Mutual information over the factor's entropy; (active latents, factors).
    information: Array2<f64>,
}

impl Part for ActiveLatents {
    fn compute(cx: &Workspace) -> Defined<Self> {
        let design = cx.shared::<Design>()?;
        let (design, progress, settings) = (&*design, &cx.progress, cx.settings);
        let column = |j| design.codes.index_axis(Axis(1), j).to_vec();
        let ranges: Vec<f64> = (0..design.latents.len())
            .map(|j| Extent::of(&column(j)).width())
            .collect();
        let least_share = if settings.discrete_latents {
            0.0
        } else {
            ACTIVE_RANGE
        };
        let least_range = least_share * max(ranges.iter().copied());
        let active = varying(ranges.iter().map(|&range| range > least_range))?;

        let entropies: Vec<f64> = design.factors.iter().map(factor_entropy).collect();
        let by_latent = active.par_iter().map(|&j| {
            progress.step(1.0 / active.len() as f64)?;
            let factors = design.factors.iter();
            let information: Vec<f64> = if settings.discrete_latents {
                let (levels, count) = levels(&column(j))?;
                factors
                    .map(|v| Dependence::on_factor(levels.clone(), count, v).mutual)
                    .collect()
            } else {
                let ascending = jittered(&column(j), &mut settings.seed.stream(Purpose::Jitter, j));
                factors
                    .map(|v| neighbour_information(&ascending, v))
                    .collect()
            };
            Ok(information
                .into_iter()
                .zip(&entropies)
                .map(|(i, &h)| ratio(i, h))
                .collect())
        });
        let by_latent: Vec<Defined<_>> = by_latent.collect();
        Ok(Self {
            information: from_rows(&by_latent.into_iter().collect::<Defined<Vec<_>>>()?),
            latents: crate::stats::pick(&design.latents, &active),
        })
    }
}

/// The values with their rows, ascending. They are centred first, or the jitter that breaks ties
/// would be rounded away.
fn jittered(latent: &[f64], rng: &mut Stream) -> Vec<(f64, usize)> {
    let jitter = |z| z + 1e-10 * rng.sample::<f64, _>(StandardNormal);
    sorted(standardised(latent).into_iter().map(jitter))
}

/// Ross's estimate of the information between a continuous and a discrete variable.
fn neighbour_information(ascending: &[(f64, usize)], factor: &Labels) -> f64 {
    let sizes = factor.class_sizes();
    let (mut all, mut by_class) = (Vec::new(), vec![Vec::new(); factor.count]);
    for &(z, row) in ascending {
        if let Some(class) = factor.classes[row].filter(|&class| sizes[class as usize] > 1) {
            all.push(z);
            by_class[class as usize].push(z);
        }
    }
    if all.is_empty() {
        return 0.0;
    }
    let psi = |n: usize| digamma(n as f64);
    let mut sum = 0.0;
    for classmates in by_class.iter().filter(|class| !class.is_empty()) {
        let k = NEIGHBOURS.min(classmates.len() - 1);
        sum += classmates.len() as f64 * (psi(k) - psi(classmates.len()));
        // A value's k nearest classmates fill a window around it, which only ever slides right.
        let mut first = 0;
        for &z in classmates {
            while classmates
                .get(first + k + 1)
                .is_some_and(|next| next - z < z - classmates[first])
            {
                first += 1;
            }
            let radius = (z - classmates[first]).max(classmates[first + k] - z);
            let start = all.partition_point(|other| z - other >= radius);
            let end = all.partition_point(|other| other - z < radius);
            sum -= psi(end.saturating_sub(start).max(1));
        }
    }
    (psi(all.len()) + sum / all.len() as f64).max(0.0)
}
