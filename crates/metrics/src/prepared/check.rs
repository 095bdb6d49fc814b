//! Refusing input that cannot be scored.

use unbraid_core::Error;

use crate::Factor;
use crate::input::CodesView;

/// Within the range of `f32`, no sum of squares overflows an `f64`.
fn in_range(value: f64) -> bool {
    value.abs() <= f32::MAX.into()
}

pub(crate) fn check_codes(codes: CodesView) -> Result<(), Error> {
    let (rows, latents) = codes.dim();
    if rows < 2 || latents == 0 {
        return Err(Error::Data(format!(
            "the codes have {rows} rows and {latents} columns; scoring needs at least 2 and 1"
        )));
    }
    // A pass in memory order is much quicker than the search for the first bad code.
    let all_in_range = match codes {
        CodesView::F32(codes) => codes.fold(true, |all, z| all & z.is_finite()),
        CodesView::F64(codes) => codes.fold(true, |all, &z| all & in_range(z)),
    };
    if all_in_range {
        return Ok(());
    }
    for (row, column) in ndarray::indices((rows, latents)) {
        let value = codes.get(row, column);
        if !in_range(value) {
            return Err(Error::Data(format!(
                "the code in row {row}, column {column} (counting from 0) is {value:e}; \
                 codes must be finite and within ±3.4e38"
            )));
        }
    }
    Ok(())
}

pub(crate) fn check_length(codes: CodesView, what: &str, found: usize) -> Result<(), Error> {
    let (rows, latents) = codes.dim();
    if found == rows {
        return Ok(());
    }
    let hint = match found == latents {
        true => "; the codes look transposed: rows must be samples",
        false => "",
    };
    Err(Error::Data(format!(
        "the codes have {rows} rows of {latents} latents, but {what} has {found} rows{hint}"
    )))
}

pub(super) fn check_factor(
    codes: CodesView,
    Factor { name, values, .. }: &Factor,
) -> Result<(), Error> {
    check_length(codes, &format!("factor '{name}'"), values.len())?;
    match values.iter().position(|&v| !v.is_nan() && !in_range(v)) {
        None => Ok(()),
        Some(row) => Err(Error::Data(format!(
            "factor '{name}' is {:e} in row {row} (counting from 0); \
             values must be missing, or finite and within ±3.4e38",
            values[row]
        ))),
    }
}
