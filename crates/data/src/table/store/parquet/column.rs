//! Turns the values and levels of one column chunk into cells.

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::Error;
use crate::table::guard::guarded;
use crate::table::sheet::Kind;
use crate::table::sink::Cell;

/// One value of a column, or of a list in it.
pub(super) struct Entry<'a> {
    pub starts_row: bool,
    /// `None` stands for a whole list that is missing or empty.
    pub cell: Option<Cell<'a>>,
}

pub(super) fn kind(column: &ColumnDescriptor) -> Kind {
    use ConvertedType as C;
    let number = |single, whole| Kind::Number { single, whole };
    match (
        column.physical_type(),
        column.converted_type(),
        column.logical_type_ref(),
    ) {
        (Type::INT96, ..) => Kind::Other("timestamps".to_owned()),
        (_, C::DECIMAL, _) if column.type_precision() <= 38 => {
            number(false, column.type_scale() == 0)
        }
        (Type::BOOLEAN, ..) | (Type::INT32, C::INT_8 | C::INT_16 | C::UINT_8 | C::UINT_16, _) => {
            number(true, true)
        }
        (Type::FLOAT, ..) | (Type::FIXED_LEN_BYTE_ARRAY, _, Some(LogicalType::Float16)) => {
            number(true, false)
        }
        (Type::DOUBLE, ..) => number(false, false),
        // A date may be an id, a group or a factor, but is never a latent.
        (Type::INT32 | Type::INT64, C::DATE, _)
        | (Type::INT64, _, Some(LogicalType::Timestamp(_))) => Kind::Text,
        (Type::INT32 | Type::INT64, ..) => number(false, true),
        (Type::BYTE_ARRAY, C::UTF8 | C::ENUM | C::JSON, _) => Kind::Text,
        _ => Kind::Other("raw bytes".to_owned()),
    }
}

pub(super) struct Chunk<'a> {
    pub place: &'a str,
    pub descriptor: ColumnDescPtr,
    /// Rows decoded at a time.
    pub batch: usize,
}

impl Chunk<'_> {
    /// Passes on entries until `take` returns false, and returns whether it never did.
    pub fn read(
        &self,
        pages: Box<dyn PageReader>,
        take: &mut dyn FnMut(Entry) -> bool,
    ) -> Result<bool, Error> {
        let converted = self.descriptor.converted_type();
        let unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let scale = if converted == ConvertedType::DECIMAL {
            self.descriptor.type_scale()
        } else {
            0
        };
        let whole = move |value: i128| {
            if scale == 0 {
                Cell::Whole(value)
            } else {
                Cell::Number(value as f64 / 10f64.powi(scale))
            }
        };
        let decimal = move |bytes: &[u8]| {
            let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
            whole(
                bytes
                    .iter()
                    .fold(sign, |value, &byte| value << 8 | i128::from(byte)),
            )
        };
        let is_decimal = converted == ConvertedType::DECIMAL;
        match get_column_reader(self.descriptor.clone(), pages) {
            ColumnReader::BoolColumnReader(reader) => {
                self.entries(reader, take, |&value| Some(Cell::Number(value.into())))
            }
            ColumnReader::Int32ColumnReader(reader) => self.entries(reader, take, |&value| {
                Some(whole(if unsigned {
                    value.cast_unsigned().into()
                } else {
                    value.into()
                }))
            }),
            ColumnReader::Int64ColumnReader(reader) => self.entries(reader, take, |&value| {
                Some(whole(if unsigned {
                    value.cast_unsigned().into()
                } else {
                    value.into()
                }))
            }),
            ColumnReader::FloatColumnReader(reader) => {
                self.entries(reader, take, |&value| Some(Cell::Number(value.into())))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                self.entries(reader, take, |&value| Some(Cell::Number(value)))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.entries(reader, take, |value| match is_decimal {
                    true => Some(decimal(value.data())),
                    false => value.as_utf8().ok().map(Cell::Text),
                })
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.entries(reader, take, |value| match is_decimal {
                    true => Some(decimal(value.data())),
                    false => Some(Cell::Number(
                        f16::from_le_bytes(value.data().try_into().ok()?).into(),
                    )),
                })
            }
            ColumnReader::Int96ColumnReader(_) => {
                unreachable!("only readable columns are asked for")
            }
        }
    }

    fn entries<T: DataType>(
        &self,
        mut reader: ColumnReaderImpl<T>,
        take: &mut dyn FnMut(Entry) -> bool,
        cell: impl Fn(&T::T) -> Option<Cell<'_>>,
    ) -> Result<bool, Error> {
        let (present, in_list) = (
            self.descriptor.max_def_level(),
            self.descriptor.repeated_ancestor_def_level(),
        );
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        // The values are looked at inside the guard, since an unfilled one panics when it is read.
        guarded(self.place, || {
            loop {
                definitions.clear();
                repetitions.clear();
                values.clear();
                let read = reader.read_records(
                    self.batch,
                    Some(&mut definitions),
                    Some(&mut repetitions),
                    &mut values,
                );
                let (_, _, levels) = read.map_err(|cause| cause.to_string())?;
                if levels == 0 {
                    return Ok::<_, String>(true);
                }
                let mut values = values.iter();
                for level in 0..levels {
                    let cell = match definitions.get(level).copied().unwrap_or(present) {
                        defined if defined < in_list => None,
                        defined if defined < present => Some(Cell::Gap),
                        _ => Some(
                            values
                                .next()
                                .and_then(&cell)
                                .ok_or("a value is missing or is not of its column's type")?,
                        ),
                    };
                    let starts_row = repetitions
                        .get(level)
                        .is_none_or(|&repetition| repetition == 0);
                    if !take(Entry { starts_row, cell }) {
                        return Ok(false);
                    }
                }
            }
        })
    }
}
