//! Writes a trained model as ONNX, with its preprocessing in the graph.

mod image;
mod row;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;
use unbraid_core::{Context, Error, FORMAT, Result, files, outputs};
use unbraid_data::Form;
pub use unbraid_learn::onnx::OnnxValue;
use unbraid_learn::onnx::{BATCH, Graph, Type};

use crate::Run;

/// Settings of [`Run::export`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Whether the graph takes images of the model's size only. It then leaves out the resizing,
    /// whose double precision some runtimes lack.
    pub fixed_size: bool,
}

/// One of the files that [`Run::export`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OnnxFile {
    /// Where it is.
    #[serde(serialize_with = "files::lossy")]
    pub path: PathBuf,
    /// `autoencoder`, `encoder` or `decoder`.
    pub part: &'static str,
    /// The graph's inputs.
    pub inputs: Vec<OnnxValue>,
    /// The graph's outputs.
    pub outputs: Vec<OnnxValue>,
}

impl Run {
    /// Writes the whole autoencoder to `out`, such as `model.onnx`, and its halves beside it as
    /// `model.encoder.onnx` and `model.decoder.onnx`. An existing `out` is replaced, but an
    /// unrelated file with the name of a half is not.
    pub fn export(
        &self,
        out: impl AsRef<Path>,
        options: &ExportOptions,
        context: &Context,
    ) -> Result<Vec<OnnxFile>> {
        let out = out.as_ref();
        files::format_of(out, &[("onnx", ())])?;
        self.protect(out, &[])?;
        if options.fixed_size && self.image_shape().is_none() {
            let message = "--fixed-size is for images, and this model takes a table; leave it out";
            return Err(Error::Setting(message.into()));
        }
        self.warn_if_unfinished(context);
        let metadata = self.metadata();
        let build = |(part, halves): (&'static str, [bool; 2])| {
            let path = match halves {
                [true, true] => out.to_owned(),
                _ => out.with_extension(format!("{part}.onnx")),
            };
            let (bytes, [takes, gives]) = self.graph(halves, options).finish(part, &metadata);
            if i32::try_from(bytes.len()).is_err() {
                let message = "the model is over ONNX's limit of 2 GB; lower width or hidden";
                return Err(Error::Resources(message.into()));
            }
            if path != out {
                outputs::protect_side_file(&path, &bytes, out)?;
            }
            let file = OnnxFile {
                path,
                part,
                inputs: takes,
                outputs: gives,
            };
            Ok((file, bytes))
        };
        let parts = [
            ("autoencoder", [true, true]),
            ("encoder", [true, false]),
            ("decoder", [false, true]),
        ];
        let built = parts.into_iter().map(build).collect::<Result<Vec<_>>>()?;
        let write =
            |(file, bytes): (OnnxFile, Vec<u8>)| files::write(&file.path, &bytes).map(|()| file);
        built.into_iter().map(write).collect()
    }

    /// Each categorical column with the labels that the model holds, which an exported file
    /// reveals.
    pub fn labels(&self) -> Vec<(&str, &[String])> {
        let Form::Row(schema) = self.form() else {
            return Vec::new();
        };
        let categories = schema.categories();
        categories
            .map(|(name, category)| (name, &category.labels[..]))
            .collect()
    }

    fn graph(&self, [encodes, decodes]: [bool; 2], options: &ExportOptions) -> Graph {
        let (graph, input) = (Graph::default(), &self.model.input);
        let axes = [BATCH, Ok(self.latents())];
        let codes = if encodes {
            let inputs = match &input.form {
                Form::Image(shape) => {
                    image::input(&graph, *shape, input.preparation, options.fixed_size)
                }
                Form::Row(schema) => row::input(&graph, schema),
            };
            let (mean, log_variance) = self.model.method.export_encoder(inputs);
            graph.output("mean", mean, &axes);
            log_variance.inspect(|&values| graph.output("log_variance", values, &axes));
            mean
        } else {
            graph.input("codes", Type::F32, &axes)
        };
        if decodes {
            let outputs = self.model.method.export_decoder(codes);
            match &input.form {
                Form::Image(shape) => image::output(outputs, *shape, input.preparation),
                Form::Row(schema) => row::output(outputs, schema),
            }
        }
        graph
    }

    /// JSON metadata that tells a user of the ONNX file how to fill its inputs.
    fn metadata(&self) -> String {
        let (input, step) = (&self.model.input, self.step());
        let metadata = match &input.form {
            Form::Image(shape) => {
                json!({"format": FORMAT, "step": step, "image": shape, "preparation": input.preparation})
            }
            Form::Row(schema) => json!({
                "format": FORMAT,
                "step": step,
                "numbers": Vec::from_iter(schema.numbers().map(|(name, _)| name)),
                "categories": Vec::from_iter(schema.categories().map(|(name, _)| name)),
                "labels": Vec::from_iter(schema.categories().map(|(_, category)| &category.labels)),
            }),
        };
        metadata.to_string()
    }
}
