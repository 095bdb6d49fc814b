//! Walks the groups of an HDF5 file and lists their members under the names that users know.

use std::collections::HashSet;
use std::sync::Arc;

use hdf5_reader::error::{Error as H5Error, Result as H5Result};
use hdf5_reader::group::Group;
use unbraid_core::text::printable;

use super::array::Array;
use super::file::File;
use super::member::{H5Member, array, text};
use super::records;
use crate::limits::{MAX_MEMBERS, MAX_NESTING};
use crate::sheet::Role;
use crate::store::SLASH;

/// The parts of AnnData that have one row for each cell. MuData keeps an AnnData in each `mod/NAME`.
const PER_CELL: [&str; 6] = ["X", "layers", "obs", "obsm", "raw", "mod"];
/// The field of old AnnData's records that holds the row names.
const INDEX_FIELD: &str = "index";

struct Listing<'a> {
    file: &'a Arc<File>,
    found: Vec<H5Member>,
    /// The addresses of the groups seen so far, since links can form cycles.
    visited: HashSet<u64>,
}

/// Lists the members, but stops soon after [`MAX_MEMBERS`].
pub(super) fn all(file: &Arc<File>) -> H5Result<Vec<H5Member>> {
    let (found, visited) = Default::default();
    let mut listing = Listing {
        file,
        found,
        visited,
    };
    listing.walk(&file.hdf5.root_group()?, "", &|_| true)?;
    Ok(listing.found)
}

/// The key of the row names, if the group is a data frame.
fn index_key(frame: &Group) -> Option<String> {
    let position = || frame.attribute("df:index").ok()?.read_as_f64().ok();
    text(frame.attribute("_index")).or_else(|| Some(format!("column_{}", position()?)))
}

impl Listing<'_> {
    /// The row names of AnnData's `obs` or `var`.
    fn row_names(&self, group: &Group, key: &str) -> Option<Array> {
        if let Ok(frame) = group.group(key) {
            return array(self.file, &frame, &index_key(&frame)?);
        }
        let mut fields = records::fields(self.file, group, key)?.into_iter();
        Some(fields.find(|(name, _)| name == INDEX_FIELD)?.1)
    }

    /// The key and the name of each member of a group, in their order.
    fn children(&self, group: &Group) -> H5Result<Vec<(String, String)>> {
        let encoding = ["encoding-type", "encoding-version"].map(|key| text(group.attribute(key)));
        // From version 0.14 on, AnnData may number the members and store their names separately.
        let (list, stem) = match encoding.each_ref().map(Option::as_deref) {
            [Some("dataframe"), Some("0.3.0")] => ("columns", "column"),
            [Some("dict"), Some("0.2.0")] => ("keys", "item"),
            _ => {
                let order = group
                    .attribute("column-order")
                    .and_then(|order| order.read_strings());
                let (order, mut keys) = (order.unwrap_or_default(), self.file.names(group)?);
                keys.sort_by_cached_key(|key| order.iter().position(|name| name == key));
                return Ok(keys.into_iter().map(|key| (key.clone(), key)).collect());
            }
        };
        let names = array(self.file, group, list).and_then(|names| names.labels().ok());
        let names = names.ok_or_else(|| H5Error::DatasetNotFound(list.into()))?;
        let keys = (0..).map(|position| format!("{stem}_{position}"));
        Ok(keys.zip(names).collect())
    }

    /// Lists the members of a group whose names are wanted.
    fn walk(
        &mut self,
        group: &Group,
        prefix: &str,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> H5Result<()> {
        if prefix.matches('/').count() > MAX_NESTING || !self.visited.insert(group.address()) {
            return Ok(());
        }
        let has_obs = group
            .group("obs")
            .is_ok_and(|obs| index_key(&obs).is_some());
        let is_annotated = has_obs || self.row_names(group, "obs").is_some();
        let (first, index) = (self.found.len(), index_key(group));
        for (key, name) in self.children(group)? {
            let is_internal = (prefix.is_empty() && key.starts_with('#')) || key == "__categories";
            if is_internal || !is_wanted(&name) || (is_annotated && !PER_CELL.contains(&&*name)) {
                continue;
            } else if self.found.len() > MAX_MEMBERS {
                break;
            }
            let (start, is_index) = (self.found.len(), index.as_ref() == Some(&key));
            let name = if is_index && name.is_empty() {
                "_index"
            } else {
                &name
            };
            let path = format!("{prefix}{}", printable(&name.replace('/', SLASH)));
            if let Err(error) = self.add(group, &key, &path, is_annotated) {
                self.found
                    .push(H5Member::unreadable(&path, description(&error)));
            }
            for entry in self.found[start..].iter_mut().filter(|_| is_index) {
                entry.member.role = Role::Index;
            }
        }
        let column_names = is_annotated.then(|| self.row_names(group, "var")).flatten();
        for entry in self.found[first..].iter_mut().filter(|_| is_annotated) {
            let name = &entry.member.name[prefix.len()..];
            if name == "X" || name.starts_with("layers/") {
                entry.column_names.clone_from(&column_names);
            }
        }
        Ok(())
    }

    /// Lists the member `key` of a group, or all that lies in it.
    fn add(&mut self, group: &Group, key: &str, path: &str, is_annotated: bool) -> H5Result<()> {
        let file = self.file;
        let classes = |store, key: &str| array(file, &group.group(store).ok()?, key);
        if is_annotated && let Some(fields) = records::fields(file, group, key) {
            for (name, values) in fields {
                let path = format!("{path}/{}", printable(&name));
                let is_codes =
                    key == "obs" && values.kind().is_numeric() && values.shape.len() == 1;
                let mut entry = match classes("uns", &format!("{name}_categories")) {
                    Some(classes) if is_codes => {
                        H5Member::categorical(&path, values, classes, None)
                    }
                    _ => H5Member::plain(&path, values),
                };
                if name == INDEX_FIELD {
                    entry.member.role = Role::Index;
                }
                self.found.push(entry);
            }
        } else if let Some(classes) = classes("__categories", key)
            && let Some(codes) = array(file, group, key)
        {
            // AnnData 0.7 keeps the classes of all columns in one group.
            let ordered = classes.dataset.attribute("ordered").ok();
            self.found
                .push(H5Member::categorical(path, codes, classes, ordered));
        } else if let Ok(inner) = group.group(key) {
            let is_wanted = |name: &str| !(is_annotated && key == "raw" && name.starts_with("var"));
            match H5Member::of_group(file, path, &inner) {
                Some(entry) => self.found.push(entry),
                None => self.walk(&inner, &format!("{path}/"), &is_wanted)?,
            }
        } else {
            match group.dataset(key) {
                // A named type, or a link that leads nowhere or to another file.
                Err(H5Error::DatasetNotFound(_)) => {}
                dataset => self.found.push(H5Member::of_dataset(file, path, dataset?)),
            }
        }
        Ok(())
    }
}

/// What to call a member that the HDF5 crate cannot open.
fn description(error: &H5Error) -> &'static str {
    match error {
        H5Error::Context { source, .. } => description(source),
        H5Error::UnsupportedLayoutClass(3) => "a virtual dataset",
        H5Error::UnsupportedDatatypeClass(_) => "values of an unknown type",
        _ => "a damaged dataset or group",
    }
}
