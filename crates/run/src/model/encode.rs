//! From samples to codes, and from codes to a file.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use ndarray::{Array2, s};
use rayon::prelude::*;
use unbraid_core::{Context, Matrix, Result, Stage, files, outputs};
use unbraid_data::sequences::{SequenceKind, Sequences};
use unbraid_data::{Dataset, Form, Scaling};
use unbraid_learn::{Codes, Samples};
use unbraid_table::write::npy::to_npy;
use unbraid_table::write::{CodeRows, RowFormat};

use crate::model::Run;
use crate::model::data::{LOOKED_AT, stray_numbers};

/// A latent is active if its mean varies more than this over the data (Burda et al., 2016).
pub(crate) const ACTIVE_VARIANCE: f32 = 0.01;

/// Fewer samples do not show which latents are active.
const ENOUGH_ROWS: usize = 30;

/// The data that [`Run::encode`] or [`Run::score`] is to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// A source, which is prepared as the training data was; by default the training data.
    pub data: Option<String>,
    /// A source of their factors, in place of any that come with it.
    pub factors: Option<String>,
    /// Settings that override how new images are read: `axes`, `pixel_range`, `fit` and
    /// `factor_sizes`, as in training. `discrete`, `continuous`, `id` and `unmatched` apply to the
    /// factors of any data.
    pub settings: Vec<(String, String)>,
}

/// The codes of a data set, a row for each sample in its order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// The posterior means, which are the representation.
    pub mean: Matrix,
    /// The logarithms of the posterior variances, which a quantised model does not have.
    pub log_variance: Option<Matrix>,
    /// Each factor's value or, for text, its index among the sorted labels. NaN marks a missing
    /// value.
    pub factors: Matrix<f64>,
    /// The factors' names.
    pub factor_names: Vec<String>,
    /// Each sample's id: a file's path in its folder, or a table's id.
    pub ids: Option<Vec<String>>,
}

impl Run {
    /// Encodes every sample of a data set.
    pub fn encode(&self, options: &EncodeOptions, context: &Context) -> Result<Encoded> {
        crate::pool::install(context, || {
            let data = self.data(options, context)?.dataset;
            if data.sequences().map(Sequences::kind) == Some(SequenceKind::Images) {
                context.monitor.note(
                    "each training image is warped at random, as for the scores; \
                     give the images as DATA to encode them as they are",
                );
            }
            let rows: Vec<usize> = (0..data.len()).collect();
            let codes = self.encode_rows(&*data, &rows, context)?;
            let shape = (data.len(), data.factors().len());
            Ok(Encoded {
                mean: Matrix::from_array(codes.mean),
                log_variance: codes.log_variance.map(Matrix::from_array),
                factors: Matrix::from_array(Array2::from_shape_fn(shape, |(row, k)| {
                    data.factor_level(row, k)
                })),
                factor_names: data
                    .factors()
                    .iter()
                    .map(|factor| factor.name.clone())
                    .collect(),
                ids: data.ids().map(<[String]>::to_vec),
            })
        })
    }

    /// Encodes like [`Self::encode`], and writes the result to `out`.
    ///
    /// A `.npy` file holds the means, and a `.csv` file also the ids. A `.npz` file holds `mean`,
    /// and `log_variance`, `factors` and `ids` where there are any.
    pub fn encode_to(
        &self,
        out: impl AsRef<Path>,
        options: &EncodeOptions,
        context: &Context,
    ) -> Result<Encoded> {
        let out = out.as_ref();
        let format = files::format_of(out, &RowFormat::ALL)?;
        self.protect(out, &[options.data.as_deref(), options.factors.as_deref()])?;
        let encoded = self.encode(options, context)?;
        if let (RowFormat::Npy, Some(_)) = (format, &encoded.ids) {
            let note = "an .npy file has no room for the samples' ids; a .csv or .npz keeps them";
            context.monitor.note(note);
        }
        let means = encoded.mean.view();
        let active = (0..means.ncols()).filter(|&j| means.column(j).var(0.0) > ACTIVE_VARIANCE);
        let active = Vec::from_iter(active.map(|j| format!("z{j}")));
        if means.nrows() >= ENOUGH_ROWS && (1..means.ncols()).contains(&active.len()) {
            let note = format!("the latents that vary are {}", active.join(", "));
            context.monitor.note(&note);
        }
        outputs::tell_of_replacing(out, context);
        files::write_with(out, |file| encoded.write(format, file))?;
        Ok(encoded)
    }
}

/// Anything that turns samples into codes: a run, or a user's model.
pub trait Encoder {
    /// Encodes the `rows` of `data`. `proceed` receives the number of rows done, and cancels the
    /// work by failing.
    fn encode_batches(
        &self,
        data: &dyn Dataset,
        rows: &[usize],
        proceed: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Codes>;

    /// Whether the codes are quantised.
    fn quantises(&self) -> bool;

    /// The rows of `data` that must not be scored because training saw their labels, in ascending
    /// order.
    fn unscorable(&self, _data: &dyn Dataset, _context: &Context) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    /// Encodes the `rows` of `data` as one stage of progress.
    fn encode_rows(&self, data: &dyn Dataset, rows: &[usize], context: &Context) -> Result<Codes> {
        let encode = || self.encode_batches(data, rows, &|done| context.advance(done as u64));
        context.stage(Stage::Encoding, 0, rows.len() as u64, encode)
    }
}

impl Encoder for Run {
    fn unscorable(&self, data: &dyn Dataset, context: &Context) -> Result<Vec<usize>> {
        self.seen_labels(data, context)
    }

    fn quantises(&self) -> bool {
        self.model.method.is_quantised()
    }

    fn encode_batches(
        &self,
        data: &dyn Dataset,
        rows: &[usize],
        proceed: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Codes> {
        let samples = |batch: Range<usize>| Samples::gather(data, &rows[batch]);
        self.encode_samples(rows.len(), samples, proceed)
    }
}

impl Run {
    /// Encodes `count` samples, of which `samples` gives any range.
    fn encode_samples(
        &self,
        count: usize,
        samples: impl Fn(Range<usize>) -> Samples + Sync,
        proceed: &dyn Fn(usize) -> Result<()>,
    ) -> Result<Codes> {
        let zeros = || Array2::zeros((count, self.latents()));
        let (mut mean, mut log_variance) = (zeros(), None);
        let encode = |batch| self.model.method.encode(&samples(batch));
        self.in_batches(count, encode, |batch, codes| {
            let part = s![batch.clone(), ..];
            mean.slice_mut(part).assign(&codes.mean);
            if let Some(found) = &codes.log_variance {
                let all = log_variance.get_or_insert_with(zeros);
                all.slice_mut(part).assign(found);
            }
            proceed(batch.end)
        })?;
        Ok(Codes { mean, log_variance })
    }

    /// The means of a matrix of numbers with so many `columns`, as [`Self::encode`] finds them.
    ///
    /// It skips the table reader, which takes longer than the networks. So it returns `None` for
    /// anything that the reader would have to match, convert, remark on or refuse.
    #[doc(hidden)]
    pub fn encode_numbers<T: Copy + Into<f64> + Sync>(
        &self,
        values: &[T],
        columns: usize,
        context: &Context,
    ) -> Result<Option<Matrix>> {
        let Form::Row(schema) = self.form() else {
            return Ok(None);
        };
        if values.is_empty() || schema.plain_width() != Some(columns) {
            return Ok(None);
        }
        crate::pool::install(context, || {
            let (scaling, count) = (Scaling::of(schema), values.len() / columns);
            let is_finite = |rows: &[T]| {
                let mut sample = vec![0.0; columns];
                rows.chunks(columns).all(|row| {
                    scaling.write(row, &mut sample);
                    sample.iter().fold(true, |all, x| all & x.is_finite())
                })
            };
            if !values.par_chunks(64 * columns).all(is_finite) {
                return Ok(None);
            }
            let samples = |first: usize, step: usize, len: usize| {
                Samples::fill(len, columns, |at, out| {
                    scaling.write(&values[(first + at * step) * columns..][..columns], out);
                })
            };
            let batch = |rows: Range<usize>| samples(rows.start, 1, rows.len());
            let encode = || self.encode_samples(count, batch, &|done| context.advance(done as u64));
            let codes = context.stage(Stage::Encoding, 0, count as u64, encode)?;
            self.warn_if_unfinished(context);
            let step = count.div_ceil(LOOKED_AT);
            context.warnings(stray_numbers(
                &samples(0, step, count.div_ceil(step)),
                schema,
            ));
            Ok(Some(Matrix::from_array(codes.mean)))
        })
    }
}

impl Encoded {
    fn write(&self, format: RowFormat, file: &mut impl Write) -> io::Result<()> {
        let variances = self
            .log_variance
            .as_ref()
            .map(|values| ("log_variance", to_npy(values.view())));
        let factors =
            (!self.factor_names.is_empty()).then(|| ("factors", to_npy(self.factors.view())));
        let rows = CodeRows {
            name: "mean",
            values: &self.mean,
            precise: None,
            columns: None,
            ids: self.ids.as_deref(),
        };
        rows.write(format, variances.into_iter().chain(factors).collect(), file)
    }
}
