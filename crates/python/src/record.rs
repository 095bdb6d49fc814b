//! A result as JSON, as text and as a page, exactly as the command gives them.

use pyo3::prelude::*;
use serde::Serialize;
use unbraid::Document;

#[derive(IntoPyObject)]
pub struct Record {
    json: String,
    text: String,
    page: Option<String>,
}

impl Record {
    /// A result that Python only prints.
    pub fn new(record: &impl Serialize, document: &Document) -> Self {
        let json = serde_json::to_string(record).expect("a record is plain data");
        Self {
            json,
            text: document.to_string(),
            page: None,
        }
    }

    /// A result that Python can also write as a page.
    pub fn with_page(record: &impl Serialize, document: &Document) -> unbraid::Result<Self> {
        let page = Some(document.to_html()?);
        Ok(Self {
            page,
            ..Self::new(record, document)
        })
    }
}
