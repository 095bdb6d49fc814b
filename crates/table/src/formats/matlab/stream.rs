//! The tagged elements of a version 5 MAT-file.

use std::io::{self, Read};

use crate::sheet::Cell;
use crate::store::{each_cell, position, pump};
use crate::{Error, Number, NumberKind, Result};

/// The class of an array of `f64`.
pub(super) const DOUBLE: u8 = 6;

const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;
const UTF16: u32 = 17;
const UTF32: u32 = 18;

/// The longest element of names that is accepted. Real ones are far shorter.
const MAX_DESCRIPTION_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub kind: u32,
    pub len: u64,
    /// Where the element ends, with its padding.
    pub end: u64,
}

/// The description that precedes an array's values.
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

    fn word(&mut self) -> Result<u32> {
        let mut bytes = [0; 4];
        (self.read_exact(&mut bytes)).map_err(Error::reading(self.place))?;
        if self.big_endian {
            bytes.reverse();
        }
        Ok(u32::from_le_bytes(bytes))
    }

    pub fn tag(&mut self) -> Result<Tag> {
        let first = self.word()?;
        // An element of up to four bytes shares one word between its type and its length.
        let (kind, len, stored) = match first >> 16 {
            0 => match u64::from(self.word()?) {
                len if first == COMPRESSED => (first, len, len),
                len => (first, len, len.next_multiple_of(8)),
            },
            len @ 1..=4 => (first & 0xffff, len.into(), 4),
            _ => return Err(self.damaged("an element has an impossible length")),
        };
        let end = self.at + stored;
        Ok(Tag { kind, len, end })
    }

    pub fn skip_to(&mut self, end: u64) -> Result<()> {
        let Some(count) = end.checked_sub(self.at) else {
            return Err(self.damaged("an element is longer than the one that holds it"));
        };
        // Some writers omit the last padding, so a short skip is no error until the next read.
        let skipped = io::copy(&mut self.take(count), &mut io::sink());
        (skipped.map(drop)).map_err(Error::reading(self.place))
    }

    /// Reads the rest, since zlib compares its checksum only at the end.
    pub fn finish(mut self) -> Result<()> {
        self.skip_to(u64::MAX)
    }

    /// The type of an element's numbers.
    pub fn number(&self, tag: Tag) -> Result<Number> {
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
        Ok(Number::new(kind, size, self.big_endian).expect("every listed type is known"))
    }

    /// Passes on the numbers of the next element, and moves past it.
    pub fn each(&mut self, take: impl FnMut(Cell)) -> Result<()> {
        let tag = self.tag()?;
        self.numbers(tag, take)
    }

    fn numbers(&mut self, tag: Tag, mut take: impl FnMut(Cell)) -> Result<()> {
        let number = self.number(tag)?;
        pump::<Error>(self.place, self, tag.len, number.size, &mut |bytes| {
            each_cell(number, bytes, &mut take);
            Ok(true)
        })?;
        self.skip_to(tag.end)
    }

    /// The next element as at most `most` whole numbers.
    pub fn positions(&mut self, most: usize) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        self.each(|cell| positions.extend((positions.len() < most).then(|| position(cell))))?;
        Ok(positions)
    }

    /// The next `len` bytes. The vector grows as they arrive, since `len` may be false.
    pub fn next_bytes(&mut self, len: u64) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        pump::<Error>(self.place, self, len, 1, &mut |bytes| {
            all.extend_from_slice(bytes);
            Ok(true)
        })?;
        Ok(all)
    }

    /// The next element as the bytes of one name or several.
    pub fn names(&mut self) -> Result<Vec<u8>> {
        let tag = self.tag()?;
        if tag.len > MAX_DESCRIPTION_BYTES {
            return Err(self.damaged("a name claims to be over 1 MiB long"));
        }
        let names = self.next_bytes(tag.len)?;
        self.skip_to(tag.end).map(|()| names)
    }

    /// The next element as characters, each a code point or half of a UTF-16 pair.
    pub fn characters(&mut self) -> Result<Vec<u32>> {
        let (tag, mut units) = (self.tag()?, Vec::new());
        if tag.kind == UTF8 {
            let text = String::from_utf8(self.next_bytes(tag.len)?);
            let text = text.map_err(|_| self.damaged("its text is not valid UTF-8"))?;
            units.extend(text.chars().map(u32::from));
        } else {
            self.numbers(tag, |cell| units.push(cell.number() as u32))?;
        }
        self.skip_to(tag.end).map(|()| units)
    }

    /// Reads up to the values of the array that starts here.
    pub fn header(&mut self) -> Result<Header> {
        const OPAQUE: u8 = 17;
        let tag = self.tag()?;
        if tag.kind != MATRIX {
            return Err(self.damaged("an element that should be an array is not"));
        }
        let mut header = Header {
            class: DOUBLE,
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
