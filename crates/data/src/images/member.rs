//! Finds the images among the arrays of a file.

use unbraid_table::{ArrayFile, ArrayInfo};

use crate::Error;

/// Members that are the images even when others have the shape of images too.
const USUAL: [&str; 2] = ["images", "imgs"];

/// The array that `part` names, or else the one that plainly holds the images.
pub(super) fn images(file: &ArrayFile, part: Option<&str>) -> Result<ArrayInfo, Error> {
    let place = file.path.clone();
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
                None if is_table => return Err(Error::NotImages { place }),
                None if file.is_single() => {
                    let detail = format!(
                        "it is a single array with no member '{part}'; leave out ':{part}'"
                    );
                    return Err(Error::images(&place, detail));
                }
                None => {
                    return Err(
                        unbraid_table::Error::no_member(&place, part, &file.choices()).into(),
                    );
                }
            }
        }
        None => {
            let usual = USUAL.map(|name| file.member(name).filter(fits));
            match (&file.arrays[..], usual[0].or(usual[1]), &fitting[..]) {
                _ if file.has_row_names() => return Err(Error::NotImages { place }),
                ([array], _, _) | (_, Some(array), _) | (_, _, &[array]) => array,
                (_, _, []) => return Err(Error::NotImages { place }),
                _ => {
                    return Err(unbraid_table::Error::which_member(
                        &place,
                        "images",
                        &file.choices(),
                    )
                    .into());
                }
            }
        }
    };
    file.check(chosen)?;
    match chosen.shape.len() {
        0..3 => Err(Error::NotImages { place }),
        _ => Ok(chosen.clone()),
    }
}
