//! Scores what the probes of one factor predicted.

use std::collections::HashSet;
use std::ops::Range;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::jackknife::Jackknife;
use super::plan::Plan;
use super::probe::{Predictions, side_by_side};
use super::span::{Covariance, LEAST_SHARE, is_real, standardise};
use super::targets::Targets;
use super::{ProbeFigure, ProbeMeasure};
use crate::input::Defined;
use crate::stats::{argmax, centre, mean, pick, ratio, tally};

/// The blocks of rows behind a probe's interval.
const BLOCKS: usize = 20;

/// A balanced accuracy is beyond luck if it exceeds chance by this many standard errors.
const ERRORS_BEYOND_LUCK: f64 = 4.5;

/// A latent is a factor's axis if it explains this share of what all the latents do.
const AXIS_SHARE: f64 = 0.8;

/// A dimension counts if it has this share of the first one's r².
const WEAKEST_DIMENSION: f64 = 0.25;

/// A factor has no single axis if its second dimension has this share of the first one's r².
const SECOND_DIMENSION: f64 = 0.5;

/// A latent rivals the best one if it has this share of that one's r².
const RIVAL_SHARE: f64 = 0.25;

/// How well the probes read one factor.
pub(super) struct Reading {
    pub measure: ProbeMeasure,
    pub linear: ProbeFigure,
    pub nonlinear: ProbeFigure,
    pub gain: ProbeFigure,
    pub as_classes: Option<ProbeFigure>,
    /// 0 unless a linear probe reads the factor or its levels.
    pub dimensions: usize,
    /// Whether the figure `linear` is large enough to matter, and beyond luck.
    pub is_read_linearly: bool,
    /// Likewise for `nonlinear`.
    pub is_read_nonlinearly: bool,
    /// The latent that alone reads the factor nearly as well as all of them do.
    pub latent: Option<usize>,
    /// How many latents rival the best one, counting that too.
    pub rivals: usize,
    /// The scored rows of the table, with those of a group adjacent.
    pub rows: Vec<usize>,
    /// How many of them are independent. Rows that share a group and a level count once.
    pub independent: usize,
    /// The columns that the linear probe reads, on the scored rows: the value if it can, and
    /// otherwise the levels.
    pub truth: Array2<f64>,
    /// Its predictions of those.
    pub predicted: Array2<f64>,
    /// The latent that reads it best, on the scored rows, as one column.
    pub best_latent: Array2<f64>,
}

/// The truth about the scored rows.
struct Scored<'a> {
    targets: &'a Targets,
    rows: Range<usize>,
    /// The number of groups that each level occurs in.
    groups_by_level: Vec<usize>,
    jackknife: Jackknife,
}

impl Reading {
    /// `codes` are the standardised rows of the plan, and `group` is that of each row of the table.
    pub fn new(
        (plan, group): (&Plan, &[usize]),
        codes: ArrayView2<f32>,
        targets: &Targets,
        [linear, nonlinear]: [&Predictions; 2],
    ) -> Defined<Self> {
        let rows = plan.rows[plan.scored.clone()].to_vec();
        let scored = Scored::new(targets, plan.scored.clone(), &pick(group, &rows))?;
        let (measure, independent) = (targets.measure(), scored.independent());
        let [first, second] = [linear, nonlinear].map(|probe| scored.estimate(measure, probe));
        let gain = (scored.jackknife).estimate(0.0, [f64::MIN, f64::MAX], |left_out| {
            let figure = |probe| scored.figure(measure, probe, &left_out);
            figure(nonlinear) - figure(linear)
        });
        let by_class = ProbeMeasure::BalancedAccuracy;
        let as_classes =
            (targets.has_classes && measure != by_class).then(|| scored.estimate(by_class, linear));
        let is_read = scored.is_real(measure, first);
        let is_named = as_classes.is_some_and(|figure| scored.is_real(by_class, figure));

        let truth = targets.matrix(plan.scored.clone());
        let width = targets.leading_level_columns().end;
        let both = [&truth, &linear.columns].map(|all| all.slice(s![.., ..width]).to_owned());
        let covariance = Covariance::of(standardise(side_by_side(&both)).view());
        let [actual, predicted] = [0..width, width..2 * width].map(|k| covariance.variables(k));
        let canonical = covariance.canonical(&predicted, &actual);
        // Canonical correlations have no sign, and would credit predictions that run backwards.
        let is_forwards = (0..width)
            .map(|k| covariance.0[(k, width + k)])
            .sum::<f64>()
            > 0.0;
        let real = canonical.r2.iter().take(canonical.count(independent));
        let strong =
            real.filter(|&&r2| is_forwards && r2 >= WEAKEST_DIMENSION * canonical.largest());
        let dimensions = strong.count().max(usize::from(is_read || is_named));
        let is_line = dimensions == 1
            || dimensions > 1 && canonical.r2[1] < SECOND_DIMENSION * canonical.largest();

        let (columns, explained) = match measure {
            ProbeMeasure::R2 if is_read => (targets.value_columns(), first.value),
            _ => {
                let explained = canonical.r2.iter().take(dimensions).sum();
                (targets.leading_level_columns(), explained)
            }
        };
        let alone = single_latents(codes, targets, columns.clone());
        let best = argmax(alone.iter().copied());
        let is_rival = |&&r2: &&f64| r2 >= RIVAL_SHARE * alone[best];
        Ok(Self {
            measure,
            linear: first,
            nonlinear: second,
            gain,
            as_classes,
            dimensions,
            is_read_linearly: is_read,
            is_read_nonlinearly: scored.is_real(measure, second),
            latent: (is_line && alone[best] >= AXIS_SHARE * explained).then_some(best),
            rivals: alone.iter().filter(is_rival).count(),
            rows,
            independent,
            truth: truth.slice(s![.., columns.clone()]).to_owned(),
            best_latent: codes
                .slice(s![plan.scored.clone(), best..=best])
                .mapv(f64::from),
            predicted: linear.columns.slice(s![.., columns]).to_owned(),
        })
    }
}

impl<'a> Scored<'a> {
    fn new(targets: &'a Targets, rows: Range<usize>, group: &[usize]) -> Defined<Self> {
        let pairs = HashSet::<_>::from_iter(group.iter().zip(&targets.levels[rows.clone()]));
        let groups_by_level = tally(pairs.iter().map(|pair| *pair.1), targets.sizes.len());
        if groups_by_level.iter().filter(|&&count| count > 0).count() < 2 {
            return Err("it does not vary among the held-out rows".into());
        }
        Ok(Self {
            targets,
            rows,
            groups_by_level,
            jackknife: Jackknife::new(group, BLOCKS),
        })
    }

    fn independent(&self) -> usize {
        self.groups_by_level.iter().sum()
    }

    /// The number of groups of each level that occurs.
    fn occurring(&self) -> impl Iterator<Item = f64> {
        let counts = self.groups_by_level.iter().filter(|&&count| count > 0);
        counts.map(|&count| count as f64)
    }

    fn estimate(&self, measure: ProbeMeasure, probe: &Predictions) -> ProbeFigure {
        let (chance, least) = match measure {
            ProbeMeasure::R2 => (0.0, f64::MIN),
            ProbeMeasure::BalancedAccuracy => (1.0 / self.occurring().count() as f64, 0.0),
        };
        let figure = |left_out| self.figure(measure, probe, &left_out);
        self.jackknife.estimate(chance, [least, 1.0], figure)
    }

    fn figure(&self, measure: ProbeMeasure, probe: &Predictions, left_out: &Range<usize>) -> f64 {
        let kept = || (0..left_out.start).chain(left_out.end..self.rows.len());
        if let (ProbeMeasure::R2, Some(values)) = (measure, &self.targets.values) {
            let values = &values[self.rows.clone()];
            let middle = centre(&Vec::from_iter(kept().map(|i| values[i])));
            let total = mean(kept().map(|i| (values[i] - middle).powi(2)));
            let error = mean(kept().map(|i| (values[i] - probe.columns[(i, 0)]).powi(2)));
            // The values are standardised, so a smaller variance is only rounding.
            return (total - error) / total.max(1e-12);
        }
        let (levels, count) = (
            &self.targets.levels[self.rows.clone()],
            self.targets.sizes.len(),
        );
        let sizes = tally(kept().map(|i| levels[i]), count);
        let hits = kept().filter(|&i| probe.levels[i] == levels[i]);
        let hits = tally(hits.map(|i| levels[i]), count);
        let occurring = hits.into_iter().zip(sizes).filter(|&(_, size)| size > 0);
        mean(occurring.map(|(hits, size)| hits as f64 / size as f64))
    }

    /// Whether a probe's figure is both large enough to matter and beyond luck.
    fn is_real(
        &self,
        measure: ProbeMeasure,
        ProbeFigure { value, chance, .. }: ProbeFigure,
    ) -> bool {
        if measure == ProbeMeasure::R2 {
            return is_real(value, [1, 1], self.independent());
        }
        let variances = self.occurring().map(|size| chance * (1.0 - chance) / size);
        let error = chance * variances.sum::<f64>().sqrt();
        value - chance >= (LEAST_SHARE * (1.0 - chance)).max(ERRORS_BEYOND_LUCK * error)
    }
}

/// The share of each latent's variance that these columns explain.
fn single_latents(codes: ArrayView2<f32>, targets: &Targets, columns: Range<usize>) -> Vec<f64> {
    let all = targets.matrix(0..codes.nrows());
    let columns = all.slice(s![.., columns]);
    // Indicators are orthogonal, so what they explain adds up.
    let products = columns.mapv(|y| y as f32).t().dot(&codes);
    let norms = columns.pow2().sum_axis(Axis(0)) * codes.nrows() as f64;
    let explained = products.columns().into_iter().map(|latent| {
        let parts = latent.iter().zip(&norms);
        parts
            .map(|(&product, &norm)| ratio(f64::from(product).powi(2), norm))
            .sum()
    });
    explained.collect()
}
