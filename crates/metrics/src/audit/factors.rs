//! The factors that a case is built on.

use ndarray::Array2;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;

use crate::prepared::{Extent, Labels, number};
use crate::random::Stream;
use crate::shared::adjusted::Ranked;
use crate::shared::from_columns;
use crate::stats::{ranks, ratio};
use crate::{Factor, FactorKind};

/// The kinds of synthetic factors. They are independent, except in `Copying`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// This many factors of ten levels.
    Tens(usize),
    /// This many factors, uniform on [0, 1].
    Uniform(usize),
    /// Three standard normal factors.
    Normal,
    /// Three factors of this many levels.
    Levels(usize),
    /// Three binary factors, each 1 in a hundredth of the rows.
    Rare,
    /// One factor of 16 levels, and a binary one.
    Unequal,
    /// This many factors of ten levels. The second copies the first with this probability.
    Copying(usize, f64),
    /// Three factors of ten levels, on this many rows.
    Few(usize),
}

/// Factors, with the (rows, factors) matrices from which their codes are built.
pub(super) struct Base {
    pub factors: Vec<Factor>,
    /// The factors' own values, on a scale of about 1.
    pub copies: Array2<f64>,
    /// The values replaced by evenly spaced ranks, so that a mixture holds a fair part of each
    /// factor.
    pub even: Array2<f64>,
    /// For each factor, the one to mix it with. `None` if some factor is too like all the others.
    pub partners: Option<Vec<usize>>,
}

impl Source {
    /// Whether the user's factors may replace these, because the case tests only its code.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Self::Tens(_) | Self::Uniform(_))
    }

    pub fn draw(self, rows: usize, rng: &mut Stream) -> Base {
        let (sizes, rows) = match self {
            Self::Tens(count) | Self::Copying(count, _) => (vec![10; count], rows),
            Self::Levels(levels) => (vec![levels; 3], rows),
            Self::Rare => (vec![2; 3], rows),
            Self::Unequal => (vec![16, 2], rows),
            Self::Few(rows) => (vec![10; 3], rows),
            Self::Uniform(count) => {
                return Base::measured(Array2::from_shape_simple_fn((rows, count), || {
                    rng.random()
                }));
            }
            Self::Normal => {
                let draw = || rng.sample(StandardNormal);
                return Base::measured(Array2::from_shape_simple_fn((rows, 3), draw));
            }
        };
        let draw = |(_, k): (usize, usize)| f64::from(rng.random_range(0..sizes[k] as u32));
        let mut classes = Array2::from_shape_fn((rows, sizes.len()), draw);
        if self == Self::Rare {
            classes.mapv_inplace(|_| f64::from(rng.random_bool(0.01)));
        }
        if let Self::Copying(_, probability) = self {
            for mut row in classes.rows_mut() {
                row[1] = row[usize::from(!rng.random_bool(probability))];
            }
        }
        let scale = |(i, k): (usize, usize)| classes[[i, k]] / (sizes[k] - 1) as f64;
        let even = Array2::from_shape_fn(classes.dim(), scale);
        Base {
            factors: named(&classes, FactorKind::Discrete),
            partners: Some(cyclic(sizes.len())),
            copies: even.clone(),
            even,
        }
    }
}

fn named(values: &Array2<f64>, kind: FactorKind) -> Vec<Factor> {
    let factor = |k: usize| Factor::new(&format!("v{}", k + 1), kind, values.column(k).to_vec());
    (0..values.ncols()).map(factor).collect()
}

impl Base {
    pub fn measured(values: Array2<f64>) -> Self {
        Self {
            factors: named(&values, FactorKind::Continuous),
            partners: Some(cyclic(values.ncols())),
            copies: values.clone(),
            even: values,
        }
    }

    /// A base of the user's factors, which must all vary. For a missing value, the code uses a
    /// random other row's.
    pub fn like(factors: Vec<Factor>, rng: &mut Stream) -> Self {
        let columns = factors.iter().map(|factor| {
            let known = Vec::from_iter(factor.values.iter().copied().filter(|v| !v.is_nan()));
            let mut filled = factor.values.clone();
            for missing in filled.iter_mut().filter(|v| v.is_nan()) {
                *missing = *known.choose(rng).expect("it varies");
            }
            let places = match factor.kind {
                FactorKind::Continuous => ranks(&filled),
                _ => Vec::from_iter(number(&filled).0.into_iter().flatten().map(f64::from)),
            };
            (unit(&filled), unit(&places))
        });
        let (copies, even): (Vec<_>, Vec<_>) = columns.unzip();
        Self {
            partners: partners(&factors),
            factors,
            copies: from_columns(&copies),
            even: from_columns(&even),
        }
    }
}

fn cyclic(count: usize) -> Vec<usize> {
    (0..count).map(|k| (k + 1) % count).collect()
}

/// For each factor, the next one that shares little information with it. A mixture of two nearly
/// equivalent factors would be a function of one.
fn partners(factors: &[Factor]) -> Option<Vec<usize>> {
    const MOST_SHARED: f64 = 0.5;
    let labels = Vec::from_iter(factors.iter().map(|factor| Labels::new(factor, 0)));
    let ranked = Vec::from_iter(labels.iter().map(Ranked::new));
    let shared = Vec::from_iter(labels.iter().map(|v| Ranked::all_by_factor(&ranked, v)));
    let partner = |k: usize| {
        let mut others = (1..factors.len()).map(|step| (k + step) % factors.len());
        others.find(|&l| shared[k][l].share.max(shared[l][k].share) < MOST_SHARED)
    };
    (0..factors.len()).map(partner).collect()
}

fn unit(values: &[f64]) -> Vec<f64> {
    let extent = Extent::of(values);
    let scale = |value: &f64| ratio(value - extent.low, extent.width());
    values.iter().map(scale).collect()
}
