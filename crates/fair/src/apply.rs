//! Fair representations and predictions for new rows, whose attributes need not be known.

use std::io::{self, Write};
use std::path::Path;

use ndarray::{Array2, Axis};
use unbraid_core::{Context, Error, Matrix, Result, files, outputs};
use unbraid_metrics::linear::Probe;
use unbraid_table::write::npy::{text_to_npy, to_npy};
use unbraid_table::write::{CodeRows, RowFormat};

use super::model::Representation;
use super::{Input, Model};

/// Which method [`Model::apply`] uses.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApplyOptions {
    /// One of [`Model::methods`], or `best`. The default is `fair-latent`; if that was not fitted,
    /// the first LEACE method, or else the first method.
    pub method: Option<String>,
    /// Whether `fair-latent` returns all of `z`, attribute included, instead of only the label's
    /// part.
    pub whole: bool,
}

/// A method's results, a row for each row of the input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The method.
    pub method: &'static str,
    /// The representation that the method's classifier sees. LEACE's is in the input's own units,
    /// and `probe` and `reweighting` leave the input as it is.
    pub embeddings: Matrix,
    /// The embeddings in double precision, if they are in the input's units and some column needs
    /// it.
    pub precise_embeddings: Option<Matrix<f64>>,
    /// The probability of each of [`Model::classes`].
    pub probabilities: Matrix,
    /// The likeliest class.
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
        let first = (self.erasers().chain(self.methods()).next()).unwrap_or_default();
        let (method, fitted) = self.method(options.method.as_deref().unwrap_or(first))?;
        if options.whole && fitted.latent().is_none() {
            let message = format!("--whole is for fair-latent, not {}", method.name);
            return Err(Error::Setting(message));
        }
        if options.method.is_none() && method.name != self.winner() {
            context.monitor.note(&format!(
                "this is {}; {} predicted better on the validation rows, and --method best takes that",
                method.name,
                self.winner()
            ));
        }
        if matches!(fitted.representation, Representation::Unchanged) {
            let remedy = match self.erasers().next() {
                Some(other) => format!("add --method {other}"),
                None => "fit fair-latent or balanced-leace".into(),
            };
            context.monitor.warning(&format!(
                "{} only predicts: the embeddings are the input, with the attribute still in \
                 them. To take it out, {remedy}",
                method.name
            ));
        }
        unbraid_run::pool::install(context, || {
            let (rows, given) = self.read(input, context)?;
            let seen = fitted.representation.of(rows.view());
            let logits = fitted.classifier.logits(seen.view());
            let learned = |rows| (Matrix::from_array(rows), None);
            let (embeddings, precise_embeddings) = match &fitted.representation {
                Representation::Latent(latent) if options.whole => {
                    learned(latent.forward(rows.view()))
                }
                Representation::Latent(_) | Representation::Head(_) => learned(seen.into_owned()),
                Representation::Unchanged => {
                    let (single, precise) = self.standard.restore(seen.into_owned(), true);
                    (single, precise.map(|_| Matrix::from_array(given.values)))
                }
                // The markers of missing values are not restored, since they may reveal the
                // attribute.
                Representation::Erased(_) => self.standard.restore(seen.into_owned(), false),
            };
            let classes = Probe::choose(logits.view()).into_iter();
            Ok(Applied {
                method: method.name,
                embeddings,
                precise_embeddings,
                predicted: classes.map(|class| self.classes()[class].clone()).collect(),
                probabilities: Matrix::from_array(softmax(logits)),
                ids: given.ids,
            })
        })
    }

    /// The fitted methods that are meant to take the attribute out.
    fn erasers(&self) -> impl Iterator<Item = &'static str> {
        self.methods().into_iter().filter(|name| {
            (self.method(name)).is_ok_and(|(_, fitted)| {
                matches!(
                    fitted.representation,
                    Representation::Latent(_) | Representation::Erased(_)
                )
            })
        })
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
        self.protect(input, out)?;
        let applied = self.apply(input, options, context)?;
        if options.method.is_none() && !options.whole && applied.method == "fair-latent" {
            context.monitor.note(
                "the embedding keeps only what predicts the target; that of balanced-leace keeps all but the attribute",
            );
        }
        outputs::tell_of_replacing(out, context);
        files::write_with(out, |file| applied.write(format, self.classes(), file))?;
        Ok(applied)
    }
}

fn softmax(mut logits: Array2<f32>) -> Array2<f32> {
    for mut row in logits.axis_iter_mut(Axis(0)) {
        let top = row.fold(f32::MIN, |top, &logit| top.max(logit));
        row.mapv_inplace(|logit| (logit - top).exp());
        row /= row.sum();
    }
    logits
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
