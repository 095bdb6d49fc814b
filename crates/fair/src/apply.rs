//! Fair representations and predictions for new rows, whose attributes need not be known.

use std::io::{self, Write};
use std::path::Path;

use ndarray::{Array2, s};
use unbraid_core::run_files::CONFIG;
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, Matrix, Result, files, outputs};
use unbraid_metrics::Codes;
use unbraid_metrics::linear::Probe;
use unbraid_table::write::npy::{text_to_npy, to_npy};
use unbraid_table::write::{CodeRows, RowFormat};

use super::model::{Fitted, METHODS, Method, NewRows, Representation};
use super::{Input, Model};

const NO_EMBEDDER: &str = "this fit has no method that makes embeddings, such as fair-latent";

/// Which method [`Model::apply`] uses.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// One of [`Model::methods`], which then gives both the decisions and the embeddings. By
    /// default, or with `best`, the [winner](Model::winner) decides and the
    /// [embedder](Model::embedder) gives the embeddings.
    pub method: Option<String>,
    /// Whether `fair-latent` returns all of `z`, attribute included, instead of only the label's
    /// part.
    pub whole: bool,
}

/// A method's results, a row for each row of the input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The method that decided.
    pub method: &'static str,
    /// The method that gave the embeddings. `None` if the fit has none that makes any.
    pub embedder: Option<&'static str>,
    /// The embedder's representation, which has no columns if there is no embedder. LEACE's is in
    /// the input's own units. A method that only predicts leaves the input as it is.
    pub embeddings: Matrix,
    /// The embeddings in double precision, if they are in the input's units and some column needs
    /// it.
    pub precise_embeddings: Option<Matrix<f64>>,
    /// The probability of each of [`Model::classes`], calibrated on the validation rows.
    pub probabilities: Matrix,
    /// The decision. A fair decision is not always the likeliest class.
    pub predicted: Vec<String>,
    /// Each row's id, if the source has ids.
    pub ids: Option<Vec<String>>,
}

impl Model {
    /// Transforms and classifies every row of `input`.
    pub fn apply(
        &self,
        input: &Input,
        options: &ApplyOptions,
        context: &Context,
    ) -> Result<Applied> {
        let (method, fitted) = self.method(options.method.as_deref().unwrap_or("best"))?;
        let embedder = self.embedder_for(options)?;
        if let Some((method, _)) = embedder.filter(|(method, _)| !method.kind.embeds()) {
            let remedy = match self.embedder() {
                Some(other) => format!("leave out --method, or add --method {other}"),
                None => "fit fair-latent or balanced-leace".into(),
            };
            context.monitor.warning(&format!(
                "{} only predicts: the embeddings are the input, with the attribute still in \
                 them. To take it out, {remedy}",
                method.name
            ));
        }
        self.warn_if_uncalibrated(fitted, context);
        unbraid_run::pool::install(context, || {
            let NewRows { rows, embedded, .. } = self.read(input, context)?;
            let scores = fitted.scores(rows.view());
            let learned = |rows| (Matrix::from_array(rows), None);
            let representation = embedder.map(|(_, fitted)| &fitted.representation);
            let (embeddings, precise_embeddings) = match representation {
                None => learned(Array2::zeros((rows.nrows(), 0))),
                Some(Representation::Latent(latent)) if options.whole => {
                    learned(latent.forward(rows.view()))
                }
                Some(Representation::Unchanged) => {
                    let (single, precise) = self.standard.restore(rows, true);
                    (single, precise.map(|_| Matrix::from_array(embedded.values)))
                }
                // The markers of missing values are not restored, since they may reveal the
                // attribute.
                Some(erased @ Representation::Erased(_)) => {
                    (self.standard).restore(erased.of(rows.view()).into_owned(), false)
                }
                Some(other) => learned(other.of(rows.view()).into_owned()),
            };
            let classes = Probe::choose(scores.view()).into_iter();
            Ok(Applied {
                method: method.name,
                embedder: embedder.map(|(method, _)| method.name),
                embeddings,
                precise_embeddings,
                predicted: classes.map(|class| self.classes()[class].clone()).collect(),
                probabilities: Matrix::from_array(fitted.classifier.probabilities(scores)),
                ids: embedded.ids,
            })
        })
    }

    fn embedder_for(&self, options: &ApplyOptions) -> Result<Option<&(&'static Method, Fitted)>> {
        let named = options.method.as_deref().filter(|name| *name != "best");
        let name = named.or(options.whole.then_some(METHODS[0].name));
        let found = name.or(self.embedder()).map(|name| self.method(name));
        match found.transpose()? {
            Some((method, fitted)) if options.whole && fitted.latent().is_none() => Err(
                Error::Setting(format!("--whole is for fair-latent, not {}", method.name)),
            ),
            found => Ok(found),
        }
    }

    pub(super) fn warn_if_uncalibrated(&self, fitted: &Fitted, context: &Context) {
        if !fitted.classifier.is_calibrated() {
            context.monitor.warning(&format!(
                "an earlier version made this fit, so its probabilities are only scores. To \
                 calibrate them, run: unbraid fair fit --config {} --out NEW",
                typed(&self.path.join(CONFIG))
            ));
        }
    }

    /// Maps the embeddings that [`Self::apply`] gave under the same `options` back to the input's
    /// space. For a table, that space has the columns of [`Self::columns`].
    ///
    /// The whole latent vector of `fair-latent` gives the input again. Its label's part gives the
    /// input with every other coordinate at its mean. LEACE's embeddings are in that space already.
    pub fn invert(&self, embeddings: &Codes, options: &ApplyOptions) -> Result<Matrix<f64>> {
        let (method, fitted) =
            (self.embedder_for(options)?).ok_or_else(|| Error::Setting(NO_EMBEDDER.into()))?;
        let width = match &fitted.representation {
            Representation::Latent(latent) if options.whole => latent.widths()[0],
            Representation::Latent(latent) => latent.blocks[0].coordinates.len(),
            Representation::Head(_) => {
                return Err(Error::Setting(format!(
                    "the embeddings of {} cannot be inverted; use fair-latent or balanced-leace",
                    method.name
                )));
            }
            Representation::Erased(_) | Representation::Unchanged => self.width(),
        };
        let given = embeddings.to_f64();
        let (rows, columns) = given.dim();
        if columns != width || rows == 0 {
            return Err(Error::Data(format!(
                "the embeddings of {} have {width} dimensions, but these are {rows} rows of {columns}",
                method.name
            )));
        }
        let Some(latent) = fitted.latent() else {
            return Ok(Matrix::from_array(given));
        };
        let mut z = Array2::zeros((rows, latent.widths()[0]));
        z.slice_mut(s![.., ..width])
            .assign(&given.mapv(|x| x as f32));
        let converted = self.standard.undo(latent.invert(z.view()));
        Ok(Matrix::from_array(
            self.standard.conversions.undo(converted.view(), true),
        ))
    }

    /// The names of the input's dimensions, if it named them. A table has its numbers first, and
    /// then a `COLUMN=LABEL` for each label.
    pub fn columns(&self) -> Option<&[String]> {
        self.record.columns.as_deref()
    }

    /// Like [`Self::apply`], and writes the result to `out`.
    ///
    /// A `.csv` has the ids, `predicted`, a `p(CLASS)` for each class, and the embedding as `z0`, `z1`
    /// and so on. A `.npz` has `embeddings`, `predicted`, `probabilities`, `classes` and `ids`, and a
    /// `.npy` the embeddings.
    pub fn apply_to(
        &self,
        input: &Input,
        out: impl AsRef<Path>,
        options: &ApplyOptions,
        context: &Context,
    ) -> Result<Applied> {
        let out = out.as_ref();
        let format = files::format_of(out, &RowFormat::ALL)?;
        self.protect(Some(input), out)?;
        let applied = self.apply(input, options, context)?;
        if applied.embedder.is_none() && format == RowFormat::Npy {
            let message = format!("{NO_EMBEDDER}; for the decisions, end --out in .csv or .npz");
            return Err(Error::Setting(message));
        }
        // A CSV file is written for its decisions.
        let is_default = options.method.is_none() && !options.whole && format != RowFormat::Csv;
        if is_default && applied.embedder == Some(METHODS[0].name) {
            context.monitor.note(
                "the embedding keeps only what predicts the target; --method balanced-leace keeps the rest \
                 too, but hides the attribute only from linear models",
            );
        }
        if applied.embedder.is_some_and(|name| name.ends_with("leace")) {
            context.monitor.note(
                "this embedding hides the attribute only from linear models; the column 'mlp leak' \
                 of the fit's report says how well others still read it",
            );
        }
        outputs::tell_of_replacing(out, context);
        files::write_with(out, |file| applied.write(format, self.classes(), file))?;
        Ok(applied)
    }
}

impl Applied {
    fn write(
        &self,
        format: RowFormat,
        classes: &[String],
        file: &mut impl Write,
    ) -> io::Result<()> {
        let rows = CodeRows {
            name: "embeddings",
            values: &self.embeddings,
            precise: self.precise_embeddings.as_ref(),
            columns: None,
            ids: self.ids.as_deref(),
        };
        if format == RowFormat::Csv {
            let odds = classes.iter().map(|class| format!("p({class})"));
            let cells = |row: usize| {
                let numbers = self.probabilities.row(row).iter().map(f32::to_string);
                [self.predicted[row].clone()]
                    .into_iter()
                    .chain(numbers)
                    .collect()
            };
            return rows.write_csv(
                ["predicted".into()].into_iter().chain(odds).collect(),
                cells,
                file,
            );
        }
        let text = |cells: &[String]| text_to_npy(cells, &[cells.len()]);
        let members = vec![
            ("predicted", text(&self.predicted)),
            ("probabilities", to_npy(self.probabilities.view())),
            ("classes", text(classes)),
        ];
        rows.write(format, members, file)
    }
}
