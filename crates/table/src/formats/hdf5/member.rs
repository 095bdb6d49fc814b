//! Describes an HDF5 dataset, or a group that stands for one array, as a member of the file.

use std::sync::Arc;

use hdf5_reader::error::Result as H5Result;
use hdf5_reader::group::Group;
use hdf5_reader::{Attribute, Dataset, Datatype};

use super::array::Array;
use super::chunks::lengths;
use super::datatype::Element;
use super::file::File;
use super::node::{Node, matlab_class};
use crate::formats::matlab::cells;
use crate::sheet::Kind;
use crate::store::Member;
use crate::{Declared, Number, NumberKind};

/// A member of the file, and how to read it.
pub(super) struct H5Member {
    pub member: Member,
    pub node: Node,
    /// The names of its columns, which AnnData keeps in `var`.
    pub column_names: Option<Array>,
}

pub(super) fn text(attribute: H5Result<Attribute>) -> Option<String> {
    attribute.ok()?.read_string().ok()
}

/// The readable dataset `key` of a group. For AnnData's masked arrays, it is their `values`.
pub(super) fn array(file: &Arc<File>, group: &Group, key: &str) -> Option<Array> {
    let dataset = group
        .dataset(key)
        .or_else(|_| group.group(key)?.dataset("values"))
        .ok()?;
    let element = Element::of(&dataset).ok()?;
    Some(Array::new(file, dataset, element))
}

impl H5Member {
    fn new(member: Member, node: Node) -> Self {
        Self {
            member,
            node,
            column_names: None,
        }
    }

    pub fn unreadable(name: &str, found: &str) -> Self {
        Self::new(Member::unreadable(name, found), Node::Unreadable)
    }

    pub fn plain(name: &str, values: Array) -> Self {
        let member = Member::new(name, values.shape.clone(), values.kind());
        Self::new(member, Node::Plain(values))
    }

    pub fn categorical(
        name: &str,
        codes: Array,
        classes: Array,
        ordered: Option<Attribute>,
    ) -> Self {
        let mut member = Member::new(name, codes.shape.clone(), classes.kind());
        member.declared = Declared::Categories;
        if ordered.is_some_and(|flag| flag.raw_data.iter().any(|&byte| byte != 0)) {
            (member.kind, member.declared) = (Kind::Text, Declared::Ordered);
        }
        Self::new(member, Node::Categorical(codes, classes))
    }

    pub fn of_dataset(file: &Arc<File>, name: &str, dataset: Dataset) -> Self {
        let class = matlab_class(&dataset);
        let element = match (class.as_deref(), dataset.dtype()) {
            _ if dataset.attribute("MATLAB_object_decode").is_ok() => Err(cells::OBJECT),
            (Some("cell"), Datatype::Reference { size: 8, .. }) => {
                let address = Number::new(NumberKind::Unsigned, 8, false);
                Ok(Element::Number(address.expect("this type exists")))
            }
            _ => Element::of(&dataset),
        };
        let values = match element {
            Ok(element) => Array::new(file, dataset, element),
            Err(found) => return Self::unreadable(name, found),
        };
        let reversed = Vec::from_iter(values.shape.iter().rev().copied());
        let squeezed = cells::squeezed(&reversed);
        let (shape, kind, node) = match class.as_deref() {
            None => return Self::plain(name, values),
            Some("empty") => (vec![0, 0], values.kind(), Node::Unreadable),
            Some("char") if reversed.len() == 2 => {
                (vec![reversed[0]], Kind::Text, Node::Characters(values))
            }
            Some("cell") => (squeezed, Kind::Text, Node::References(values)),
            Some(_) => (squeezed, values.kind(), Node::Plain(values)),
        };
        Self::new(Member::new(name, shape, kind).by_column(true), node)
    }

    /// Describes a group that encodes one array, such as a sparse matrix. `None` for other groups.
    pub fn of_group(file: &Arc<File>, name: &str, group: &Group) -> Option<Self> {
        let part = |key| array(file, group, key);
        let sparse = |shape, [values, positions, starts]: [&'static str; 3], by_column| {
            let parts = [part(values)?, part(positions)?, part(starts)?];
            let member = Member::new(name, shape, parts[0].kind()).by_column(by_column);
            Some(Self::new(member.sparse(true), Node::Sparse(parts.into())))
        };
        let of_matlab = |rows: Attribute| {
            let columns = part("jc")?.shape.first()?.saturating_sub(1);
            let shape = vec![rows.read_as_f64().ok()? as usize, columns];
            sparse(shape, ["data", "ir", "jc"], true)
        };
        let of_scipy = |by_column| {
            let shape = group.attribute("shape").ok()?;
            let narrow = || {
                shape
                    .read_1d::<i32>()
                    .map(|axes| axes.into_iter().map(i64::from).collect())
            };
            let shape = shape.read_1d::<i64>().or_else(|_| narrow()).ok()?;
            let shape = Vec::from_iter(shape.into_iter().map(i64::cast_unsigned));
            sparse(lengths(&shape), ["data", "indices", "indptr"], by_column)
        };
        let entry = if let Ok(rows) = group.attribute("MATLAB_sparse") {
            of_matlab(rows)
        } else if group.attribute("pandas_type").is_ok() {
            let found = "a frame in the private layout of pandas.to_hdf";
            Some(Self::unreadable(name, found))
        } else {
            match &*text(group.attribute("encoding-type"))? {
                "csr_matrix" => of_scipy(false),
                "csc_matrix" => of_scipy(true),
                "categorical" => part("codes")
                    .zip(part("categories"))
                    .map(|(codes, classes)| {
                        Self::categorical(name, codes, classes, group.attribute("ordered").ok())
                    }),
                "nullable-integer" | "nullable-boolean" | "nullable-string-array" => {
                    part("values").zip(part("mask")).map(|(values, mask)| {
                        let member = Member::new(name, values.shape.clone(), values.kind());
                        Self::new(member, Node::Masked(values, mask))
                    })
                }
                _ => return None,
            }
        };
        entry.or_else(|| {
            Some(Self::unreadable(
                name,
                "an array with a part that cannot be read",
            ))
        })
    }
}
