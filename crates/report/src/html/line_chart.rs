//! A small SVG chart of one quantity by step, for the `line_chart` macro.

use minijinja::{Value, context};
use unbraid_core::number;

use super::axis::Axis;

const WIDTH: f64 = 320.0;
const HEIGHT: f64 = 172.0;
const LEFT: f64 = 46.0;
const RIGHT: f64 = 304.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 148.0;
/// Longer curves are averaged down to this many points.
const MOST_POINTS: usize = 160;
/// Larger values could overflow the arithmetic of an axis.
const LARGEST: f64 = 1e150;

/// The chart of `points` (step and value, in any order), or none if no value can be drawn.
pub(crate) fn line_chart(name: &str, points: &[(u64, f64)]) -> Value {
    let mut drawn = points.to_vec();
    drawn.retain(|(_, value)| value.abs() < LARGEST);
    drawn.sort_by_key(|&(step, _)| step);
    let Some(&(last_step, _)) = drawn.last() else {
        return Value::from(());
    };
    let values: Vec<f64> = drawn.iter().map(|&(_, value)| value).collect();
    let (low, high) = range_to_show(&values);
    let (across, up) = (Axis::steps(last_step), Axis::values(low, high));
    let x = |step| format!("{:.1}", LEFT + across.fraction(step) * (RIGHT - LEFT));
    // The template clips at the frame; clamping far outside it keeps a spike's slope steep.
    let y = |value| {
        let fraction = up.fraction(value).clamp(-20.0, 20.0);
        format!("{:.1}", BOTTOM - fraction * (BOTTOM - TOP))
    };
    let point = |step, value| format!("{},{}", x(step), y(value));

    let length = drawn.len().div_ceil(MOST_POINTS);
    let stretches: Vec<_> = drawn.chunks(length).map(Stretch::of).collect();
    let mut line: Vec<_> = stretches.iter().map(|s| point(s.step, s.mean)).collect();
    let is_dot = line.len() == 1;
    if is_dot {
        line.push(line[0].clone());
    }
    let upper = stretches.iter().map(|s| point(s.step, s.high));
    let lower = stretches.iter().rev().map(|s| point(s.step, s.low));
    let band = (length > 1).then(|| upper.chain(lower).collect::<Vec<_>>().join(" "));

    let x_ticks = across.ticks().map(|(v, label)| context!(at => x(v), label));
    let y_ticks = up.ticks().map(|(v, label)| context!(at => y(v), label));
    context! {
        name, band, is_dot,
        line => line.join(" "),
        x_ticks => x_ticks.collect::<Vec<_>>(),
        y_ticks => y_ticks.collect::<Vec<_>>(),
        note => note(&values, &up, points.len() - drawn.len()),
        width => WIDTH, height => HEIGHT,
        left => LEFT, right => RIGHT, top => TOP, bottom => BOTTOM,
    }
}

/// Consecutive points, drawn as one.
struct Stretch {
    step: f64,
    mean: f64,
    low: f64,
    high: f64,
}

impl Stretch {
    fn of(points: &[(u64, f64)]) -> Self {
        let count = points.len() as f64;
        let (low, high) = extremes(points.iter().map(|p| p.1));
        Self {
            step: points.iter().map(|p| p.0 as f64).sum::<f64>() / count,
            mean: points.iter().map(|p| p.1).sum::<f64>() / count,
            low,
            high,
        }
    }
}

pub(super) fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value| (low.min(value), high.max(value));
    values.fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The range of the y axis. An extreme is cut off if it would flatten the body of the curve, which
/// is all after the first 5% of the steps, without its highest and lowest 1%.
fn range_to_show(values: &[f64]) -> (f64, f64) {
    let (low, high) = extremes(values.iter().copied());
    let mut body = values[values.len() / 20..].to_vec();
    body.sort_by(f64::total_cmp);
    let trim = body.len() / 100;
    let (floor, ceiling) = (body[trim], body[body.len() - 1 - trim]);
    let span = ceiling - floor;
    let end = |extreme: f64, edge: f64| match extreme - edge {
        beyond if span > 0.0 && beyond.abs() > span => edge + (span / 4.0).copysign(beyond),
        _ => extreme,
    };
    (end(low, floor), end(high, ceiling))
}

/// Tells the reader what the chart does not show.
fn note(values: &[f64], axis: &Axis, left_out: usize) -> String {
    let (low, high) = extremes(values.iter().copied());
    let off = [low, high].into_iter().filter(|&value| !axis.covers(value));
    let off: Vec<_> = off.map(number::rounded).collect();
    let mut notes = Vec::new();
    if !off.is_empty() {
        notes.push(format!("Axis clipped: values reach {}.", off.join(" and ")));
    }
    if left_out > 0 {
        let count = number::count(left_out as u64);
        notes.push(format!("Values too large or not finite: {count} left out."));
    }
    notes.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_spike_is_clipped() {
        let mut values: Vec<f64> = (0..1000).map(|i| 200.0 - 0.1 * f64::from(i)).collect();
        assert_eq!(range_to_show(&values), (values[999], values[0]));
        values[0] = 9000.0;
        values[700] = -9000.0;
        let (low, high) = range_to_show(&values);
        assert!((70.0..100.0).contains(&low), "{low}");
        assert!((200.0..230.0).contains(&high), "{high}");
    }
}
