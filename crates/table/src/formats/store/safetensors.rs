//! The tensors of a safetensors file: a length, a JSON header, and then their bytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::member::{Form, Member, Reader, Store};
use super::number::{Number, NumberKind};
use super::out::{Layout, Out, Take, pump};
use crate::limits::MAX_PIECE_BYTES;
use crate::message::printable;
use crate::sheet::{Kind, Request};
use crate::{Error, guarded};

struct Tensors {
    path: String,
    file: File,
    data_start: u64,
    tensors: Vec<TensorInfo>,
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

/// Only the header is read here, since the whole file in memory would double what codes need.
pub(crate) fn open(Request { path, file_len, .. }: Request) -> Result<Store, Error> {
    let failed = |cause| Error::reading(path, cause);
    let (mut file, mut length) = (File::open(path).map_err(failed)?, [0; 8]);
    file.read_exact(&mut length).map_err(failed)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_PIECE_BYTES as u64 {
        return Err(Error::damaged(
            path,
            "its header claims to be over 128 MiB long",
        ));
    }
    let mut header = vec![0; length.min(file_len) as usize];
    file.read_exact(&mut header).map_err(failed)?;
    let header: Metadata = guarded(path, || serde_json::from_slice(&header))?;
    let (needed, found) = (
        header.data_len() as u64,
        file_len.saturating_sub(8 + length),
    );
    if found < needed {
        return Err(Error::truncated(
            path,
            format!("its tensors take {needed} bytes, but {found} follow the header"),
        ));
    }
    let (mut members, mut tensors) = (Vec::new(), Vec::new());
    for name in header.offset_keys() {
        let tensor = header.info(&name).expect("it was listed").clone();
        let other = || Kind::Other(format!("values of type {}", tensor.dtype));
        let kind = number(&tensor).map_or_else(other, Kind::from);
        members.push(Member::new(printable(&name), tensor.shape.clone(), kind));
        tensors.push(tensor);
    }
    let (path, data_start, form) = (path.to_owned(), 8 + length, Form::Arrays);
    let reader = Box::new(Tensors {
        path,
        file,
        data_start,
        tensors,
    });
    Ok(Store {
        form,
        members,
        reader,
    })
}

impl Tensors {
    /// Moves to a tensor, and returns its length in bytes.
    fn seek(&mut self, member: usize) -> Result<u64, Error> {
        let (start, end) = self.tensors[member].data_offsets;
        let moved = self
            .file
            .seek(SeekFrom::Start(self.data_start + start as u64));
        moved.map_err(|cause| Error::reading(&self.path, cause))?;
        Ok((end - start) as u64)
    }
}

impl Reader for Tensors {
    fn layout(&self, member: usize) -> Result<Option<Layout>, Error> {
        let column_major = false;
        Ok(number(&self.tensors[member]).map(|number| Layout {
            number,
            column_major,
        }))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let len = self.seek(member)?;
        pump(&self.path, &mut self.file, len, take).map(drop)
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        self.seek(member)?;
        let number = number(&self.tensors[member]).expect("only numbers are asked for");
        out.push_all(number, &mut self.file)
    }
}
