//! Gathers the values for the macros of `templates/sheet.html`.

use minijinja::{Value, context};
use unbraid_core::number;

use super::{Score, ScoreSheet};
use crate::html::heat_map::{Row, heat_map};
use crate::{Error, Latent};

/// Rows of a matrix. Of a wider code, those that tell most are shown.
const MAX_LATENTS: usize = 40;

/// A column's largest cell is marked if it reaches this.
const NOTABLE: f64 = 0.1;

/// `known` are a model's latents, in the order to show them. Any others follow in their own.
pub(crate) fn sections(sheet: &ScoreSheet, known: &[&Latent]) -> Result<Value, Error> {
    check(sheet, &sheet.information)?;
    if !sheet.importance.is_empty() {
        check(sheet, &sheet.importance)?;
    }
    let place = |index: usize| known.iter().position(|latent| latent.index == index);
    let mut shown = strongest(sheet);
    shown.sort_by_key(|&index| (place(index).unwrap_or(usize::MAX), index));
    let map = |matrix: &[Vec<f64>]| {
        let row = |&index: &usize| {
            let latent = place(index).map(|place| known[place]);
            Row {
                name: sheet.latents[index].clone(),
                note: latent.map_or("", |latent| latent.role()),
                is_muted: latent.is_some_and(|latent| !latent.active),
                values: &matrix[index],
            }
        };
        let rows = || shown.iter().map(row).collect::<Vec<_>>();
        (!matrix.is_empty() && !sheet.factors.is_empty())
            .then(|| heat_map(&sheet.factors, &rows(), NOTABLE))
    };

    let findings = sheet
        .findings
        .iter()
        .map(|f| context!(verdict => f.verdict, text => f.text.as_str()));
    let any = |has: fn(&Score) -> bool| sheet.scores.iter().any(has);
    Ok(context! {
        rows => number::count(sheet.rows as u64),
        scores => sheet.scores.iter().map(score).collect::<Vec<_>>(),
        has_intervals => any(|score| score.interval.is_some()),
        has_gauges => !sheet.factors.is_empty(),
        has_levels => any(|score| score.chance.is_some() || score.ideal.is_some()),
        findings => findings.collect::<Vec<_>>(),
        information => map(&sheet.information),
        importance => map(&sheet.importance),
        shown => shown.len(),
        latents => sheet.latents.len(),
        notes => sheet.notes.clone(),
    })
}

fn check(sheet: &ScoreSheet, matrix: &[Vec<f64>]) -> Result<(), Error> {
    let (latents, factors) = (sheet.latents.len(), sheet.factors.len());
    match matrix.len() == latents && matrix.iter().all(|row| row.len() == factors) {
        true => Ok(()),
        false => Err(Error::UnevenMatrix { latents, factors }),
    }
}

/// Each factor's best latent, then each one's second best, and so on while there is room.
fn strongest(sheet: &ScoreSheet) -> Vec<usize> {
    let all = 0..sheet.latents.len();
    let mut best_rank = vec![usize::MAX; all.len()];
    for k in 0..sheet.factors.len() {
        let mut ranked: Vec<usize> = all.clone().collect();
        ranked.sort_by(|&a, &b| sheet.information[b][k].total_cmp(&sheet.information[a][k]));
        for (rank, latent) in ranked.into_iter().enumerate() {
            best_rank[latent] = best_rank[latent].min(rank);
        }
    }
    let mut latents: Vec<usize> = all.collect();
    latents.sort_by_key(|&latent| best_rank[latent]);
    latents.truncate(MAX_LATENTS);
    latents
}

fn score(score: &Score) -> Value {
    let text = |value: f64| number::fixed(value, 3);
    let (value, reason) = match &score.value {
        Ok(value) if value.is_finite() => (Some(*value), ""),
        Ok(_) => (None, "the result is not a finite number"),
        Err(reason) => (None, reason.as_str()),
    };
    context! {
        name => score.name.as_str(),
        meaning => score.meaning.as_str(),
        higher_is_better => score.higher_is_better,
        value => value.map(text),
        reason,
        interval => score.interval.map(|ends| ends.map(text).join(" to ")),
        chance => score.chance.map(text),
        ideal => score.ideal.map(text),
        gauge => value.and_then(|value| gauge(score, value)),
    }
}

/// Places on a scale from 0 to 1, in percent. Scores that leave that scale get no picture.
fn gauge(score: &Score, value: f64) -> Option<Value> {
    let [low, high] = score.interval.unwrap_or([value; 2]);
    let mut all = [value, low, high]
        .into_iter()
        .chain(score.chance)
        .chain(score.ideal);
    let at = |value: f64| format!("{:.1}", 100.0 * value);
    (score.higher_is_better && all.all(|value| (0.0..=1.0).contains(&value))).then(|| {
        context! {
            value => at(value),
            low => at(low),
            width => at(high - low),
            chance => score.chance.map(at),
            ideal => score.ideal.map(at),
        }
    })
}
