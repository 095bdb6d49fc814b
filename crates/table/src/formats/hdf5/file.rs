//! An open HDF5 file, and the names in its groups.

use hdf5_reader::btree_v1::collect_btree_v1_leaves_storage as v1_leaves;
use hdf5_reader::btree_v2::{
    BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage as v2_records,
};
use hdf5_reader::error::Result as H5Result;
use hdf5_reader::fractal_heap::FractalHeap;
use hdf5_reader::group::Group;
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::{HdfMessage, link};
use hdf5_reader::symbol_table::SymbolTableNode;
use hdf5_reader::{FilterRegistry, Hdf5File};

use super::lzf;
use crate::sheet::Request;
use crate::{Encoding, Error, Result, guarded};

pub(super) struct File {
    pub path: String,
    pub len: u64,
    pub encoding: Encoding,
    pub hdf5: Hdf5File,
    pub filters: FilterRegistry,
}

impl File {
    pub fn open(request: Request) -> Result<Self> {
        let (path, len) = (request.path, request.file_len);
        // No resolver is given, so links to other files are never followed.
        let hdf5 = guarded(path, || Hdf5File::open(path))?;
        let claimed = hdf5.superblock().eof_address;
        if claimed > len {
            let detail = format!("its header gives it {claimed} bytes, but it has {len}");
            return Err(Error::truncated(path, detail));
        }
        let mut filters = FilterRegistry::new();
        filters.register(lzf::FILTER, Box::new(lzf::unpack));
        Ok(Self {
            path: path.to_owned(),
            len,
            encoding: request.encoding,
            hdf5,
            filters,
        })
    }

    /// The names in a group, in their order of creation if the file records that.
    ///
    /// The HDF5 crate's own listing fails as a whole if one member has a type that it does not know.
    pub fn names(&self, group: &Group) -> H5Result<Vec<String>> {
        let (file, offset, length) = (group.storage(), group.offset_size(), group.length_size());
        let mut names = Vec::new();
        for message in &self.hdf5.get_or_parse_header(group.address())?.messages {
            match message {
                HdfMessage::Link(link) => names.push((link.creation_order, link.name.clone())),
                HdfMessage::SymbolTable(table) => {
                    let (heap, tree) = (table.heap_address, table.btree_address);
                    let heap = LocalHeap::parse_at_storage(file, heap, offset, length)?;
                    let heap =
                        file.read_range(heap.data_segment_address, heap.data_segment_size as _)?;
                    let leaves = v1_leaves(file, tree, offset, length, None, &[], None)?;
                    for (_, leaf) in leaves {
                        // The first 8 bytes of a leaf end with its number of entries.
                        let count = Cursor::new(&file.read_range(leaf + 6, 2)?).read_u16_le()?;
                        let size = 8 + usize::from(count) * (2 * usize::from(offset) + 24);
                        let bytes = file.read_range(leaf, size)?;
                        let leaf = SymbolTableNode::parse(&mut Cursor::new(&bytes), offset, length);
                        for entry in leaf?.entries {
                            let mut name = Cursor::new(&heap);
                            name.set_position(entry.link_name_offset);
                            names.push((None, name.read_null_terminated_string()?));
                        }
                    }
                }
                HdfMessage::LinkInfo(info)
                    if !Cursor::is_undefined_offset(info.fractal_heap_address, offset) =>
                {
                    let (heap, tree) = (info.fractal_heap_address, info.btree_name_index_address);
                    let heap = FractalHeap::parse_at_storage(file, heap, offset, length)?;
                    let tree = BTreeV2Header::parse_at_storage(file, tree, offset, length)?;
                    let records = v2_records(file, &tree, offset, length, None, &[], None)?;
                    for record in records {
                        if let BTreeV2Record::LinkNameHash { heap_id, .. } = record {
                            let bytes = heap.get_object_storage(&heap_id, file, offset, length)?;
                            let link =
                                link::parse(&mut Cursor::new(&bytes), offset, length, bytes.len())?;
                            names.push((link.creation_order, link.name));
                        }
                    }
                }
                _ => {}
            }
        }
        names.sort_by_key(|&(created, _)| created);
        Ok(names.into_iter().map(|(_, name)| name).collect())
    }
}
