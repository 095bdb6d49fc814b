//! Checks a Parquet footer before the `parquet` crate reads it.
//!
//! That crate builds the schema by recursion, so columns nested deeply enough would overflow the
//! stack, which no guard can catch. The footer is in Thrift's compact protocol.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use crate::Error;
use crate::limits::{MAX_METADATA_BYTES, MAX_NESTING};

const STRUCT: u8 = 12;
/// The field of the footer that lists the schema, and that of each entry which counts its children.
const CHILDREN: [i64; 2] = [2, 5];

pub(super) fn check(path: &str, file: &mut File, file_len: u64) -> Result<(), Error> {
    let mut read_from_end = |back: u64, bytes: &mut [u8]| {
        file.seek(SeekFrom::Start(file_len.saturating_sub(back)))
            .and_then(|_| file.read_exact(bytes))
            .map_err(|cause| Error::reading(path, cause))
    };
    let mut end = [0; 8];
    read_from_end(8, &mut end)?;
    let length = u64::from(u32::from_le_bytes([end[0], end[1], end[2], end[3]]));
    if !end.ends_with(b"PAR1") {
        let detail = "it starts as a Parquet file but does not end as one".to_owned();
        return Err(Error::Truncated {
            place: path.to_owned(),
            detail,
        });
    }
    if length > MAX_METADATA_BYTES || length + 12 > file_len {
        return Err(Error::damaged(
            path,
            "its footer claims to be longer than the file, or than 128 MiB",
        ));
    }
    let mut footer = vec![0; length as usize];
    read_from_end(8 + length, &mut footer)?;
    let mut walk = Walk {
        bytes: &footer,
        fields: Vec::new(),
        children: 0,
        open: Vec::new(),
    };
    walk.value(STRUCT, 0).ok_or_else(|| {
        Error::damaged(
            path,
            "its footer is garbled, or nests its columns too deeply",
        )
    })
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    Some(
        bytes
            .split_off(..length)?
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)),
    )
}

struct Walk<'a> {
    bytes: &'a [u8],
    /// The fields that lead to the current value.
    fields: Vec<i64>,
    /// Those of the current schema entry.
    children: i64,
    /// For each group around the current schema entry, its children still to come.
    open: Vec<i64>,
}

impl Walk<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    fn integer(&mut self) -> Option<i64> {
        varint(&mut self.bytes)
            .map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    fn skip(&mut self, count: u64) -> Option<()> {
        self.bytes
            .split_off(..usize::try_from(count).ok()?)
            .map(drop)
    }

    /// Moves past one value of Thrift's type `kind`.
    fn value(&mut self, kind: u8, depth: usize) -> Option<()> {
        match kind {
            _ if depth > MAX_NESTING => None,
            1..=3 => self.skip(1),
            4..=6 if self.fields == CHILDREN => self.integer().map(|count| self.children = count),
            4..=6 => self.integer().map(drop),
            7 => self.skip(8),
            8 => varint(&mut self.bytes).and_then(|length| self.skip(length)),
            9 | 10 => {
                let head = self.byte()?;
                let count = if head >> 4 == 15 {
                    varint(&mut self.bytes)?
                } else {
                    u64::from(head >> 4)
                };
                (0..count).try_for_each(|_| self.value(head & 15, depth + 1))
            }
            STRUCT => self.structure(depth),
            _ => None,
        }
    }

    fn structure(&mut self, depth: usize) -> Option<()> {
        let mut field = 0i64;
        loop {
            let head = self.byte()?;
            if head & 15 == 0 {
                break;
            }
            field = if head >> 4 == 0 {
                self.integer()?
            } else {
                field.checked_add((head >> 4).into())?
            };
            self.fields.push(field);
            // A boolean field keeps its value in its type.
            if head & 15 > 2 {
                self.value(head & 15, depth + 1)?;
            }
            self.fields.pop();
        }
        if self.fields == CHILDREN[..1] {
            self.end_schema_entry()
        } else {
            Some(())
        }
    }

    fn end_schema_entry(&mut self) -> Option<()> {
        if let Some(left) = self.open.last_mut() {
            *left -= 1;
        }
        self.open.push(std::mem::take(&mut self.children).max(0));
        while self.open.pop_if(|left| *left == 0).is_some() {}
        (self.open.len() <= MAX_NESTING).then_some(())
    }
}
