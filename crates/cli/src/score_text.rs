//! Scores for a person at a terminal: a table, then what it means for each factor.

use unbraid::{Score, Scores};

const HEADER: [&str; 5] = ["metric", "score", "95% interval", "chance", "ideal"];

/// Scores as the command prints them.
pub fn render(scores: &Scores) -> String {
    let counted =
        |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let sizes = [
        (scores.rows, "row"),
        (scores.latents, "latent"),
        (scores.factors.len(), "factor"),
    ];
    let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
    let mut findings: Vec<_> = scores.findings.iter().map(ToString::to_string).collect();
    if scores
        .findings
        .iter()
        .any(|finding| !finding.carriers.is_empty())
    {
        findings.push(
            "A percentage is the share of the factor's information that a latent holds.".into(),
        );
    }
    [sizes, table(&scores.metrics), findings.join("\n")]
        .join("\n\n")
        .trim_end()
        .to_owned()
}

fn table(scores: &[Score]) -> String {
    let rows: Vec<_> = scores.iter().map(cells).collect();
    let width = |column: usize| {
        let longest = rows.iter().map(|row| row[column].chars().count()).max();
        // A column that is empty throughout is left out.
        longest
            .filter(|&longest| longest > 0)
            .map(|longest| longest.max(HEADER[column].len()))
    };
    let widths: Vec<_> = (0..HEADER.len()).map(width).collect();
    let line = |cells: &[String; 5], remark: String| {
        let mut line = format!("{:<1$}", cells[0], widths[0].unwrap_or(0));
        for (cell, width) in cells.iter().zip(&widths).skip(1) {
            line += &width.map_or_else(String::new, |width| format!("  {cell:>width$}"));
        }
        match remark.is_empty() {
            true => line.trim_end().to_owned(),
            false => format!("{}  {remark}", line.trim_end()),
        }
    };
    let mut lines = vec![line(&HEADER.map(String::from), String::new())];
    lines.extend(
        rows.iter()
            .zip(scores)
            .map(|(cells, score)| line(cells, remark(score))),
    );
    lines.join("\n")
}

fn cells(score: &Score) -> [String; 5] {
    let number = |value: f64| format!("{value:.3}");
    [
        score.metric.title.into(),
        score.value.map_or_else(|| "-".into(), number),
        score
            .interval
            .map(|ends| ends.map(number).join(" to "))
            .unwrap_or_default(),
        score.chance.map(number).unwrap_or_default(),
        score.ideal.map(number).unwrap_or_default(),
    ]
}

fn remark(score: &Score) -> String {
    match &score.undefined {
        Some(reason) => format!("undefined: {reason}"),
        None if score.metric.higher_is_better => String::new(),
        None => "(lower is better)".into(),
    }
}
