//! Scales each column of an embedding by the training rows' mean and deviation.

use ndarray::{Array1, Array2, ArrayView2, Zip};
use unbraid_core::{Error, Matrix, Result};
use unbraid_learn::onnx::{Type, Value};
use unbraid_learn::{Arrays, MismatchedArray};

use super::arrays::{Loaded, constant, entry, vector};
use super::conversion::Conversions;

/// Beyond this many deviations, a network's sums could overflow.
const LARGEST: f32 = 1e12;

/// The scale is raised until no training value is more than this from the mean. Otherwise a ReLU
/// unit that fires for a few rows would fill the principal components with outliers.
const FARTHEST: f32 = 6.0;

pub(crate) struct Standardiser {
    /// The conversions that are applied first, in `f64`.
    pub conversions: Conversions,
    /// Whether a missing value takes its column's mean, as in a table. Otherwise it is refused.
    pub fills_missing: bool,
    mean: Array1<f32>,
    scale: Array1<f32>,
}

fn filled(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value }
}

impl Standardiser {
    /// Fits the mean and scale on the training `rows`. `None` if no column varies.
    pub fn fit(values: ArrayView2<f64>, rows: &[usize], conversions: Conversions) -> Option<Self> {
        let mut values = conversions.apply(values);
        values.mapv_inplace(filled);
        let mean_of = |term: &dyn Fn(usize, f64) -> f64| {
            let mut sums = vec![0.0; values.ncols()];
            for &row in rows {
                let cells = sums.iter_mut().zip(values.row(row)).enumerate();
                cells.for_each(|(column, (sum, &x))| *sum += term(column, x.into()));
            }
            Array1::from(sums) / rows.len() as f64
        };
        let mean = mean_of(&|_, x| x).mapv(|mean| mean as f32);
        let variance = mean_of(&|column, x| (x - f64::from(mean[column])).powi(2));
        let mut deviation = variance.mapv(|variance| variance.sqrt() as f32);
        for &row in rows {
            let cells = Zip::from(&mut deviation).and(values.row(row)).and(&mean);
            cells.for_each(|d, x, mean| *d = d.max((x / FARTHEST - mean / FARTHEST).abs()));
        }
        deviation.iter().any(|d| d.is_normal()).then(|| Self {
            scale: deviation.mapv(|d| if d.is_normal() { d } else { 1.0 }),
            mean,
            conversions,
            fills_missing: false,
        })
    }

    pub fn store(&self) -> Arrays {
        let mean = entry("mean", self.mean.view());
        [mean, entry("scale", self.scale.view())].into()
    }

    pub fn load(arrays: &Arrays, conversions: Conversions) -> Loaded<Self> {
        let mean = vector(arrays, "mean", None)?;
        let scale = vector(arrays, "scale", Some(mean.len()))?;
        match conversions.fit_within(mean.len()) {
            true => Ok(Self {
                conversions,
                fills_missing: false,
                mean,
                scale,
            }),
            false => Err(MismatchedArray::named("mean")),
        }
    }

    /// The number of columns in an embedding.
    pub fn width(&self) -> usize {
        self.mean.len() - self.conversions.indicators().count()
    }

    /// The number of columns in a standardised row, including the indicators of missing values.
    pub fn standardised_width(&self) -> usize {
        self.mean.len()
    }

    /// Standardises values that need no conversion, such as a run's codes.
    pub fn standardised(&self, values: Array2<f32>) -> Array2<f32> {
        (values - &self.mean) / &self.scale
    }

    /// Like [`Self::apply`], for values that are known to be sound.
    pub fn unchecked(&self, values: ArrayView2<f64>) -> Array2<f32> {
        let mut values = self.standardised(self.conversions.apply(values));
        if self.fills_missing {
            values.mapv_inplace(filled);
        }
        values
    }

    /// [`Self::unchecked`] in an ONNX graph.
    pub fn export<'g>(&self, values: Value<'g>) -> Value<'g> {
        let converted = match self.conversions.is_empty() {
            true => values.cast(Type::F32),
            false => (self.conversions).export(values.cast(Type::F64), self.width()),
        };
        let [mean, scale] = [&self.mean, &self.scale].map(|all| constant(values.graph, all.view()));
        let rows = (converted - mean) / scale;
        match self.fills_missing {
            true => rows.test("IsNaN", &[]).choose(rows.scalar(0.0), rows),
            false => rows,
        }
    }

    /// Converts and standardises a user's values, and refuses any that are NaN or too large.
    pub fn apply(&self, values: ArrayView2<f64>, place: &str) -> Result<Array2<f32>> {
        let values = self.unchecked(values);
        let is_wild = |x: &f32| x.is_nan() || x.abs() > LARGEST;
        match values.indexed_iter().find(|(_, x)| is_wild(x)) {
            None => Ok(values),
            Some(((row, column), _)) => Err(Error::Data(format!(
                "{place} has a value in row {row}, column {column} (counting from 0) that is not \
                 a number, or too large to compute with; correct it, or rescale the column"
            ))),
        }
    }

    /// Undoes [`Self::standardised`].
    pub fn undo(&self, standardised: Array2<f32>) -> Array2<f32> {
        standardised * &self.scale + &self.mean
    }

    /// Undoes [`Self::apply`], and also returns the rows in `f64` if any column was converted.
    /// `sentinels` is as in [`Conversions::undo`].
    pub fn restore(&self, rows: Array2<f32>, sentinels: bool) -> (Matrix, Option<Matrix<f64>>) {
        let rows = self.undo(rows);
        if self.conversions.is_empty() {
            return (Matrix::from_array(rows), None);
        }
        let precise = self.conversions.undo(rows.view(), sentinels);
        let single = precise.mapv(|x| x as f32);
        (
            Matrix::from_array(single),
            Some(Matrix::from_array(precise)),
        )
    }

    /// A warning if most standardised rows are far from all that training saw.
    pub fn strays(rows: ArrayView2<f32>, place: &str) -> Option<String> {
        const FAR: f32 = 5.0;
        let rows = rows.rows().into_iter();
        let (count, far) = (
            rows.len(),
            rows.filter(|x| x.dot(x) > FAR * FAR * x.len() as f32),
        );
        (2 * far.count() > count).then(|| {
            format!(
                "most rows of {place} lie far outside the training rows, so the results mean \
                 little; check that they come from the same encoder, in the same unit"
            )
        })
    }
}
