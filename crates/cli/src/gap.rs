//! `unbraid gap`: its flags, and its result as text.

use unbraid::{
    Context, Embedding, Gap, GapCost, GapOptions, GapSpread, GapStat, ReadOptions, Result,
};

use crate::output::Output;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The inputs: a table or an array of images, as FILE or FILE:PART
    pub x: String,

    /// Their embeddings, a row for each
    pub y: String,

    /// cosine, scaled_sqeuclidean, sqeuclidean or inner
    #[arg(long, value_name = "NAME", default_value_t)]
    pub cost: GapCost,

    /// The plan's blur, relative to the costs; less is sharper and slower
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    #[arg(default_value_t = GapOptions::default().epsilon0)]
    pub epsilon0: f64,

    /// The size of the costs, which scales the blur [default: mean; std for inner]
    #[arg(long, value_name = "mean|std|max")]
    pub stat: Option<GapStat>,

    /// Iterate, with no cap, until a step changes the plan by less than this
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    pub tolerance: Option<f64>,

    /// Give outliers less weight (experimental); 1 is usual, and less discards more
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    pub rho: Option<f64>,

    /// Rows in a batch [default: all up to 2048, and 1024 beyond]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,

    /// Batches, where one does not hold all rows [default: 8]
    #[arg(long, value_name = "N")]
    pub batches: Option<usize>,

    /// The seed that chooses the batches
    #[arg(long, value_name = "N", default_value_t)]
    pub seed: u64,

    /// Join X and Y on this column; none pairs rows by position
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
    Ok(Output::gap(&unbraid::gap(&embedding, &options, context)?))
}

/// A gap as the command prints it.
pub fn render(gap: &Gap) -> String {
    let mut heading = format!(
        "{} rows, {} cost, epsilon {}",
        gap.rows,
        gap.cost,
        number(gap.epsilon)
    );
    heading.extend(gap.rho.map(|rho| format!(", robust with rho {rho}")));
    if gap.batch_size < gap.rows {
        heading += &match gap.batches {
            1 => format!("\nOne random batch of {}", gap.batch_size),
            all => format!(
                "\nMean ± standard deviation over {all} random batches of {}",
                gap.batch_size
            ),
        };
    }
    let row = |name: &str, value, spread: fn(&GapSpread) -> f64, meaning: &str| {
        let spread = gap.spread.as_ref().map(spread);
        let spread = spread.map_or_else(String::new, |spread| format!(" ± {:<9}", number(spread)));
        format!("{name:<17}{:>10}{spread}  {meaning}\n", number(value))
    };
    let unit = if gap.rho.is_some() {
        "the weights' entropy"
    } else {
        "ln n"
    };
    let blur = format!(
        "nats, {:.3} × {unit} (1 is a one-to-one pairing, 2 is uniform)",
        gap.plan_blur
    );
    let rows = [
        row(
            "distortion",
            gap.dst,
            |s| s.dst,
            "mean squared change of a pair's cost; 0 keeps the geometry",
        ),
        row(
            "GW energy",
            gap.gw_energy,
            |s| s.gw_energy,
            "what is left of it when a plan pairs the rows anew",
        ),
        row(
            "gap",
            gap.gmg,
            |s| s.gmg,
            "distortion less energy; lower is better",
        ),
        row(
            "entropic gap",
            gap.gmg_entropic,
            |s| s.gmg_entropic,
            "gap + 2 × epsilon × entropy",
        ),
        row(
            "covariance limit",
            gap.covariance_limit,
            |s| s.covariance_limit,
            "the gap under a uniform plan",
        ),
        row("plan entropy", gap.plan_entropy, |s| s.plan_entropy, &blur),
    ];
    format!("{heading}\n\n{}\n{}", rows.concat(), reading(gap))
}

fn reading(gap: &Gap) -> String {
    if gap.gmg.abs() <= 1e-12 * gap.gw_energy {
        return "The gap is nothing beside the distortion: the plan distorts as much as the embedding does.".into();
    }
    let mut text = if gap.gmg < 0.0 {
        "A negative gap is normal: the plan is blurred, and distorts more than the embedding does."
            .to_owned()
    } else {
        let share = (100.0 * gap.gmg / gap.dst).floor();
        let share = match share {
            0.0 => "a little".to_owned(),
            _ => format!("at least {share:.0}%"),
        };
        format!("Pairing the same points anew would remove {share} of the distortion.")
    };
    if gap.nearly_uniform && gap.converged {
        text += &format!(
            "\nThe plan is nearly uniform, so the gap is close to its covariance limit, which only \
             says how\nthe costs in X and Y vary together. For a sharper plan, try --epsilon0 {}.",
            (gap.epsilon0.min(0.5) / 5.0) as f32
        );
    }
    text
}

/// Four decimals, or three digits where those would hide or overrun the value.
fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        1e-3..1e4 => format!("{value:.4}"),
        _ => format!("{value:.2e}"),
    }
}
