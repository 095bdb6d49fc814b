//! The ways in which AnnData and MATLAB 7.3 build one member from HDF5 datasets.

use std::collections::HashMap;

use super::array::Array;
use super::chunks::steps;
use super::datatype::Element;
use crate::formats::matlab::cells;
use crate::sheet::Cell;
use crate::store::{MemberSink, Sparse, position};
use crate::{Result, guarded};

pub(super) enum Node {
    /// One array, whose axes may be reversed as MATLAB's are.
    Plain(Array),
    /// Class codes, with -1 for a missing value, and the list of classes that they index.
    Categorical(Array, Array),
    /// Values, and which of them are missing.
    Masked(Array, Array),
    /// A CSR or CSC matrix: its values, their indices, and the start of each row or column.
    Sparse(Box<[Array; 3]>),
    /// MATLAB's matrix of characters.
    Characters(Array),
    /// MATLAB's cell array, of addresses in the group `#refs#`.
    References(Array),
    Unreadable,
}

/// The class of an array that MATLAB saved. One with no elements has the class `empty`.
pub(super) fn matlab_class(dataset: &hdf5_reader::Dataset) -> Option<String> {
    let class = dataset.attribute("MATLAB_class").ok()?.read_string().ok()?;
    Some(
        dataset
            .attribute("MATLAB_empty")
            .map_or(class, |_| "empty".into()),
    )
}

impl Node {
    pub fn read(&self, out: &mut MemberSink) -> Result<()> {
        match self {
            Self::Plain(values)
                if values.dataset.ndim() == 2 && values.field.is_none() && out.shape[1] > 1 =>
            {
                values.in_tiles(out)
            }
            Self::Plain(values) => values.in_order(&mut |cell| out.push(cell)),
            Self::Categorical(codes, classes) => read_categorical(codes, classes, out),
            Self::Masked(values, mask) => {
                let mut mask = mask.collect(|cell| cell.number() != 0.0)?.into_iter();
                values.in_order(&mut |cell| {
                    if let Some(missing) = mask.next() {
                        out.push(if missing { Cell::Missing } else { cell });
                    }
                })
            }
            Self::Sparse(parts) => read_sparse(parts, out),
            Self::Characters(units) => units
                .collect(unit)
                .map(|units| cells::push_lines(&units, out)),
            Self::References(addresses) => read_references(addresses, out),
            Self::Unreadable => unreachable!("only readable members are asked for"),
        }
    }
}

fn unit(cell: Cell) -> u32 {
    cell.number() as u32
}

fn read_categorical(codes: &Array, classes: &Array, out: &mut MemberSink) -> Result<()> {
    let (labels, is_numeric) = (classes.labels()?, classes.kind().is_numeric());
    let numbers = classes.collect(|cell| match cell {
        Cell::Whole(value) => Cell::Whole(value),
        _ => Cell::Number(cell.number()),
    })?;
    out.declare(&labels);
    // An unknown code is left out, which `out` reports as damage.
    codes.in_order(&mut |code| match labels.get(position(code)) {
        Some(_) if is_numeric => out.push(numbers[position(code)]),
        Some(label) => out.push(Cell::Text(label)),
        None if code.number() == -1.0 => out.push(Cell::Missing),
        None => {}
    })
}

fn read_sparse([values, positions, starts]: &[Array; 3], out: &mut MemberSink) -> Result<()> {
    let mut sparse = Sparse::new(out, starts.collect(position)?)?;
    let (of_values, of_positions) = (values.chunks()?, positions.chunks()?);
    for range in steps(
        sparse.len(),
        of_values.band_rows().max(of_positions.band_rows()),
    ) {
        let (range, mut batch) = (&[range], Vec::new());
        let keep = |cell: Cell| batch.push(position(cell));
        positions.decode(&of_positions.block(range)?, of_positions.size, keep)?;
        let mut batch = batch.into_iter();
        let put = |cell: Cell| sparse.push(batch.next().unwrap_or(usize::MAX), cell);
        values.decode(&of_values.block(range)?, of_values.size, put)?;
    }
    sparse.finish()
}

fn read_references(addresses: &Array, out: &mut MemberSink) -> Result<()> {
    let (file, place) = (&addresses.file, out.place);
    let targets = guarded(place, || file.hdf5.group("#refs#")?.datasets())?;
    let targets = HashMap::<_, _>::from_iter(targets.iter().map(|to| (to.address() as usize, to)));
    for address in addresses.collect(position)? {
        let &target = targets.get(&address).ok_or_else(|| cells::nested(place))?;
        let element = Element::of(target).map_err(|_| cells::nested(place))?;
        let array = Array::new(file, target.clone(), element);
        match (matlab_class(target).as_deref(), target.shape()) {
            (Some("empty"), _) => out.push(Cell::Missing),
            (Some("char"), [_, 1]) => out.push(Cell::Text(&cells::text(array.collect(unit)?))),
            (_, [1, 1]) if array.kind().is_numeric() => {
                array.in_order(&mut |cell| out.push(cell))?
            }
            _ => return Err(cells::nested(place)),
        }
    }
    Ok(())
}
