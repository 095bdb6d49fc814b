//! HDF5 files, and the layouts that AnnData and MATLAB 7.3 build in them.

mod array;
mod bands;
mod chunks;
mod datatype;
mod entry;
mod file;
mod list;
mod lzf;
mod node;
mod records;

use std::sync::Arc;

use super::out::{Out, Take};
use super::{Form, Reader, Store};
use crate::limits::{MAX_MEMBERS, too_many_members};
use crate::sheet::Request;
use crate::{Error, Number, guarded};
use array::Array;
use datatype::Element;
use entry::Entry;
use node::Node;

pub(crate) fn open(request: Request) -> Result<Store, Error> {
    let file = Arc::new(file::File::open(request)?);
    let entries = guarded(request.path, || list::all(&file))?;
    if entries.len() > MAX_MEMBERS {
        return Err(too_many_members(request.path));
    }
    let members = entries.iter().map(|entry| entry.member.clone()).collect();
    Ok(Store::new(Form::Arrays, members, entries))
}

impl Reader for Vec<Entry> {
    fn number(&self, member: usize) -> Result<Option<Number>, Error> {
        Ok(match self[member].node {
            Node::Plain(Array {
                element: Element::Number(number),
                field: None,
                ..
            }) => Some(number),
            _ => None,
        })
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let Node::Plain(values) = &self[member].node else {
            unreachable!("only plain arrays are streamed")
        };
        bands::stream(&values.chunks()?, take)
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        self[member].node.read(out)
    }

    fn column_names(&self, member: usize) -> Result<Option<Vec<String>>, Error> {
        self[member].genes.as_ref().map(Array::labels).transpose()
    }
}
