//! Prepares the values of each block for `templates/blocks.html`.

use minijinja::{Value, context};
use unbraid_core::{Error, number};

use super::extremes::extremes;
use super::grid::grid;
use super::heat_map::heat_map;
use super::line_chart::line_chart;
use super::scatter::{sample_map, scatter};
use super::strips::strips;
use super::{gallery, inline, prose, tabular};
use crate::{Align, Block, Curve, Gauge, Mark, Scatter, TextTable, traversals_gif, traversals_png};

pub(super) fn values(blocks: &[Block]) -> Result<Vec<Value>, Error> {
    blocks.iter().map(value).collect()
}

/// The block's `kind`, which chooses the markup, and its data as `it`.
fn value(block: &Block) -> Result<Value, Error> {
    let (kind, it): (_, Value) = match block {
        Block::Table(cells) => ("table", table(cells, &[])),
        Block::Marked(cells, marks) => ("table", table(cells, marks)),
        Block::Gauges(cells, all) => (
            "gauges",
            context!(table => table(cells, &[]), gauges => Vec::from_iter(all.iter().map(gauge))),
        ),
        Block::Fact(name, value) => ("fact", vec![name.clone(), value.clone()].into()),
        Block::Sentences(items) => ("sentences", prose::messages(items)),
        Block::Lines(lines) => ("lines", lines.clone().into()),
        Block::Labelled(lines) => (
            "labelled",
            lines
                .iter()
                .map(|(label, text)| context!(label => *label, text => text.as_str()))
                .collect(),
        ),
        Block::Note(text) | Block::Caption(text) => ("note", text.as_str().into()),
        Block::Lead(text) => ("lead", text.as_str().into()),
        Block::Code(text) => ("code", text.as_str().into()),
        Block::Claim(claim, rest) => ("claim", vec![claim.clone(), rest.clone()].into()),
        Block::Folded(summary, blocks) => (
            "folded",
            context!(summary => summary.as_str(), blocks => values(blocks)?),
        ),
        Block::Strips(caption, groups) => (
            "strips",
            context!(caption => caption.as_str(), chart => strips(groups)),
        ),
        Block::Scatters(charts) => ("scatters", scatters(charts, None)),
        Block::Paths(charts, length) => ("scatters", scatters(charts, Some(*length))),
        Block::Maps(maps) => ("maps", maps.iter().filter_map(sample_map).collect()),
        Block::Curves(curves) => ("curves", curves.iter().map(curve).collect()),
        Block::HeatMap(map) => ("heat_map", heat_map(map)?),
        Block::Grid(cells) => ("grid", grid(cells)),
        Block::Pictures(grid) => (
            "pictures",
            context!(title => grid.title.as_str(), address => inline::address("png", &grid.png()?)),
        ),
        Block::Films(films) => (
            "films",
            context! {
                animated => inline::address("gif", &traversals_gif(films)?),
                still => inline::address("png", &traversals_png(films)?),
            },
        ),
        Block::Pairs(pairs) => ("pairs", gallery::reconstructions(pairs)?),
        Block::Traversals(rows) => ("traversals", gallery::traversals(rows)?),
        Block::ColumnTraversals(all) => ("columns", tabular::traversals(all)?),
        Block::Extremes(rows) => ("extremes", extremes(rows)?),
    };
    Ok(context!(kind, it))
}

fn table(table: &TextTable, marks: &[Vec<Mark>]) -> Value {
    let columns = table.columns.iter();
    let columns = columns
        .map(|(name, align)| context!(name => name.as_str(), is_number => *align == Align::Right));
    let name = |mark: &Mark| match mark {
        Mark::None => "unmarked",
        Mark::Best => "best",
        Mark::Tied => "tied",
    };
    let marks = Vec::from_iter(marks.iter().map(|row| Vec::from_iter(row.iter().map(name))));
    context!(columns => columns.collect::<Vec<_>>(), rows => table.rows.clone(), marks)
}

fn curve(Curve { name, points, last }: &Curve) -> Value {
    context!(name => name.as_str(), last => last.map(number::rounded), chart => line_chart(name, points))
}

/// The positions of a gauge's marks, in percent of its width.
fn gauge(gauge: &Gauge) -> Value {
    let places = gauge.value.and_then(|value| {
        let [low, high] = gauge.interval.unwrap_or([value; 2]);
        let mut all = [value, low, high]
            .into_iter()
            .chain(gauge.floor)
            .chain(gauge.ceiling);
        let at = |value: f64| format!("{:.1}", 100.0 * value);
        all.all(|value| (0.0..=1.0).contains(&value)).then(|| {
            context! {
                value => at(value),
                low => at(low),
                width => at(high - low),
                floor => gauge.floor.map(at),
                ceiling => gauge.ceiling.map(at),
            }
        })
    });
    context!(meaning => gauge.meaning.as_str(), remark => gauge.remark.as_str(), at => places)
}

fn scatters(charts: &[Scatter], path: Option<usize>) -> Value {
    let series = charts.iter().take(1).flat_map(|chart| &chart.series);
    context! {
        legend => series.map(|series| series.name.clone()).collect::<Vec<_>>(),
        charts => charts.iter().filter_map(|chart| scatter(chart, path)).collect::<Vec<_>>(),
    }
}
