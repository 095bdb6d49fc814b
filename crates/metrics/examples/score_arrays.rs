//! Scores two NumPy arrays, and prints the scores and the time taken as JSON.
//!
//! `score_arrays CODES FACTORS METRICS [RESAMPLES]`. The first two thirds of the rows train, and a
//! factor is continuous unless all its values are whole.

use std::error::Error;
use std::time::Instant;

use serde_json::{Map, json};
use unbraid_metrics::{Factor, FactorKind, Options, Split, score_arrays};
use unbraid_table::read_matrix;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [codes, factors, metrics, resamples @ ..] = &arguments[..] else {
        return Err("usage: score_arrays CODES FACTORS METRICS [RESAMPLES]".into());
    };
    let (codes, factors) = (read_matrix(codes)?, read_matrix(factors)?);
    let factors = factors.columns().into_iter().enumerate();
    let factors = factors.map(|(k, values)| Factor {
        labels: Vec::new(),
        name: format!("f{k}"),
        kind: match values.iter().all(|v| v.fract() == 0.0) {
            true => FactorKind::Discrete,
            false => FactorKind::Continuous,
        },
        values: values.to_vec(),
    });
    let factors: Vec<Factor> = factors.collect();
    let options = Options {
        metrics: metrics.parse()?,
        split: Split::Ordered,
        resamples: resamples.first().map(|count| count.parse()).transpose()?,
        ..Options::default()
    };

    let start = Instant::now();
    let scores = score_arrays(codes.view(), &factors, &options)?;
    let seconds = start.elapsed().as_secs_f64();

    let metrics = scores.metrics.iter().map(|score| {
        let entry = json!({
            "value": score.value,
            "interval": score.interval,
            "chance": score.chance,
            "ideal": score.ideal,
        });
        (score.metric.key.to_owned(), entry)
    });
    println!(
        "{}",
        json!({"seconds": seconds, "metrics": Map::from_iter(metrics)})
    );
    Ok(())
}
