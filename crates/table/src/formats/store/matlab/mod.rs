//! MAT-files of versions 5 to 7. Those of version 7.3 are HDF5.
//!
//! The `matfile` crate loads every variable at once, and passes over text and structs in silence.

pub(crate) mod dense;
mod stream;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use super::out::{Layout, Take};
use super::out::{Out, Sparse};
use super::{Form, Member, Reader, Store, hdf5};
use crate::Error;
use crate::Width;
use crate::limits::{MAX_MEMBERS, MAX_NESTING, too_many_members};
use crate::message::printable;
use crate::sheet::Cell;
use crate::sheet::Kind;
use crate::sheet::Request;
use stream::{COMPRESSED, Header, Stream};

const CELL: u8 = 1;
const STRUCT: u8 = 2;
const CHAR: u8 = 4;
const SPARSE: u8 = 5;
const DOUBLE: u8 = 6;
const SINGLE: u8 = 7;
const INT8: u8 = 8;
const UINT16: u8 = 11;
const INT32: u8 = 12;
const UINT64: u8 = 15;

/// What MATLAB saves in a form that only it can read.
pub(super) const OBJECT: &str = "a MATLAB object, such as a table, string or categorical";

struct MatFile {
    path: String,
    file: File,
    file_len: u64,
    big_endian: bool,
    /// For each member, where its variable starts in the file, and where it starts in that.
    places: Vec<(u64, u64)>,
}

pub(crate) fn open(request: Request) -> Result<Store, Error> {
    let Request { path, file_len, .. } = request;
    let failed = |cause| Error::reading(path, cause);
    let mut file = File::open(path).map_err(failed)?;
    let mut start = [0; 128];
    file.read_exact(&mut start).map_err(failed)?;
    let big_endian = match &start[124..] {
        b"\0\x01IM" => false,
        b"\x01\0MI" => true,
        b"\0\x02IM" | b"\x02\0MI" => return hdf5::open(request),
        _ => {
            return Err(Error::damaged(
                path,
                "its header gives no known version of MAT-file",
            ));
        }
    };
    let mut mat = MatFile {
        path: path.to_owned(),
        file,
        file_len,
        big_endian,
        places: Vec::new(),
    };
    let (mut found, mut offset) = (Vec::new(), start.len() as u64);
    while offset + 8 <= file_len {
        let (mut stream, next) = mat.variable(offset)?;
        list(&mut stream, None, offset, &mut found)?;
        offset = next;
    }
    let members;
    (members, mat.places) = found.into_iter().unzip();
    Ok(Store {
        form: Form::Arrays,
        members,
        reader: Box::new(mat),
    })
}

/// Describes the array that starts here, or each of its fields if it is one struct.
fn list(
    stream: &mut Stream,
    field: Option<&str>,
    offset: u64,
    found: &mut Vec<(Member, (u64, u64))>,
) -> Result<u64, Error> {
    let start = stream.at;
    let header = stream.header()?;
    let name = field.map_or_else(|| printable(&header.name), str::to_owned);
    if found.len() >= MAX_MEMBERS {
        return Err(too_many_members(stream.place));
    }
    if header.class == STRUCT && header.shape == [1, 1] && name.matches('/').count() < MAX_NESTING {
        let length = stream.positions(1)?.first().copied().unwrap_or(0);
        for field in stream.names()?.chunks(length.max(1)) {
            let field =
                String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default());
            let end = list(
                stream,
                Some(&format!("{name}/{}", printable(&field))),
                offset,
                found,
            )?;
            stream.skip_to(end)?;
        }
    } else if !name.is_empty() {
        found.push((describe(name, &header), (offset, start)));
    }
    Ok(header.end)
}

fn describe(name: String, header: &Header) -> Member {
    let kind = match header.class {
        _ if header.complex => return Member::unreadable(name, "complex numbers"),
        SPARSE if header.logical => {
            return Member::new(name, header.shape.clone(), Kind::integer(1));
        }
        SPARSE => return Member::new(name, header.shape.clone(), Kind::float(Width::F64)),
        CHAR if header.shape.len() == 2 => {
            return Member::new(name, header.shape[..1].to_vec(), Kind::Text);
        }
        CELL => Kind::Text,
        DOUBLE => Kind::float(Width::F64),
        SINGLE => Kind::float(Width::F32),
        INT8..=UINT16 => Kind::integer(2),
        INT32..=UINT64 => Kind::integer(8),
        STRUCT => return Member::unreadable(name, "an array of structs"),
        _ => return Member::unreadable(name, OBJECT),
    };
    Member::new(name, squeezed(&header.shape), kind)
}

/// MATLAB gives every array two axes or more, so a single row or column is a vector.
pub(super) fn squeezed(shape: &[usize]) -> Vec<usize> {
    match *shape {
        [1, 1] => Vec::new(),
        [1, length] | [length, 1] => vec![length],
        _ => shape.to_vec(),
    }
}

/// Text from code points or UTF-16.
pub(super) fn text(units: impl Iterator<Item = u32>) -> String {
    let mut utf16 = Vec::new();
    for unit in units {
        match char::from_u32(unit) {
            Some(character) => utf16.extend_from_slice(character.encode_utf16(&mut [0; 2])),
            None => utf16.push(unit as u16),
        }
    }
    String::from_utf16_lossy(&utf16)
}

/// Pushes the rows of a matrix of characters that is stored by column.
pub(super) fn push_lines(units: &[u32], out: &mut Out) {
    let rows = out.shape[0];
    for row in 0..rows {
        out.push(Cell::Text(&text(
            units.iter().copied().skip(row).step_by(rows),
        )));
    }
}

pub(super) fn nested_cell(place: &str) -> Error {
    let found = "a cell array with more than one number or line of text in a cell";
    Error::holds(place, found, "convert it with cell2mat and save it again")
}

impl MatFile {
    /// The variable at `offset`, and the offset of the next.
    fn variable(&self, offset: u64) -> Result<(Stream<'_>, u64), Error> {
        let failed = |cause| Error::reading(&self.path, cause);
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset)).map_err(failed)?;
        let tag = Stream::new(&self.path, file, self.big_endian).tag()?;
        if offset + 8 + tag.len > self.file_len {
            let detail = format!(
                "a variable takes {} bytes, but {} are left",
                tag.len,
                self.file_len - offset - 8
            );
            return Err(Error::truncated(&self.path, detail));
        }
        let stream = if tag.kind == COMPRESSED {
            let packed = BufReader::new(file.take(tag.len));
            Stream::new(
                &self.path,
                BufReader::new(ZlibDecoder::new(packed)),
                self.big_endian,
            )
        } else {
            file.seek(SeekFrom::Start(offset)).map_err(failed)?;
            Stream::new(
                &self.path,
                BufReader::new(file.take(tag.end)),
                self.big_endian,
            )
        };
        Ok((stream, offset + tag.end))
    }

    /// A member's header, and the stream of what follows it.
    fn member(&self, member: usize) -> Result<(Stream<'_>, Header), Error> {
        let (offset, start) = self.places[member];
        let (mut stream, _) = self.variable(offset)?;
        stream.skip_to(start)?;
        let header = stream.header()?;
        Ok((stream, header))
    }
}

impl Reader for MatFile {
    fn layout(&self, member: usize) -> Result<Option<Layout>, Error> {
        let (mut stream, header) = self.member(member)?;
        let values = dense::values(&mut stream, &header)?;
        Ok(values.map(|(number, _)| Layout {
            number,
            column_major: true,
        }))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let (mut stream, header) = self.member(member)?;
        let values = dense::values(&mut stream, &header)?;
        dense::pump_to_end(&mut stream, values.map_or(0, |(_, len)| len), take)
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        let (mut stream, header) = self.member(member)?;
        out.by_column = true;
        match header.class {
            CELL => {
                (0..out.shape[0] * out.shape[1]).try_for_each(|_| read_cell(&mut stream, out))?
            }
            SPARSE => read_sparse(&mut stream, header.logical, out)?,
            CHAR => match stream.characters()? {
                units
                    if header
                        .shape
                        .get(1)
                        .and_then(|length| length.checked_mul(out.shape[0]))
                        == Some(units.len()) =>
                {
                    push_lines(&units, out)
                }
                _ => return Err(stream.damaged("its text does not match its shape")),
            },
            _ => {
                let tag = stream.tag()?;
                stream.each(tag, |cell| out.push(cell))?;
            }
        }
        // zlib compares its checksum only at the end.
        io::copy(&mut stream, &mut io::sink())
            .map(drop)
            .map_err(|cause| Error::reading(&self.path, cause))
    }
}

fn read_cell(stream: &mut Stream, out: &mut Out) -> Result<(), Error> {
    let header = stream.header()?;
    match (header.class, &header.shape[..]) {
        (_, shape) if shape.contains(&0) => out.push(Cell::Missing),
        (CHAR, [1, _]) => out.push(Cell::Text(&text(stream.characters()?.into_iter()))),
        (DOUBLE..=UINT64, [1, 1]) if !header.complex => {
            let tag = stream.tag()?;
            stream.each(tag, |cell| out.push(cell))?;
        }
        _ => return Err(nested_cell(out.place)),
    }
    stream.skip_to(header.end)
}

fn read_sparse(stream: &mut Stream, logical: bool, out: &mut Out) -> Result<(), Error> {
    let [rows, columns] = out.shape;
    let mut positions = stream.positions(rows * columns)?;
    let mut sparse = Sparse::new(out, stream.positions(columns + 1)?)?;
    positions.truncate(sparse.len());
    let mut positions = positions.into_iter();
    // MATLAB tags the bytes of a logical matrix as doubles, but every stored value is true.
    if logical {
        positions.for_each(|row| sparse.push(row, Cell::Number(1.0)));
    } else {
        let tag = stream.tag()?;
        stream.each(tag, |cell| {
            positions
                .next()
                .into_iter()
                .for_each(|row| sparse.push(row, cell))
        })?;
    }
    sparse.finish()
}
