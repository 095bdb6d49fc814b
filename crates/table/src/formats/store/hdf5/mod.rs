//! HDF5 files, and the layouts that AnnData and MATLAB 7.3 build in them.

mod bands;
mod chunks;
mod dataset;
mod list;
mod lzf;
mod records;

use std::collections::HashMap;

use hdf5_reader::group::Group;
use hdf5_reader::{Dataset, FilterRegistry, Hdf5File, OpenOptions};

use super::out::{Layout, Take};
use super::out::{Out, Sparse, position};
use super::{Form, Reader, Store, matlab};
use crate::Encoding;
use crate::Error;
use crate::guarded;
use crate::limits::{check_table, most_unpacked, too_many_members};
use crate::sheet::Cell;
use crate::sheet::Request;
use dataset::{Cells, supported};

/// How a member's values are stored.
enum Node {
    /// With `reversed`, the axes are in MATLAB's order.
    Plain {
        values: Dataset,
        reversed: bool,
    },
    /// Positions in a list of classes, with -1 for a missing value.
    Categorical {
        codes: Dataset,
        classes: Box<Node>,
    },
    /// A field of records. With `classes`, it holds positions in those.
    Field {
        field: records::Field,
        classes: Option<Box<Node>>,
    },
    /// Values, and which of them are missing.
    Masked {
        values: Dataset,
        mask: Dataset,
    },
    Sparse {
        values: Dataset,
        positions: Dataset,
        starts: Box<Dataset>,
        by_column: bool,
    },
    /// MATLAB's matrix of characters.
    Characters(Dataset),
    /// MATLAB's cell array, of references into the group `#refs#`.
    References(Dataset),
    Unreadable,
}

struct Nodes {
    path: String,
    file_len: u64,
    encoding: Encoding,
    file: Hdf5File,
    root: Group,
    nodes: Vec<Node>,
    /// The genes of an AnnData file, and the members whose columns they name.
    variables: Option<(Node, Vec<usize>)>,
}

fn registry() -> FilterRegistry {
    let mut filters = FilterRegistry::new();
    filters.register(lzf::FILTER, Box::new(lzf::unpack));
    filters
}

pub(crate) fn open(request: Request) -> Result<Store, Error> {
    let Request { path, file_len, .. } = request;
    // No resolver is given, so links to other files are never followed.
    let options = OpenOptions::default()
        .with_filter_registry(registry())
        .with_chunk_cache_bytes(16 << 20)
        .with_max_chunk_bytes(most_unpacked(file_len).min(u32::MAX.into()) as usize)
        .with_max_read_bytes(usize::try_from(most_unpacked(file_len)).unwrap_or(usize::MAX));
    let file = guarded(path, || Hdf5File::open_with_options(path, options))?;
    let claimed = file.superblock().eof_address;
    if claimed > file_len {
        let detail = format!("its header gives it {claimed} bytes, but it has {file_len}");
        return Err(Error::truncated(path, detail));
    }
    let root = guarded(path, || file.root_group())?;
    let listing = supported(path, || list::all(&root))?;
    if listing.overflowed {
        return Err(too_many_members(path));
    }
    let (members, nodes) = listing.found.into_iter().unzip();
    let reader = Nodes {
        path: path.to_owned(),
        file_len,
        encoding: request.encoding,
        file,
        root,
        nodes,
        variables: listing.variables,
    };
    Ok(Store {
        form: Form::Arrays,
        members,
        reader: Box::new(reader),
    })
}

impl Nodes {
    fn cells<'a>(&'a self, dataset: &'a Dataset) -> Cells<'a> {
        Cells {
            place: &self.path,
            dataset,
        }
    }

    /// Every element of a dataset, converted, once their number is known to be plausible.
    fn collect<T>(
        &self,
        dataset: &Dataset,
        mut convert: impl FnMut(Cell) -> T,
    ) -> Result<Vec<T>, Error> {
        let count = dataset
            .shape()
            .iter()
            .fold(1usize, |count, &axis| count.saturating_mul(axis as usize));
        check_table(&self.path, [count, 1], self.file_len)?;
        let mut all = Vec::new();
        self.cells(dataset)
            .in_order(&mut |cell| all.push(convert(cell)))?;
        Ok(all)
    }

    /// A list of labels, with numbers written out.
    fn labels(&self, node: &Node) -> Result<Vec<String>, Error> {
        let mut bytes_left = most_unpacked(self.file_len);
        let mut label = |cell: Cell| {
            let label = match cell {
                Cell::Text(text) => text.into(),
                Cell::Bytes(bytes) => (self.encoding.decode(bytes))
                    .ok_or_else(|| self.encoding.refusal(&self.path))?,
                Cell::Whole(value) => value.to_string().into(),
                Cell::Number(value) => value.to_string().into(),
                Cell::Missing => "".into(),
            };
            let left = bytes_left.checked_sub(label.len() as u64);
            bytes_left = left.ok_or_else(|| Error::too_much_text(&self.path))?;
            Ok(label.into_owned())
        };
        let labels = match node {
            Node::Plain { values, .. } | Node::Masked { values, .. } => {
                self.collect(values, label)?
            }
            Node::Field { field, .. } => {
                let mut labels = Vec::new();
                field.in_order(&self.path, &mut |cell| labels.push(label(cell)))?;
                labels
            }
            _ => {
                return Err(Error::damaged(
                    &self.path,
                    "a list of labels is not a plain array",
                ));
            }
        };
        labels.into_iter().collect()
    }

    fn read_categorical(
        &self,
        codes: impl FnOnce(&mut dyn FnMut(Cell)) -> Result<(), Error>,
        classes: &Node,
        out: &mut Out,
    ) -> Result<(), Error> {
        let labels = self.labels(classes)?;
        let numeric =
            matches!(classes, Node::Plain { values, .. } if dataset::kind(values).is_numeric());
        out.declare(&labels);
        // An unknown code is left out, which `out` reports as damage.
        codes(&mut |code| match labels.get(position(code)) {
            Some(label) if numeric => out.push(label.parse().map_or_else(
                |_| label.parse().map_or(Cell::Missing, Cell::Number),
                Cell::Whole,
            )),
            Some(label) => out.push(Cell::Text(label)),
            None if code.number() == -1.0 => out.push(Cell::Missing),
            None => {}
        })
    }

    fn read_sparse(
        &self,
        values: &Dataset,
        positions: &Dataset,
        starts: &Dataset,
        out: &mut Out,
    ) -> Result<(), Error> {
        let mut sparse = Sparse::new(out, self.collect(starts, position)?)?;
        let mut batch = Vec::new();
        for range in self.cells(values).slabs(sparse.len() as u64) {
            batch.clear();
            self.cells(positions)
                .rows(range.clone(), &mut |cell| batch.push(position(cell)))?;
            let mut batch = batch.iter();
            self.cells(values).rows(range, &mut |cell| {
                batch
                    .next()
                    .into_iter()
                    .for_each(|&at| sparse.push(at, cell))
            })?;
        }
        sparse.finish()
    }

    fn read_references(&self, references: &Dataset, out: &mut Out) -> Result<(), Error> {
        let targets = guarded(&self.path, || self.root.group("#refs#")?.datasets())?;
        let targets: HashMap<u64, &Dataset> = targets
            .iter()
            .map(|target| (target.address(), target))
            .collect();
        let addresses = guarded(&self.path, || references.read_raw_bytes())?;
        for address in addresses.as_chunks().0 {
            let target = targets
                .get(&u64::from_le_bytes(*address))
                .ok_or_else(|| matlab::nested_cell(out.place))?;
            match (list::matlab_class(target).as_deref(), target.shape()) {
                (Some(list::EMPTY), _) => out.push(Cell::Missing),
                (Some("char"), [_, 1]) => {
                    let units = self.collect(target, |cell| cell.number() as u32)?;
                    out.push(Cell::Text(&matlab::text(units.into_iter())));
                }
                (_, [1, 1]) if dataset::kind(target).is_numeric() => {
                    self.cells(target).in_order(&mut |cell| out.push(cell))?
                }
                _ => return Err(matlab::nested_cell(out.place)),
            }
        }
        Ok(())
    }
}

impl Reader for Nodes {
    fn layout(&self, member: usize) -> Result<Option<Layout>, Error> {
        let Node::Plain { values, reversed } = &self.nodes[member] else {
            return Ok(None);
        };
        Ok(dataset::number(values.dtype()).map(|number| Layout {
            number,
            column_major: *reversed,
        }))
    }

    fn stream(&mut self, member: usize, take: Take) -> Result<(), Error> {
        let Node::Plain { values, .. } = &self.nodes[member] else {
            unreachable!("only plain arrays have a layout")
        };
        bands::stream(&self.file, &self.cells(values), take)
    }

    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error> {
        out.by_column = !matches!(
            self.nodes[member],
            Node::Plain {
                reversed: false,
                ..
            } | Node::Masked { .. }
                | Node::Field { .. }
                | Node::Sparse {
                    by_column: false,
                    ..
                }
        );
        match &self.nodes[member] {
            // Images, each of which is flattened to a row.
            Node::Plain { values, reversed } if values.shape().len() > 2 => {
                out.by_column = *reversed;
                self.cells(values).in_order(&mut |cell| out.push(cell))
            }
            Node::Plain { values, reversed } if out.shape[1] > 1 => {
                self.cells(values)
                    .in_tiles(&mut |row, column, cell| match reversed {
                        true => out.put(column, row, cell),
                        false => out.put(row, column, cell),
                    })
            }
            Node::Plain { values, .. } => self.cells(values).in_order(&mut |cell| out.push(cell)),
            Node::Categorical { codes, classes } => {
                self.read_categorical(|take| self.cells(codes).in_order(take), classes, out)
            }
            Node::Field { field, classes } => match classes {
                Some(classes) => {
                    self.read_categorical(|take| field.in_order(&self.path, take), classes, out)
                }
                None => field.in_order(&self.path, &mut |cell| out.push(cell)),
            },
            Node::Masked { values, mask } => {
                let mut mask = self.collect(mask, |cell| cell.number() != 0.0)?.into_iter();
                self.cells(values).in_order(&mut |cell| {
                    if let Some(missing) = mask.next() {
                        out.push(if missing { Cell::Missing } else { cell });
                    }
                })
            }
            Node::Sparse {
                values,
                positions,
                starts,
                ..
            } => self.read_sparse(values, positions, starts, out),
            Node::Characters(units) => self
                .collect(units, |cell| cell.number() as u32)
                .map(|units| matlab::push_lines(&units, out)),
            Node::References(references) => self.read_references(references, out),
            Node::Unreadable => unreachable!("only readable members are asked for"),
        }
    }

    fn column_names(&self, member: usize) -> Result<Option<Vec<String>>, Error> {
        let variables = self
            .variables
            .as_ref()
            .filter(|(_, members)| members.contains(&member));
        variables.map(|(names, _)| self.labels(names)).transpose()
    }
}
