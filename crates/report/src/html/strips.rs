//! Groups of seeds as dots along one scale, for the `strips` macro.
//!
//! Positions are in percent, so that the names can be ordinary text beside a drawing of any width.

use minijinja::{Value, context};
use unbraid_core::number;

use super::axis::Axis;
use super::line_chart::extremes;
use crate::Strip;

/// The length of an arrowhead, in pixels.
const ARROWHEAD: i32 = 9;

/// The scale spans the dots, and the interval of any group that has none.
pub(crate) fn strips(groups: &[Strip]) -> Value {
    let span = |group: &Strip| match &group.values[..] {
        [] => group.interval.unwrap_or([group.mean; 2]).to_vec(),
        values => values.iter().map(|&(_, value)| value).collect(),
    };
    let (low, high) = extremes(groups.iter().flat_map(span));
    let axis = Axis::values(low, high);
    // The interval of two seeds would dwarf the dots, so it is cut at the scale's ends, where an
    // arrowhead shows that it goes on.
    let at = |value| format!("{:.2}", 100.0 * axis.fraction(value).clamp(0.0, 1.0));
    let beyond = |group: &Strip| {
        let ends = group.interval.into_iter().flatten();
        Vec::from_iter(ends.filter(|&end| !axis.covers(end)))
    };
    let arrowhead = |end: f64| {
        let step = if end < axis.low {
            -ARROWHEAD
        } else {
            ARROWHEAD
        };
        context!(at => at(end), step, value => number::rounded(end))
    };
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
            beyond => Vec::from_iter(beyond(group).into_iter().map(arrowhead)),
            interval => group.interval.map(|ends| ends.map(at).to_vec()),
        }
    };
    let ticks = axis.ticks().map(|(v, label)| context!(at => at(v), label));
    let is_cut = groups.iter().any(|group| !beyond(group).is_empty());
    context! {
        note => is_cut.then_some("An arrowhead marks an interval that goes on beyond the scale."),
        rows => groups.iter().map(row).collect::<Vec<_>>(),
        ticks => ticks.collect::<Vec<_>>(),
    }
}
