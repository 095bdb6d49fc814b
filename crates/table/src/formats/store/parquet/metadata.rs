//! What pandas, Arrow, Polars and Hugging Face note about a Parquet file's columns.

use std::collections::HashMap;

use base64::Engine;
use polars_arrow_format::ipc::planus::ReadAsRoot;
use polars_arrow_format::ipc::{MessageHeaderRef, MessageRef};
use serde_json::Value;

use super::file::ParquetFile;
use crate::sheet::Role;
use crate::{Declared, guarded};

/// What is noted about one column.
#[derive(Clone, Default)]
pub(super) struct Noted {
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

fn texts(list: &Value) -> Option<Vec<String>> {
    let text = |item: &Value| item.as_str().map(String::from);
    list.as_array()?.iter().map(text).collect()
}

/// The notes on each column, by its name.
pub(super) fn columns(file: &ParquetFile) -> HashMap<String, Noted> {
    let mut all = HashMap::<String, Noted>::new();
    let declared = |is_ordered| {
        if is_ordered {
            Declared::Ordered
        } else {
            Declared::Categories
        }
    };
    for (name, is_ordered, labels) in
        guarded("", || dictionaries(file).ok_or("")).unwrap_or_default()
    {
        let noted = all.entry(name).or_default();
        (noted.declared, noted.labels) = (declared(is_ordered), labels);
    }
    // Our own files use the layout of pandas' notes, and also list the categories.
    for notes in [json(file, "pandas"), json(file, "unbraid")] {
        for column in
            items(&notes["columns"]).filter(|column| column["pandas_type"] == "categorical")
        {
            let noted = all
                .entry(column["field_name"].as_str().unwrap_or("").into())
                .or_default();
            noted.declared = declared(column["metadata"]["ordered"] == true);
            noted.labels = texts(&column["metadata"]["categories"]);
        }
        for name in items(&notes["index_columns"]).filter_map(Value::as_str) {
            all.entry(name.into()).or_default().role = Some(Role::Level);
        }
    }
    let hub = json(file, "huggingface");
    for (name, feature) in hub["info"]["features"].as_object().into_iter().flatten() {
        if feature["_type"] == "ClassLabel" {
            let noted = all.entry(name.clone()).or_default();
            (noted.declared, noted.is_class_number) = (Declared::Categories, true);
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
    ((stop? - start + step - step.signum()) / step == file.rows as i128).then_some(RangeIndex {
        name,
        start,
        step,
    })
}

/// A column's name, whether its categories are ordered, and those that Polars lists.
type Dictionary = (String, bool, Option<Vec<String>>);

/// The columns that Arrow's schema declares to be categories.
fn dictionaries(file: &ParquetFile) -> Option<Vec<Dictionary>> {
    let bytes = base64::prelude::BASE64_STANDARD
        .decode(file.metadata("ARROW:schema")?)
        .ok()?;
    // The message follows a marker and its length.
    let message = MessageRef::read_as_root(bytes.get(8..)?).ok()?;
    let MessageHeaderRef::Schema(schema) = message.header().ok()?? else {
        return None;
    };
    let fields = schema.fields().ok()??.iter().flatten();
    Some(Vec::from_iter(fields.filter_map(|field| {
        let is_ordered = field.dictionary().ok()??.is_ordered().ok()?;
        let mut pairs = field
            .custom_metadata()
            .ok()?
            .into_iter()
            .flatten()
            .flatten();
        let listed = pairs.find(|pair| {
            pair.key()
                .is_ok_and(|key| key.is_some_and(|key| key.starts_with("_PL_ENUM_VALUES")))
        });
        // Polars writes each label as its length, a semicolon and its text.
        let labels = listed.and_then(|pair| pair.value().ok()?).map(|mut rest| {
            Vec::from_iter(std::iter::from_fn(|| {
                let (length, after) = rest.split_once(';')?;
                let label;
                (label, rest) = after.split_at_checked(length.parse().ok()?)?;
                Some(label.to_owned())
            }))
        });
        Some((
            field.name().ok()??.to_owned(),
            is_ordered || labels.is_some(),
            labels,
        ))
    })))
}
