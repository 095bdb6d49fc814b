//! The traversals of a table's model: which columns each latent moves.

use std::io::{self, Write};
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use unbraid_data::{Coding, Schema};
use unbraid_report::{Change, ColumnTraversal, ColumnTraversals, Latent};
use unbraid_table::write::csv;

use crate::evaluation::sample::EncodedSample;
use crate::model::Run;
use crate::model::table_file::text;

/// Rows whose codes a traversal starts from.
const BASES: usize = 64;

/// The steps are evenly spaced quantiles of the latent, so a variance over the steps estimates one
/// over the data.
const STEPS: usize = 25;

/// The most columns drawn for each latent. A column is drawn only if the latent moves the share
/// `NOTABLE` of its variance.
const CHANGES: usize = 4;
const NOTABLE: f64 = 0.02;

/// The decoder's predictions along one latent.
pub(crate) struct ColumnPath {
    latent: Latent,
    /// The latent's value at each step.
    steps: Array1<f32>,
    /// `[steps, slots]`, averaged over the bases.
    means: Array2<f32>,
    /// Each slot's variance over the steps, averaged over the bases.
    variances: Array1<f32>,
}

impl Run {
    pub(crate) fn paths(&self, encoded: &EncodedSample, latents: &[Latent]) -> Vec<ColumnPath> {
        let codes = encoded.mean.view();
        let bases = BASES.min(codes.nrows());
        let path = |latent: &Latent| {
            let steps = quantiles(codes.column(latent.index));
            // One base at a time, since a table may have tens of thousands of columns.
            let mut means = Array2::zeros((STEPS, self.form().values()));
            let mut variances = Array1::zeros(means.ncols());
            for base in codes.outer_iter().take(bases) {
                let code = |(step, j)| {
                    if j == latent.index {
                        steps[step]
                    } else {
                        base[j]
                    }
                };
                let moved = Array2::from_shape_fn((STEPS, base.len()), code);
                let predictions = self.predict(moved.view());
                means += &predictions;
                variances += &predictions.var_axis(Axis(0), 0.0);
            }
            ColumnPath {
                latent: latent.clone(),
                steps,
                means: means / bases as f32,
                variances: variances / bases as f32,
            }
        };
        latents.iter().map(path).collect()
    }
}

fn percentile(step: usize) -> f64 {
    100.0 * (step as f64 + 0.5) / STEPS as f64
}

fn quantiles(values: ArrayView1<f32>) -> Array1<f32> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f32::total_cmp);
    let rank = |step| (percentile(step) / 100.0 * sorted.len() as f64) as usize;
    Array1::from_shape_fn(STEPS, |step| sorted[rank(step)])
}

pub(crate) fn traversals(schema: &Schema, paths: &[ColumnPath]) -> ColumnTraversals {
    let slots = schema.slots();
    let traversal = |path: &ColumnPath| {
        let share = |(column, slots): (&unbraid_data::Feature, &Range<usize>)| {
            let moved = f64::from(path.variances.slice(s![slots.clone()]).sum());
            match column.coding.variance() {
                0.0 => 0.0,
                variance => moved / variance,
            }
        };
        let shares = Vec::from_iter(schema.columns.iter().zip(&slots).map(share));
        let mut moved = Vec::from_iter((0..shares.len()).filter(|&k| shares[k] >= NOTABLE));
        moved.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        let change = |&k: &usize| path.change(k, &schema.columns[k].coding, slots[k].clone());
        ColumnTraversal {
            latent: path.latent.clone(),
            changes: moved.iter().take(CHANGES).map(change).collect(),
            shares,
        }
    };
    ColumnTraversals {
        columns: schema.columns.iter().map(|c| c.name.clone()).collect(),
        latents: paths.iter().map(traversal).collect(),
    }
}

impl ColumnPath {
    fn change(&self, column: usize, coding: &Coding, slots: Range<usize>) -> Change {
        let means = self.means.slice(s![.., slots]).mapv(f64::from);
        match coding {
            Coding::Number(number) => {
                let ([least, most], reach) = (number.range, 2.5 * number.deviation / number.scale);
                let value = |&x: &f64| number.value(x).clamp(least, most);
                let values = Vec::from_iter(means.iter().map(value));
                let usual = [
                    least.max(number.value(-reach)),
                    most.min(number.value(reach)),
                ];
                let widen = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
                Change {
                    column,
                    label: None,
                    span: values.iter().fold(usual, widen),
                    values,
                    leaders: Vec::new(),
                }
            }
            Coding::Category(category) => {
                let swing = |k: &usize| means.column(*k).var(0.0);
                let most = (0..means.ncols()).max_by(|a, b| swing(a).total_cmp(&swing(b)));
                let most = most.expect("a category has a label");
                let leader = |p: ArrayView1<f64>| text(coding.entry(&to_slots(p)), coding);
                let mut leaders = Vec::from_iter(means.outer_iter().map(leader));
                leaders.dedup();
                Change {
                    column,
                    label: Some(category.labels[most].clone()),
                    values: means.column(most).to_vec(),
                    span: [0.0, 1.0],
                    leaders,
                }
            }
        }
    }
}

fn to_slots(values: ArrayView1<f64>) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// A line for each latent and step, with the mean prediction of every column.
pub(crate) fn write_csv(
    schema: &Schema,
    paths: &[ColumnPath],
    out: &mut impl Write,
) -> io::Result<()> {
    let names = schema.columns.iter().map(|column| &*column.name);
    let leading = ["latent", "latent_percentile", "latent_value"];
    csv::write_line(out, None, leading.into_iter().chain(names))?;
    let slots = schema.slots();
    for path in paths {
        for (step, means) in path.means.outer_iter().enumerate() {
            let (name, means) = (format!("z{}", path.latent.index), means.to_vec());
            let leading = [
                name,
                format!("{:.0}", percentile(step)),
                path.steps[step].to_string(),
            ];
            let cells = schema.columns.iter().zip(&slots).map(|(column, slots)| {
                text(column.coding.entry(&means[slots.clone()]), &column.coding)
            });
            csv::write_line(out, None, leading.into_iter().chain(cells))?;
        }
    }
    Ok(())
}
