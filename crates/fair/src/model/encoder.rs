//! Embeddings, from a table or from one of our runs.

use std::collections::HashSet;
use std::path::Path;

use ndarray::{Array2, Axis};
use unbraid_core::run_files::{CONFIG, MODEL};
use unbraid_core::text::quoted;
use unbraid_core::{Context, Error, Result, files};
use unbraid_data::Dataset;
use unbraid_run::model::Encoder;
use unbraid_run::{EncodeOptions, Run};

/// The folder of a fit that holds a copy of the run's model.
pub(crate) const ENCODER: &str = "encoder";

pub(crate) struct Embedded {
    pub values: Array2<f64>,
    /// The columns' names, if their table has any.
    pub names: Option<Vec<String>>,
    pub ids: Option<Vec<String>>,
}

impl From<Array2<f64>> for Embedded {
    fn from(values: Array2<f64>) -> Self {
        let (names, ids) = (None, None);
        Self { values, names, ids }
    }
}

impl From<unbraid_table::Codes> for Embedded {
    fn from(codes: unbraid_table::Codes) -> Self {
        Self {
            values: codes.values.into_f64(),
            names: codes.names,
            ids: codes.ids,
        }
    }
}

impl Embedded {
    /// Matches the columns to those of training: by name if it has all the `names`, and otherwise
    /// by position. Returns a warning if both have names but none match.
    pub fn conform(
        &mut self,
        width: usize,
        names: Option<&[String]>,
        place: &str,
    ) -> Result<Option<String>> {
        let find = |name: &String| self.names.as_ref()?.iter().position(|own| own == name);
        let found = Vec::from_iter(names.into_iter().flatten().map(find));
        let (rows, columns) = self.values.dim();
        match found.iter().flatten().count() {
            count if count == width && !self.continues(names.unwrap_or_default()) => {
                let order = Vec::from_iter(found.into_iter().flatten());
                self.values = self.values.select(Axis(1), &order);
            }
            0 if rows > 0 && columns == width => {
                return Ok(names.zip(self.names.as_ref()).map(|(names, own)| {
                    format!(
                        "{place} has none of the fit's column names, so its columns are taken in \
                         order: '{}' as '{}', and so on",
                        own[0], names[0]
                    )
                }));
            }
            // A single embedding that was saved as a vector is read as a column, so transpose it.
            0 if (rows, columns) == (width, 1) => {
                self.values = self.values.t().to_owned();
                self.ids = None;
            }
            count if count == 0 || count == width => {
                return Err(Error::Data(format!(
                    "the fit's embeddings have {width} dimensions, but {place} has {rows} rows of \
                     {columns}; use the same encoder as in training, with a row for each sample"
                )));
            }
            _ => {
                let lacking = names
                    .into_iter()
                    .flatten()
                    .filter(|name| find(name).is_none());
                return Err(Error::Data(format!(
                    "the fit's embeddings have {width} dimensions, of which {place} lacks {}; \
                     use the same encoder and columns as in training",
                    quoted(lacking)
                )));
            }
        }
        Ok(None)
    }

    /// Whether it continues a numbered series of `names`, such as `z10` after `z9`, as a wider
    /// encoder's table would.
    fn continues(&self, names: &[String]) -> bool {
        fn stem(name: &str) -> Option<&str> {
            Some(name.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|stem| *stem != name)
        }
        let stems = HashSet::<_>::from_iter(names.iter().filter_map(|name| stem(name)));
        let mut others = self
            .names
            .iter()
            .flatten()
            .filter(|own| !names.contains(own));
        others.any(|own| stem(own).is_some_and(|stem| stems.contains(stem)))
    }
}

/// Encodes `data`, by default the run's training data. Returns the codes and the opened data set.
pub(crate) fn embed(
    run: &Run,
    data: Option<&str>,
    factors: Option<&str>,
    context: &Context,
) -> Result<(Embedded, Box<dyn Dataset>)> {
    let mut options = EncodeOptions::default();
    options.data = data.map(String::from);
    options.factors = factors.map(String::from);
    let data = run.data(&options, context)?.dataset;
    let rows = Vec::from_iter(0..data.len());
    let embedded = Embedded {
        values: run
            .encode_rows(&*data, &rows, context)?
            .mean
            .mapv(f64::from),
        names: None,
        ids: data.ids().map(<[String]>::to_vec),
    };
    Ok((embedded, data))
}

/// Copies the run's model into the fit's folder, so that the fit still works if either is moved or
/// the run is deleted.
pub(crate) fn copy_encoder(run: &Run, fit: &Path) -> Result<()> {
    let files = [MODEL, CONFIG].map(|name| (name, run.path().join(name)));
    for (name, path) in files.iter().filter(|(_, path)| path.exists()) {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        files::write(&fit.join(ENCODER).join(name), &bytes)?;
    }
    Ok(())
}
