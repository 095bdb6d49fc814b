//! Each command's result, as text and as JSON.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};
use unbraid::{Encoded, FORMAT, Report, Score, Summary};

pub struct Output {
    text: String,
    json: Value,
}

impl Output {
    pub fn render(self, as_json: bool) -> String {
        if as_json {
            format!("{:#}", self.json)
        } else {
            self.text
        }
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
                format!("{}, {} parameters", summary.method, summary.parameters),
            ),
            row("steps", format!("{}{speed}", summary.steps)),
        ];
        rows.extend(
            summary
                .losses
                .iter()
                .map(|(name, value)| row(name, format!("{value:.2}"))),
        );
        rows.extend(summary.report.iter().flat_map(report_rows));
        Self {
            text: rows.join("\n"),
            json: to_json(summary),
        }
    }

    pub fn report(run: &Path, report: &Report) -> Self {
        let mut json = json!({"format": FORMAT, "run": run.to_string_lossy()});
        if let (Value::Object(json), Value::Object(keys)) = (&mut json, to_json(report)) {
            json.extend(keys);
        }
        let text = report_rows(report).join("\n");
        Self { text, json }
    }

    pub fn encoded(out: &Path, encoded: &Encoded) -> Self {
        let (rows, latents) = (encoded.mean.rows(), encoded.mean.columns());
        Self {
            text: format!(
                "wrote {rows} codes of {latents} latents to {}",
                out.display()
            ),
            json: json!({
                "format": FORMAT,
                "out": out.to_string_lossy(),
                "rows": rows,
                "latents": latents,
                "factor_names": encoded.factor_names,
            }),
        }
    }

    pub fn files(files: &[PathBuf]) -> Self {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        Self {
            text: format!("wrote {}", files.join(" and ")),
            json: json!({"format": FORMAT, "files": files}),
        }
    }

    pub fn script(script: &str) -> Self {
        Self {
            text: script.trim_end().to_owned(),
            json: json!({"format": FORMAT, "script": script}),
        }
    }
}

fn report_rows(report: &Report) -> Vec<String> {
    let score = |score: &Score| match score.value {
        Some(value) => row(score.title, format!("{value:.3}")),
        None => row(
            score.title,
            format!(
                "undefined: {}",
                score.undefined.as_deref().unwrap_or_default()
            ),
        ),
    };
    let mut rows = vec![row("active latents", report.active_latents)];
    rows.extend(
        report
            .scores
            .iter()
            .flat_map(|scores| &scores.metrics)
            .map(score),
    );
    rows.push(row("report", report.page.display()));
    rows
}

fn row(name: &str, value: impl std::fmt::Display) -> String {
    format!("{name:<16}{value}")
}

fn to_json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("results are plain data")
}
