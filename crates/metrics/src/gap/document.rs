//! A gap as a document.

use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document};

use super::{Gap, GapSpread};

impl Gap {
    /// The measures, and a sentence on what they mean for this embedding.
    pub fn document(&self) -> Document {
        let lines = interpretation(self).lines().map(String::from).collect();
        let document = Document {
            headline: heading(self),
            ..Document::brief(
                "gap",
                "The Gromov-Monge gap",
                [measures(self), Block::Lines(lines)],
            )
        };
        document
            .counting([("rows", self.rows)])
            .warning_of(&self.warnings)
    }
}

fn heading(gap: &Gap) -> String {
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
    heading
}

fn measures(gap: &Gap) -> Block {
    let row = |name: &str, value, spread: fn(&GapSpread) -> f64, meaning: &str| {
        let spread = gap
            .spread
            .as_ref()
            .map(|all| format!("± {}", number(spread(all))));
        let cells = [
            Some(name.into()),
            Some(number(value)),
            spread,
            Some(meaning.into()),
        ];
        Vec::from_iter(cells.into_iter().flatten())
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
            "the distortion left when the best plan re-pairs the rows",
        ),
        row(
            "gap",
            gap.gmg,
            |s| s.gmg,
            "distortion minus energy; lower is better",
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
    let columns = [("", Left), ("", Right), ("", Left), ("", Left)];
    Block::table(columns.into_iter().take(rows[0].len()), rows)
}

fn interpretation(gap: &Gap) -> String {
    if gap.gmg.abs() <= 1e-12 * gap.gw_energy {
        return "The gap is negligible: the plan distorts as much as the embedding does.".into();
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
