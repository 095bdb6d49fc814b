//! A command's result, as text and as JSON, and its exit status.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Value, json};
use unbraid::FORMAT;

pub const FAILED: u8 = 1;
pub const BAD_INPUT: u8 = 2;
pub const CONDITION_MET: u8 = 3;
pub const INTERRUPTED: u8 = 130;

pub struct Output {
    text: String,
    json: Value,
    /// The conditions of `--fail-if` that were met.
    pub failures: Vec<String>,
    /// Whether a part of the work failed.
    pub is_incomplete: bool,
}

impl Output {
    /// A result whose JSON is the `record` itself.
    pub fn new(text: impl Display, record: &impl Serialize) -> Self {
        Self {
            text: text.to_string(),
            json: serde_json::to_value(record).expect("results are plain data"),
            failures: Vec::new(),
            is_incomplete: false,
        }
    }

    /// A result whose JSON has the format number, followed by the keys of all the `objects`.
    pub fn of_keys(text: impl Display, objects: impl IntoIterator<Item = Value>) -> Self {
        let objects = [json!({"format": FORMAT})].into_iter().chain(objects);
        let keys = objects
            .filter_map(|object| object.as_object().cloned())
            .flatten();
        Self::new(text, &Value::Object(keys.collect()))
    }

    pub fn render(&self, as_json: bool) -> String {
        match as_json {
            true => format!("{:#}", self.json),
            false => without_controls(&self.text),
        }
    }
}

/// Replaces control characters, so that names from a user's file cannot send commands to the
/// terminal.
pub fn without_controls(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
