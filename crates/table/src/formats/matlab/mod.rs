//! MAT-files of versions 5 to 7. Those of version 7.3 are HDF5.
//!
//! The `matfile` crate loads every variable at once, and passes over text and structs in silence.

pub(super) mod cells;
mod stream;

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;
use unbraid_core::text::printable;

use crate::format::{Format, Opener, Sign};
use crate::limits::{MAX_MEMBERS, MAX_NESTING, count_values, too_many_members};
use crate::sheet::{Cell, Kind, Request};
use crate::store::{Member, MemberReader, MemberSink, Sparse, Store, StoreKind, Take, pump};
use crate::{Error, Number, Result, Width};
use stream::{COMPRESSED, DOUBLE, Header, Stream};

pub(super) const FORMAT: Format = Format {
    name: "matlab",
    description: "a MATLAB file",
    signs: &[Sign::Bytes(0, b"MATLAB ")],
    open: Opener::Arrays(open),
};

const CELL: u8 = 1;
const STRUCT: u8 = 2;
const CHAR: u8 = 4;
const SPARSE: u8 = 5;
const SINGLE: u8 = 7;
const INT8: u8 = 8;
const UINT16: u8 = 11;
const INT32: u8 = 12;
const UINT64: u8 = 15;

enum Bytes<'a> {
    File(File),
    Memory(&'a [u8]),
}

/// A member, the offset of its variable in the file, and its own offset in that variable.
type Placed = (Member, u64, u64);

struct MatFile<'a> {
    path: String,
    bytes: Bytes<'a>,
    len: u64,
    big_endian: bool,
    members: Vec<Placed>,
}

fn open(Request { path, file_len, .. }: Request) -> Result<Store> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let file = MatFile::new(path, Bytes::File(file), file_len)?;
    let members = file.members.iter().map(|placed| placed.0.clone()).collect();
    Ok(Store::new(StoreKind::Arrays, members, file))
}

/// The shape and the column-major values of the byte array `name`, in a file that is in memory.
pub fn matlab_array_in(
    place: &str,
    file: &[u8],
    name: &str,
    most_bytes: u64,
) -> Result<(Vec<usize>, Vec<u8>)> {
    let file = MatFile::new(place, Bytes::Memory(file), file.len() as u64)?;
    if let Some(member) = file.members.iter().position(|placed| placed.0.name == name)
        && let (mut stream, header) = file.member(member)?
        && let Some((number, len)) = dense(&mut stream, &header)?
        && number.is_byte()
        && len <= most_bytes
    {
        let values = stream.next_bytes(len)?;
        return stream.finish().map(|()| (header.shape, values));
    }
    let detail = format!("it has no array of bytes called '{name}'");
    Err(Error::damaged(place, detail))
}

/// Describes the array that starts here, or each of its fields if it is one struct.
fn list(
    stream: &mut Stream,
    field: Option<&str>,
    offset: u64,
    found: &mut Vec<Placed>,
) -> Result<u64> {
    let start = stream.at;
    let header = stream.header()?;
    let name = field.map_or_else(|| printable(&header.name), str::to_owned);
    if found.len() >= MAX_MEMBERS {
        return Err(too_many_members(stream.place));
    }
    if header.class == STRUCT && header.shape == [1, 1] && name.matches('/').count() < MAX_NESTING {
        let length = stream.positions(1)?.first().copied().unwrap_or(0);
        for field in stream.names()?.chunks(length.max(1)) {
            let field = &field[..memchr::memchr(0, field).unwrap_or(field.len())];
            let field = format!("{name}/{}", printable(&String::from_utf8_lossy(field)));
            let end = list(stream, Some(&field), offset, found)?;
            stream.skip_to(end)?;
        }
    } else if !name.is_empty() {
        let member = describe(name, &header).by_column(true);
        found.push((member.sparse(header.class == SPARSE), offset, start));
    }
    Ok(header.end)
}

fn describe(name: String, header: &Header) -> Member {
    let (whole, squeezed) = (header.shape.clone(), cells::squeezed(&header.shape));
    let (shape, kind) = match header.class {
        _ if header.complex => return Member::unreadable(name, "complex numbers"),
        SPARSE if header.logical => (whole, Kind::integer(1)),
        SPARSE => (whole, Kind::float(Width::F64)),
        CHAR if whole.len() == 2 => (vec![whole[0]], Kind::Text),
        CELL => (squeezed, Kind::Text),
        DOUBLE => (squeezed, Kind::float(Width::F64)),
        SINGLE => (squeezed, Kind::float(Width::F32)),
        INT8..=UINT16 => (squeezed, Kind::integer(2)),
        INT32..=UINT64 => (squeezed, Kind::integer(8)),
        STRUCT => return Member::unreadable(name, "an array of structs"),
        _ => return Member::unreadable(name, cells::OBJECT),
    };
    Member::new(name, shape, kind)
}

/// The type and the length in bytes of the values that follow `header`, if they are dense and real.
fn dense(stream: &mut Stream, header: &Header) -> Result<Option<(Number, u64)>> {
    if header.complex || !(DOUBLE..=UINT64).contains(&header.class) {
        return Ok(None);
    }
    let (len, tag) = (count_values(stream.place, &header.shape)?, stream.tag()?);
    let number = stream.number(tag)?;
    if tag.len != len as u64 * number.size as u64 {
        return Err(stream.damaged("its values do not match its shape"));
    }
    Ok(Some((number, tag.len)))
}

impl<'a> MatFile<'a> {
    fn new(path: &str, bytes: Bytes<'a>, len: u64) -> Result<Self> {
        let mut file = Self {
            path: path.to_owned(),
            bytes,
            len,
            big_endian: false,
            members: Vec::new(),
        };
        // The file's header has 128 bytes, and ends with the version and the byte order.
        let version = Stream::new(path, file.read_from(124)?, false).next_bytes(4)?;
        file.big_endian = match &version[..] {
            b"\0\x01IM" => false,
            b"\x01\0MI" => true,
            _ => return Err(Error::damaged(path, "its MAT-file version is unknown")),
        };
        let (mut found, mut offset) = (Vec::new(), 128);
        while offset + 8 <= len {
            let (mut stream, next) = file.variable(offset)?;
            list(&mut stream, None, offset, &mut found)?;
            offset = next;
        }
        file.members = found;
        Ok(file)
    }

    fn read_from(&self, offset: u64) -> Result<Box<dyn Read + '_>> {
        match &self.bytes {
            Bytes::Memory(bytes) => Ok(Box::new(bytes.get(offset as usize..).unwrap_or_default())),
            Bytes::File(file) => match (&*file).seek(SeekFrom::Start(offset)) {
                Ok(_) => Ok(Box::new(file)),
                Err(cause) => Err(Error::reading(&self.path)(cause)),
            },
        }
    }

    /// The variable at `offset`, and the offset of the next.
    fn variable(&self, offset: u64) -> Result<(Stream<'_>, u64)> {
        let (path, left) = (&self.path, self.len - offset - 8);
        let tag = Stream::new(path, self.read_from(offset)?, self.big_endian).tag()?;
        if tag.len > left {
            let detail = format!("a variable takes {} bytes, but {left} are left", tag.len);
            return Err(Error::truncated(path, detail));
        }
        let bytes: Box<dyn Read> = if tag.kind == COMPRESSED {
            let packed = self.read_from(offset + 8)?.take(tag.len);
            Box::new(ZlibDecoder::new(BufReader::new(packed)))
        } else {
            Box::new(self.read_from(offset)?.take(tag.end))
        };
        let stream = Stream::new(path, BufReader::new(bytes), self.big_endian);
        Ok((stream, offset + tag.end))
    }

    /// A member's header, and the stream of what follows it.
    fn member(&self, member: usize) -> Result<(Stream<'_>, Header)> {
        let (_, offset, start) = self.members[member];
        let (mut stream, _) = self.variable(offset)?;
        stream.skip_to(start)?;
        let header = stream.header()?;
        Ok((stream, header))
    }
}

impl MemberReader for MatFile<'_> {
    fn number(&self, member: usize) -> Result<Option<Number>> {
        let (mut stream, header) = self.member(member)?;
        Ok(dense(&mut stream, &header)?.map(|(number, _)| number))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<()> {
        let (mut stream, header) = self.member(member)?;
        let (_, len) = dense(&mut stream, &header)?.expect("only dense arrays are streamed");
        match pump(&self.path, &mut stream, len, 1, take)? {
            true => stream.finish(),
            false => Ok(()),
        }
    }

    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()> {
        let ((mut stream, header), [rows, columns]) = (self.member(member)?, out.shape);
        match header.class {
            CELL => (0..rows * columns).try_for_each(|_| read_cell(&mut stream, out))?,
            SPARSE => read_sparse(&mut stream, header.logical, out)?,
            CHAR => {
                let units = stream.characters()?;
                if header.shape[1].checked_mul(rows) != Some(units.len()) {
                    return Err(stream.damaged("its text does not match its shape"));
                }
                cells::push_lines(&units, out)
            }
            _ => stream.each(|cell| out.push(cell))?,
        }
        stream.finish()
    }
}

fn read_cell(stream: &mut Stream, out: &mut MemberSink) -> Result<()> {
    let header = stream.header()?;
    match (header.class, &header.shape[..]) {
        (_, shape) if shape.contains(&0) => out.push(Cell::Missing),
        (CHAR, [1, _]) => out.push(Cell::Text(&cells::text(stream.characters()?))),
        (DOUBLE..=UINT64, [1, 1]) if !header.complex => stream.each(|cell| out.push(cell))?,
        _ => return Err(cells::nested(out.place)),
    }
    stream.skip_to(header.end)
}

fn read_sparse(stream: &mut Stream, logical: bool, out: &mut MemberSink) -> Result<()> {
    let [rows, columns] = out.shape;
    let positions = stream.positions(rows * columns)?;
    let mut sparse = Sparse::new(out, stream.positions(columns + 1)?)?;
    let mut positions = positions.into_iter().take(sparse.len());
    // MATLAB tags the bytes of a logical matrix as doubles, but every stored value is true.
    if logical {
        positions.for_each(|row| sparse.push(row, Cell::Number(1.0)));
    } else {
        stream.each(|cell| _ = positions.next().map(|row| sparse.push(row, cell)))?;
    }
    sparse.finish()
}
