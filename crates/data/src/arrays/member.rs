//! Finds the images among the arrays of a file.

use unbraid_core::Result;
use unbraid_table::{ArrayFile, ArrayInfo, Error as TableError};

use crate::error::bad_images;

/// The names of members that are taken for the images, even if others have a fitting shape.
const USUAL: [&str; 2] = ["images", "imgs"];

/// The array that `part` names, or else the clear default. `None` if the file has no images.
pub(super) fn images(file: &ArrayFile, part: Option<&str>) -> Result<Option<ArrayInfo>> {
    let place = &file.path;
    let fits = |array: &&ArrayInfo| array.numeric && array.shape.len() >= 3;
    let fitting: Vec<&ArrayInfo> = file.arrays.iter().filter(fits).collect();
    let chosen = match part {
        Some(part) => {
            let name = part.trim_matches('/');
            let group = format!("{name}/");
            let is_table = fitting.is_empty()
                || part.contains([',', '*', ':'])
                || (file.arrays.iter()).any(|array| array.name.starts_with(&group));
            match (file.member(name)).or_else(|| file.member(name.strip_suffix(".npy")?)) {
                Some(array) => array,
                None if is_table => return Ok(None),
                None if file.is_single() => {
                    let detail = format!(
                        "it is a single array with no member '{part}'; leave out ':{part}'"
                    );
                    return Err(bad_images(place, detail));
                }
                None => Err(TableError::no_member(place, part, &file.choices()))?,
            }
        }
        None => {
            let usual = USUAL.map(|name| file.member(name).filter(fits));
            match (&file.arrays[..], usual[0].or(usual[1]), &fitting[..]) {
                _ if file.has_row_names() => return Ok(None),
                ([array], _, _) | (_, Some(array), _) | (_, _, &[array]) => array,
                (_, _, []) => return Ok(None),
                _ => Err(TableError::which_member(place, "images", &file.choices()))?,
            }
        }
    };
    file.check(chosen)?;
    Ok((chosen.shape.len() >= 3).then(|| chosen.clone()))
}
