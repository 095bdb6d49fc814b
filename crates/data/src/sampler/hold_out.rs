//! Combinations of factors that training never sees.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use unbraid_core::{Error, FactorKind, Result};
use unbraid_table::spelling::find_label;

use super::factors::{factor_range, find_factor};
use crate::Dataset;

const SETTING: &str = "hold_out";

/// Each comparison operator, longest first, with the orderings that satisfy it.
const SIGNS: [(&str, &[Ordering]); 7] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!=", &[Less, Greater]),
    ("==", &[Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

struct Condition {
    factor: usize,
    met_by: &'static [Ordering],
    level: f64,
}

/// A row is held out if it meets every condition of any one combination.
pub(super) struct HoldOut(Vec<Vec<Condition>>);

impl HoldOut {
    /// `&` joins the conditions of a combination, and a comma starts another.
    pub fn parse(text: &str, data: &dyn Dataset) -> Result<Self> {
        let text = text.replace("&&", "&");
        let combination = |text: &str| {
            let conditions = text
                .split('&')
                .map(|text| Condition::parse(text.trim(), data));
            let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
            match (0..data.len()).any(|row| all_met(&conditions, data, row)) {
                true => Ok(conditions),
                false => Err(Error::Setting(format!(
                    "no image has '{}', so '{SETTING}' would leave nothing out; {}",
                    text.trim(),
                    Vec::from_iter(conditions.iter().map(|c| describe(data, c.factor)))
                        .join(", and ")
                ))),
            }
        };
        text.split(',')
            .map(combination)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn covers(&self, data: &dyn Dataset, row: usize) -> bool {
        self.0
            .iter()
            .any(|conditions| all_met(conditions, data, row))
    }
}

fn all_met(conditions: &[Condition], data: &dyn Dataset, row: usize) -> bool {
    conditions.iter().all(|condition| {
        // Compared as `f32`, a typed 0.6 equals a stored 0.6 of either precision.
        let level = data.factor_level(row, condition.factor) as f32;
        let order = level.partial_cmp(&(condition.level as f32));
        order.is_some_and(|order| condition.met_by.contains(&order))
    })
}

impl Condition {
    fn parse(text: &str, data: &dyn Dataset) -> Result<Self> {
        let split = |&(sign, met_by)| Some((text.split_once::<&str>(sign)?, met_by));
        let Some(((name, value), met_by)) = SIGNS.iter().find_map(split) else {
            return Err(Error::Setting(format!(
                "'{SETTING}' takes conditions such as 'shape=0 & scale>=5', not '{text}'"
            )));
        };
        let factor = find_factor(data, name, SETTING)?;
        let (labels, value) = (&data.factors()[factor].labels, value.trim());
        let is_ordered = data.factors()[factor].kind != FactorKind::Nominal;
        if !is_ordered && met_by.contains(&Less) != met_by.contains(&Greater) {
            return Err(Error::Setting(format!(
                "text has no order, so '{SETTING}' takes = or != in '{text}'; {}",
                describe(data, factor)
            )));
        }
        let level = match labels.is_empty() {
            true => value.parse().ok(),
            false => find_label(labels, value).map(|class| data.factors()[factor].levels[class]),
        };
        let level = level.ok_or_else(|| {
            let values = describe(data, factor);
            Error::Setting(format!(
                "'{SETTING}' has the value '{value}' in '{text}', but {values}"
            ))
        })?;
        Ok(Self {
            factor,
            met_by,
            level,
        })
    }
}

fn describe(data: &dyn Dataset, factor: usize) -> String {
    let crate::FactorInfo { name, labels, .. } = &data.factors()[factor];
    if !labels.is_empty() {
        return format!("{name} is one of {}", unbraid_core::text::list(labels));
    }
    let [low, high] = factor_range(data, factor);
    format!("{name} is a number from {low} to {high}")
}
