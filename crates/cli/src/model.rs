//! The commands that use a trained model, such as `unbraid encode`, `traverse` and `report`.

use std::path::PathBuf;

use serde_json::{Map, json};
use unbraid::{
    Context, EncodeOptions, ExportOptions, OnnxFile, ReportOptions, Result, Run, TraverseOptions,
    fair,
};

use crate::flags::{Labelling, Privacy, key_and_value};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Encode {
    /// The run folder
    run: PathBuf,

    /// Images or a table, which are prepared as in training [default: the training data]
    data: Option<String>,

    /// A table of their factors, to store with the codes in a .npz
    #[arg(long, value_name = "SOURCE")]
    factors: Option<String>,

    #[command(flatten)]
    labelling: Labelling,

    /// Change how the images are read: axes, pixel_range, fit or factor_sizes; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// A .csv for ids and means, a .npy for the means, or a .npz that adds the variances and
    /// factors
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
    /// The run folder, or the folder of a fair fit
    run: PathBuf,

    /// The file for the whole model, such as model.onnx; for a run, model.encoder.onnx and
    /// model.decoder.onnx are written next to it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Accept only images of the model's size, for runtimes without double precision
    #[arg(long)]
    fixed_size: bool,

    /// The method of a fair fit to export [default: the winner]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
}

#[derive(clap::Args)]
pub struct Traverse {
    /// The run folder
    pub run: PathBuf,

    /// Flows to follow: 'scale', 'scale:4,rotation:4' for one after another, or 'scale+hue' for
    /// both at once; may be repeated
    #[arg(long, value_name = "FLOWS")]
    pub flow: Vec<String>,

    /// The picture, folder or array to start from [default: the run's own images]
    #[arg(long, value_name = "SOURCE")]
    pub image: Option<String>,

    /// Change how --image is read, such as fit=stretch; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, requires = "image")]
    pub set: Vec<(String, String)>,

    /// A .png, or a .gif for images and a .csv for a table [default: both, in the run folder]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct NameFlows {
    /// The run folder
    run: PathBuf,

    /// A flow and its new name, such as flow_0=turn; `unbraid traverse` draws what each flow does
    #[arg(value_name = "FLOW=NAME", value_parser = flow_and_name, required = true)]
    names: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub struct Report {
    /// The run folder
    run: PathBuf,

    #[command(flatten)]
    privacy: Privacy,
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
        "out": out,
        "rows": rows,
        "latents": latents,
        "factor_names": encoded.factor_names,
    });
    Ok(Output::of_keys(
        format!("wrote {rows} codes of {latents} latents to {out}"),
        [record],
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
    let record = json!({"out": out, "rows": rows});
    Ok(Output::of_keys(
        format!("wrote {rows} {noun} to {out}"),
        [record],
    ))
}

pub fn export(args: Export, context: &Context) -> Result<Output> {
    let mut options = ExportOptions::default();
    options.fixed_size = args.fixed_size;
    let output = |files: &[OnnxFile], labels: Vec<(&str, &[String])>| {
        let document = OnnxFile::document(files, &labels);
        let labels = labels
            .into_iter()
            .map(|(column, held)| (column.into(), held.into()));
        Output::of_keys(
            document,
            [json!({"files": files, "labels": Map::from_iter(labels)})],
        )
    };
    if args.method.is_some() || fair::Model::is_in(&args.run) {
        let model = fair::Model::open(args.run)?;
        let file = model.export(&args.out, args.method.as_deref(), &options, context)?;
        return Ok(output(&[file], model.labels()));
    }
    let run = Run::open(args.run)?;
    Ok(output(
        &run.export(&args.out, &options, context)?,
        run.labels(),
    ))
}

pub fn traverse(args: Traverse, context: &Context) -> Result<Output> {
    let mut options = TraverseOptions::default();
    options.flows = args.flow;
    options.image = args.image;
    options.settings = args.set;
    options.out = args.out;
    let files = Run::open(args.run)?.traverse(&options, context)?;
    let files = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
    Ok(Output::of_keys(
        format!("wrote {}", files.join(" and ")),
        [json!({"files": files})],
    ))
}

fn flow_and_name(text: &str) -> std::result::Result<(String, String), &'static str> {
    key_and_value(text).map_err(|_| "write it as FLOW=NAME, such as flow_0=turn")
}

pub fn name_flows(args: NameFlows) -> Result<Output> {
    let names = Run::open(args.run)?.name_flows(&args.names)?;
    Ok(Output::of_keys(
        format!(
            "the flows are {}; `unbraid report` writes these names into the run's report",
            names.join(", ")
        ),
        [json!({"names": names})],
    ))
}

pub fn report(args: Report, context: &Context) -> Result<Output> {
    let mut options = ReportOptions::default();
    options.show_rows = args.privacy.show_rows;
    let report = Run::open(&args.run)?.report_with(&options, context)?;
    Ok(Output::of_keys(
        report.document(),
        [json!({"run": args.run.to_string_lossy()}), json!(report)],
    ))
}
