//! The tensors of a safetensors file: a length, a JSON header, and then their bytes.
//!
//! The `safetensors` crate wants the whole file in memory, which would double what codes need.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use serde::Deserialize;

use super::out::Out;
use super::raw::{Encoding, Take, pump};
use super::{Form, Member, Reader, Store};
use crate::Error;
use crate::error::{printable, quote};
use crate::limits::MAX_METADATA_BYTES;
use crate::npy::{Number, NumberKind};
use crate::table::locate::Request;
use crate::table::sheet::Kind;

#[derive(Deserialize)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

impl Tensor {
    fn number(&self) -> Option<Number> {
        let digits = self.dtype.trim_start_matches(char::is_alphabetic);
        let kind = match &self.dtype[..self.dtype.len() - digits.len()] {
            "BOOL" => return Number::new(NumberKind::Unsigned, 1, false),
            "U" => NumberKind::Unsigned,
            "I" => NumberKind::Signed,
            "F" => NumberKind::Float,
            "BF" => NumberKind::BrainFloat,
            _ => return None,
        };
        Number::new(kind, digits.parse::<usize>().ok()? / 8, false)
    }
}

struct Tensors {
    path: String,
    file: File,
    file_len: u64,
    data_start: u64,
    tensors: Vec<Tensor>,
}

pub(in crate::table) fn open(request: Request) -> Result<Store, Error> {
    let Request { path, file_len, .. } = request;
    let failed = |cause| Error::reading(path, cause);
    let mut file = File::open(path).map_err(failed)?;
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(failed)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_METADATA_BYTES {
        return Err(Error::damaged(
            path,
            "its header claims to be over 128 MiB long",
        ));
    }
    if 8 + length > file_len {
        return Err(Error::Truncated {
            place: path.to_owned(),
            detail: "it ends in the middle of its header".to_owned(),
        });
    }
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header).map_err(failed)?;
    let invalid = |cause| {
        Error::damaged(
            path,
            format!("its header is not a list of tensors ({cause})"),
        )
    };
    let entries: serde_json::Map<_, _> = serde_json::from_slice(&header).map_err(invalid)?;
    let (mut members, mut tensors) = (Vec::new(), Vec::new());
    for (name, entry) in entries
        .into_iter()
        .filter(|(name, _)| name != "__metadata__")
    {
        let tensor = Tensor::deserialize(entry).map_err(invalid)?;
        let kind = tensor.number().map_or_else(
            || Kind::Other(format!("values of type {}", quote(&tensor.dtype))),
            Kind::from,
        );
        members.push(Member::new(printable(&name), tensor.shape.clone(), kind));
        tensors.push(tensor);
    }
    let reader = Tensors {
        path: path.to_owned(),
        file,
        file_len,
        data_start: 8 + length,
        tensors,
    };
    Ok(Store {
        form: Form::Arrays,
        members,
        reader: Box::new(reader),
    })
}

impl Tensors {
    fn seek(&mut self, member: usize) -> Result<u64, Error> {
        let start = SeekFrom::Start(self.data_start + self.tensors[member].data_offsets.0);
        self.file
            .seek(start)
            .map_err(|cause| Error::reading(&self.path, cause))
    }
}

impl Reader for Tensors {
    fn check(&self, member: usize) -> Result<(), Error> {
        let tensor = &self.tensors[member];
        let (start, end) = tensor.data_offsets;
        let size = tensor.number().map_or(0, |number| number.size as u64);
        let needed = tensor
            .shape
            .iter()
            .try_fold(size, |bytes, &axis| bytes.checked_mul(axis as u64));
        if needed.is_none() || needed != end.checked_sub(start) {
            return Err(Error::damaged(
                &self.path,
                "a tensor's shape does not match the bytes set aside for it",
            ));
        }
        match self.file_len - self.data_start {
            found if found < end => Err(Error::Truncated {
                place: self.path.clone(),
                detail: format!("a tensor ends after {end} bytes, but {found} follow the header"),
            }),
            _ => Ok(()),
        }
    }

    fn encoding(&self, member: usize) -> Result<Option<Encoding>, Error> {
        Ok(self.tensors[member].number().map(|number| Encoding {
            number,
            column_major: false,
        }))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let (start, end) = self.tensors[member].data_offsets;
        self.seek(member)?;
        pump(&self.path, &mut self.file, end - start, take).map(drop)
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        self.seek(member)?;
        let tensor = &self.tensors[member];
        out.push_all(
            tensor.number().expect("only numbers are asked for"),
            &mut self.file,
        )
    }
}
