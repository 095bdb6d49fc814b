//! Groups of seeds as dots along one scale, for the `strips` macro.
//!
//! Positions are in percent, so that the names can be ordinary text beside a drawing of any width.

use minijinja::{Value, context};
use unbraid_core::number;

use super::axis::Axis;
use super::line_chart::extremes;
use crate::Strip;

/// The scale spans the dots, and the interval of any group that has none.
pub(crate) fn strips(groups: &[Strip]) -> Value {
    let span = |group: &Strip| match &group.values[..] {
        [] => group.interval.unwrap_or([group.mean; 2]).to_vec(),
        values => values.iter().map(|&(_, value)| value).collect(),
    };
    let (low, high) = extremes(groups.iter().flat_map(span));
    let axis = Axis::values(low, high);
    // The interval of two seeds would dwarf the dots, so it is cut at the scale's ends.
    let at = |value| format!("{:.2}", 100.0 * axis.fraction(value).clamp(0.0, 1.0));
    let row = |group: &Strip| {
        let dot = |(k, (name, value)): (usize, &(String, f64))| {
            context! {
                name => format!("{name}: {}", number::rounded(*value)),
                at => at(*value),
                // Staggered, so that equal values stay apart.
                level => 7 + k * 2 % 5 * 4,
            }
        };
        context! {
            name => group.name.as_str(),
            dots => group.values.iter().enumerate().map(dot).collect::<Vec<_>>(),
            mean => at(group.mean),
            interval => group.interval.map(|ends| ends.map(at).to_vec()),
        }
    };
    let ticks = axis.ticks().map(|(v, label)| context!(at => at(v), label));
    context! {
        rows => groups.iter().map(row).collect::<Vec<_>>(),
        ticks => ticks.collect::<Vec<_>>(),
    }
}
