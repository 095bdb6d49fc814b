//! Each command's result, as text and as JSON.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};
use unbraid::{FORMAT, FlowScores, GeneratorScores, Report, Scores, Summary};

use crate::score_text;
use crate::terminal::printable;

pub struct Output {
    text: String,
    json: Value,
    /// The conditions of `--fail-if` that were met.
    pub failures: Vec<String>,
    /// Whether a part of the work failed.
    pub is_incomplete: bool,
}

impl Output {
    fn new(text: String, json: Value) -> Self {
        let failures = Vec::new();
        Self {
            text,
            json,
            failures,
            is_incomplete: false,
        }
    }

    pub fn render(&self, as_json: bool) -> String {
        if as_json {
            format!("{:#}", self.json)
        } else {
            printable(&self.text)
        }
    }

    /// A result whose JSON is the record itself.
    pub fn record(text: String, record: &impl Serialize) -> Self {
        Self::new(text, to_json(record))
    }

    pub fn scores(scores: &Scores) -> Self {
        Self::new(score_text::render(scores), to_json(scores))
    }

    pub fn gap(gap: &unbraid::Gap) -> Self {
        Self::new(crate::gap::render(gap), to_json(gap))
    }

    pub fn summary(summary: &Summary) -> Self {
        let speed = summary.steps_per_second.map_or_else(String::new, |speed| {
            let (kernels, threads) = (summary.kernels, summary.threads);
            format!(
                ", {speed:.1} a second ({kernels} kernels, {threads} thread{})",
                if threads == 1 { "" } else { "s" }
            )
        });
        let mut rows = vec![
            row("run", summary.run.display()),
            row(
                "method",
                format!(
                    "{}, {} parameters",
                    [&[summary.method], &summary.regularisers[..]]
                        .concat()
                        .join(" + "),
                    summary.parameters
                ),
            ),
            row("steps", format!("{}{speed}", summary.steps)),
        ];
        rows.push(row("losses", "means of the last 100 steps at most"));
        rows.extend(
            summary
                .losses
                .iter()
                .map(|(name, value)| row(name, rounded(value))),
        );
        rows.extend(
            summary
                .flows
                .iter()
                .filter(|_| summary.report.is_none())
                .map(flow_text),
        );
        let generator = summary
            .generator
            .iter()
            .filter(|_| summary.report.is_none());
        rows.extend(generator.flat_map(generator_rows));
        match (&summary.report, &summary.scores) {
            (Some(report), _) => rows.extend(report_rows(report)),
            (None, scores) => rows.extend(
                scores
                    .iter()
                    .map(|scores| format!("\n{}", score_text::render(scores))),
            ),
        }
        Self::new(rows.join("\n"), to_json(summary))
    }

    pub fn report(run: &Path, report: &Report) -> Self {
        let mut json = json!({"format": FORMAT, "run": run.to_string_lossy()});
        if let (Value::Object(json), Value::Object(keys)) = (&mut json, to_json(report)) {
            json.extend(keys);
        }
        let text = report_rows(report).join("\n");
        Self::new(text, json)
    }

    pub fn files(files: &[PathBuf]) -> Self {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        Self::new(
            format!("wrote {}", files.join(" and ")),
            json!({"format": FORMAT, "files": files}),
        )
    }

    pub fn script(script: &str) -> Self {
        Self::new(
            script.trim_end().to_owned(),
            json!({"format": FORMAT, "script": script}),
        )
    }
}

fn report_rows(report: &Report) -> Vec<String> {
    let mut rows = vec![row("active latents", report.active_latents)];
    rows.extend(report.reconstruction.iter().filter_map(|fit| {
        let [unseen, seen] = [fit.held_out?, fit.training].map(|group| rounded(group.loss));
        Some(row(
            "held-out loss",
            format!("{unseen}, against {seen} on training samples"),
        ))
    }));
    rows.extend(
        report
            .scores
            .iter()
            .map(|scores| format!("\n{}\n", score_text::render(scores))),
    );
    if report.flows.as_ref().is_some_and(|flows| flows.learned) {
        rows.push(
            "Flows are not axes, so low scores above are no failure. Judge them by these:".into(),
        );
    }
    rows.extend(report.flows.iter().map(flow_text));
    rows.extend(report.generator.iter().flat_map(generator_rows));
    rows.push(row("report", report.page.display()));
    rows
}

fn generator_rows(scores: &GeneratorScores) -> impl Iterator<Item = String> {
    scores.values().map(|(key, value)| row(key, rounded(value)))
}

fn flow_text(flows: &FlowScores) -> String {
    let line = |name: &str, cells: [&str; 4]| {
        format!(
            "{name:<26}{}",
            cells.map(|cell| format!("{cell:>12}")).concat()
        )
    };
    let mut lines = vec![line(
        "equivariance",
        ["error", "frozen", "ratio", "re-encoded"],
    )];
    lines.extend(flows.equivariance.iter().map(|each| {
        let cells = [
            each.error,
            each.frozen,
            each.error / each.frozen,
            each.re_encoded,
        ];
        let cells = cells.map(|value| format!("{value:.2}"));
        line(
            &format!("  {}", each.name),
            cells.each_ref().map(String::as_str),
        )
    }));
    lines.extend(
        flows
            .values()
            .map(|(key, value)| format!("{key:<26}{value:>12.3}")),
    );
    format!("\n{}\n", lines.join("\n"))
}

pub fn row(name: &str, value: impl std::fmt::Display) -> String {
    format!("{name:<22}{value}")
}

/// Two decimals, or for a small term about three digits.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 | 1.0.. => format!("{value:.2}"),
        1e-3..1.0 => format!("{value:.4}"),
        _ => format!("{value:.1e}"),
    }
}

fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("results are plain data")
}
