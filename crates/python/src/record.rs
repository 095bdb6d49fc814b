//! A result in the forms that the command gives it.

use pyo3::prelude::*;
use serde::Serialize;

#[derive(IntoPyObject)]
pub struct Record {
    json: String,
    text: String,
    page: Option<String>,
}

impl Record {
    pub fn new(record: &impl Serialize, text: String, page: Option<String>) -> Self {
        let json = serde_json::to_string(record).expect("a record is plain data");
        Self { json, text, page }
    }
}
