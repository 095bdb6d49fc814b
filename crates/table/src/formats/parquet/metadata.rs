//! The metadata that pandas, Arrow, Polars and Hugging Face store about a Parquet file's columns.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef};
use serde_json::Value;

use super::file::ParquetFile;
use crate::sheet::Role;
use crate::{Declared, guarded};

/// The metadata of one column.
#[derive(Clone, Default)]
pub(super) struct ColumnMeta {
    pub role: Option<Role>,
    pub declared: Declared,
    /// The categories in their order, if they are listed.
    pub labels: Option<Vec<String>>,
    /// Whether a negative class stands for a missing one, as it does on Hugging Face.
    pub is_class_number: bool,
}

/// Consecutive row names, which pandas keeps only in its metadata.
pub(super) struct RangeIndex {
    pub name: Option<String>,
    pub start: i128,
    pub step: i128,
}

fn json(file: &ParquetFile, key: &str) -> Value {
    let parsed = file.metadata(key).map(serde_json::from_str);
    parsed.and_then(Result::ok).unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The metadata of each column, by its name.
pub(super) fn columns(file: &ParquetFile) -> HashMap<String, ColumnMeta> {
    let listed = guarded("", || dictionaries(file).ok_or(""));
    let mut all = listed.unwrap_or_default();
    // unbraid's own files use the layout of pandas' metadata, and also list the categories.
    for notes in [json(file, "pandas"), json(file, "unbraid")] {
        for column in items(&notes["columns"]) {
            if column["pandas_type"] == "categorical"
                && let Some(name) = column["field_name"].as_str()
            {
                let (meta, about) = (all.entry(name.into()).or_default(), &column["metadata"]);
                meta.declared = Declared::classes(about["ordered"] == true);
                meta.labels = serde_json::from_value(about["categories"].clone()).ok();
            }
        }
        for name in items(&notes["index_columns"]).filter_map(Value::as_str) {
            all.entry(name.into()).or_default().role = Some(Role::Level);
        }
    }
    let hub = json(file, "huggingface");
    for (name, feature) in hub["info"]["features"].as_object().into_iter().flatten() {
        if feature["_type"] == "ClassLabel" {
            let meta = all.entry(name.clone()).or_default();
            (meta.declared, meta.is_class_number) = (Declared::Categories, true);
        }
    }
    all
}

/// The file's range index, unless rows were added or removed since pandas wrote it.
pub(super) fn range_index(file: &ParquetFile) -> Option<RangeIndex> {
    let notes = json(file, "pandas");
    let range = items(&notes["index_columns"]).find(|index| index["kind"] == "range")?;
    let [start, stop, step] =
        ["start", "stop", "step"].map(|key| range[key].as_i64().map(i128::from));
    let (start, step) = (start?, step.filter(|&step| step != 0)?);
    let name = range["name"].as_str().map(String::from);
    let len = (stop? - start + step - step.signum()) / step;
    (len == file.rows as i128).then_some(RangeIndex { name, start, step })
}

/// The columns that Arrow's schema declares to be categories.
fn dictionaries(file: &ParquetFile) -> Option<HashMap<String, ColumnMeta>> {
    let bytes = BASE64_STANDARD
        .decode(file.metadata("ARROW:schema")?)
        .ok()?;
    // The message follows a marker and its length.
    let message = MessageRef::read_as_root(bytes.get(8..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else {
        return None;
    };
    let meta = |field: FieldRef| {
        let is_ordered = field.dictionary().ok()??.is_ordered().ok()?;
        let mut meta = ColumnMeta::default();
        for pair in field
            .custom_metadata()
            .ok()?
            .into_iter()
            .flatten()
            .flatten()
        {
            if pair.key().ok()??.starts_with("_PL_ENUM_VALUES") {
                meta.labels = Some(polars_labels(pair.value().ok()??));
            }
        }
        meta.declared = Declared::classes(is_ordered || meta.labels.is_some());
        Some((field.name().ok()??.to_owned(), meta))
    };
    Some(
        schema
            .fields()
            .ok()??
            .iter()
            .flatten()
            .filter_map(meta)
            .collect(),
    )
}

/// Polars writes each label of an `Enum` as its length, a semicolon and its text.
fn polars_labels(mut rest: &str) -> Vec<String> {
    Vec::from_iter(std::iter::from_fn(|| {
        let (length, after) = rest.split_once(';')?;
        let label;
        (label, rest) = after.split_at_checked(length.parse().ok()?)?;
        Some(label.to_owned())
    }))
}
