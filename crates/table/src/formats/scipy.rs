//! The `.npz` files of `scipy.sparse.save_npz`, whose arrays together are one sparse matrix.

use crate::limits::reserve;
use crate::sheet::{Cell, Kind};
use crate::store::{
    Member, MemberReader, MemberSink, Sparse, Store, StoreKind, each_cell, position,
};
use crate::{Error, Result};

/// A matrix in compressed rows or columns, and which of the archive's arrays hold its parts.
struct Compressed<R> {
    arrays: R,
    values: usize,
    positions: usize,
    starts: usize,
    /// The lengths of `values`, `positions` and `starts`.
    lengths: [usize; 3],
}

/// Whether an archive with these members was saved from a sparse matrix.
pub(super) fn is_sparse_matrix(members: &[Member]) -> bool {
    let find = |name: &str| members.iter().find(|member| member.name == name);
    let has_any = |names: &[&str]| names.iter().any(|name| find(name).is_some());
    find("format").is_some_and(|format| matches!(format.kind, Kind::Text))
        && has_any(&["data"])
        && has_any(&["indptr", "row", "coords", "offsets"])
}

/// The matrix that the `members` describe, as a file of one array.
pub(super) fn open(
    path: &str,
    members: &[Member],
    mut arrays: impl MemberReader + 'static,
) -> Result<Store> {
    let damaged = |name| Error::damaged(path, format!("its sparse matrix has no valid '{name}'"));
    let find = |name| {
        let found = members.iter().position(|member| member.name == name);
        found.ok_or_else(|| damaged(name))
    };
    let mut format = Vec::new();
    arrays.check(find("format")?)?;
    arrays.stream(find("format")?, &mut |bytes| {
        // The name may be in bytes or in UTF-32.
        format.extend(bytes.iter().filter(|&&byte| byte != 0));
        Ok(false)
    })?;
    if !matches!(&format[..], b"csr" | b"csc") {
        let found = "a SciPy sparse matrix that is neither CSR nor CSC";
        return Err(Error::holds(path, found, "save x.tocsr() instead"));
    }
    let vector = |name| {
        let at = find(name)?;
        arrays.check(at)?;
        match (&members[at].shape[..], arrays.number(at)?) {
            (&[len], Some(_)) => Ok((at, len)),
            _ => Err(damaged(name)),
        }
    };
    if members[find("data")?].shape == [0] {
        let advice = "give a matrix with some values";
        return Err(Error::holds(path, "a sparse matrix of only zeros", advice));
    }
    let (values, positions) = (vector("data")?, vector("indices")?);
    let (starts, (axes, 2)) = (vector("indptr")?, vector("shape")?) else {
        return Err(damaged("shape"));
    };
    let mut shape = Vec::new();
    each_value(&mut arrays, axes, |cell| shape.push(position(cell)))?;
    let member = Member::new("matrix", shape, members[values.0].kind.clone());
    let matrix = Compressed {
        arrays,
        values: values.0,
        positions: positions.0,
        starts: starts.0,
        lengths: [values.1, positions.1, starts.1],
    };
    let member = member.by_column(format == b"csc").sparse(true);
    Ok(Store::new(StoreKind::Single, vec![member], matrix))
}

fn each_value(
    arrays: &mut impl MemberReader,
    member: usize,
    mut take: impl FnMut(Cell),
) -> Result<()> {
    let number = arrays.number(member)?.expect("an array of numbers");
    arrays.stream(member, &mut |bytes| {
        each_cell(number, bytes, &mut take);
        Ok(true)
    })
}

impl<R: MemberReader> MemberReader for Compressed<R> {
    fn read(&mut self, _: usize, out: &mut MemberSink) -> Result<()> {
        let mut starts = reserve(out.place, self.lengths[2])?;
        each_value(&mut self.arrays, self.starts, |cell| {
            starts.push(position(cell))
        })?;
        if self.lengths[0] != self.lengths[1] || starts.last() != Some(&self.lengths[0]) {
            let detail = "the parts of its sparse matrix differ in length";
            return Err(Error::damaged(out.place, detail));
        }
        // An archive streams one array at a time, so the positions have to wait for their values.
        let mut positions = reserve(out.place, self.lengths[1])?;
        each_value(&mut self.arrays, self.positions, |cell| {
            positions.push(u32::try_from(position(cell)).unwrap_or(u32::MAX))
        })?;
        let (mut sparse, mut positions) = (Sparse::new(out, starts)?, positions.into_iter());
        each_value(&mut self.arrays, self.values, |cell| {
            if let Some(at) = positions.next() {
                sparse.push(at as usize, cell);
            }
        })?;
        sparse.finish()
    }
}
