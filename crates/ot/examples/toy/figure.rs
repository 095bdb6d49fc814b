//! Draws the mapped points as a grid of SVG panels.

use crate::experiment::{Outcome, Target};

const SIDE: f64 = 200.0;
const LEFT: f64 = 90.0;
const TOP: f64 = 30.0;
const CAPTION: f64 = 26.0;
/// Pixels in one unit of the target's space.
const UNIT: f64 = 64.0;

/// A row of panels.
pub struct Row<'a> {
    pub label: [&'a str; 2],
    pub target: Target,
    pub outcomes: Vec<&'a Outcome>,
}

pub fn draw(columns: &[&str], rows: &[Row]) -> String {
    let width = LEFT + SIDE * columns.len() as f64;
    let height = TOP + (SIDE + CAPTION) * rows.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         font-family='sans-serif' font-size='13' text-anchor='middle'>\n\
         <rect width='100%' height='100%' fill='white'/>\n"
    );
    let middle = |column: usize| LEFT + SIDE * (column as f64 + 0.5);
    for (column, title) in columns.iter().enumerate() {
        svg += &text(middle(column), 20.0, title);
    }
    for (index, row) in rows.iter().enumerate() {
        let y = TOP + (SIDE + CAPTION) * index as f64 + SIDE / 2.0;
        svg += &text(LEFT / 2.0, y - 4.0, row.label[0]);
        svg += &text(LEFT / 2.0, y + 13.0, row.label[1]);
        for (column, outcome) in row.outcomes.iter().enumerate() {
            svg += &panel(middle(column), y, row.target, outcome);
        }
    }
    svg + "</svg>\n"
}

fn text(x: f64, y: f64, text: &str) -> String {
    format!("<text x='{x}' y='{y}'>{text}</text>\n")
}

fn panel(x: f64, y: f64, target: Target, outcome: &Outcome) -> String {
    let (side, corner) = (
        2.0 * UNIT,
        if target == Target::Circle { UNIT } else { 0.0 },
    );
    let mut svg = format!(
        "<g transform='translate({x} {y})'><rect x='-{UNIT}' y='-{UNIT}' width='{side}' \
         height='{side}' rx='{corner}' fill='none' stroke='#999'/>"
    );
    for (from, to) in outcome.x.rows().into_iter().zip(outcome.y.rows()) {
        // A point's colour is its place in 3-D, so a map that keeps geometry blends them smoothly.
        let [r, g, b] = [0, 1, 2].map(|axis| (110.0 + 75.0 * from[axis]) as u8);
        let [cx, cy] = [to[0], -to[1]].map(|at| (UNIT * at).clamp(-SIDE / 2.0, SIDE / 2.0));
        svg += &format!("<circle cx='{cx:.0}' cy='{cy:.0}' r='2' fill='#{r:02x}{g:02x}{b:02x}'/>");
    }
    let caption = format!(
        "fit {:.3}, distortion {:.2}",
        outcome.fit, outcome.distortion
    );
    svg + &text(0.0, SIDE / 2.0 + 6.0, &caption) + "</g>\n"
}
