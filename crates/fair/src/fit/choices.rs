//! Finds from the training rows which values a counterfactual may give each column of a table.

use ndarray::{ArrayView1, ArrayView2, Axis};
use unbraid_data::{Coding, Dates, Number, RowSet, Schema};
use unbraid_metrics::stats::tally;

use crate::labels::Variables;
use crate::measure::Cells;
use crate::model::table::{Choices, TableForm, cells, rounded};

/// The numbers to try divide a column into this many parts, both by rank and by distance.
const PARTS: usize = 8;
/// No number is taken from this many rows at either end, since it could identify a person.
const HIDDEN_EXTREMES: usize = 4;
/// A label belongs to one class of an attribute if that class has this share of its rows, and at
/// most `USUAL_SHARE` of all rows.
const OWN_SHARE: f64 = 0.99;
const USUAL_SHARE: f64 = 0.9;

/// The form of `table`, from its training `rows`, which have these `labels`.
pub(super) fn table_form(
    table: &RowSet,
    rows: &[usize],
    labels: &Cells,
    design: &Variables,
) -> TableForm {
    let fitted = table.fitted_to(rows, false).expect("a new table");
    let (schema, cells) = (
        Schema::clone(fitted.schema()),
        cells(table).select(Axis(0), rows),
    );
    let attributes =
        Vec::from_iter((1..=design.attributes.len()).map(|k| design.classes(k, labels)));
    let of_column = |(at, values): (usize, ArrayView1<f64>)| match &schema.columns[at].coding {
        Coding::Number(number) => numbers(values, number),
        Coding::Category(category) => {
            let is_open = |&label: &f64| attributes.iter().all(|own| is_shared(values, label, own));
            let labels = (0..category.labels.len()).map(|label| label as f64);
            Choices {
                values: labels.filter(is_open).collect(),
                decimals: 0,
                follows: None,
            }
        }
    };
    let mut choices = Vec::from_iter(cells.columns().into_iter().enumerate().map(of_column));
    link(&mut choices, &schema, cells.view());
    TableForm { schema, choices }
}

/// Round numbers from the 1st to the 99th percentile.
fn numbers(values: ArrayView1<f64>, number: &Number) -> Choices {
    let mut known = values.to_vec();
    known.retain(|&value| value.is_finite() && !number.is_sentinel(value));
    known.sort_unstable_by(f64::total_cmp);
    let beyond = known.len().div_ceil(100).max(HIDDEN_EXTREMES);
    let inner = known
        .get(beyond..known.len().saturating_sub(beyond))
        .unwrap_or_default();
    let (&low, &high) = inner.first().zip(inner.last()).unwrap_or((&0.0, &0.0));
    // Use the decimals that the column has, and at most those of four digits of its range.
    let most = (3.0 - (high - low).log10().floor()).clamp(0.0, 15.0) as i32;
    let has = |decimals: &i32| {
        inner
            .iter()
            .all(|&value| (rounded(value, *decimals) - value).abs() <= 1e-7 * value.abs().min(1e3))
    };
    let decimals = match number.dates {
        Some(Dates::Days) => 0,
        _ => (0..most).find(has).unwrap_or(most),
    };
    // The numbers that are stored have only three digits of the range, so none is a person's own.
    let coarse = decimals.min(2 - (high - low).max(1e-15).log10().floor() as i32);
    let by_rank = (0..=PARTS).filter_map(|k| inner.get(k * inner.len().saturating_sub(1) / PARTS));
    let by_distance = (1..PARTS).map(|k| low + (high - low) * k as f64 / PARTS as f64);
    let mut values = Vec::from_iter(
        by_rank
            .copied()
            .chain(by_distance)
            .map(|x| rounded(x, coarse)),
    );
    values.retain(|value| !inner.is_empty() && (low..=high).contains(value));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    Choices {
        values,
        decimals,
        follows: None,
    }
}

/// Whether `label` occurs in several of the `classes` of an attribute, unlike "wife" among the
/// sexes. A counterfactual cannot tell who may have such a label, since it needs no attribute.
fn is_shared(values: ArrayView1<f64>, label: f64, classes: &[usize]) -> bool {
    let count = classes.iter().max().map_or(0, |last| last + 1);
    let own = classes
        .iter()
        .zip(values)
        .filter(|&(_, &value)| value == label);
    let [own, all] = [
        tally(own.map(|(&class, _)| class), count),
        tally(classes.iter().copied(), count),
    ];
    let share =
        |sizes: &[usize], class: usize| sizes[class] as f64 / sizes.iter().sum::<usize>() as f64;
    (0..count).all(|class| share(&own, class) < OWN_SHARE || share(&all, class) > USUAL_SHARE)
}

/// Makes each column follow a categorical column whose label determines it, as a degree determines
/// the years of education.
fn link(choices: &mut [Choices], schema: &Schema, cells: ArrayView2<f64>) {
    let slots = schema.slots();
    let mut leaders = Vec::from_iter((0..slots.len()).filter(|&at| slots[at].len() > 1));
    // A column with more labels comes first, since it may determine one with fewer.
    leaders.sort_by_key(|&at| std::cmp::Reverse(slots[at].len()));
    let mut has_led = vec![false; slots.len()];
    for leader in leaders {
        if choices[leader].follows.is_some() {
            continue;
        }
        has_led[leader] = true;
        for column in (0..slots.len()).filter(|&column| !has_led[column]) {
            let found = determined(
                cells.column(leader),
                slots[leader].len(),
                cells.column(column),
            );
            if let Some(values) = found.filter(|_| choices[column].follows.is_none()) {
                choices[leader]
                    .values
                    .retain(|&label| values[label as usize].is_some());
                choices[column].follows = Some((leader, values));
            }
        }
    }
}

/// The value that goes with each of `count` labels, if the `labels` determine the `values`. A value
/// that only a few rows share could identify them, and so is left out.
fn determined(
    labels: ArrayView1<f64>,
    count: usize,
    values: ArrayView1<f64>,
) -> Option<Vec<Option<f64>>> {
    let (mut found, mut rows) = (vec![None; count], vec![0; count]);
    for (&label, &value) in labels
        .iter()
        .zip(values)
        .filter(|(a, b)| !a.is_nan() && !b.is_nan())
    {
        if *found[label as usize].get_or_insert(value) != value {
            return None;
        }
        rows[label as usize] += 1;
    }
    let is_shared = |&&rows: &&usize| rows > HIDDEN_EXTREMES;
    let [shared, all]: [usize; 2] = [rows.iter().filter(is_shared).sum(), rows.iter().sum()];
    (found.iter_mut().zip(&rows))
        .for_each(|(value, rows)| *value = value.filter(|_| is_shared(&rows)));
    let mut seen = found.iter().flatten();
    let varies = seen
        .next()
        .is_some_and(|first| seen.any(|other| other != first));
    (varies && shared as f64 >= USUAL_SHARE * all as f64).then_some(found)
}
