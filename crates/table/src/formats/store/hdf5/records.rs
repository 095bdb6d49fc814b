//! AnnData before 0.7, which keeps `obs`, `obsm` and `var` as arrays of records.

use hdf5_reader::group::Group;
use hdf5_reader::{CompoundField, Dataset, Datatype, StringSize};

use super::Node;
use super::dataset::{number, supported};
use crate::Number;
use crate::formats::store::Member;
use crate::formats::store::out::each_cell;
use crate::message::printable;
use crate::sheet::Cell;
use crate::sheet::{Kind, Role};
use crate::{Declared, Error};

/// The field that holds the row names.
const INDEX: &str = "index";

/// One field of every record.
pub(super) struct Field {
    records: Dataset,
    /// Its bytes in a record.
    offset: usize,
    len: usize,
    /// `None` for text.
    number: Option<Number>,
}

pub(super) fn is_old_anndata(root: &Group) -> bool {
    names(root, "obs").is_some()
}

/// The row names of `obs` or `var`.
pub(super) fn names(root: &Group, frame: &str) -> Option<Node> {
    let mut members = members(root, frame).into_iter();
    Some(members.find(|(member, _)| member.role == Role::Index)?.1)
}

/// A member for each field of the array `name`, or none if that does not hold records.
pub(super) fn members(root: &Group, name: &str) -> Vec<(Member, Node)> {
    let Ok(records) = root.dataset(name) else {
        return Vec::new();
    };
    let (Datatype::Compound { fields, .. }, &[rows]) = (records.dtype(), records.shape()) else {
        return Vec::new();
    };
    let member = |field: &CompoundField| {
        let (element, axes) = match &field.datatype {
            Datatype::Array { base, dims } => (&**base, &dims[..]),
            single => (single, &[][..]),
        };
        let (number, size) = match element {
            &Datatype::String {
                size: StringSize::Fixed(size),
                ..
            } if axes.is_empty() => (None, size as usize),
            other => number(other).map(|number| (Some(number), number.size))?,
        };
        let shape = [rows].into_iter().chain(axes.iter().copied());
        let shape: Vec<usize> = shape
            .map(|axis| axis.try_into().ok())
            .collect::<Option<_>>()?;
        let stored = Field {
            records: root.dataset(name).ok()?,
            offset: field.byte_offset as usize,
            len: shape[1..]
                .iter()
                .try_fold(size, |len, &axis| len.checked_mul(axis))?,
            number,
        };
        let kind = number.map_or(Kind::Text, Kind::from);
        let mut member = Member::new(format!("{name}/{}", printable(&field.name)), shape, kind);
        if field.name == INDEX {
            member.role = Role::Index;
        }
        let classes = root
            .group("uns")
            .and_then(|uns| uns.dataset(&format!("{}_categories", field.name)))
            .ok();
        let classes = classes.filter(|_| name == "obs" && number.is_some() && axes.is_empty());
        if classes.is_some() {
            (member.kind, member.declared) = (Kind::Text, Declared::Categories);
        }
        let classes = classes.map(|values| {
            Box::new(Node::Plain {
                values,
                reversed: false,
            })
        });
        Some((
            member,
            Node::Field {
                field: stored,
                classes,
            },
        ))
    };
    fields.iter().filter_map(member).collect()
}

impl Field {
    /// Passes on its cells, record after record.
    pub fn in_order(&self, place: &str, take: &mut dyn FnMut(Cell)) -> Result<(), Error> {
        let bytes = supported(place, || self.records.read_raw_bytes())?;
        let size = supported(place, || self.records.raw_element_size())?;
        for record in bytes.chunks(size.max(1)) {
            let bytes = record
                .get(self.offset..)
                .and_then(|rest| rest.get(..self.len));
            let bytes =
                bytes.ok_or_else(|| Error::damaged(place, "a field lies outside its record"))?;
            match self.number {
                Some(number) => each_cell(number, bytes, &mut *take),
                None => take(Cell::Bytes(
                    bytes.split(|&byte| byte == 0).next().unwrap_or_default(),
                )),
            }
        }
        Ok(())
    }
}
