//! Refusing input that cannot be scored.

use crate::{Codes, Error, Factor};

/// Within the range of `f32`, no sum of squares overflows an `f64`.
fn in_range(value: f64) -> bool {
    value.abs() <= f32::MAX.into()
}

pub(crate) fn check_codes(codes: Codes) -> Result<(), Error> {
    let (rows, latents) = codes.dim();
    if rows < 2 || latents == 0 {
        return Err(Error::TooSmall { rows, latents });
    }
    // A pass in memory order is much quicker than the search for the first bad code.
    let all_in_range = match codes {
        Codes::F32(codes) => codes.fold(true, |all, z| all & z.is_finite()),
        Codes::F64(codes) => codes.fold(true, |all, &z| all & in_range(z)),
    };
    if all_in_range {
        return Ok(());
    }
    for (row, column) in ndarray::indices((rows, latents)) {
        let value = codes.get(row, column);
        if !in_range(value) {
            return Err(Error::BadCode { row, column, value });
        }
    }
    Ok(())
}

pub(crate) fn check_length(codes: Codes, what: &str, found: usize) -> Result<(), Error> {
    let (rows, latents) = codes.dim();
    if found == rows {
        return Ok(());
    }
    Err(Error::RowCount {
        what: what.to_owned(),
        found,
        rows,
        latents,
    })
}

pub(super) fn check_factor(
    codes: Codes,
    Factor { name, values, .. }: &Factor,
) -> Result<(), Error> {
    check_length(codes, &format!("factor '{name}'"), values.len())?;
    match values.iter().position(|&v| !v.is_nan() && !in_range(v)) {
        None => Ok(()),
        Some(row) => Err(Error::BadFactor {
            name: name.clone(),
            row,
            value: values[row],
        }),
    }
}
