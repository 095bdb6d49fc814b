//! The tensors of a safetensors file: a length, a JSON header, and then their bytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use unbraid_core::text::printable;

use crate::format::{Format, Opener, Sign};
use crate::limits::MAX_PIECE_BYTES;
use crate::sheet::{Kind, Request};
use crate::store::{
    Member, MemberReader, MemberSink, Number, NumberKind, Store, StoreKind, Take, pump,
};
use crate::{Error, Result, guarded};

pub(super) const FORMAT: Format = Format {
    name: "safetensors",
    description: "a safetensors file",
    signs: &[Sign::Bytes(4, b"\0\0\0\0{\"")],
    open: Opener::Arrays(open),
};

struct Tensors {
    path: String,
    file: File,
    /// Each tensor's type, and its range of bytes in the file.
    tensors: Vec<(Option<Number>, Range<u64>)>,
}

fn number(tensor: &TensorInfo) -> Option<Number> {
    let kind = match tensor.dtype {
        Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => NumberKind::Unsigned,
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => NumberKind::Signed,
        Dtype::F16 | Dtype::F32 | Dtype::F64 => NumberKind::Float,
        Dtype::BF16 => NumberKind::BrainFloat,
        _ => return None,
    };
    Number::new(kind, tensor.dtype.bitsize() / 8, false)
}

/// Reads only the header. Loading the whole file would double the memory that codes need.
fn open(Request { path, file_len, .. }: Request) -> Result<Store> {
    let failed = Error::reading(path);
    let (mut file, mut length) = (File::open(path).map_err(failed)?, [0; 8]);
    file.read_exact(&mut length).map_err(failed)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_PIECE_BYTES as u64 {
        let detail = "its header claims to be over 128 MiB long";
        return Err(Error::damaged(path, detail));
    }
    let mut header = vec![0; length.min(file_len) as usize];
    file.read_exact(&mut header).map_err(failed)?;
    let header: Metadata = guarded(path, || serde_json::from_slice(&header))?;
    let (start, needed) = (8 + length, header.data_len() as u64);
    let found = file_len.saturating_sub(start);
    if found < needed {
        let detail = format!("its tensors take {needed} bytes, but {found} follow the header");
        return Err(Error::truncated(path, detail));
    }
    let (mut members, mut tensors) = (Vec::new(), Vec::new());
    for name in header.offset_keys() {
        let tensor = header.info(&name).expect("it was listed");
        let other = || Kind::Other(format!("values of type {}", tensor.dtype));
        let kind = number(tensor).map_or_else(other, Kind::from);
        members.push(Member::new(printable(&name), tensor.shape.clone(), kind));
        let (from, to) = tensor.data_offsets;
        tensors.push((number(tensor), start + from as u64..start + to as u64));
    }
    let path = path.to_owned();
    Ok(Store::new(
        StoreKind::Arrays,
        members,
        Tensors {
            path,
            file,
            tensors,
        },
    ))
}

impl MemberReader for Tensors {
    fn number(&self, member: usize) -> Result<Option<Number>> {
        Ok(self.tensors[member].0)
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<()> {
        let Range { start, end } = self.tensors[member].1;
        let moved = self.file.seek(SeekFrom::Start(start));
        moved.map_err(Error::reading(&self.path))?;
        pump(&self.path, &mut self.file, end - start, 8, take).map(drop)
    }

    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()> {
        let number = self.tensors[member].0.expect("only numbers are asked for");
        self.stream(member, &mut |bytes| {
            out.push_numbers(number, bytes);
            Ok(true)
        })
    }
}
