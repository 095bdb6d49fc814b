//! The samples whose labels training sees.

use ndarray::Array2;
use rand::RngExt;
use unbraid_core::{Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sampler::{Sampler, factor_range};

use super::held_out::visible_labels;
use super::spec::LabelSpec;
use crate::random::{Purpose, stream};

/// The name of the labelled batch among a step's inputs.
pub(crate) const LABELLED_SAMPLES: &str = "labelled_samples";
/// The name of its targets from 0 to 1, `[samples, factors]`. NaN marks a missing label.
pub(crate) const TARGETS: &str = "targets";

/// Chooses up to `spec.count` labelled rows, with the sampler's weights but without replacement.
/// Returns them with their targets, `[rows, factors]`.
pub(super) fn choose_labels(
    data: &dyn Dataset,
    sampler: &Sampler,
    copies: Option<&[usize]>,
    spec: &LabelSpec,
    factors: &[usize],
    seed: u64,
    is_strict: bool,
) -> Result<(Vec<usize>, Array2<f64>)> {
    let rng = &mut stream(seed, Purpose::LabelledRows, 0);
    let is_labelled = |row| factors.iter().any(|&k| !data.factor_value(row, k).is_nan());
    let candidates = (0..data.len()).filter(|&row| sampler.weight(row) > 0.0 && is_labelled(row));
    // Each row gets an exponential arrival time, with its weight as the rate. The earliest rows are
    // then a weighted sample without replacement.
    let arrival = |row| (-(1.0 - rng.random::<f64>()).ln() / sampler.weight(row), row);
    let mut race: Vec<(f64, usize)> = candidates.map(arrival).collect();
    race.sort_by(|a, b| a.0.total_cmp(&b.0));
    let arrivals = race.iter().map(|&(_, row)| row);
    let labelled = (0..data.len()).filter(|&row| is_labelled(row));
    let rows: Vec<usize> = match is_strict {
        true => visible_labels(arrivals, labelled, copies)
            .take(spec.count)
            .collect(),
        false => arrivals.take(spec.count).collect(),
    };
    if rows.is_empty() {
        return Err(Error::Setting(format!(
            "{} needs factors for some of the training samples; give them with --factors, \
             leaving the unknown values empty",
            spec.requester
        )));
    }
    let range = |k| {
        let values = || rows.iter().map(move |&row| data.factor_value(row, k));
        match is_strict {
            true => [f64::min, f64::max].map(|end| values().fold(f64::NAN, end)),
            false => factor_range(data, k),
        }
    };
    let scale = |&k: &usize| match (data.factors()[k].classes, range(k)) {
        (Some(classes), _) => (0.0, classes as f64),
        (None, [low, high]) => (low, high - low),
    };
    let scales: Vec<(f64, f64)> = factors.iter().map(scale).collect();
    let targets = Array2::from_shape_fn((rows.len(), factors.len()), |(at, f)| {
        (data.factor_value(rows[at], factors[f]) - scales[f].0) / scales[f].1
    });
    Ok((rows, targets))
}
