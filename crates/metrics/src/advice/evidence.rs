//! Separates the estimated mutual information from what chance would give.
//!
//! The formulas for bias and noise assume independent rows. Rows of a group are not independent: a
//! latent that merely identifies 20 patients predicts any label that they carry. So if there are
//! groups, chance is also measured by shuffling the factors among the groups.

use ndarray::{Array1, Array2, Zip};
use rayon::prelude::*;

use crate::input::Defined;
use crate::prepared::{Labels, Prepared};
use crate::progress::{Progress, Tracker};
use crate::random::{Purpose, Seed};
use crate::shared::information::{Dependence, Information};
use crate::stats::max;

const SHUFFLES: usize = 40;

/// Mutual information corrected for chance, in nats.
pub(crate) struct Evidence {
    /// The uncorrected dependence of each latent and each factor; (latents, factors).
    pub counted: Array2<Dependence>,
    /// The entropy of each factor, in the bins that were counted.
    pub entropy: Array1<f64>,
    /// The number of latents that vary. Each is one more chance of a spurious finding.
    pub tries: usize,
    /// The information of each latent about each factor, beyond chance; (latents, factors).
    pub carried: Array2<f64>,
    /// The information that each pair of factors shares, beyond chance.
    pub overlap: Array2<f64>,
    /// For each factor, the most that groups add to the bias of a latent's information.
    pub group_bias: Vec<f64>,
}

impl Evidence {
    /// Corrects the `information` of the `whole` table. `limited` is a sample of that table.
    pub fn new(
        [whole, limited]: [&Prepared; 2],
        information: &Information,
        seed: Seed,
        tracker: &Tracker,
    ) -> Defined<Self> {
        let progress = Progress::new(tracker, 0.0);
        let Some(table) = whole.rebinned(information, &progress)? else {
            return Self::of_rows(&whole.factors, information).with_groups(limited, seed, tracker);
        };
        Self::of_rows(&table.factors, &Information::count(&table, &progress)?).with_groups(
            &table.select(limited.code_rows.clone()),
            seed,
            tracker,
        )
    }

    /// How many times [`with_groups`](Self::with_groups) counts the information of `table`.
    pub fn countings(table: &Prepared) -> usize {
        let grouped = table.partition.groups().any(|rows| rows.len() > 1);
        if grouped && !table.factors.is_empty() {
            SHUFFLES + 1
        } else {
            0
        }
    }

    /// The evidence if the rows are independent.
    fn of_rows(factors: &[Labels], information: &Information) -> Self {
        let tries = information.varying_latents().map_or(0, |all| all.len());
        Self {
            counted: information.pairs.clone(),
            entropy: information.factor_entropy.clone(),
            tries,
            carried: information.pairs.mapv(|pair| pair.excess_among(tries)),
            overlap: overlap(factors, |a, b| between(&factors[a], &factors[b])),
            group_bias: vec![0.0; factors.len()],
        }
    }

    /// Keeps only the information that also exceeds what shuffling the groups of `table` gives.
    fn with_groups(mut self, table: &Prepared, seed: Seed, tracker: &Tracker) -> Defined<Self> {
        let countings = Self::countings(table);
        if countings == 0 {
            return Ok(self);
        }
        let (factors, progress) = (
            &table.factors,
            Progress::new(tracker, 1.0 / countings as f64),
        );
        let count = |other: &Prepared| -> Defined<_> {
            let pairs = Information::count(other, &progress)?.pairs;
            let shared = lower_triangle(factors.len(), |a, b| {
                between(&factors[a], &other.factors[b])
            });
            progress.step(1.0)?;
            Ok((pairs, shared))
        };
        let (pairs, shared) = count(table)?;
        let shuffles = (0..SHUFFLES)
            .into_par_iter()
            .map(|index| count(&table.shuffle_factors(&mut seed.stream(Purpose::Luck, index))));
        let shuffles: Vec<_> = shuffles.collect::<Defined<_>>()?;

        let judged = Array2::from_shape_fn(pairs.dim(), |pair| {
            let shuffled: Vec<f64> = shuffles.iter().map(|s| s.0[pair].mutual).collect();
            pairs[pair].against(&shuffled)
        });
        let judged_overlap = overlap(factors, |a, b| {
            let shuffled = shuffles.iter().filter_map(|s| Some(s.1[a][b]?.mutual));
            Some(shared[a][b]?.against(&shuffled.collect::<Vec<_>>()))
        });
        let tries = self.tries;
        self.carried.zip_mut_with(&judged, |own, pair| {
            *own = own.min(pair.excess_among(tries))
        });
        self.overlap
            .zip_mut_with(&judged_overlap, |own, &judged| *own = own.min(judged));
        let added = Zip::from(&judged)
            .and(&pairs)
            .map_collect(|groups, rows| groups.bias - rows.bias);
        self.group_bias = added
            .columns()
            .into_iter()
            .map(|k| max(k.iter().copied()))
            .collect();
        Ok(self)
    }
}

fn between(a: &Labels, b: &Labels) -> Option<Dependence> {
    // A joint table this sparse shows nothing but bias, and could fill the memory.
    if a.count.saturating_mul(b.count) > 1000 + 16 * a.classes.len() {
        return None;
    }
    let pairs = a
        .labelled()
        .filter_map(|(row, class)| Some((class, b.classes[row]? as usize)));
    Some(Dependence::count(pairs, a.count, b.count))
}

/// The symmetric matrix of the information beyond chance in `pair(a, b)`, which is called for b <
/// a.
fn overlap(
    factors: &[Labels],
    pair: impl Fn(usize, usize) -> Option<Dependence> + Sync,
) -> Array2<f64> {
    let lower = lower_triangle(factors.len(), |a, b| {
        pair(a, b).map_or(0.0, Dependence::excess)
    });
    Array2::from_shape_fn((factors.len(), factors.len()), |(a, b)| {
        if a == b {
            0.0
        } else {
            lower[a.max(b)][a.min(b)]
        }
    })
}

fn lower_triangle<T: Send>(size: usize, entry: impl Fn(usize, usize) -> T + Sync) -> Vec<Vec<T>> {
    let row = |a: usize| (0..a).map(|b| entry(a, b)).collect::<Vec<T>>();
    (0..size).into_par_iter().map(row).collect()
}
