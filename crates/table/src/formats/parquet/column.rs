//! Turns the values and levels of one column chunk into cells.

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{DataType, Int96};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use crate::sheet::{Cell, Kind};
use crate::spelling::date::DAY;
use crate::{Result, Width, guarded};

/// One value of a column, or of a list in it.
pub(super) struct ColumnValue<'a> {
    pub starts_row: bool,
    /// `None` stands for a whole list that is missing or empty.
    pub cell: Option<Cell<'a>>,
}

pub(super) fn kind(column: &ColumnDescriptor) -> Kind {
    use ConvertedType as C;
    let (physical, converted) = (column.physical_type(), column.converted_type());
    match (physical, converted, column.logical_type_ref()) {
        _ if tick(column).is_some() => Kind::Date,
        (_, C::DECIMAL, _) if column.type_precision() > 38 => {
            Kind::Other("decimals of over 38 digits".into())
        }
        (_, C::DECIMAL, _) if column.type_scale() == 0 => Kind::integer(8),
        (_, C::DECIMAL, _) | (Type::DOUBLE, ..) => Kind::float(Width::F64),
        (Type::BOOLEAN, ..) | (Type::INT32, C::INT_8 | C::INT_16 | C::UINT_8 | C::UINT_16, _) => {
            Kind::integer(2)
        }
        (Type::INT32 | Type::INT64, ..) => Kind::integer(8),
        (Type::FLOAT, ..) => Kind::float(Width::F32),
        (.., Some(LogicalType::Float16)) => Kind::float(Width::F16),
        (Type::BYTE_ARRAY, C::UTF8 | C::ENUM | C::JSON, _) | (.., Some(LogicalType::Uuid)) => {
            Kind::Text
        }
        _ => Kind::Other(crate::sheet::RAW_BYTES.to_owned()),
    }
}

/// The unit of a column of dates, in nanoseconds. `None` for other columns.
fn tick(column: &ColumnDescriptor) -> Option<i128> {
    let (physical, converted) = (column.physical_type(), column.converted_type());
    match (physical, converted, column.logical_type_ref()) {
        (Type::INT96, ..) => Some(1),
        (Type::INT32, ConvertedType::DATE, _) => Some(DAY),
        (Type::INT64, ConvertedType::TIMESTAMP_MILLIS, _) => Some(1_000_000),
        (Type::INT64, ConvertedType::TIMESTAMP_MICROS, _) => Some(1000),
        (Type::INT64, _, Some(LogicalType::Timestamp(time))) => Some(match time.unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        }),
        _ => None,
    }
}

/// The nanoseconds since 1970 of a timestamp as Spark and Impala store it.
fn instant(time: &Int96) -> i128 {
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    let [low, high, day] = [0, 1, 2].map(|word| i128::from(time.data()[word]));
    (day - JULIAN_DAY_OF_1970) * DAY + (high << 32 | low)
}

pub(super) struct Chunk<'a> {
    pub place: &'a str,
    pub descriptor: ColumnDescPtr,
    /// Rows decoded at a time.
    pub batch: usize,
}

/// Returns `function` with the lifetimes spelled out: the cell borrows from the bytes.
fn lending<F: Fn(&[u8]) -> Option<Cell<'_>>>(function: F) -> F {
    function
}

impl Chunk<'_> {
    /// Passes on the values until `take` returns false. Returns whether all were taken.
    pub fn read(
        &self,
        pages: Box<dyn PageReader>,
        take: &mut dyn FnMut(ColumnValue) -> bool,
    ) -> Result<bool> {
        let converted = self.descriptor.converted_type();
        let unsigned = matches!(converted, ConvertedType::UINT_32 | ConvertedType::UINT_64);
        let is_decimal = converted == ConvertedType::DECIMAL;
        let scale = i32::from(is_decimal) * self.descriptor.type_scale();
        let tick = tick(&self.descriptor).unwrap_or(1);
        let whole = |value: i128| match scale {
            0 => Some(Cell::Whole(value * tick)),
            _ => Some(Cell::Number(value as f64 / 10f64.powi(scale))),
        };
        let stored = kind(&self.descriptor);
        let is_text = stored == Kind::Text && self.descriptor.physical_type() == Type::BYTE_ARRAY;
        let of_bytes = lending(|bytes| match stored {
            _ if is_text => str::from_utf8(bytes).ok().map(Cell::Text),
            _ if is_decimal => {
                let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
                let digits = bytes.iter().copied().map(i128::from);
                whole(digits.fold(sign, |value, byte| value << 8 | byte))
            }
            Kind::Number { .. } => {
                let half = f16::from_le_bytes(bytes.try_into().ok()?);
                Some(Cell::Number(half.into()))
            }
            _ => Some(Cell::Bytes(bytes)),
        });
        use ColumnReader as R;
        match get_column_reader(self.descriptor.clone(), pages) {
            R::BoolColumnReader(r) => self.entries(r, take, |&value| whole(value.into())),
            R::Int32ColumnReader(r) if unsigned => {
                self.entries(r, take, |n| whole(n.cast_unsigned().into()))
            }
            R::Int64ColumnReader(r) if unsigned => {
                self.entries(r, take, |n| whole(n.cast_unsigned().into()))
            }
            R::Int32ColumnReader(r) => self.entries(r, take, |&n| whole(n.into())),
            R::Int64ColumnReader(r) => self.entries(r, take, |&n| whole(n.into())),
            R::Int96ColumnReader(r) => self.entries(r, take, |time| whole(instant(time))),
            R::FloatColumnReader(r) => self.entries(r, take, |&x| Some(Cell::Number(x.into()))),
            R::DoubleColumnReader(r) => self.entries(r, take, |&x| Some(Cell::Number(x))),
            R::ByteArrayColumnReader(r) => self.entries(r, take, |bytes| of_bytes(bytes.data())),
            R::FixedLenByteArrayColumnReader(r) => {
                self.entries(r, take, |bytes| of_bytes(bytes.data()))
            }
        }
    }

    fn entries<T: DataType>(
        &self,
        mut reader: ColumnReaderImpl<T>,
        take: &mut dyn FnMut(ColumnValue) -> bool,
        cell: impl Fn(&T::T) -> Option<Cell<'_>>,
    ) -> Result<bool> {
        const UNFIT: &str = "a value is missing or is not of its column's type";
        let present = self.descriptor.max_def_level();
        let in_list = self.descriptor.repeated_ancestor_def_level();
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        // The values are also read inside the guard, since one that was left unfilled panics.
        guarded(self.place, || {
            loop {
                definitions.clear();
                repetitions.clear();
                values.clear();
                let (defined, repeated) = (Some(&mut definitions), Some(&mut repetitions));
                let read = reader.read_records(self.batch, defined, repeated, &mut values);
                let (_, _, levels) = read.map_err(|cause| cause.to_string())?;
                if levels == 0 {
                    return Ok::<_, String>(true);
                }
                let mut values = values.iter();
                for level in 0..levels {
                    let cell = match definitions.get(level).copied().unwrap_or(present) {
                        defined if defined < in_list => None,
                        defined if defined < present => Some(Cell::Missing),
                        _ => Some(values.next().and_then(&cell).ok_or(UNFIT)?),
                    };
                    let starts_row = matches!(repetitions.get(level), None | Some(0));
                    if !take(ColumnValue { starts_row, cell }) {
                        return Ok(false);
                    }
                }
            }
        })
    }
}
