//! `unbraid fair`: its flags, and its calls of the library.

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;
use unbraid::fair::{
    self, ApplyOptions, CheckOptions, CounterfactualOptions, Fairness, FitOptions, Input, Model,
    Move, SampleOptions,
};
use unbraid::{Context, Result};

use crate::condition::Condition;
use crate::flags::{DeviceFlag, Join, given, key_and_value, steps};
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Fit fair classifiers on a table or on embeddings, and say which won
    Fit(Box<Fit>),
    /// Write fair decisions and embeddings for new rows; no attribute is needed
    Apply(Apply),
    /// Find the changes to each row that change its decision
    Counterfactual(Counterfactual),
    /// Measure anyone's predictions across groups
    Check(Check),
    /// Write a biased example task to try these commands on
    Sample(Sample),
}

#[derive(clap::Args)]
pub struct Fit {
    /// A table of records or of embeddings, as FILE or FILE:PART; or a run folder
    #[arg(value_name = "TABLE|RUN", required_unless_present_any = ["resume", "config"])]
    embeddings: Option<String>,

    /// A table with the target and the attributes [default: TABLE itself, or the run's factors]
    labels: Option<String>,

    /// The column to predict, or a condition such as 'age>=35' or 'job=a+b'
    #[arg(long, value_name = "COLUMN", required_unless_present_any = ["resume", "config"])]
    target: Option<String>,

    /// The sensitive attributes or conditions, comma-separated
    #[arg(long, value_name = "COLUMNS", required_unless_present_any = ["resume", "config"])]
    sensitive: Vec<String>,

    /// What is to be equal between the groups: equalized-odds, equal-opportunity, demographic-parity
    /// or worst-group-accuracy [default: equalized-odds]
    #[arg(long, value_name = "NAME")]
    criterion: Option<String>,

    /// The largest acceptable gap between the groups [default: 0.03]
    #[arg(long, value_name = "GAP")]
    max_gap: Option<f64>,

    /// Test on this table, or this data for a run [default: a fifth of the rows]
    #[arg(long, num_args = 1..=2, value_names = ["TABLE", "LABELS"], action = clap::ArgAction::Set)]
    test: Vec<String>,

    /// Encode this data with the run, instead of its training data
    #[arg(long, value_name = "DATA")]
    data: Option<String>,

    /// Fit only these methods; `unbraid settings fair` lists them
    #[arg(long, value_name = "LIST")]
    methods: Option<String>,

    /// A TOML file of settings; give a fit's config.toml to repeat that fit
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Change one setting, such as distance=normalised; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,

    /// Steps to train each network for [default: 1000]
    #[arg(long, value_name = "N", value_parser = steps)]
    steps: Option<u64>,

    /// The seed of the split and the networks [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    #[command(flatten)]
    join: Join,

    /// Keep rows with the same value here, such as a person's, in one split
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,

    /// The folder to make [default: runs/fair]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    device: DeviceFlag,

    /// Finish a fit that was stopped
    #[arg(
        long,
        value_name = "DIR",
        conflicts_with_all = ["embeddings", "target", "sensitive", "criterion", "max_gap", "test", "data", "methods", "config", "set", "steps", "seed", "id", "unmatched", "group", "out"],
    )]
    resume: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Rows {
    /// The folder that `fair fit` made
    #[arg(value_name = "DIR")]
    fit: PathBuf,

    /// New rows in the form that the fit took: a table, embeddings, or data for its run to encode
    #[arg(value_name = "DATA")]
    source: String,

    /// Treat the input as embeddings, even though the fit was made on a run
    #[arg(long)]
    encoded: bool,
}

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    input: Rows,

    /// A method of the fit [default: best, for the winner's decisions and the best embeddings]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,

    /// Write the whole latent vector, attribute included, and not only the label's part
    #[arg(long)]
    whole: bool,

    /// A .csv or .npz for predictions and embeddings, or a .npy for the embeddings
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct Counterfactual {
    #[command(flatten)]
    input: Rows,

    /// The target or attribute to change [default: the target]
    #[arg(long, value_name = "COLUMN")]
    along: Option<String>,

    /// Columns that must not change, comma-separated
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    hold: Vec<String>,

    /// The method whose decisions to explain [default: the winner]
    #[arg(long, value_name = "NAME")]
    method: Option<String>,

    /// The class to move towards [default: for a table or a flip, another class; or else the second]
    #[arg(long, value_name = "CLASS")]
    to: Option<String>,

    /// Distances to move embeddings, comma-separated [default: -3,-2,-1,0,1,2,3]
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    alpha: Vec<f64>,

    /// Move until the classifier's logit reaches these values
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    logit: Vec<f64>,

    /// Move each row to the other class, and on until the decision changes; the default for a table
    #[arg(long)]
    flip: bool,

    /// Take only the first N rows
    #[arg(long, value_name = "N")]
    rows: Option<usize>,

    /// A .csv for a table's changed rows, or a .npz, .csv or .npy for embeddings; for a fit on a run,
    /// the pictures or rows are written next to it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
#[command(mut_arg("id", |id| id.requires("labels")))]
#[command(mut_arg("unmatched", |unmatched| unmatched.requires("labels")))]
pub struct Check {
    /// A table with a row for each decision
    predictions: String,

    /// A second table, for the columns that the first lacks
    labels: Option<String>,

    /// The true classes; 'NAME=A+B' or 'NAME>=35' turns a column into two classes
    #[arg(long, value_name = "COLUMN")]
    target: String,

    /// The predicted classes, or a condition such as 'score>=0.5'
    #[arg(long, value_name = "COLUMN", default_value = "predicted")]
    predicted: String,

    /// The sensitive attributes, comma-separated; each combination of their values is a group
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', required = true)]
    sensitive: Vec<String>,

    #[command(flatten)]
    join: Join,

    /// Exit with status 3 if this holds, such as 'eo_mean>0.1'; may be repeated
    #[arg(long, value_name = "CONDITION", value_delimiter = ',', value_parser = condition)]
    fail_if: Vec<Condition>,
}

#[derive(clap::Args)]
pub struct Sample {
    /// The task: embeddings, shapes on the left or right, or digits in two colours
    #[arg(value_name = "synthetic|sprites|digits")]
    task: fair::Task,

    /// The folder to make
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How often the attribute agrees with the label in training [default: 0.9]
    #[arg(long, value_name = "P")]
    bias: Option<f64>,

    /// The share of samples whose label is wrong [default: 0]
    #[arg(long, value_name = "P")]
    label_noise: Option<f64>,

    /// Training rows [default: 20000]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,

    /// Test rows, split equally over the four combinations of label and attribute [default: 8000]
    #[arg(long, value_name = "N")]
    test_rows: Option<usize>,

    /// A data set of digits to colour, such as mnist [default: rendered digits]
    #[arg(long, value_name = "DATA")]
    from: Option<String>,

    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

pub fn run(command: Command, context: &Context) -> Result<Output> {
    match command {
        Command::Fit(args) => fit(*args, context),
        Command::Apply(args) => apply(args, context),
        Command::Counterfactual(args) => counterfactual(args, context),
        Command::Check(args) => check(args, context),
        Command::Sample(args) => sample(args, context),
    }
}

fn fit(args: Fit, context: &Context) -> Result<Output> {
    let text = |number: Option<u64>| number.map(|number| number.to_string());
    let sensitive = (!args.sensitive.is_empty()).then(|| args.sensitive.join(","));
    let flags = [
        ("embeddings", args.embeddings),
        ("labels", args.labels),
        ("target", args.target),
        ("sensitive", sensitive),
        ("test", args.test.first().cloned()),
        ("test_labels", args.test.get(1).cloned()),
        ("criterion", args.criterion),
        ("max_gap", args.max_gap.map(|gap| gap.to_string())),
        ("data", args.data),
        ("methods", args.methods),
        ("steps", text(args.steps)),
        ("seed", text(args.seed)),
        ("group", args.group),
    ];
    let mut options = FitOptions::default();
    options.config = args.config;
    options.out = args.out;
    options.settings = args.set;
    options.settings.extend(args.join.settings());
    options.settings.extend(given(flags));
    let context = &args.device.context(context);
    let fit = match args.resume {
        Some(folder) => fair::resume(folder, context)?,
        None => fair::fit(&options, context)?,
    };
    Ok(Output::new(fit.document(), &fit))
}

impl Rows {
    fn open(&self) -> Result<(Model, Input<'_>)> {
        let input = match self.encoded {
            true => Input::Embeddings(&self.source),
            false => Input::Source(&self.source),
        };
        Ok((Model::open(&self.fit)?, input))
    }
}

fn apply(args: Apply, context: &Context) -> Result<Output> {
    let (model, input) = args.input.open()?;
    let mut options = ApplyOptions::default();
    options.method = args.method;
    options.whole = args.whole;
    let applied = model.apply_to(&input, &args.out, &options, context)?;
    let (rows, width) = (applied.embeddings.rows(), applied.embeddings.columns());
    let (method, out) = (applied.method, args.out.to_string_lossy());
    let embedder = applied.embedder;
    let embeddings =
        embedder.map(|name| format!(", and embeddings of {width} dimensions by {name}"));
    Ok(Output::of_keys(
        format!(
            "wrote {rows} rows to {out}: decisions by {method}{}",
            embeddings.unwrap_or_default()
        ),
        [json!({"out": out, "method": method, "embedder": embedder, "rows": rows, "width": width})],
    ))
}

fn counterfactual(args: Counterfactual, context: &Context) -> Result<Output> {
    let (model, input) = args.input.open()?;
    let mut options = CounterfactualOptions::default();
    options.along = args.along;
    options.to = args.to;
    options.hold = args.hold;
    options.method = args.method;
    options.rows = args.rows;
    options.steps = args.alpha.into_iter().map(Move::By).collect();
    // Include the unmoved row, so that the flip can be compared with it.
    if args.flip && options.steps.is_empty() {
        options.steps.push(Move::By(0.0));
    }
    (options.steps).extend(args.logit.into_iter().map(Move::ToLogit));
    options.steps.extend(args.flip.then_some(Move::Flip));
    let found = model.counterfactuals_to(&input, &args.out, &options, context)?;
    Ok(Output::new(found.document(), &found))
}

fn condition(text: &str) -> std::result::Result<Condition, String> {
    Condition::parse(text, "eo_mean>0.1", |name| {
        let (keys, spelt) = (Fairness::keys(), name.to_lowercase().replace('-', "_"));
        let found = keys.iter().copied().find(|key| *key == spelt);
        found.ok_or_else(|| {
            format!(
                "there is no measure '{name}'; there are {}",
                keys.join(", ")
            )
        })
    })
    .and_then(|condition| match (0.0..=1.0).contains(&condition.bound) {
        true => Ok(condition),
        false => Err("measures run from 0 to 1, so write 0.1 for 10%".into()),
    })
}

fn check(args: Check, context: &Context) -> Result<Output> {
    let mut options = CheckOptions::new(&args.target, &args.predicted, &args.sensitive);
    options.labels = args.labels;
    options.allow_unmatched = args.join.allows_unmatched();
    options.id = args.join.id;
    let check = fair::check(&args.predictions, &options, context)?;
    let mut output = Output::new(check.document(), &check);
    let failure = |condition: &Condition| condition.failure(check.fairness.value(condition.key));
    output.failures = args.fail_if.iter().filter_map(failure).collect();
    Ok(output)
}

fn sample(args: Sample, context: &Context) -> Result<Output> {
    let mut options = SampleOptions::default();
    options.bias = args.bias.unwrap_or(options.bias);
    options.label_noise = args.label_noise.unwrap_or(options.label_noise);
    options.rows = args.rows.unwrap_or(options.rows);
    options.test_rows = args.test_rows.unwrap_or(options.test_rows);
    options.seed = args.seed.unwrap_or(options.seed);
    options.from = args.from;
    let files = fair::sample(args.task, &args.out, &options, context)?;
    let [[train, labels], [test, test_labels]] =
        [&files.train, &files.test].map(|pair| pair.each_ref().map(|path| path.display()));
    let (first, source) = match args.task {
        fair::Task::Synthetic => (String::new(), format!("{train} {labels}")),
        _ => (
            format!("  unbraid train {train} --factors {labels} --steps 3000 --out runs/encoder\n"),
            "runs/encoder".into(),
        ),
    };
    let text = format!(
        "wrote {}; next, try:\n{first}  unbraid fair fit {source} --target {} --sensitive {} \
         --test {test} {test_labels}",
        args.out.display(),
        files.target,
        files.sensitive
    );
    Ok(Output::new(text, &files))
}
