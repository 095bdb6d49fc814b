//! The tagged elements of a version 5 MAT-file.

use std::io::{self, Read};

use crate::Error;
use crate::formats::store::out::{position, read_cells};
use crate::sheet::Cell;
use crate::{Number, NumberKind};

pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;
const UTF16: u32 = 17;
const UTF32: u32 = 18;

/// Elements that describe an array, rather than hold its values, are far shorter than this.
const MAX_DESCRIPTION_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub kind: u32,
    pub len: u64,
    /// Where the element ends, with its padding.
    pub end: u64,
}

/// What precedes an array's values.
pub(super) struct Header {
    pub class: u8,
    pub complex: bool,
    pub logical: bool,
    pub shape: Vec<usize>,
    pub name: String,
    pub end: u64,
}

/// The bytes of one variable, unpacked.
pub(super) struct Stream<'a> {
    pub place: &'a str,
    reader: Box<dyn Read + 'a>,
    big_endian: bool,
    /// Bytes read so far.
    pub at: u64,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.at += count as u64;
        Ok(count)
    }
}

impl<'a> Stream<'a> {
    pub fn new(place: &'a str, reader: impl Read + 'a, big_endian: bool) -> Self {
        Self {
            place,
            reader: Box::new(reader),
            big_endian,
            at: 0,
        }
    }

    pub fn damaged(&self, detail: &str) -> Error {
        Error::damaged(self.place, detail)
    }

    fn word(&mut self) -> Result<u32, Error> {
        let mut bytes = [0; 4];
        self.read_exact(&mut bytes)
            .map_err(|cause| Error::reading(self.place, cause))?;
        Ok(if self.big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        })
    }

    pub fn tag(&mut self) -> Result<Tag, Error> {
        let first = self.word()?;
        // An element of up to four bytes shares one word between its type and its length.
        let (kind, len, stored) = match first >> 16 {
            0 => {
                let len = u64::from(self.word()?);
                (
                    first,
                    len,
                    if first == COMPRESSED {
                        len
                    } else {
                        len.next_multiple_of(8)
                    },
                )
            }
            len @ 1..=4 => (first & 0xffff, len.into(), 4),
            _ => return Err(self.damaged("an element has an impossible length")),
        };
        Ok(Tag {
            kind,
            len,
            end: self.at + stored,
        })
    }

    pub fn skip_to(&mut self, end: u64) -> Result<(), Error> {
        let count = end
            .checked_sub(self.at)
            .ok_or_else(|| self.damaged("an element is longer than the one that holds it"))?;
        let place = self.place;
        // Some writers leave out the last padding, so a short skip is left for the next read to find.
        io::copy(&mut self.take(count), &mut io::sink())
            .map(drop)
            .map_err(|cause| Error::reading(place, cause))
    }

    /// The type of an element's numbers, and how many it has.
    pub fn numbers(&self, tag: Tag) -> Result<(Number, usize), Error> {
        use NumberKind::{Float, Signed, Unsigned};
        let (kind, size) = match tag.kind {
            1 => (Signed, 1),
            2 | UTF8 => (Unsigned, 1),
            3 => (Signed, 2),
            4 | UTF16 => (Unsigned, 2),
            5 => (Signed, 4),
            6 | UTF32 => (Unsigned, 4),
            7 => (Float, 4),
            9 => (Float, 8),
            12 => (Signed, 8),
            13 => (Unsigned, 8),
            _ => return Err(self.damaged("an element that should hold numbers does not")),
        };
        let number = Number::new(kind, size, self.big_endian).expect("every listed type is known");
        Ok((number, tag.len as usize / size))
    }

    /// Passes on the numbers of the element that `tag` opens, and moves past it.
    pub fn each(&mut self, tag: Tag, take: impl FnMut(Cell<'static>)) -> Result<(), Error> {
        let (number, count) = self.numbers(tag)?;
        read_cells(self.place, number, self, count, take)?;
        self.skip_to(tag.end)
    }

    /// The next element as at most `most` whole numbers.
    pub fn positions(&mut self, most: usize) -> Result<Vec<usize>, Error> {
        let tag = self.tag()?;
        let mut positions = Vec::new();
        self.each(tag, |cell| {
            if positions.len() < most {
                positions.push(position(cell));
            }
        })?;
        Ok(positions)
    }

    fn bytes(&mut self, tag: Tag) -> Result<Vec<u8>, Error> {
        let (place, mut bytes) = (self.place, Vec::new());
        // The vector grows as bytes arrive, whatever length the tag claims.
        self.take(tag.len)
            .read_to_end(&mut bytes)
            .map_err(|cause| Error::reading(place, cause))?;
        self.skip_to(tag.end)?;
        Ok(bytes)
    }

    /// The next element as the bytes of one name or several.
    pub fn names(&mut self) -> Result<Vec<u8>, Error> {
        let tag = self.tag()?;
        if tag.len > MAX_DESCRIPTION_BYTES {
            return Err(self.damaged("a name claims to be over 1 MiB long"));
        }
        self.bytes(tag)
    }

    /// The next element as characters, each a code point or half of a UTF-16 pair.
    pub fn characters(&mut self) -> Result<Vec<u32>, Error> {
        let tag = self.tag()?;
        if tag.kind == UTF8 {
            let text = String::from_utf8(self.bytes(tag)?);
            let text = text.map_err(|_| self.damaged("its text is not valid UTF-8"))?;
            return Ok(text.chars().map(u32::from).collect());
        }
        let mut units = Vec::new();
        self.each(tag, |cell| units.push(cell.number() as u32))?;
        Ok(units)
    }

    /// Reads up to the values of the array that starts here.
    pub fn header(&mut self) -> Result<Header, Error> {
        const OPAQUE: u8 = 17;
        let tag = self.tag()?;
        if tag.kind != MATRIX {
            return Err(self.damaged("an element that should be an array is not"));
        }
        let mut header = Header {
            class: super::DOUBLE,
            complex: false,
            logical: false,
            shape: vec![0, 0],
            name: String::new(),
            end: tag.end,
        };
        if tag.len > 0 {
            let flags = self.positions(1)?.first().copied().unwrap_or(0);
            (header.class, header.complex, header.logical) =
                (flags as u8, flags & 0x800 != 0, flags & 0x200 != 0);
            if header.class != OPAQUE {
                header.shape = self.positions(32)?;
            }
            header.name = String::from_utf8_lossy(&self.names()?).into_owned();
        }
        Ok(header)
    }
}
