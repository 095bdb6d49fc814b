//! AnnData before 0.7, which keeps `obs`, `obsm` and `var` as arrays of records.

use std::sync::Arc;

use hdf5_reader::group::Group;
use hdf5_reader::{CompoundField, Datatype};

use super::array::Array;
use super::chunks::lengths;
use super::datatype::Element;
use super::file::File;

/// The name and the values of each readable field, if the dataset `key` holds records.
pub(super) fn fields(file: &Arc<File>, group: &Group, key: &str) -> Option<Vec<(String, Array)>> {
    let records = group.dataset(key).ok()?;
    let (Datatype::Compound { fields, .. }, [_]) = (records.dtype(), records.shape()) else {
        return None;
    };
    let array = |field: &CompoundField| {
        let (datatype, axes) = match &field.datatype {
            Datatype::Array { base, dims } => (&**base, lengths(dims)),
            single => (single, Vec::new()),
        };
        let mut array = Array::new(file, records.clone(), Element::of_field(datatype)?);
        let size = match array.element {
            Element::Number(number) => number.size,
            Element::Padded(size) => size,
            Element::Text => return None,
        };
        let (start, len) = (
            field.byte_offset as usize,
            axes.iter().copied().try_fold(size, usize::checked_mul)?,
        );
        array.field = Some(start..start.checked_add(len)?);
        array.shape.extend(axes);
        Some((field.name.clone(), array))
    };
    Some(fields.iter().filter_map(array).collect())
}
