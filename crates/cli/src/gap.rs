//! `unbraid gap`: its flags, and its call of the library.

use unbraid::{Context, Embedding, GapCost, GapOptions, GapStat, ReadOptions, Result};

use crate::output::Output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The inputs: a table or an array of images, as FILE or FILE:PART
    pub x: String,

    /// Their embeddings, a row for each
    pub y: String,

    /// The cost between two rows: cosine, scaled_sqeuclidean, sqeuclidean or inner
    #[arg(long, value_name = "NAME", default_value_t)]
    pub cost: GapCost,

    /// The entropic regularisation, relative to the costs; a smaller value gives a sharper plan but
    /// is slower
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    #[arg(default_value_t = GapOptions::default().epsilon0)]
    pub epsilon0: f64,

    /// The statistic of the costs that scales --epsilon0 [default: mean; std for inner]
    #[arg(long, value_name = "mean|std|max")]
    pub stat: Option<GapStat>,

    /// Iterate, with no cap, until a step changes the plan by less than this
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub tolerance: Option<f64>,

    /// Give outliers less weight (experimental); 1 is usual, and a smaller value discards more
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    pub rho: Option<f64>,

    /// Rows in a batch [default: all up to 2048, and 1024 beyond]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,

    /// The number of batches, if one batch does not hold all rows [default: 8]
    #[arg(long, value_name = "N")]
    pub batches: Option<usize>,

    /// The seed that chooses the batches
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,

    /// Join X and Y on this column; 'none' pairs rows by position
    #[arg(long, value_name = "COLUMN", help_heading = "Reading tables")]
    pub id: Option<String>,

    /// X, Y or both have their samples in columns
    #[arg(long, help_heading = "Reading tables")]
    pub transpose: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Output> {
    let mut options = GapOptions::default();
    options.cost = args.cost;
    options.epsilon0 = args.epsilon0;
    options.stat = args.stat;
    options.tolerance = args.tolerance;
    options.rho = args.rho;
    options.batch_size = args.batch_size;
    options.batches = args.batches;
    options.seed = args.seed;
    options.check()?;

    let mut reading = ReadOptions::default();
    reading.id = args.id;
    reading.transpose = args.transpose;
    let embedding = Embedding::read(&args.x, &args.y, &reading, context)?;
    let gap = unbraid::gap(&embedding, &options, context)?;
    Ok(Output::new(gap.document(), &gap))
}
