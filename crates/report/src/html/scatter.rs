//! A small SVG chart of runs or samples as dots, for the macros `scatter` and `sample_map`.

use minijinja::{Value, context};

use super::axis::Axis;
use super::line_chart::extremes;
use crate::{Dot, SampleMap, Scatter, Series};

const WIDTH: f64 = 320.0;
const HEIGHT: f64 = 216.0;
const LEFT: f64 = 46.0;
const RIGHT: f64 = 304.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 176.0;
/// Positive settings that span this factor get a logarithmic axis.
const WIDE: f64 = 8.0;
/// The colours that the style sheet has for rising values.
const BANDS: usize = 6;
/// The approximate width of one digit in a label.
const LETTER: f64 = 7.0;

/// The chart, or `None` if it has no dots. With `path`, every so many dots are joined by a line,
/// and only the last of them is drawn.
pub(crate) fn scatter(chart: &Scatter, path: Option<usize>) -> Option<Value> {
    let dots = || chart.series.iter().flat_map(|series| &series.dots);
    dots().next()?;
    let [(first, last), (low, high)] = [0, 1].map(|k| extremes(dots().map(|dot| dot.at[k])));
    let is_log = chart.is_by_setting && first > 0.0 && last >= WIDE * first;
    let warp = |value: f64| if is_log { value.ln() } else { value };
    let (across, up) = (Axis::values(first, last), Axis::values(low, high));
    let place = |value| {
        let fraction = match chart.is_by_setting && first < last {
            true => 0.04 + 0.92 * (warp(value) - warp(first)) / (warp(last) - warp(first)),
            false => across.fraction(value),
        };
        LEFT + fraction * (RIGHT - LEFT)
    };
    let x = |value| format!("{:.1}", place(value));
    let y = |value| format!("{:.1}", BOTTOM - up.fraction(value) * (BOTTOM - TOP));

    let mut ticks: Vec<_> = match chart.is_by_setting {
        true => dots().map(|dot| (dot.at[0], label(dot.at[0]))).collect(),
        false => across.ticks().collect(),
    };
    ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
    ticks.dedup_by(|next, kept| {
        let room = (next.1.chars().count() + kept.1.chars().count()) as f64 * LETTER / 2.0;
        place(next.0) - place(kept.0) < room
    });
    let series = |series: &Series| {
        let dot =
            |dot: &Dot| context!(name => dot.name.as_str(), x => x(dot.at[0]), y => y(dot.at[1]));
        let runs = || series.dots.chunks(path.unwrap_or(1));
        let lines = match path {
            Some(_) => Vec::from_iter(runs().map(|run| run.iter().map(|dot| dot.at).collect())),
            None => Vec::from_iter(chart.is_by_setting.then(|| means(series))),
        };
        let point = |&[a, b]: &[f64; 2]| format!("{},{}", x(a), y(b));
        let line = |points: &Vec<[f64; 2]>| Vec::from_iter(points.iter().map(point)).join(" ");
        context! {
            dots => runs().filter_map(<[Dot]>::last).map(dot).collect::<Vec<_>>(),
            lines => lines.iter().map(line).collect::<Vec<_>>(),
        }
    };
    let x_ticks = ticks
        .into_iter()
        .map(|(v, label)| context!(at => x(v), label));
    let y_ticks = up.ticks().map(|(v, label)| context!(at => y(v), label));
    Some(context! {
        across => chart.axes[0].as_str(), up => chart.axes[1].as_str(), is_log,
        series => chart.series.iter().map(series).collect::<Vec<_>>(),
        x_ticks => x_ticks.collect::<Vec<_>>(),
        y_ticks => y_ticks.collect::<Vec<_>>(),
        width => WIDTH, height => HEIGHT, left => LEFT, right => RIGHT, bottom => BOTTOM,
    })
}

/// The map, or `None` if it has no dots.
pub(crate) fn sample_map(map: &SampleMap) -> Option<Value> {
    let series = &map.chart.series;
    let colour = |k: usize| match map.is_ordered {
        // Fewer bands still span the whole scale.
        true => format!("band-{}", k * (BANDS - 1) / (series.len() - 1).max(1)),
        false => format!("series-{k}"),
    };
    Some(context! {
        title => map.title.as_str(),
        chart => scatter(&map.chart, None)?,
        names => Vec::from_iter(series.iter().map(|each| each.name.clone())),
        colours => Vec::from_iter((0..series.len()).map(colour)),
        longest => series.iter().map(|each| each.dots.len()).max(),
    })
}

/// A setting's value as it was typed.
fn label(value: f64) -> String {
    match value.abs() {
        0.0 | 1e-3..1e6 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

/// The mean y at each distinct x, from left to right.
fn means(series: &Series) -> Vec<[f64; 2]> {
    let mut points = Vec::from_iter(series.dots.iter().map(|dot| dot.at));
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let mean = |same: &[[f64; 2]]| {
        let sum: f64 = same.iter().map(|point| point[1]).sum();
        [same[0][0], sum / same.len() as f64]
    };
    points.chunk_by(|a, b| a[0] == b[0]).map(mean).collect()
}
