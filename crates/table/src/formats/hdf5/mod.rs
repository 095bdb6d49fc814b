//! HDF5 files, and the layouts that AnnData and MATLAB 7.3 build in them.

mod array;
mod bands;
mod chunks;
mod datatype;
mod file;
mod list;
mod lzf;
mod member;
mod node;
mod records;

use std::sync::Arc;

use crate::format::{Format, Opener, Sign};
use crate::limits::{MAX_MEMBERS, too_many_members};
use crate::sheet::Request;
use crate::store::{MemberReader, MemberSink, Store, StoreKind, Take};
use crate::{Number, Result, guarded};
use array::Array;
use datatype::Element;
use member::H5Member;
use node::Node;

const MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

pub(super) const FORMAT: Format = Format {
    name: "hdf5",
    description: "an HDF5 file",
    signs: &[
        Sign::Bytes(0, MAGIC),
        // A MAT-file of version 7.3 is HDF5 after its first 512 bytes.
        Sign::Bytes(512, MAGIC),
        Sign::Bytes(1024, MAGIC),
        Sign::Bytes(2048, MAGIC),
    ],
    open: Opener::Arrays(open),
};

fn open(request: Request) -> Result<Store> {
    let file = Arc::new(file::File::open(request)?);
    let entries = guarded(request.path, || list::all(&file))?;
    if entries.len() > MAX_MEMBERS {
        return Err(too_many_members(request.path));
    }
    let members = entries.iter().map(|entry| entry.member.clone()).collect();
    Ok(Store::new(StoreKind::Arrays, members, entries))
}

impl MemberReader for Vec<H5Member> {
    fn number(&self, member: usize) -> Result<Option<Number>> {
        Ok(match self[member].node {
            Node::Plain(Array {
                element: Element::Number(number),
                field: None,
                ..
            }) => Some(number),
            _ => None,
        })
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<()> {
        let Node::Plain(values) = &self[member].node else {
            unreachable!("only plain arrays are streamed")
        };
        bands::stream(&values.chunks()?, take)
    }

    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()> {
        self[member].node.read(out)
    }

    fn column_names(&self, member: usize) -> Result<Option<Vec<String>>> {
        self[member]
            .column_names
            .as_ref()
            .map(Array::labels)
            .transpose()
    }
}
