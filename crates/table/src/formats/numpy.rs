//! The arrays of an `.npy` or `.npz` file, and NumPy arrays in memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use chrono::NaiveDate;
use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar};
use unbraid_core::text::tuple;

use super::scipy;
use crate::archive::{Archive, member_names, open_archive, zip_error};
use crate::format::{Format, Opener, Sign};
use crate::limits::{MAX_DEFLATE_RATIO, count_values};
use crate::sheet::{Cell, Kind, Request, Role};
use crate::spelling::date::{DAY, SECOND};
use crate::store::{
    Layout, Member, MemberReader, MemberSink, Number, NumberKind, Store, StoreKind, Take, pump,
};
use crate::write::npy::MAGIC;
use crate::{Error, NumpyArray, Result, guarded};

pub(crate) const FORMAT: Format = Format {
    name: "numpy",
    description: "a NumPy array",
    signs: &[
        Sign::Bytes(0, MAGIC),
        Sign::ZipMember(|name| name.ends_with(".npy")),
    ],
    open: Opener::Arrays(open),
};

/// How each element is stored.
#[derive(Clone, Copy)]
enum Element {
    Number(Number),
    /// A count of this unit since 1970.
    Date(Number, TimeUnits),
    /// Text of this many bytes. With a number type it is UTF-32, and otherwise plain bytes.
    Text(usize, Option<Number>),
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::Number(number) | Self::Date(number, _) => number.size,
            Self::Text(size, _) => size,
        }
    }
}

/// What the header of one array says.
struct Array {
    place: String,
    element: Result<Element, Kind>,
    column_major: bool,
    shape: Vec<usize>,
    /// Its index in the archive, and the number of bytes that follow its header.
    index: usize,
    data_len: u64,
}

impl Array {
    /// Reads the header of an array that takes `len` bytes in all.
    fn new(place: String, bytes: &mut impl BufRead, len: u64, index: usize) -> Result<Self> {
        // The header is one line. Its length and brackets are limited, to protect the parser.
        let mut line = vec![0; 12];
        let read = (bytes.read_exact(&mut line))
            .and_then(|()| bytes.take(1 << 20).read_until(b'\n', &mut line));
        read.map_err(Error::reading(&place))?;
        let data_len = len.saturating_sub(line.len() as u64);
        let mut array = Self {
            place,
            element: Err(Kind::Other("records with named fields".into())),
            column_major: false,
            shape: Vec::new(),
            index,
            data_len,
        };
        let brackets = line[12..].iter().filter(|byte| b"([{".contains(byte));
        if brackets.count() > 4 {
            return Ok(array);
        } else if line.len() > 1 << 20 || line[6] > 1 && line[11] > 0 {
            let detail = "its header is over 1 MiB long";
            return Err(Error::damaged(&array.place, detail));
        } else if data_len == 0 && !line.ends_with(b"\n") {
            return Err(Error::truncated(&array.place, "it ends inside its header"));
        }
        // Python 2 wrote long integers as `64L`.
        (line[12..].iter_mut().filter(|byte| **byte == b'L')).for_each(|byte| *byte = b' ');
        let header = guarded(&array.place, || NpyHeader::from_reader(&line[..]))?;
        array.shape = header.shape().iter().map(|&axis| axis as usize).collect();
        array.column_major = header.order() == Order::Fortran;
        if let DType::Plain(descr) = header.dtype() {
            array.element = element(&descr);
        }
        Ok(array)
    }

    fn member(&self, name: &str) -> Member {
        let kind = match self.element.clone() {
            Ok(Element::Number(number)) => number.into(),
            Ok(Element::Date(..)) => Kind::Date,
            Ok(Element::Text(..)) => Kind::Text,
            Err(kind) => kind,
        };
        Member::new(name, self.shape.clone(), kind).by_column(self.column_major)
    }

    /// Compares the header with the file and the limits.
    fn check(&self) -> Result<()> {
        let size = match self.element {
            Ok(element) => element.size(),
            Err(ref kind) => return kind.check(|| self.place.clone()),
        };
        let needed = (count_values(&self.place, &self.shape)? as u64).saturating_mul(size as u64);
        let (shape, found) = (tuple(&self.shape), self.data_len);
        let detail =
            format!("the shape {shape} takes {needed} bytes, but {found} follow the header");
        if found < needed {
            return Err(Error::truncated(&self.place, detail));
        } else if found > needed {
            // NumPy would load only the first array, and so lose rows without a warning.
            let detail = detail + ", as if several arrays were saved into one file";
            return Err(Error::damaged(&self.place, detail));
        }
        Ok(())
    }
}

fn element(descr: &npyz::TypeStr) -> Result<Element, Kind> {
    let size = descr.num_bytes().unwrap_or(0);
    let number = |kind, size| Number::new(kind, size, descr.endianness() == Endianness::Big);
    let unit = descr
        .time_units()
        .filter(|&unit| instant(0, unit).is_some());
    let element = match descr.type_char() {
        TypeChar::Bool | TypeChar::Uint => number(NumberKind::Unsigned, size).map(Element::Number),
        TypeChar::Int => number(NumberKind::Signed, size).map(Element::Number),
        TypeChar::Float => number(NumberKind::Float, size).map(Element::Number),
        TypeChar::DateTime => (number(NumberKind::Signed, size).zip(unit))
            .map(|(count, unit)| Element::Date(count, unit)),
        TypeChar::ByteStr if size > 0 => Some(Element::Text(size, None)),
        TypeChar::UnicodeStr if size > 0 => {
            Some(Element::Text(size, number(NumberKind::Unsigned, 4)))
        }
        TypeChar::Object => return Err(Kind::Pickled),
        TypeChar::Complex => return Err(Kind::Other("complex numbers".into())),
        _ => None,
    };
    element.ok_or_else(|| Kind::Other(format!("values of type '{descr}'")))
}

/// The nanoseconds in `count` units since 1970, unless that is "not a time" or the unit is finer.
fn instant(count: i64, unit: TimeUnits) -> Option<i128> {
    let tick = match unit {
        _ if count == i64::MIN => return None,
        TimeUnits::Year => return instant(count.checked_mul(12)?, TimeUnits::Month),
        TimeUnits::Month => {
            let year = i32::try_from(1970 + count.div_euclid(12)).ok()?;
            let first = NaiveDate::from_ymd_opt(year, count.rem_euclid(12) as u32 + 1, 1)?;
            return instant(first.to_epoch_days().into(), TimeUnits::Day);
        }
        TimeUnits::Week => 7 * DAY,
        TimeUnits::Day => DAY,
        TimeUnits::Hour => 3600 * SECOND,
        TimeUnits::Minute => 60 * SECOND,
        TimeUnits::Second => SECOND,
        TimeUnits::Millisecond => 1_000_000,
        TimeUnits::Microsecond => 1000,
        TimeUnits::Nanosecond => 1,
        _ => return None,
    };
    Some(i128::from(count) * tick)
}

/// The columns of an `.npy` matrix that is in memory.
pub fn npy_matrix_in(place: &str, mut bytes: &[u8]) -> Result<Vec<Vec<f64>>> {
    let len = bytes.len() as u64;
    let array = Array::new(place.to_owned(), &mut bytes, len, 0)?;
    array.check()?;
    let (&[rows, columns], Ok(Element::Number(number))) = (&array.shape[..], array.element) else {
        return Err(Error::damaged(place, "it is not a matrix of numbers"));
    };
    let layout = Layout {
        number,
        column_major: array.column_major,
    };
    Ok(layout.columns(bytes, [rows, columns]))
}

/// The arrays of a file, and where their bytes are.
struct Arrays(Vec<Array>, Container);

enum Container {
    Npy,
    Npz(Archive),
    Memory(Arc<NumpyArray>),
}

fn open(request: Request) -> Result<Store> {
    let (path, file_len) = (request.path.to_owned(), request.file_len);
    let failed = Error::reading(request.path);
    let mut file = BufReader::new(File::open(&path).map_err(failed)?);
    if !file.fill_buf().map_err(failed)?.starts_with(MAGIC) {
        return open_npz(path, file_len);
    }
    let array = Array::new(path, &mut file, file_len, 0)?;
    Ok(single(request, array, Container::Npy))
}

pub(crate) fn open_in_memory(request: Request, given: Arc<NumpyArray>) -> Store {
    let unknown = |_| Kind::Other(format!("values of type '{}'", given.dtype));
    let array = Array {
        place: request.path.to_owned(),
        element: (given.dtype.parse().map_err(unknown)).and_then(|descr| element(&descr)),
        column_major: false,
        shape: given.shape.clone(),
        index: 0,
        data_len: given.bytes.len() as u64,
    };
    single(request, array, Container::Memory(given))
}

/// The store of one array that has no name of its own.
fn single(request: Request, array: Array, container: Container) -> Store {
    let mut member = array.member(&request.stem());
    member.role = Role::Data;
    Store::new(
        StoreKind::Single,
        vec![member],
        Arrays(vec![array], container),
    )
}

fn open_npz(path: String, file_len: u64) -> Result<Store> {
    let (mut archive, mut members, mut arrays) = (open_archive(&path)?, Vec::new(), Vec::new());
    for (index, name) in member_names(&archive).iter().enumerate() {
        // For each file that it zips, the macOS Finder adds a metadata file with the same
        // extension.
        let is_twin = name.starts_with("__MACOSX/");
        let Some(name) = name.strip_suffix(".npy").filter(|_| !is_twin) else {
            continue;
        };
        let place = format!("{path}:{name}");
        let member = (archive.by_index(index)).map_err(|cause| zip_error(&place, cause))?;
        let (len, packed) = (member.size(), member.compressed_size());
        if packed > file_len || len > packed.saturating_mul(MAX_DEFLATE_RATIO) {
            let detail = "it claims more than the archive can hold";
            return Err(Error::damaged(&place, detail));
        }
        let array = Array::new(place, &mut BufReader::new(member), len, index)?;
        members.push(array.member(name));
        arrays.push(array);
    }
    let arrays = Arrays(arrays, Container::Npz(archive));
    if scipy::is_sparse_matrix(&members) {
        return scipy::open(&path, &members, arrays);
    }
    Ok(Store::new(StoreKind::Arrays, members, arrays))
}

impl MemberReader for Arrays {
    fn check(&self, member: usize) -> Result<()> {
        self.0[member].check()
    }

    fn number(&self, member: usize) -> Result<Option<Number>> {
        Ok(match self.0[member].element {
            Ok(Element::Number(number)) => Some(number),
            _ => None,
        })
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<()> {
        let (array, place) = (&self.0[member], &self.0[member].place);
        let failed = Error::reading(place);
        let size = array.element.clone().map_or(1, Element::size);
        let bytes: Box<dyn Read> = match &mut self.1 {
            Container::Npy => Box::new(File::open(place).map_err(failed)?),
            Container::Npz(archive) => {
                Box::new((archive.by_index(array.index)).map_err(|cause| zip_error(place, cause))?)
            }
            Container::Memory(given) => {
                return pump(place, &mut &given.bytes[..], array.data_len, size, take).map(drop);
            }
        };
        // Inflating is fastest in pieces much larger than its 32 KiB window.
        let mut bytes = BufReader::with_capacity(1 << 18, bytes);
        Array::new(place.clone(), &mut bytes, 0, 0)?;
        // A zip member compares its checksum only when a read reaches its end.
        let is_read = pump(place, &mut bytes, array.data_len, size, take)?;
        if is_read && !bytes.fill_buf().map_err(failed)?.is_empty() {
            return Err(Error::damaged(place, "it is longer than it claims to be"));
        }
        Ok(())
    }

    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()> {
        let element = self.0[member].element.clone();
        let element = element.expect("only readable members are asked for");
        self.stream(member, &mut |bytes| {
            match element {
                Element::Number(number) => out.push_numbers(number, bytes),
                Element::Date(number, unit) => {
                    for count in number.long_integers(bytes).into_iter().flatten() {
                        out.push(instant(count as i64, unit).map_or(Cell::Missing, Cell::Whole));
                    }
                }
                Element::Text(size, code_point) => {
                    (bytes.chunks(size)).for_each(|text| push_text(text, code_point, out))
                }
            }
            Ok(true)
        })
    }
}

fn push_text(element: &[u8], code_point: Option<Number>, out: &mut MemberSink) {
    let Some(code_point) = code_point else {
        return out.push(Cell::Bytes(element));
    };
    let mut points = Vec::with_capacity(element.len() / 4);
    code_point.decode(element, &mut points);
    let character =
        |&point: &f64| char::from_u32(point as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    match String::from_iter(points.iter().map(character)).trim_end_matches('\0') {
        // NumPy's `astype(str)` writes a missing value as "nan".
        "nan" => out.push(Cell::Missing),
        text => out.push(Cell::Text(text)),
    }
}
