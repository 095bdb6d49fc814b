//! `model.safetensors` of a fair fit: every fitted method, and what counterfactuals need.

pub(super) mod arrays;
mod classifier;
mod conversion;
mod encoder;
pub(crate) mod guide;
mod latent;
mod method;
mod standard;
mod steering;
pub(crate) mod table;
pub(crate) mod trees;

use std::path::{Path, PathBuf};

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use unbraid_core::run_files::{CONFIG, MODEL};
use unbraid_core::suggest::unknown;
use unbraid_core::text::{quoted, typed};
use unbraid_core::{Context, Error, Result, outputs};
use unbraid_data::Dataset;
use unbraid_learn::{Arrays, Isa, MismatchedArray};
use unbraid_metrics::Codes;
use unbraid_run::folder::{self, tensors};
use unbraid_run::{Run, hardware};

use super::labels::Variables;
pub(super) use classifier::{Classifier, Scorer, softmax};
pub(super) use conversion::Conversions;
pub(super) use encoder::{ENCODER, Embedded, copy_encoder, embed};
use guide::Guide;
pub(super) use latent::{Block, Latent, Rotation};
pub(super) use method::{Fitted, Kind, METHODS, Method, Representation};
pub(super) use standard::Standardiser;
pub use steering::Move;
use table::TableForm;
pub(super) use trees::Trees;

const REMEDY: &str = "restore it from a copy, or repeat the fit in a new folder with --config";

/// The header of the file.
#[derive(Serialize, Deserialize)]
pub(super) struct ModelHeader {
    #[serde(flatten)]
    pub design: Variables,
    pub methods: Vec<String>,
    pub winner: String,
    /// The method whose embeddings are the default. Older fits do not name one.
    #[serde(default)]
    pub embedder: Option<String>,
    /// The columns, if the fit was made on a raw table.
    #[serde(default)]
    pub table: Option<TableForm>,
    /// The embedding's columns, if its table named them.
    pub columns: Option<Vec<String>>,
    /// Empty in a file of format 1.
    #[serde(default)]
    pub conversions: Conversions,
    /// Whether the fit's folder holds a copy of a run's model.
    pub has_encoder: bool,
}

/// The methods that [`fit`](super::fit()) left in a folder, which may have moved.
pub struct Model {
    pub(super) path: PathBuf,
    pub(super) record: ModelHeader,
    pub(super) standard: Standardiser,
    pub(super) fitted: Vec<(&'static Method, Fitted)>,
    /// Present if `fair-latent` was fitted, unless that was on a raw table.
    pub(super) guide: Option<Guide>,
    pub(super) encoder: Option<Run>,
}

/// New rows for a [`Model`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input<'a> {
    /// A source of what the fit was given: embeddings, a table, or the data that its run encodes.
    Source(&'a str),
    /// A source of embeddings, even if the fit has a run.
    Embeddings(&'a str),
    /// Embeddings in memory.
    Codes(Codes<'a>),
}

/// An [`Input`] that has been read.
pub(super) struct NewRows {
    /// The standardised embeddings.
    pub rows: Array2<f32>,
    /// The embeddings as they were read.
    pub embedded: Embedded,
    /// The table or the pictures that they were made from, if the input was not embeddings.
    pub data: Option<Box<dyn Dataset>>,
}

impl Model {
    /// Whether the folder `path` is that of a fit, finished or not.
    pub fn is_in(path: impl AsRef<Path>) -> bool {
        folder::is_fair_fit(path.as_ref())
    }

    /// Loads the fit in the folder `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, file) = (path.as_ref(), path.as_ref().join(MODEL));
        let reason = match (folder::is_fair_fit(path), file.exists()) {
            (true, false) => format!(
                "its fit is not finished; run: unbraid fair fit --resume {}",
                typed(path)
            ),
            (false, _) if !path.exists() => "it does not exist; check the path".into(),
            (false, exists) if !exists || path.join(CONFIG).exists() => {
                "give the folder that `unbraid fair fit` made".into()
            }
            _ => {
                let (record, arrays) = tensors::read(&file, REMEDY)?;
                return Self::new(path, record, &arrays, hardware::isa()?);
            }
        };
        let path = path.display();
        Err(Error::Data(format!("'{path}' holds no fair fit: {reason}")))
    }

    pub(super) fn new(path: &Path, record: ModelHeader, arrays: &Arrays, isa: Isa) -> Result<Self> {
        let damaged = |detail: &dyn std::fmt::Display| Error::Damaged {
            path: path.join(MODEL),
            detail: format!("{detail}; {REMEDY}"),
        };
        let mismatched = |error: MismatchedArray| damaged(&error);
        let mut standard =
            Standardiser::load(arrays, record.conversions.clone()).map_err(mismatched)?;
        standard.fills_missing = record.table.is_some();
        let (design, width) = (&record.design, standard.standardised_width());
        let fits = |group: &Vec<usize>| {
            let mut classes = group.iter().zip(&design.attributes);
            group.len() == design.attributes.len() && classes.all(|(&k, s)| k < s.labels.len())
        };
        let columns_fit = record
            .columns
            .iter()
            .all(|names| names.len() == standard.width());
        let table_fits = (record.table.iter()).all(|table| table.is_sound(standard.width()));
        if !design.groups.iter().all(fits) || !columns_fit || !table_fits {
            return Err(damaged(&"its header contradicts itself"));
        }
        let known = METHODS.iter();
        let fitted = known.filter(|method| record.methods.iter().any(|name| name == method.name));
        let fitted = fitted.map(|method| {
            let own = arrays::below(arrays, method.name);
            let fitted = Fitted::load(method, &own, width, design, isa).map_err(mismatched)?;
            Ok((method, fitted))
        });
        let fitted = fitted.collect::<Result<Vec<_>>>()?;
        let encoder = record.has_encoder.then(|| Run::open(path.join(ENCODER)));
        let encoder = encoder.transpose()?;
        if encoder.as_ref().is_some_and(|run| run.latents() != width) {
            return Err(damaged(&"the model in its folder 'encoder' is another one"));
        }
        let latent = fitted.iter().find_map(|(_, fitted)| fitted.latent());
        let latent = latent.filter(|_| record.table.is_none());
        let guide = latent.map(|latent| Guide::load(arrays, latent, design, encoder.as_ref(), isa));
        Ok(Self {
            path: path.to_owned(),
            guide: guide.transpose().map_err(mismatched)?,
            record,
            standard,
            fitted,
            encoder,
        })
    }

    /// The names of the fitted methods.
    pub fn methods(&self) -> Vec<&'static str> {
        self.fitted.iter().map(|(method, _)| method.name).collect()
    }

    /// The one that did best on the validation rows, whose decisions are the default.
    pub fn winner(&self) -> &str {
        &self.record.winner
    }

    /// The method whose embeddings are the default. `None` if no fitted method makes any.
    pub fn embedder(&self) -> Option<&'static str> {
        let embedders = || {
            self.fitted
                .iter()
                .filter(|(method, _)| method.kind.embeds())
        };
        let is_named = |name: &&str| {
            self.record
                .embedder
                .as_deref()
                .is_none_or(|own| own == *name)
        };
        embedders().map(|(method, _)| method.name).find(is_named)
    }

    /// The columns that it takes, if the fit was made on a raw table.
    pub fn features(&self) -> Option<Vec<&str>> {
        let columns = &self.record.table.as_ref()?.schema.columns;
        Some(columns.iter().map(|column| &*column.name).collect())
    }

    /// The labels of the target's classes.
    pub fn classes(&self) -> &[String] {
        &self.record.design.target.labels
    }

    /// The dimensions of an embedding.
    pub fn width(&self) -> usize {
        self.standard.width()
    }

    pub(super) fn method(&self, name: &str) -> Result<&(&'static Method, Fitted)> {
        let name = if name == "best" { self.winner() } else { name };
        let found = self.fitted.iter().find(|(method, _)| method.name == name);
        let names = || METHODS.iter().map(|method| method.name);
        found.ok_or_else(|| {
            Error::Setting(match names().any(|known| known == name) {
                true => format!(
                    "{name} was not fitted here; this fit has {}",
                    quoted(self.methods())
                ),
                false => unknown("method", name, names().chain(["best"])),
            })
        })
    }

    pub(super) fn read(&self, input: &Input, context: &Context) -> Result<NewRows> {
        let (mut embedded, data) = match (input, &self.encoder, &self.record.table) {
            (Input::Source(source), Some(run), _) => {
                let (embedded, data) = embed(run, Some(source), None, context)?;
                (embedded, Some(data))
            }
            (Input::Source(source), _, Some(form)) => {
                let table = form.read(source, context)?;
                (Embedded::of_table(&table), Some(Box::new(table) as _))
            }
            (Input::Source(source) | Input::Embeddings(source), ..) => (
                unbraid_table::read_model_codes(source, context)?.into(),
                None,
            ),
            (Input::Codes(codes), ..) => (codes.to_f64().into(), None),
        };
        let place = match input {
            Input::Source(source) | Input::Embeddings(source) => format!("'{source}'"),
            Input::Codes(_) => "the input".into(),
        };
        let renamed = embedded.conform(self.width(), self.record.columns.as_deref(), &place)?;
        let rows = self.standard.apply(embedded.values.view(), &place)?;
        let strays =
            Standardiser::strays(rows.view(), &place).filter(|_| self.record.table.is_none());
        for warning in renamed.into_iter().chain(strays) {
            context.monitor.warning(&warning);
        }
        Ok(NewRows {
            rows,
            embedded,
            data,
        })
    }

    /// Refuses an output that would replace the input, or a table that was fitted on.
    pub(super) fn protect(&self, input: Option<&Input>, out: &Path) -> Result<()> {
        let mut sources = unbraid_core::run_files::sources_to_protect(&self.path, out)?;
        if let Some(&(Input::Source(source) | Input::Embeddings(source))) = input {
            sources.push(source.into());
        }
        (self.encoder.iter()).try_for_each(|run| run.protect(out, &[]))?;
        outputs::protect(out, sources.iter().map(String::as_str))
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Model");
        fields.field("path", &self.path).finish_non_exhaustive()
    }
}
