//! Maps of the samples in two latents, coloured by each factor.
//!
//! A page may be shared, so no dot is a single sample. Each is the mean of several that lie near
//! each other and have the same colour.

use std::cmp::Reverse;

use rand::seq::{SliceRandom, index};
use unbraid_core::number::short;
use unbraid_report::{Block, Dot, SampleMap, Scatter, Section, Series};

use crate::copies::{RowKey, copies};
use crate::prepared::{Extent, number};
use crate::random::{Purpose, Seed, Stream};
use crate::shared::adjusted::{ascending, bins};
use crate::stats::{mean, sorted, variance};
use crate::{Factor, FactorKind, Scores, Table};

/// The fewest samples in a dot.
const FEWEST_IN_DOT: usize = 5;
const MOST_DOTS: usize = 600;
/// The most samples that a map draws on.
const MOST_ROWS: usize = 5000;
const MOST_MAPS: usize = 12;

/// The colours of an ordered factor, and of classes.
const BANDS: usize = 6;
const CLASSES: usize = 10;
/// The names of more classes than this may be ids, so they are not shown.
const MOST_NAMED: usize = 20;

/// The maps of a table, which is empty if there is nothing to draw.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Maps {
    /// For each factor, a map in the leading latents.
    leading: Vec<SampleMap>,
    /// For each factor, a map in the two latents that tell most about it, if those are others.
    telling: Vec<SampleMap>,
    has_more_factors: bool,
}

impl Maps {
    /// Draws a table that has these `scores`. By default, the `leading` latents are the two that
    /// vary most.
    pub fn new(table: &Table, scores: &Scores, leading: Option<[usize; 2]>) -> Self {
        let (codes, rng) = (table.codes.view(), &mut Seed(0).stream(Purpose::Map, 0));
        let (count, latents) = codes.dim();
        if latents < 2 {
            return Self::default();
        }
        let mut rows = index::sample(rng, count, count.min(MOST_ROWS)).into_vec();
        // Copies of one sample must not fill a dot.
        let key = |&row: &usize| RowKey::of((0..latents).map(|j| codes.get(row, j)));
        if let Some(first) = copies(&Vec::from_iter(rows.iter().map(key))) {
            let originals = (0..rows.len()).filter(|&at| first[at] == at);
            rows = originals.map(|at| rows[at]).collect();
        }
        let spread = |j| variance(&Vec::from_iter(rows.iter().map(|&row| codes.get(row, j))));
        let leading = leading.unwrap_or_else(|| largest_two((0..latents).map(spread)));
        let mut draw = |factor: Option<&Factor>, pair: [usize; 2]| {
            let colours = factor.map_or_else(
                || vec![("samples".into(), rows.clone())],
                |factor| colours(factor, &rows),
            );
            let least = FEWEST_IN_DOT.max(rows.len().div_ceil(MOST_DOTS));
            let series = colours.into_iter().map(|(name, rows)| {
                let point = |&row: &usize| pair.map(|j| codes.get(row, j));
                let dots = dots(rows.iter().map(point).collect(), least, rng);
                Series { name, dots }
            });
            let series = Vec::from_iter(series.filter(|series| !series.dots.is_empty()));
            (!series.is_empty()).then(|| SampleMap {
                title: factor.map_or(String::new(), |factor| factor.name.clone()),
                is_ordered: factor.is_some_and(is_ordered),
                chart: Scatter {
                    axes: pair.map(|j| scores.latent_names[j].clone()),
                    is_by_setting: false,
                    series,
                },
            })
        };

        let mut maps = Self {
            has_more_factors: scores.factors.len() > MOST_MAPS,
            ..Self::default()
        };
        let information = scores.information.view();
        for (k, scored) in scores.factors.iter().enumerate().take(MOST_MAPS) {
            let factor = table.factors.iter().find(|each| each.name == scored.name);
            maps.leading.extend(draw(factor, leading));
            let telling = largest_two(information.column(k).iter().copied());
            if !telling.iter().all(|latent| leading.contains(latent)) {
                maps.telling.extend(draw(factor, telling));
            }
        }
        if scores.factors.is_empty() {
            maps.leading.extend(draw(None, leading));
        }
        maps
    }

    /// The maps as a section of a page. `leading` says which latents lead, as in "that vary most".
    pub fn section(&self, leading: &str) -> Section {
        if self.leading.is_empty() {
            return Section::default();
        }
        let mut lead = format!(
            "The samples in the two latents {leading}. Each dot is the mean of at least \
             {FEWEST_IN_DOT} nearby samples of one colour, so no single sample is shown."
        );
        if self.has_more_factors {
            lead += &format!(" Only the first {MOST_MAPS} factors are drawn.");
        }
        let telling = (!self.telling.is_empty()).then(|| {
            let summary = "In the two latents that tell most about each factor";
            Block::Folded(summary.into(), vec![Block::Maps(self.telling.clone())])
        });
        Section::new(
            "Map of the samples",
            lead,
            [Block::Maps(self.leading.clone())],
        )
        .with(telling)
    }
}

/// The places of the largest and the second largest value.
fn largest_two(values: impl Iterator<Item = f64>) -> [usize; 2] {
    let descending = sorted(values.map(|value| -value));
    [descending[0].1, descending[1].1]
}

fn is_ordered(factor: &Factor) -> bool {
    match factor.kind {
        FactorKind::Continuous => true,
        // A few numbers may only name classes, and each can have a colour.
        FactorKind::Discrete => number(&factor.values).1 > CLASSES,
        FactorKind::Nominal => false,
    }
}

/// The name and the rows of each colour. Rows without a value get none.
fn colours(factor: &Factor, rows: &[usize]) -> Vec<(String, Vec<usize>)> {
    if is_ordered(factor) {
        let values = Vec::from_iter(rows.iter().map(|&row| factor.values[row]));
        let (pairs, width) = (
            ascending(values.iter().copied()),
            Extent::of(&values).width(),
        );
        // A band is named by its mean, since its ends are the values of single samples.
        let band = |run: &[(f64, usize)]| {
            let name = format!("≈ {}", short(mean(run.iter().map(|pair| pair.0)), width));
            (name, run.iter().map(|pair| rows[pair.1]).collect())
        };
        return bins(&pairs, BANDS).into_iter().map(band).collect();
    }
    let (classes, count) = number(&factor.values);
    let mut members = Vec::from_iter((0..count).map(|class| (class, Vec::new())));
    for &row in rows {
        if let Some(class) = classes[row] {
            members[class as usize].1.push(row);
        }
    }
    members.retain(|(_, rows)| !rows.is_empty());
    let mut others = Vec::new();
    if members.len() > CLASSES {
        members.sort_by_key(|(_, rows)| Reverse(rows.len()));
        others.extend(members.drain(CLASSES - 1..).flat_map(|(_, rows)| rows));
    }
    let named = |(place, (class, rows)): (usize, (usize, Vec<usize>))| {
        let value = factor.values[rows[0]];
        // Text is numbered by its place among the labels, even in a sample that lacks some.
        let label = match factor.kind {
            FactorKind::Nominal => factor.labels.get(value as usize),
            _ => factor
                .labels
                .get(class)
                .filter(|_| factor.labels.len() == count),
        };
        let name = match count > MOST_NAMED {
            true => format!("class {}", place + 1),
            false => label.cloned().unwrap_or_else(|| short(value, 0.1)),
        };
        (name, rows)
    };
    let named = members.into_iter().enumerate().map(named);
    named.chain([("others".into(), others)]).collect()
}

/// The means of clusters of at least `least` points, in random order. If there are fewer points than
/// that, they form one dot as long as they are enough for one.
fn dots(mut points: Vec<[f64; 2]>, least: usize, rng: &mut Stream) -> Vec<Dot> {
    let mut dots = Vec::new();
    if points.len() >= FEWEST_IN_DOT {
        cluster(&mut points, least, 0, &mut dots);
    }
    dots.shuffle(rng);
    dots
}

/// Halves the points along each axis in turn, as long as both parts have `least`.
fn cluster(points: &mut [[f64; 2]], least: usize, axis: usize, dots: &mut Vec<Dot>) {
    let clusters = points.len() / least;
    if clusters < 2 {
        dots.push(Dot {
            name: String::new(),
            at: [0, 1].map(|k| mean(points.iter().map(|point| point[k]))),
        });
        return;
    }
    points.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
    let (low, high) = points.split_at_mut(points.len() * (clusters / 2) / clusters);
    cluster(low, least, 1 - axis, dots);
    cluster(high, least, 1 - axis, dots);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dot_is_the_mean_of_at_least_five_points() {
        let rng = &mut Seed(0).stream(Purpose::Map, 0);
        for count in 0..50 {
            // A sum of distinct powers of two shows which points it holds.
            let points = Vec::from_iter((0..count).map(|i| [f64::from(i * 7 % 11), 2_f64.powi(i)]));
            let size = |dot: &Dot| {
                let holds = |&size: &u32| {
                    ((dot.at[1] * f64::from(size)).round() as u64).count_ones() == size
                };
                (5..10).find(holds)
            };
            let dots = dots(points, FEWEST_IN_DOT, rng);
            assert_eq!(dots.len(), count as usize / 5);
            assert!(dots.iter().all(|dot| size(dot).is_some()));
        }
    }
}
