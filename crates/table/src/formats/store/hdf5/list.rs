//! Walks the groups of an HDF5 file and describes what each holds.

use std::collections::HashSet;

use hdf5_reader::error::Result;
use hdf5_reader::group::Group;
use hdf5_reader::{Attribute, Dataset};

use super::dataset::kind;
use super::{Node, records};
use crate::Declared;
use crate::formats::store::{Member, matlab};
use crate::limits::{MAX_MEMBERS, MAX_NESTING};
use crate::message::printable;
use crate::sheet::{Kind, Role};

/// The class that [`matlab_class`] gives to an array with no elements.
pub(super) const EMPTY: &str = "empty";
/// The parts of an AnnData file that have one row for each cell.
const PER_CELL: [&str; 5] = ["X", "layers", "obs", "obsm", "raw"];

#[derive(Default)]
pub(super) struct Listing {
    pub found: Vec<(Member, Node)>,
    /// The genes of an AnnData file, and the members whose columns they name.
    pub variables: Option<(Node, Vec<usize>)>,
    pub overflowed: bool,
    annotated: bool,
    /// Links can lead in circles.
    visited: HashSet<u64>,
}

pub(super) fn all(root: &Group) -> Result<Listing> {
    let is_old = records::is_old_anndata(root);
    let annotated = is_old
        || root
            .group("obs")
            .is_ok_and(|obs| text(obs.attribute("_index")).is_some());
    let mut listing = Listing {
        annotated,
        ..Listing::default()
    };
    listing.walk(root, "")?;
    let mut genes = root
        .group("var")
        .ok()
        .filter(|_| annotated)
        .and_then(|var| Some(index(&var)?.1));
    if is_old {
        for name in ["obs", "obsm"] {
            listing.found.retain(|(member, _)| member.name != name);
            listing.found.extend(records::members(root, name));
        }
        genes = records::names(root, "var");
    }
    if let Some(names) = genes {
        let has_genes = |&member: &usize| {
            matches!(
                listing.found[member].0.split_name(),
                ("", "X") | ("layers/", _)
            )
        };
        listing.variables = Some((names, (0..listing.found.len()).filter(has_genes).collect()));
    }
    Ok(listing)
}

fn text(attribute: Result<Attribute>) -> Option<String> {
    attribute.ok()?.read_string().ok()
}

pub(super) fn matlab_class(dataset: &Dataset) -> Option<String> {
    let class = text(dataset.attribute("MATLAB_class"))?;
    Some(if dataset.attribute("MATLAB_empty").is_ok() {
        EMPTY.to_owned()
    } else {
        class
    })
}

fn shape(dataset: &Dataset) -> Vec<usize> {
    dataset
        .shape()
        .iter()
        .map(|&axis| usize::try_from(axis).unwrap_or(usize::MAX))
        .collect()
}

impl Listing {
    fn is_wanted(&self, name: &str) -> bool {
        let top = name.split('/').next().unwrap_or_default();
        let internal = top.starts_with('#') || name.ends_with("__categories");
        !internal && (!self.annotated || (PER_CELL.contains(&top) && !name.starts_with("raw/var")))
    }

    fn walk(&mut self, group: &Group, prefix: &str) -> Result<()> {
        self.overflowed |= self.found.len() > MAX_MEMBERS;
        if self.overflowed
            || prefix.matches('/').count() > MAX_NESTING
            || !self.visited.insert(group.address())
        {
            return Ok(());
        }
        let first = self.found.len();
        let path = |name: &str| {
            format!(
                "{prefix}{}",
                printable(name.rsplit('/').next().unwrap_or(name))
            )
        };
        let (groups, datasets) = group.members()?;
        // AnnData 0.7 keeps the classes of all columns in one group.
        let classes = group.group("__categories").ok();
        for dataset in datasets {
            let name = path(dataset.name());
            match classes
                .as_ref()
                .and_then(|classes| classes.dataset(&name[prefix.len()..]).ok())
            {
                _ if !self.is_wanted(&name) => {}
                Some(classes) => {
                    let ordered = classes.attribute("ordered");
                    (self.found).push(categorical(
                        name,
                        dataset,
                        plain(String::new(), classes),
                        ordered,
                    ))
                }
                None => self.found.push(plain(name, dataset)),
            }
        }
        for inner in groups {
            let name = path(inner.name());
            match composite(&name, &inner) {
                _ if !self.is_wanted(&name) => {}
                Ok(Some(found)) => self.found.push(found),
                Ok(None) if self.walk(&inner, &format!("{name}/")).is_ok() => {}
                _ => self.found.push(unreadable(
                    name,
                    "a group that is damaged, or has a virtual dataset",
                )),
            }
        }
        if let Some(index) = text(group.attribute("_index")) {
            self.order_frame(group, first, &index);
        }
        Ok(())
    }

    /// Gives the members from `first` on the order and the row names of the data frame they form.
    fn order_frame(&mut self, group: &Group, first: usize, index: &str) {
        let order = group
            .attribute("column-order")
            .and_then(|order| order.read_strings())
            .unwrap_or_default();
        let columns = &mut self.found[first..];
        columns.sort_by_cached_key(|(member, _)| {
            order.iter().position(|name| name == member.split_name().1)
        });
        for (member, _) in columns
            .iter_mut()
            .filter(|(member, _)| member.split_name().1 == index)
        {
            member.role = Role::Index;
        }
    }
}

fn unreadable(name: String, found: &str) -> (Member, Node) {
    (Member::unreadable(name, found), Node::Unreadable)
}

fn plain(name: String, values: Dataset) -> (Member, Node) {
    let (kind, mut shape) = (kind(&values), shape(&values));
    let Some(class) = matlab_class(&values) else {
        return (
            Member::new(name, shape, kind),
            Node::Plain {
                values,
                reversed: false,
            },
        );
    };
    shape.reverse();
    match &*class {
        EMPTY => (Member::new(name, vec![0, 0], kind), Node::Unreadable),
        "char" if shape.len() == 2 => (
            Member::new(name, shape[..1].to_vec(), Kind::Text),
            Node::Characters(values),
        ),
        "cell" => (
            Member::new(name, matlab::squeezed(&shape), Kind::Text),
            Node::References(values),
        ),
        _ if values.attribute("MATLAB_object_decode").is_ok() => unreadable(name, matlab::OBJECT),
        _ => (
            Member::new(name, matlab::squeezed(&shape), kind),
            Node::Plain {
                values,
                reversed: true,
            },
        ),
    }
}

fn categorical(
    name: String,
    codes: Dataset,
    (classes, node): (Member, Node),
    ordered: Result<Attribute>,
) -> (Member, Node) {
    let mut member = Member::new(name, shape(&codes), classes.kind);
    member.declared = Declared::Categories;
    if ordered.is_ok_and(|flag| flag.raw_data.iter().any(|&byte| byte != 0)) {
        (member.kind, member.declared) = (Kind::Text, Declared::Ordered);
    }
    (
        member,
        Node::Categorical {
            codes,
            classes: Box::new(node),
        },
    )
}

fn masked(name: String, group: &Group) -> Result<(Member, Node)> {
    let (values, mask) = (group.dataset("values")?, group.dataset("mask")?);
    Ok((
        Member::new(name, shape(&values), kind(&values)),
        Node::Masked { values, mask },
    ))
}

/// A list of labels, with or without a mask.
fn labels(group: &Group, name: &str) -> Result<(Member, Node)> {
    let values = group
        .dataset(name)
        .map(|values| plain(name.to_owned(), values));
    values.or_else(|_| masked(name.to_owned(), &group.group(name)?))
}

fn index(frame: &Group) -> Option<(Member, Node)> {
    labels(frame, &text(frame.attribute("_index"))?).ok()
}

/// A group that stands for one array, or `None` for an ordinary group.
fn composite(name: &str, group: &Group) -> Result<Option<(Member, Node)>> {
    let name = name.to_owned();
    let sparse =
        |shape: Vec<usize>, [values, positions, starts]: [&str; 3], by_column| -> Result<_> {
            let (values, positions, starts) = (
                group.dataset(values)?,
                group.dataset(positions)?,
                Box::new(group.dataset(starts)?),
            );
            Ok((
                Member::new(&name, shape, kind(&values)),
                Node::Sparse {
                    values,
                    positions,
                    starts,
                    by_column,
                },
            ))
        };
    if let Ok(rows) = group.attribute("MATLAB_sparse") {
        let columns = shape(&group.dataset("jc")?)
            .first()
            .map_or(0, |starts| starts.saturating_sub(1));
        return sparse(
            vec![rows.read_as_f64()? as usize, columns],
            ["data", "ir", "jc"],
            true,
        )
        .map(Some);
    }
    if group.attribute("pandas_type").is_ok() {
        return Ok(Some(unreadable(
            name,
            "a frame in the private layout of pandas.to_hdf",
        )));
    }
    let encoding = text(group.attribute("encoding-type")).unwrap_or_default();
    Ok(Some(match &*encoding {
        "csr_matrix" | "csc_matrix" => {
            let attribute = group.attribute("shape")?;
            let shape = attribute.read_1d::<i64>().or_else(|_| {
                attribute
                    .read_1d::<i32>()
                    .map(|axes| axes.into_iter().map(i64::from).collect())
            })?;
            let shape = shape
                .into_iter()
                .map(|axis| usize::try_from(axis).unwrap_or(usize::MAX))
                .collect();
            sparse(
                shape,
                ["data", "indices", "indptr"],
                encoding == "csc_matrix",
            )?
        }
        "categorical" => categorical(
            name,
            group.dataset("codes")?,
            labels(group, "categories")?,
            group.attribute("ordered"),
        ),
        "nullable-integer" | "nullable-boolean" | "nullable-string-array" => masked(name, group)?,
        _ => return Ok(None),
    }))
}
