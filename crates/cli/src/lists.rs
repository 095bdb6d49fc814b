//! `unbraid settings` and `unbraid metrics`, which list what the other commands take.

use serde_json::json;
use unbraid::{Metric, Result};

use crate::output::Output;

#[derive(clap::Args)]
pub struct Settings {
    /// A method, a regulariser or a preset; or common, data, fair or all
    topic: Option<String>,
}

pub fn settings(args: Settings) -> Result<Output> {
    let text = match args.topic.as_deref() {
        Some("fair") => unbraid::fair::settings_help(),
        Some("all") => unbraid::settings_help(),
        topic => unbraid::settings_help_on(topic)?,
    };
    Ok(Output::of_keys(&text, [json!({"text": text})]))
}

pub fn metrics() -> Output {
    let row = |metric: &Metric| {
        let mark = if metric.default { '*' } else { ' ' };
        let family = Some(metric.family).filter(|&family| family != metric.key);
        format!(
            "{mark} {:<39}{:<14}{}",
            metric.key,
            family.unwrap_or_default(),
            metric.title
        )
    };
    let all = unbraid::metrics();
    let rows = Vec::from_iter(all.iter().map(row)).join("\n");
    let record = |metric: &Metric| json!({"key": metric.key, "family": metric.family, "title": metric.title, "default": metric.default});
    Output::of_keys(
        format!("Metrics, by key and family. A * marks the default set.\n{rows}"),
        [json!({"metrics": Vec::from_iter(all.iter().map(record))})],
    )
}
