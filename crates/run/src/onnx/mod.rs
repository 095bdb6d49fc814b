//! Writes a trained model as ONNX, with its preprocessing in the graph.

mod image;
mod row;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value as Json, json};
use unbraid_core::{Context, Error, FORMAT, Result, files, outputs};
use unbraid_data::Form;
pub use unbraid_learn::onnx::OnnxValue;
use unbraid_learn::onnx::{BATCH, Graph, Type, Value};

use crate::Run;
pub use row::{describe, one_hot};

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
    /// `autoencoder`, `encoder` or `decoder`; or `classifier` for a fair fit.
    pub part: &'static str,
    /// The graph's inputs.
    pub inputs: Vec<OnnxValue>,
    /// The graph's outputs.
    pub outputs: Vec<OnnxValue>,
}

impl OnnxFile {
    /// Describes a finished `graph` that is to be written to `path`, and returns its bytes too.
    #[doc(hidden)]
    pub fn of(
        graph: Graph,
        part: &'static str,
        metadata: &Json,
        path: PathBuf,
    ) -> Result<(Self, Vec<u8>)> {
        let (bytes, [inputs, outputs]) = graph.finish(part, &metadata.to_string());
        if i32::try_from(bytes.len()).is_err() {
            let message = "the model is over ONNX's limit of 2 GB; lower width or hidden";
            return Err(Error::Resources(message.into()));
        }
        let file = Self {
            path,
            part,
            inputs,
            outputs,
        };
        Ok((file, bytes))
    }
}

impl ExportOptions {
    /// Refuses the options that are for images, unless the model takes images.
    #[doc(hidden)]
    pub fn check(&self, takes_images: bool) -> Result<()> {
        if self.fixed_size && !takes_images {
            let message = "--fixed-size is for images, and this model takes a table; leave it out";
            return Err(Error::Setting(message.into()));
        }
        Ok(())
    }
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
        options.check(self.image_shape().is_some())?;
        self.warn_if_unfinished(context);
        let metadata = self.export_metadata();
        let build = |(part, halves): (&'static str, [bool; 2])| {
            let path = match halves {
                [true, true] => out.to_owned(),
                _ => out.with_extension(format!("{part}.onnx")),
            };
            let (file, bytes) = OnnxFile::of(self.graph(halves, options), part, &metadata, path)?;
            if file.path != out {
                outputs::protect_side_file(&file.path, &bytes, out)?;
            }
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
        match self.form() {
            Form::Row(schema) => schema.labels(),
            Form::Image(_) => Vec::new(),
        }
    }

    /// Declares the model's inputs in `graph`, and returns their codes' means and log variances.
    #[doc(hidden)]
    pub fn export_codes<'g>(
        &self,
        graph: &'g Graph,
        options: &ExportOptions,
    ) -> (Value<'g>, Option<Value<'g>>) {
        let input = &self.model.input;
        self.model.method.export_encoder(match &input.form {
            Form::Image(shape) => {
                image::input(graph, *shape, input.preparation, options.fixed_size)
            }
            Form::Row(schema) => row::input(graph, schema),
        })
    }

    fn graph(&self, [encodes, decodes]: [bool; 2], options: &ExportOptions) -> Graph {
        let (graph, input) = (Graph::default(), &self.model.input);
        let axes = [BATCH, Ok(self.latents())];
        let codes = if encodes {
            let (mean, log_variance) = self.export_codes(&graph, options);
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
    #[doc(hidden)]
    pub fn export_metadata(&self) -> Json {
        let input = &self.model.input;
        let mut metadata = match &input.form {
            Form::Image(shape) => {
                json!({"format": FORMAT, "image": shape, "preparation": input.preparation})
            }
            Form::Row(schema) => describe(schema),
        };
        metadata["step"] = self.step().into();
        metadata
    }
}
