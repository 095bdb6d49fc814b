//! The arrays of an `.npy` or `.npz` file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar};

use super::archive::{Archive, member_names, open_archive, zip_error};
use super::member::{Form, Member, Reader, Store};
use super::number::{Number, NumberKind};
use super::out::{Layout, Out, Take, pump, read_cells};
use crate::limits::{MAX_DEFLATE_RATIO, count_values, zeroed};
use crate::message::tuple;
use crate::sheet::{Cell, Kind, Request, Role};
use crate::spelling::date::{DAY, SECOND};
use crate::{Error, Format, guarded};

/// How each element is stored.
#[derive(Clone, Copy)]
enum Element {
    Number(Number),
    /// A count of this many nanoseconds.
    Date(Number, i128),
    /// Text of this many bytes, in UTF-32 if its code points have a type.
    Text(usize, Option<Number>),
}

/// One array, known so far by its header alone.
#[derive(Clone)]
struct Array {
    place: String,
    element: Result<Element, Kind>,
    column_major: bool,
    shape: Vec<usize>,
    /// Its position in the archive, and the bytes that follow its header.
    index: usize,
    data_len: u64,
}

impl Array {
    /// Reads the header of an array that takes `len` bytes in all.
    fn new(place: String, bytes: &mut impl BufRead, len: u64, index: usize) -> Result<Self, Error> {
        // The header ends with its line. Its length and its brackets are bounded for the parser's sake.
        let mut line = vec![0; 12];
        let read = (bytes.read_exact(&mut line))
            .and_then(|()| bytes.take(1 << 20).read_until(b'\n', &mut line));
        read.map_err(|cause| Error::reading(&place, cause))?;
        let data_len = len.saturating_sub(line.len() as u64);
        let mut array = Self {
            place,
            element: Err(Kind::Other("records with named fields".into())),
            column_major: false,
            shape: Vec::new(),
            index,
            data_len,
        };
        if line[12..]
            .iter()
            .filter(|byte| b"([{".contains(byte))
            .count()
            > 4
        {
            return Ok(array);
        } else if line.len() > 1 << 20 || line[6] > 1 && line[11] > 0 {
            return Err(Error::damaged(
                &array.place,
                "its header is over 1 MiB long",
            ));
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
        Member::new(name, self.shape.clone(), kind)
    }

    /// Compares the header with the file and the limits.
    fn check(&self) -> Result<(), Error> {
        let size = match self.element {
            Ok(Element::Number(number) | Element::Date(number, _)) => number.size,
            Ok(Element::Text(size, _)) => size,
            Err(ref kind) => return kind.check(|| self.place.clone()),
        };
        let needed = (count_values(&self.place, &self.shape)? as u64).saturating_mul(size as u64);
        let (shape, found) = (tuple(&self.shape), self.data_len);
        let detail =
            format!("the shape {shape} takes {needed} bytes, but {found} follow the header");
        if found < needed {
            return Err(Error::truncated(&self.place, detail));
        } else if found > needed {
            // NumPy would load the first array alone, and so lose rows without a word.
            return Err(Error::damaged(
                &self.place,
                detail + ", as if several arrays were saved into one file",
            ));
        }
        Ok(())
    }
}

fn element(descr: &npyz::TypeStr) -> Result<Element, Kind> {
    let size = descr.num_bytes().unwrap_or(0);
    let number = |kind, size| Number::new(kind, size, descr.endianness() == Endianness::Big);
    let tick = descr.time_units().and_then(|unit| match unit {
        TimeUnits::Day => Some(DAY),
        TimeUnits::Hour => Some(3600 * SECOND),
        TimeUnits::Minute => Some(60 * SECOND),
        TimeUnits::Second => Some(SECOND),
        TimeUnits::Millisecond => Some(1_000_000),
        TimeUnits::Microsecond => Some(1000),
        TimeUnits::Nanosecond => Some(1),
        _ => None,
    });
    let element = match descr.type_char() {
        TypeChar::Bool | TypeChar::Uint => number(NumberKind::Unsigned, size).map(Element::Number),
        TypeChar::Int => number(NumberKind::Signed, size).map(Element::Number),
        TypeChar::Float => number(NumberKind::Float, size).map(Element::Number),
        TypeChar::DateTime => (number(NumberKind::Signed, size).zip(tick))
            .map(|(count, tick)| Element::Date(count, tick)),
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

/// The shape and the values, row by row, of an `.npy` matrix that is in memory.
pub fn npy_matrix_in(place: &str, mut bytes: &[u8]) -> Result<([usize; 2], Vec<f64>), Error> {
    let len = bytes.len() as u64;
    let array = Array::new(place.to_owned(), &mut bytes, len, 0)?;
    array.check()?;
    let (&[rows, columns], Ok(Element::Number(number))) = (&array.shape[..], array.element) else {
        return Err(Error::damaged(place, "it is not a matrix of numbers"));
    };
    let mut values = Vec::new();
    number.decode(bytes, &mut values);
    if array.column_major {
        let stored = |at: usize| values[at % columns * rows + at / columns];
        values = (0..values.len()).map(stored).collect();
    }
    Ok(([rows, columns], values))
}

struct NumpyFile {
    path: String,
    archive: Option<Archive>,
    arrays: Vec<Array>,
}

pub(crate) fn open(request: Request) -> Result<Store, Error> {
    let Request { path, file_len, .. } = request;
    let is_archive = Format::of_path(path).is_ok_and(|format| format == Format::Zip);
    let mut archive = is_archive.then(|| open_archive(path)).transpose()?;
    let (mut members, mut arrays) = (Vec::new(), Vec::new());
    for (index, name) in archive
        .iter()
        .flat_map(member_names)
        .enumerate()
        .collect::<Vec<_>>()
    {
        // The Finder gives each file it zips a twin of the same extension that is not an array.
        let Some(name) = name
            .strip_suffix(".npy")
            .filter(|name| !name.starts_with("__MACOSX/"))
        else {
            continue;
        };
        let place = format!("{path}:{name}");
        let member = archive.as_mut().expect("it has names").by_index(index);
        let member = member.map_err(|cause| zip_error(&place, cause))?;
        let (len, packed) = (member.size(), member.compressed_size());
        if packed > file_len || len > packed.saturating_mul(MAX_DEFLATE_RATIO) {
            return Err(Error::damaged(
                &place,
                "it claims more than the archive can hold",
            ));
        }
        let array = Array::new(place, &mut BufReader::new(member), len, index)?;
        members.push(array.member(name));
        arrays.push(array);
    }
    if !is_archive {
        let file = File::open(path).map_err(|cause| Error::reading(path, cause))?;
        arrays.push(Array::new(
            path.to_owned(),
            &mut BufReader::new(file),
            file_len,
            0,
        )?);
        members.push(arrays[0].member(&request.stem()));
        members[0].role = Role::Data;
    }
    let has = |name: &&str| members.iter().any(|member| member.name == *name);
    if ["indptr", "indices", "data", "format"].iter().all(has) {
        return Err(Error::holds(
            path,
            "a SciPy sparse matrix",
            "save x.toarray() with numpy.save",
        ));
    }
    let form = if is_archive {
        Form::Arrays
    } else {
        Form::Single
    };
    let (path, arrays) = (path.to_owned(), arrays);
    let reader = Box::new(NumpyFile {
        path,
        archive,
        arrays,
    });
    Ok(Store {
        form,
        members,
        reader,
    })
}

impl NumpyFile {
    /// Lends `read` the elements of an array. If it returns true, the archive's checksum is compared.
    fn elements(
        &mut self,
        member: usize,
        read: impl FnOnce(&Array, &mut BufReader<Box<dyn Read + '_>>) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let array = &self.arrays[member];
        let failed = |cause| Error::reading(&array.place, cause);
        let bytes: Box<dyn Read> = match &mut self.archive {
            Some(archive) => Box::new(
                (archive.by_index(array.index)).map_err(|cause| zip_error(&array.place, cause))?,
            ),
            None => Box::new(File::open(&self.path).map_err(failed)?),
        };
        // Inflating is fastest in pieces much larger than its 32 KiB window.
        let mut bytes = BufReader::with_capacity(1 << 18, bytes);
        Array::new(array.place.clone(), &mut bytes, 0, 0)?;
        // A zip member compares its checksum only when a read reaches its end.
        match read(array, &mut bytes)?
            && io::copy(&mut bytes.take(1), &mut io::sink()).map_err(failed)? > 0
        {
            true => Err(Error::damaged(
                &array.place,
                "it is longer than it claims to be",
            )),
            false => Ok(()),
        }
    }
}

impl Reader for NumpyFile {
    fn check(&self, member: usize) -> Result<(), Error> {
        self.arrays[member].check()
    }

    fn layout(&self, member: usize) -> Result<Option<Layout>, Error> {
        Ok(match self.arrays[member] {
            Array {
                element: Ok(Element::Number(number)),
                column_major,
                ..
            } => Some(Layout {
                number,
                column_major,
            }),
            _ => None,
        })
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        self.elements(member, |array, bytes| {
            pump(&array.place, bytes, array.data_len, take)
        })
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        self.elements(member, |array, bytes| {
            let (place, count) = (&*array.place, out.shape[0] * out.shape[1]);
            out.by_column = array.column_major;
            match array
                .element
                .clone()
                .expect("only readable members are asked for")
            {
                Element::Number(number) => out.push_all(number, bytes)?,
                Element::Date(number, tick) => {
                    read_cells(place, number, bytes, count, |cell| match cell {
                        Cell::Whole(count) if count != i64::MIN.into() => {
                            out.push(Cell::Whole(count * tick))
                        }
                        _ => out.push(Cell::Missing),
                    })?
                }
                Element::Text(size, code_point) => {
                    let mut element = zeroed(place, size)?;
                    for _ in 0..count {
                        (bytes.read_exact(&mut element))
                            .map_err(|cause| Error::reading(place, cause))?;
                        push_text(&element, code_point, out);
                    }
                }
            }
            Ok(true)
        })
    }
}

fn push_text(element: &[u8], code_point: Option<Number>, out: &mut Out) {
    let Some(code_point) = code_point else {
        return out.push(Cell::Bytes(element));
    };
    let mut points = Vec::with_capacity(element.len() / 4);
    code_point.decode(element, &mut points);
    let character =
        |&point: &f64| char::from_u32(point as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    match String::from_iter(points.iter().map(character)).trim_end_matches('\0') {
        // `astype(str)` writes a missing value so.
        "nan" => out.push(Cell::Missing),
        text => out.push(Cell::Text(text)),
    }
}
