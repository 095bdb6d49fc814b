//! From images to codes, and from codes to a file.

use std::io::{self, Write};
use std::path::Path;

use ndarray::{Array2, s};
use unbraid_data::Dataset;
use unbraid_data::npy::{to_npy, to_npz};
use unbraid_learn::{Codes, Images};

use super::Run;
use crate::config::keys::FACTORS;
use crate::{Context, Matrix, Result, Stage, files};

/// The images that [`Run::encode`] or [`Run::score`] is to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EncodeOptions {
    /// A source of images, which are resized to the model's size; by default the training data.
    pub data: Option<String>,
    /// A source of their factors, in place of any beside the images.
    pub factors: Option<String>,
}

/// The codes of a data set, a row for each image in its order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// The posterior means, which are the representation.
    pub mean: Matrix,
    /// The logarithms of the posterior variances, which a quantised model does not have.
    pub log_variance: Option<Matrix>,
    /// Each factor's number, or for text its place among the sorted labels. NaN marks a gap.
    pub factors: Matrix<f64>,
    /// The names of those columns.
    pub factor_names: Vec<String>,
}

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Npz,
    Csv,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        files::format_of(
            path,
            &[("npy", Self::Npy), ("npz", Self::Npz), ("csv", Self::Csv)],
        )
    }
}

impl Run {
    /// Encodes every image of a data set.
    pub fn encode(&self, options: &EncodeOptions, context: &Context) -> Result<Encoded> {
        context.install(|| {
            let data = self.images(options, context)?;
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
            })
        })
    }

    /// Encodes like [`Self::encode`], and writes the result to `out`.
    ///
    /// A `.npy` or `.csv` file holds the means. A `.npz` file holds `mean`, and `log_variance` and
    /// `factors` where there are any.
    pub fn encode_to(
        &self,
        out: impl AsRef<Path>,
        options: &EncodeOptions,
        context: &Context,
    ) -> Result<Encoded> {
        let out = out.as_ref();
        let format = Format::of(out)?;
        // Encoding new data needs no configuration, so a missing one is no error here.
        let config = self.config().ok();
        let trained_on = config
            .iter()
            .flat_map(|config| [Some(config.data()), config.settings.text(FACTORS)]);
        let sources = trained_on.chain([options.data.as_deref(), options.factors.as_deref()]);
        sources
            .flatten()
            .try_for_each(|source| files::protect_source(source, out))?;

        let encoded = self.encode(options, context)?;
        files::write_with(out, |file| encoded.write(format, file))?;
        Ok(encoded)
    }

    pub(super) fn images(
        &self,
        options: &EncodeOptions,
        context: &Context,
    ) -> Result<Box<dyn Dataset>> {
        self.warn_if_unfinished(context);
        let factors = options.factors.as_deref();
        match &options.data {
            Some(source) => self.open_data(source, factors, context),
            None => self.training_data(factors, context),
        }
    }

    pub(super) fn encode_rows(
        &self,
        data: &dyn Dataset,
        rows: &[usize],
        context: &Context,
    ) -> Result<Codes> {
        let encode = || self.encode_batches(data, rows, |done| context.advance(done as u64));
        context.stage(Stage::Encoding, 0, rows.len() as u64, encode)
    }

    /// `proceed` hears how many rows are done, and can stop the work.
    pub(super) fn encode_batches(
        &self,
        data: &dyn Dataset,
        rows: &[usize],
        proceed: impl Fn(usize) -> Result<()>,
    ) -> Result<Codes> {
        let zeros = || Array2::zeros((rows.len(), self.latents()));
        let (mut mean, mut log_variance, mut done) = (zeros(), None, 0);
        for batch in rows.chunks(self.batch_size()) {
            let codes = self.model.method.encode(&Images::gather(data, batch));
            let part = s![done..done + batch.len(), ..];
            mean.slice_mut(part).assign(&codes.mean);
            if let Some(found) = &codes.log_variance {
                log_variance
                    .get_or_insert_with(zeros)
                    .slice_mut(part)
                    .assign(found);
            }
            done += batch.len();
            proceed(done)?;
        }
        Ok(Codes { mean, log_variance })
    }
}

impl Encoded {
    fn write(&self, format: Format, file: &mut impl Write) -> io::Result<()> {
        match format {
            Format::Npy => file.write_all(&to_npy(self.mean.view())),
            Format::Npz => {
                let mut members = vec![("mean", to_npy(self.mean.view()))];
                let variances = self.log_variance.iter();
                members.extend(variances.map(|values| ("log_variance", to_npy(values.view()))));
                if !self.factor_names.is_empty() {
                    members.push(("factors", to_npy(self.factors.view())));
                }
                file.write_all(&to_npz(&members))
            }
            Format::Csv => {
                let names: Vec<_> = (0..self.mean.columns()).map(|j| format!("z{j}")).collect();
                writeln!(file, "{}", names.join(","))?;
                (0..self.mean.rows()).try_for_each(|row| {
                    let cells: Vec<_> = self.mean.row(row).iter().map(f32::to_string).collect();
                    writeln!(file, "{}", cells.join(","))
                })
            }
        }
    }
}
