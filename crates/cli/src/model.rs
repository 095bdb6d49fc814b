//! `unbraid encode`, `decode` and `export`: their arguments, and their results.

use std::path::PathBuf;

use serde_json::{Map, json};
use unbraid::{Context, EncodeOptions, ExportOptions, FORMAT, OnnxFile, OnnxValue, Result, Run};

use crate::args::{Labelling, key_and_value};
use crate::output::{Output, row};

#[derive(clap::Args)]
pub struct Encode {
    /// The run folder
    run: PathBuf,

    /// Images or a table, which are prepared as in training [default: the training data]
    data: Option<String>,

    /// Their factors, to store beside the codes in a .npz
    #[arg(long, value_name = "SOURCE")]
    factors: Option<String>,

    #[command(flatten)]
    labelling: Labelling,

    /// Read the images another way: axes, pixel_range, fit or factor_sizes; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// A .csv for ids and means, a .npy for the means, or a .npz for all that is known
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct Decode {
    /// The run folder
    run: PathBuf,

    /// A table with a code in each row, such as encode writes
    codes: String,

    /// For images a new folder, a .png, .npy or .npz; for a table a .csv, .npz or .npy
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct Export {
    /// The run folder
    run: PathBuf,

    /// The whole model, such as model.onnx; model.encoder.onnx and model.decoder.onnx go beside it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Take images of the model's size only, for runtimes without double precision
    #[arg(long)]
    fixed_size: bool,
}

pub fn encode(args: Encode, context: &Context) -> Result<Output> {
    let mut options = EncodeOptions::default();
    options.data = args.data;
    options.factors = args.factors;
    options.settings = [args.labelling.settings(), args.set].concat();
    let encoded = Run::open(args.run)?.encode_to(&args.out, &options, context)?;
    let (rows, latents, out) = (
        encoded.mean.rows(),
        encoded.mean.columns(),
        args.out.to_string_lossy(),
    );
    let record = json!({
        "format": FORMAT,
        "out": out,
        "rows": rows,
        "latents": latents,
        "factor_names": encoded.factor_names,
    });
    Ok(Output::record(
        format!("wrote {rows} codes of {latents} latents to {out}"),
        &record,
    ))
}

pub fn decode(args: Decode, context: &Context) -> Result<Output> {
    let run = Run::open(args.run)?;
    let (rows, out) = (
        run.decode_to(&args.codes, &args.out, context)?,
        args.out.to_string_lossy(),
    );
    let noun = if run.image_shape().is_some() {
        "images"
    } else {
        "rows"
    };
    let record = json!({"format": FORMAT, "out": out, "rows": rows});
    Ok(Output::record(
        format!("wrote {rows} {noun} to {out}"),
        &record,
    ))
}

pub fn export(args: Export, context: &Context) -> Result<Output> {
    let mut options = ExportOptions::default();
    options.fixed_size = args.fixed_size;
    let run = Run::open(args.run)?;
    let files = run.export(&args.out, &options, context)?;
    let (mut lines, mut labels) = (Vec::from_iter(files.iter().map(signature)), Map::new());
    for (column, held) in run.labels() {
        lines.push(row(
            "holds labels",
            format!("{column}: {}", held.join(", ")),
        ));
        labels.insert(column.into(), held.into());
    }
    Ok(Output::record(
        lines.join("\n"),
        &json!({"format": FORMAT, "files": files, "labels": labels}),
    ))
}

fn signature(file: &OnnxFile) -> String {
    let value = |value: &OnnxValue| {
        let axis = |len: &Option<usize>| len.map_or("any".into(), |len| len.to_string());
        let shape = Vec::from_iter(value.shape.iter().map(axis)).join(", ");
        format!("{}: {} [{shape}]", value.name, value.dtype)
    };
    let mut rows = vec![row(file.part, file.path.display())];
    rows.extend(file.inputs.iter().map(|input| row("  takes", value(input))));
    rows.extend(
        file.outputs
            .iter()
            .map(|output| row("  gives", value(output))),
    );
    rows.join("\n")
}
