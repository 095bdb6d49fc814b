//! Writes a fit's classifier as ONNX, from the raw input to the decision.

use std::path::Path;

use serde_json::json;
use unbraid_core::{Context, FORMAT, Result, files, outputs};
use unbraid_data::Schema;
use unbraid_learn::onnx::{BATCH, Graph, Type, Value, beside};
use unbraid_run::onnx::{describe, one_hot};
use unbraid_run::{ExportOptions, OnnxFile, Run};

use crate::Model;

impl Model {
    /// Writes the classifier of `method`, by default the winner, to `out`. The graph takes what the
    /// fit took, and gives `predicted` and `probabilities`.
    pub fn export(
        &self,
        out: impl AsRef<Path>,
        method: Option<&str>,
        options: &ExportOptions,
        context: &Context,
    ) -> Result<OnnxFile> {
        let out = out.as_ref();
        files::format_of(out, &[("onnx", ())])?;
        self.protect(None, out)?;
        options.check(self.encoder.as_ref().and_then(Run::image_shape).is_some())?;
        let (method, fitted) = self.method(method.unwrap_or("best"))?;
        self.warn_if_uncalibrated(fitted, context);
        let graph = Graph::default();
        let (values, mut metadata) = match (&self.encoder, &self.record.table) {
            (Some(run), _) => (run.export_codes(&graph, options).0, run.export_metadata()),
            (_, Some(table)) => (expanded(&graph, &table.schema), describe(&table.schema)),
            _ => {
                let needs_doubles = !self.standard.conversions.is_empty();
                let kind = if needs_doubles { Type::F64 } else { Type::F32 };
                let values = graph.input("embeddings", kind, &[BATCH, Ok(self.width())]);
                (
                    values,
                    json!({"format": FORMAT, "columns": self.record.columns}),
                )
            }
        };
        let seen = fitted.representation.export(self.standard.export(values));
        let [scores, probabilities] = fitted.classifier.export(seen);
        let decisions = scores.best("ArgMax", 1).reshape(&[-1]);
        let predicted = graph
            .texts(self.classes().into())
            .op("Gather", &[decisions]);
        graph.output("predicted", predicted, &[BATCH]);
        graph.output(
            "probabilities",
            probabilities,
            &[BATCH, Ok(self.classes().len())],
        );
        metadata["method"] = method.name.into();
        metadata["classes"] = self.classes().into();
        let (file, bytes) = OnnxFile::of(graph, "classifier", &metadata, out.to_owned())?;
        outputs::tell_of_replacing(out, context);
        files::write(out, &bytes)?;
        Ok(file)
    }

    /// Each categorical column with the labels that the model holds, which an exported file
    /// reveals.
    pub fn labels(&self) -> Vec<(&str, &[String])> {
        let own = self.record.table.as_ref().map(|table| &table.schema);
        own.or(self.schema()).map_or(Vec::new(), Schema::labels)
    }
}

/// Declares `numbers` and `categories`, and returns them [expanded](crate::model::table::expand).
fn expanded<'g>(graph: &'g Graph, schema: &Schema) -> Value<'g> {
    let count = schema.numbers().count();
    let numbers = (count > 0).then(|| graph.input("numbers", Type::F64, &[BATCH, Ok(count)]));
    let blocks = one_hot(graph, schema).map(|blocks| blocks.cast(Type::F64));
    beside(&Vec::from_iter(numbers.into_iter().chain(blocks)))
}
