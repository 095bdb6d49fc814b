//! An open data set, for a model that is trained elsewhere.

use std::fmt;
use std::sync::OnceLock;

use ndarray::{Array2, Axis};
use unbraid_core::{Context, Error, Failure, Matrix, Result};
use unbraid_data::FullGrid;
use unbraid_learn::Codes;
use unbraid_metrics::{ScoreOptions, Scores};

use crate::data::{DataInfo, DataOptions};
use crate::evaluation::sample::EncodedSample;
use crate::model::Encoder;

/// The number of samples passed to the encoder at once.
const BATCH: usize = 256;

/// Samples and their factors, as training would see them.
///
/// ```
/// use unbraid::{Context, DataOptions, Dataset};
///
/// let options = DataOptions::default().set("image_size", 16);
/// let data = Dataset::open("dsprites-lookalike", &options, &Context::default())?;
/// let rows = data.rows_with(&[0, 5, 0, 16, 16])?;
/// assert_eq!(data.samples(&rows)?.columns(), 16 * 16);
/// assert_eq!(data.factors(&rows)?.row(0), [0.0, 5.0, 0.0, 16.0, 16.0]);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub struct Dataset {
    data: Box<dyn unbraid_data::Dataset>,
    info: DataInfo,
    grid: OnceLock<Option<FullGrid>>,
}

impl Dataset {
    /// Opens a folder of pictures, `FILE`, `FILE:PART` or a name.
    pub fn open(source: &str, options: &DataOptions, context: &Context) -> Result<Self> {
        crate::pool::install(context, || {
            let opened = options.open_with(source, |options| options, context)?;
            Ok(Self {
                info: DataInfo::of(&opened),
                data: opened.dataset,
                grid: OnceLock::new(),
            })
        })
    }

    /// Its size, shape and factors.
    pub fn info(&self) -> &DataInfo {
        &self.info
    }

    /// The samples, one in each row. An image is channels-last, from 0 to 1. A table's numbers are
    /// standardised, its labels are one-hot, and its missing values are NaN.
    pub fn samples(&self, rows: &[usize]) -> Result<Matrix> {
        self.check(rows)?;
        let width = self.data.form().values();
        let mut values = Vec::new();
        values
            .try_reserve_exact(rows.len().saturating_mul(width))
            .map_err(|_| {
                Error::Resources(format!(
                    "{} samples do not fit in memory; take them in batches",
                    rows.len()
                ))
            })?;
        values.resize(rows.len() * width, 0.0);
        for (&row, out) in rows.iter().zip(values.chunks_mut(width)) {
            self.data.write_sample(row, out);
        }
        Matrix::new(values, width)
    }

    /// Each factor's class, counted from 0, or its measurement. NaN marks a missing value.
    pub fn factors(&self, rows: &[usize]) -> Result<Matrix<f64>> {
        self.check(rows)?;
        let value = |(at, k): (usize, usize)| self.data.factor_value(rows[at], k);
        let shape = (rows.len(), self.data.factors().len());
        Ok(Matrix::from_array(Array2::from_shape_fn(shape, value)))
    }

    /// The row of each combination in `classes`, which has a class for each factor in turn.
    ///
    /// # Errors
    ///
    /// Unless every combination of the factors occurs exactly once.
    pub fn rows_with(&self, classes: &[usize]) -> Result<Vec<usize>> {
        let grid = self.grid.get_or_init(|| FullGrid::of(&*self.data));
        let grid = grid.as_ref().filter(|grid| !grid.sizes().is_empty()).ok_or_else(|| {
            Error::Data("the factors are not a full grid, so not every combination has a sample; draw rows instead".into())
        })?;
        let row = |classes: &[usize]| {
            let fits = classes
                .iter()
                .zip(grid.sizes())
                .all(|(class, size)| class < size);
            match fits && classes.len() == grid.sizes().len() {
                true => Ok(grid.row(classes.iter().copied())),
                false => Err(Error::Data(format!(
                    "the classes {classes:?} are not in a grid of the sizes {:?}; count them from 0",
                    grid.sizes()
                ))),
            }
        };
        classes.chunks(grid.sizes().len()).map(row).collect()
    }

    /// Scores the caller's `encoder`, which turns [samples](Self::samples) into a row of codes
    /// each. As in [`Run::score`](crate::Run::score), metrics use true interventions if the factors
    /// form a full grid.
    pub fn score(
        &self,
        encoder: impl Fn(Matrix) -> std::result::Result<Matrix, Failure> + Sync,
        options: &ScoreOptions,
        context: &Context,
    ) -> Result<Scores> {
        options.check()?;
        let foreign = Foreign {
            dataset: self,
            encoder: &encoder,
            latents: OnceLock::new(),
        };
        let data = &*self.data;
        let scores = crate::pool::install(context, || {
            EncodedSample::new(&foreign, data, options, context)?
                .score(&foreign, data, options, context)
        })?;
        context.warnings(&scores.warnings);
        Ok(scores)
    }

    fn check(&self, rows: &[usize]) -> Result<()> {
        let count = self.data.len();
        match rows.iter().find(|&&row| row >= count) {
            Some(row) => Err(Error::Data(format!(
                "there is no row {row}; the {count} rows count from 0"
            ))),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dataset").field(&self.info).finish()
    }
}

struct Foreign<'a> {
    dataset: &'a Dataset,
    encoder: &'a (dyn Fn(Matrix) -> std::result::Result<Matrix, Failure> + Sync),
    /// The width of the first batch of codes, which later batches must match.
    latents: OnceLock<usize>,
}

impl Encoder for Foreign<'_> {
    fn encode_batches(
        &self,
        _: &dyn unbraid_data::Dataset,
        rows: &[usize],
        proceed: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Codes> {
        let mut mean = None;
        for batch in rows.chunks(BATCH) {
            let codes = (self.encoder)(self.dataset.samples(batch)?).map_err(|cause| {
                let what = "the encoder".into();
                Error::Callback { what, cause }
            })?;
            let wanted = (batch.len(), *self.latents.get_or_init(|| codes.columns()));
            if codes.view().dim() != wanted {
                return Err(Error::Data(format!(
                    "the encoder gave codes of the shape {:?} where {wanted:?} was expected; \
                     it must give a row of one width for each sample",
                    codes.view().dim()
                )));
            }
            let mean = mean.get_or_insert_with(|| Array2::zeros((0, wanted.1)));
            mean.append(Axis(0), codes.view()).expect("one width");
            proceed(mean.nrows())?;
        }
        Ok(Codes {
            mean: mean.unwrap_or_default(),
            log_variance: None,
        })
    }

    fn quantises(&self) -> bool {
        false
    }
}
