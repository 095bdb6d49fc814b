//! Writes a frame as Parquet, which keeps every column's type.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::json;

use crate::{Column, Declared, Frame, Values, Width};

/// Writes `frame`. Times keep their microseconds, and a column without a name gets its position.
pub fn write(frame: &Frame, out: impl Write + Send) -> std::io::Result<()> {
    let named = |(column, name): (&Column, String)| Column {
        name: if column.name.is_empty() {
            name
        } else {
            column.name.clone()
        },
        // Text keeps integers that are too long for Parquet's.
        values: match &column.values {
            Values::Integers(all) if all.iter().flatten().any(|&n| i64::try_from(n).is_err()) => {
                Values::Text(column.to_text())
            }
            values => values.clone(),
        },
        declared: column.declared,
    };
    let index = frame
        .index
        .iter()
        .zip((0..).map(|at| format!("__index_level_{at}__")));
    let columns = frame
        .columns
        .iter()
        .zip((0..).map(|at: usize| at.to_string()));
    let columns = Vec::from_iter(columns.chain(index).map(named));
    Ok(write_columns(&columns, frame.columns.len(), out)?)
}

/// Writes `columns`, of which those from position `width` on are the index.
fn write_columns(columns: &[Column], width: usize, out: impl Write + Send) -> Result<()> {
    let declared = columns
        .iter()
        .filter(|column| column.declared != Declared::Nothing);
    let categories = declared.map(|column| {
        let is_ordered = column.declared == Declared::Ordered;
        let text = column.to_text();
        let metadata =
            json!({"ordered": is_ordered, "categories": Vec::from_iter(text.labels().flatten())});
        json!({"field_name": column.name, "pandas_type": "categorical", "metadata": metadata})
    });
    let index = Vec::from_iter(columns[width..].iter().map(|column| &column.name));
    let notes = json!({"index_columns": index, "columns": Vec::from_iter(categories)});
    let notes = vec![KeyValue::new("unbraid".into(), notes.to_string())];
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let properties = Arc::new(properties.set_key_value_metadata(Some(notes)).build());
    let fields = columns.iter().map(field).collect::<Result<_>>()?;
    let schema = Type::group_type_builder("table")
        .with_fields(fields)
        .build()?;
    let mut file = SerializedFileWriter::new(out, Arc::new(schema), properties)?;
    let mut group = file.next_row_group()?;
    for column in columns {
        let writer = group.next_column()?.expect("the schema has this column");
        let known = |x: &f64| (!x.is_nan()).then_some(*x);
        match &column.values {
            Values::Floats(all, Width::F64) => put::<DoubleType>(writer, all.iter().map(known)),
            Values::Floats(all, _) => {
                put::<FloatType>(writer, all.iter().map(|x| Some(known(x)? as f32)))
            }
            Values::Integers(all) => put::<Int64Type>(writer, all.iter().map(|&n| Some(n? as i64))),
            Values::Dates(all) => {
                put::<Int64Type>(writer, all.iter().map(|&at| Some((at? / 1000) as i64)))
            }
            Values::Text(_) => put::<ByteArrayType>(
                writer,
                (0..column.len()).map(|row| Some(column.cell(row)?.into_bytes().into())),
            ),
        }?;
    }
    group.close()?;
    file.close().map(drop)
}

fn field(column: &Column) -> Result<Arc<Type>> {
    let (physical, meaning) = match column.values {
        Values::Floats(_, Width::F64) => (Physical::DOUBLE, ConvertedType::NONE),
        Values::Floats(..) => (Physical::FLOAT, ConvertedType::NONE),
        Values::Integers(_) => (Physical::INT64, ConvertedType::NONE),
        Values::Dates(_) => (Physical::INT64, ConvertedType::TIMESTAMP_MICROS),
        Values::Text(_) => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
    };
    let field = Type::primitive_type_builder(&column.name, physical).with_converted_type(meaning);
    field
        .with_repetition(Repetition::OPTIONAL)
        .build()
        .map(Arc::new)
}

fn put<T: DataType>(
    mut writer: SerializedColumnWriter,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut levels = Vec::new();
    let values = Vec::from_iter(
        cells
            .inspect(|cell| levels.push(i16::from(cell.is_some())))
            .flatten(),
    );
    writer
        .typed::<T>()
        .write_batch(&values, Some(&levels), None)?;
    writer.close()
}
