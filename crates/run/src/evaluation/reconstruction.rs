//! How well a model reconstructs the samples that training saw, and those that it did not.

use ndarray::Array1;
use rand::seq::IndexedRandom;
use serde::Serialize;
use unbraid_core::number::{count, fixed, percent, rounded};
use unbraid_data::sampler::Sampler;
use unbraid_data::{Coding, Dataset, Schema};
use unbraid_learn::Samples;
use unbraid_learn::random::{Purpose, stream};
use unbraid_report::Align::{Left, Right};
use unbraid_report::Block;

use super::baseline::VarianceExplained;
use crate::config::Config;
use crate::config::keys::BUDGET;
use crate::model::Run;
use crate::model::decode::into_values;

/// The most samples that are measured in a group.
const MEASURED: usize = 1000;

/// The most rows in the table of columns.
const MAX_COLUMNS: usize = 40;

/// The reconstruction loss of samples from their codes, with no noise added.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reconstruction {
    /// The loss on samples that training used.
    pub training: GroupLoss,
    /// The loss on samples that the setting `validation` held out.
    pub held_out: Option<GroupLoss>,
    /// The loss on the combinations of factors that the setting `hold_out` left out.
    pub held_out_combinations: Option<GroupLoss>,
    /// For a table, how the model compares with PCA.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variance_explained: Option<VarianceExplained>,
}

/// The mean loss of a group of samples.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct GroupLoss {
    /// How many were measured.
    pub samples: usize,
    /// Their mean loss.
    pub loss: f64,
    /// That mean's standard error; NaN for a single sample.
    pub standard_error: f64,
}

/// The rows on which reconstruction is measured, each group in random order.
pub(crate) struct Groups {
    pub training: Vec<usize>,
    pub held_out: Vec<usize>,
    combinations: Vec<usize>,
}

impl Groups {
    pub fn new(sampler: &Sampler, rows: usize) -> Self {
        let rng = &mut stream(0, Purpose::Validation, 1);
        let mut some = |rows: &[usize]| Vec::from_iter(rows.sample(rng, MEASURED).copied());
        // Leave out validation rows of held-out combinations, so that the two groups measure
        // different things.
        let is_ordinary = |row: &usize| sampler.held_out().binary_search(row).is_err();
        let kept_back = Vec::from_iter(sampler.validation().iter().copied().filter(is_ordinary));
        let seen = Vec::from_iter((0..rows).filter(|&row| sampler.weight(row) > 0.0));
        Self {
            training: some(&seen),
            held_out: some(&kept_back),
            combinations: some(sampler.held_out()),
        }
    }
}

impl Run {
    pub(crate) fn reconstruction(&self, data: &dyn Dataset, groups: &Groups) -> Reconstruction {
        let measure = |rows: &[usize]| {
            let batches = rows.chunks(self.batch_size());
            let losses = |rows| {
                self.model
                    .method
                    .reconstruction(&Samples::gather(data, rows))
            };
            let losses = Array1::from_iter(batches.flat_map(losses));
            Some(GroupLoss {
                samples: rows.len(),
                loss: losses.mean()?,
                standard_error: losses.std(1.0) / (rows.len() as f64).sqrt(),
            })
        };
        Reconstruction {
            training: measure(&groups.training).expect("training has a row"),
            held_out: measure(&groups.held_out),
            held_out_combinations: measure(&groups.combinations),
            variance_explained: None,
        }
    }

    /// How well each column is reconstructed. Of a wide table, the best and the worst are shown.
    pub(crate) fn column_table(
        &self,
        schema: &Schema,
        data: &dyn Dataset,
        groups: &Groups,
    ) -> Vec<Block> {
        let training = self.column_scores(schema, data, &groups.training);
        let held_out = (!groups.held_out.is_empty())
            .then(|| self.column_scores(schema, data, &groups.held_out));
        let mut shown = Vec::from_iter(0..schema.columns.len());
        let all = shown.len();
        if all > MAX_COLUMNS {
            // A column that is constant in these rows has no score, and is neither best nor worst.
            shown.retain(|&k| !training[k].is_nan());
            shown.sort_by(|&a, &b| training[b].total_cmp(&training[a]));
            if shown.len() > MAX_COLUMNS {
                shown.drain(MAX_COLUMNS / 2..shown.len() - MAX_COLUMNS / 2);
            }
        }
        let row = |k: usize| {
            let column = &schema.columns[k];
            let (measure, text, guess): (_, fn(f64) -> String, _) = match &column.coding {
                Coding::Category(category) => (
                    "accuracy",
                    percent,
                    category.shares.iter().copied().fold(0.0, f64::max),
                ),
                Coding::Number(_) => ("R²", |value| fixed(value, 2), 0.0),
            };
            let values = [
                Some(training[k]),
                held_out.as_ref().map(|all| all[k]),
                Some(guess),
            ];
            let values = values.into_iter().flatten().map(text);
            [column.name.clone(), measure.into()]
                .into_iter()
                .chain(values)
                .collect()
        };
        let mut headings = vec![("Column", Left), ("Measure", Left), ("Training", Right)];
        headings.extend(held_out.is_some().then_some(("Held out", Right)));
        headings.push(("Constant guess", Right));
        let mut blocks = vec![Block::table(headings, shown.into_iter().map(row))];
        blocks.extend((all > MAX_COLUMNS).then(|| {
            Block::Caption(format!(
                "These are the best and the worst of {all} columns."
            ))
        }));
        blocks
    }

    /// Each category's accuracy, and each number's R² against guessing its mean. NaN if undefined.
    fn column_scores(&self, schema: &Schema, data: &dyn Dataset, rows: &[usize]) -> Vec<f64> {
        let (width, slots) = (schema.values(), schema.slots());
        // Each column's error, and the error that would give a score of zero.
        let mut sums = vec![(0.0, 0.0); slots.len()];
        for batch in rows.chunks(self.batch_size()) {
            let samples = Samples::gather(data, batch);
            let codes = self.model.method.encode(&samples).mean;
            let predictions = into_values(self.predict(codes.view()));
            for (x, p) in (samples.values().chunks(width)).zip(predictions.chunks(width)) {
                for ((column, at), (error, worst)) in
                    schema.columns.iter().zip(&slots).zip(&mut sums)
                {
                    let (coding, x, p) = (&column.coding, &x[at.clone()], &p[at.clone()]);
                    let (missed, at_most) = match coding {
                        _ if x[0].is_nan() => continue,
                        Coding::Number(_) => ((x[0] - p[0]).powi(2), x[0].powi(2)),
                        Coding::Category(_) => (f32::from(coding.entry(x) != coding.entry(p)), 1.0),
                    };
                    (*error, *worst) = (*error + f64::from(missed), *worst + f64::from(at_most));
                }
            }
        }
        let score = |(error, worst): (f64, f64)| match worst > 0.0 {
            true => 1.0 - error / worst,
            false => f64::NAN,
        };
        sums.into_iter().map(score).collect()
    }
}

impl Reconstruction {
    /// A warning if the held-out loss is over 20% higher than the training loss, and significantly
    /// so.
    pub(crate) fn overfitting(&self, config: &Config) -> Option<String> {
        let (seen, unseen) = (self.training, self.held_out?);
        let excess = unseen.loss - seen.loss;
        let error = seen.standard_error.hypot(unseen.standard_error);
        let is_behind =
            (self.variance_explained).is_some_and(|found| found.model < found.pca - 0.02);
        // A linear model has no steps to cut. Steps that held-out rows chose are doubted only if PCA does better.
        let was_tested =
            config.method.family.starts_linear() && config.settings.text(BUDGET).is_some();
        let is_doubtful = config.steps() > 0 && (!was_tested || is_behind);
        (excess > 0.2 * seen.loss && excess > 3.0 * error && is_doubtful).then(|| {
            format!(
                "the reconstruction loss is {:.0}% higher on held-out samples, so the model has \
                 memorised its training data; add data, or take fewer steps",
                100.0 * excess / seen.loss
            )
        })
    }

    /// Whether the held-out loss has parted from the training loss, by a tenth or significantly.
    /// More training or more latents may then make it rise.
    pub(crate) fn has_parted(&self) -> bool {
        self.held_out.is_some_and(|unseen| {
            let (seen, excess) = (self.training, unseen.loss - self.training.loss);
            excess > 0.1 * seen.loss
                || excess > 2.0 * seen.standard_error.hypot(unseen.standard_error)
        })
    }

    pub(crate) fn table(&self) -> Block {
        let groups = [
            ("Training", Some(self.training)),
            ("Held out", self.held_out),
            ("Held-out combinations", self.held_out_combinations),
        ];
        let row = |(name, group): (&str, Option<GroupLoss>)| {
            let GroupLoss {
                samples,
                loss,
                standard_error,
            } = group?;
            Some(vec![
                name.into(),
                count(samples as u64),
                rounded(loss),
                rounded(standard_error),
            ])
        };
        let headings = [
            ("Samples", Left),
            ("Measured", Right),
            ("Mean loss", Right),
            ("Standard error", Right),
        ];
        Block::table(headings, groups.into_iter().filter_map(row))
    }
}
