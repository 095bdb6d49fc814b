//! The list of metrics.

use ndarray::ArrayView1;

use crate::information::Information;

/// A metric's name and description.
#[derive(Debug)]
pub struct Metric {
    /// Its name in options and JSON.
    pub key: &'static str,
    /// Its name in a table.
    pub title: &'static str,
    /// What it measures, in a sentence.
    pub meaning: &'static str,
    /// A name that selects it with its relatives.
    pub family: &'static str,
    /// Whether it is always computed unless others are chosen.
    pub default: bool,
    /// Whether a better code scores higher.
    pub higher_is_better: bool,
    pub(crate) compute: fn(&Information) -> Result<f64, String>,
}

impl PartialEq for Metric {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// Every metric, in the order of display.
pub static METRICS: &[Metric] = &[
    Metric {
        key: "mig",
        title: "MIG",
        meaning: "How much more each factor's best latent tells of it than the second best.",
        family: "mig",
        default: true,
        higher_is_better: true,
        compute: mig,
    },
    Metric {
        key: "3charm",
        title: "3CharM",
        meaning: "How much of the factors' information sits in latents that each carry one factor.",
        family: "3charm",
        default: true,
        higher_is_better: true,
        compute: three_charm,
    },
];

fn top_gap(values: ArrayView1<f64>) -> (usize, f64) {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    (order[0], values[order[0]] - values[order[1]])
}

fn mig(Information { mutual, entropy }: &Information) -> Result<f64, String> {
    if mutual.nrows() < 2 || entropy.is_empty() {
        return Err("it needs two latents and a factor".into());
    }
    let gaps = mutual
        .columns()
        .into_iter()
        .zip(entropy)
        .map(|(m, h)| top_gap(m).1 / h);
    Ok(gaps.sum::<f64>() / entropy.len() as f64)
}

fn three_charm(Information { mutual, entropy }: &Information) -> Result<f64, String> {
    if entropy.len() < 2 {
        return Err("it needs two factors".into());
    }
    let mut best = vec![0.0_f64; entropy.len()];
    for (factor, gap) in mutual.rows().into_iter().map(top_gap) {
        best[factor] = best[factor].max(gap);
    }
    Ok(best.iter().sum::<f64>() / entropy.iter().sum::<f64>())
}
