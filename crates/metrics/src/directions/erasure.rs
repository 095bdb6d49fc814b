//! What one factor loses when another is erased from the code.
//!
//! All that a linear probe can read of two factors lies in the span of their own probes'
//! predictions, so the erasure works there, on held-out rows. It removes the directions that covary
//! with the erased factor, as LEACE does.
//!
//! Correlated factors would lose what they share even in a perfect code. So only the part of the
//! erased factor that the other does not explain is erased, and the loss is measured on the part of
//! the other that the erased one does not explain.

use std::collections::HashMap;
use std::ops::Range;

use ndarray::{Array2, Axis, s};

use super::ProbeFigure;
use super::jackknife::Jackknife;
use super::probe::side_by_side;
use super::reading::Reading;
use super::span::{Canonical, Covariance, standardise};
use crate::stats::{pick, ratio};

/// The blocks of rows behind a loss's interval.
const BLOCKS: usize = 10;

/// The fewest held-out rows with both factors that a loss is measured on.
const FEWEST_ROWS: usize = 10;

/// A factor is read only through another if, given that one, less than this share of its r² is left.
const LEAST_OWN_SHARE: f64 = 0.25;

/// How one factor depends on another.
#[derive(Clone, Copy)]
pub(super) struct Dependence {
    /// The share that it loses when the other is erased.
    pub lost: ProbeFigure,
    /// Whether the code tells nothing of it beyond what the other factor does.
    pub is_second_hand: bool,
    /// The share of its best latent's variance that the other factor adds to what it explains itself.
    pub intrusion: f64,
}

/// The bases of a pair's variables.
struct Bases<'a> {
    covariance: &'a Covariance,
    kept: Array2<f64>,
    erased: Array2<f64>,
    code: Array2<f64>,
    /// What the erased factor does not explain of the kept one.
    own: Array2<f64>,
    /// What the kept factor does not explain of the erased one.
    foreign: Array2<f64>,
}

/// How `kept` depends on `erased`, unless too few held-out rows have both. `group` is that of each
/// row of the table.
pub(super) fn dependence(kept: &Reading, erased: &Reading, group: &[usize]) -> Option<Dependence> {
    if erased.dimensions == 0 {
        // No direction holds it, so there is nothing to erase.
        let lost = ProbeFigure {
            value: 0.0,
            interval: Some([0.0; 2]),
            chance: 0.0,
        };
        return Some(Dependence {
            lost,
            is_second_hand: false,
            intrusion: 0.0,
        });
    }
    let place = HashMap::<usize, usize>::from_iter(erased.rows.iter().copied().zip(0..));
    let pairs = kept.rows.iter().enumerate();
    let pairs = pairs.filter_map(|(at, row)| Some((at, *place.get(row)?)));
    let (here, there): (Vec<usize>, Vec<usize>) = pairs.unzip();
    if here.len() < FEWEST_ROWS {
        return None;
    }
    let independent = kept.independent.min(erased.independent).min(here.len());
    let variables = standardise(side_by_side(&[
        kept.truth.select(Axis(0), &here),
        erased.truth.select(Axis(0), &there),
        kept.predicted.select(Axis(0), &here),
        erased.predicted.select(Axis(0), &there),
        kept.best_latent.select(Axis(0), &here),
    ]));
    let widths = [kept.truth.ncols(), erased.truth.ncols()];
    let whole = Covariance::of(variables.view());
    let bases = Bases::new(&whole, widths);
    let count = bases.erasable().count(independent);

    let lost = |left_out: Range<usize>| {
        let block = variables.slice(s![left_out, ..]);
        let sum = &whole.0 * here.len() as f64 - block.t().dot(&block);
        let covariance = Covariance(sum / (here.len() - block.nrows()) as f64);
        Bases::new(&covariance, widths).lost(count, independent)
    };
    let jackknife = Jackknife::new(&pick(group, &pick(&kept.rows, &here)), BLOCKS);
    Some(Dependence {
        lost: jackknife.estimate(0.0, [0.0, 1.0], lost),
        is_second_hand: bases.is_second_hand(independent),
        intrusion: bases.intrusion(independent),
    })
}

impl<'a> Bases<'a> {
    fn new(covariance: &'a Covariance, [first, second]: [usize; 2]) -> Self {
        let truths = first + second;
        let [kept, erased, code] =
            [0..first, first..truths, truths..2 * truths].map(|k| covariance.variables(k));
        Self {
            covariance,
            own: covariance.without(kept.view(), &erased),
            foreign: covariance.without(erased.view(), &kept),
            kept,
            erased,
            code,
        }
    }

    /// The code's directions, by how much they follow the erased factor while the kept one is fixed.
    fn erasable(&self) -> Canonical {
        self.covariance.canonical(&self.code, &self.foreign)
    }

    /// How much the erased factor explains of the last variable, beyond the kept one and luck.
    fn intrusion(&self, rows: usize) -> f64 {
        let count = self.covariance.0.nrows();
        let latent = self.covariance.variables(count - 1..count);
        let unexplained = 1.0 - self.covariance.shared(&latent, &self.kept);
        let luck = unexplained * self.foreign.ncols() as f64 / rows as f64;
        self.covariance.shared(&latent, &self.foreign) - luck
    }

    /// The share that is lost with the first `count` erasable directions.
    fn lost(&self, count: usize, rows: usize) -> f64 {
        let directions = self.erasable().basis;
        let explained = |first: usize| {
            let code = directions.slice(s![.., first.min(directions.ncols())..]);
            let code = self.covariance.without(code, &self.erased);
            // Each direction explains a little by luck, which an adjusted r² takes off.
            let luck = ratio(
                code.ncols() as f64,
                rows.saturating_sub(self.erased.ncols() + 1) as f64,
            );
            let shared = self.covariance.shared(&code, &self.own);
            ratio(shared - luck * self.own.ncols() as f64, 1.0 - luck).max(0.0)
        };
        let before = explained(0);
        ratio(before - explained(count), before)
    }

    fn is_second_hand(&self, rows: usize) -> bool {
        let code = self.covariance.without(self.code.view(), &self.erased);
        let given = self.covariance.canonical(&code, &self.own);
        let alone = self.covariance.canonical(&self.code, &self.kept);
        // A factor that the other determines, such as a coarser class, has no part of its own to miss.
        self.own.ncols() > 0
            && given.count(rows) == 0
            && given.largest() < LEAST_OWN_SHARE * alone.largest()
            && self.erasable().count(rows) > 0
    }
}
