//! The arrays of an `.npy` or `.npz` file.

use super::out::{BATCH, Out};
use super::raw::{BLOCK, Encoding, Take};
use super::{Form, Member, Reader, Store};
use crate::Error;
use crate::npy::{Dtype, NumpyFile};
use crate::table::locate::Request;
use crate::table::sheet::{Kind, Role};
use crate::table::sink::Cell;

pub(in crate::table) fn open(request: Request) -> Result<Store, Error> {
    let file = NumpyFile::open(request.path)?;
    if ["indptr", "indices", "data", "format"]
        .iter()
        .all(|name| file.member(name).is_some())
    {
        return Err(Error::Unreadable {
            place: request.path.to_owned(),
            found: "a SciPy sparse matrix".to_owned(),
            advice: "save x.toarray() with numpy.save",
        });
    }
    let members = file.arrays().iter().map(|array| {
        let kind = match &array.dtype {
            Dtype::Number(number) => Kind::from(*number),
            Dtype::Text(_) => Kind::Text,
            Dtype::Object => Kind::Pickled,
            Dtype::Other(found) => Kind::Other(found.clone()),
        };
        Member::new(&array.name, array.shape.clone(), kind)
    });
    let mut members: Vec<Member> = members.collect();
    let form = if file.member(&members[0].name).is_some() {
        Form::Arrays
    } else {
        Form::Single
    };
    if form == Form::Single {
        members[0].role = Role::Data;
    }
    Ok(Store {
        form,
        members,
        reader: Box::new(file),
    })
}

impl Reader for NumpyFile {
    fn check(&self, member: usize) -> Result<(), Error> {
        self.arrays()[member].checked_len().map(drop)
    }

    fn encoding(&self, member: usize) -> Result<Option<Encoding>, Error> {
        let array = &self.arrays()[member];
        Ok(Some(Encoding {
            number: array.number()?,
            column_major: array.fortran_order,
        }))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let array = self.arrays()[member].clone();
        let mut records = self.records(&array, BLOCK)?;
        while let Some(bytes) = records.next()?
            && take(bytes)?
        {}
        Ok(())
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        let array = self.arrays()[member].clone();
        out.by_column = array.fortran_order;
        let mut records = self.records(&array, if array.dtype.is_number() { BATCH } else { 1 })?;
        while let Some(bytes) = records.next()? {
            match array.dtype {
                Dtype::Text(text) => match &*text.decode(bytes) {
                    // `astype(str)` writes a missing value so.
                    "nan" => out.push(Cell::Gap),
                    text => out.push(Cell::Text(text)),
                },
                _ => out.push_bytes(array.number()?, bytes),
            }
        }
        Ok(())
    }
}
