//! The regulariser HFS as a loss, for a model that is trained elsewhere.

use unbraid_core::{Context, Error, Matrix, Result};
use unbraid_metrics::Codes;
use unbraid_metrics::loss::Loss;

/// Hausdorff factorised support (Roth et al., 2023), summed over `pairs` of latents, or over all.
pub fn hfs(codes: &Codes, pairs: Option<&[[usize; 2]]>, context: &Context) -> Result<Loss> {
    let (rows, latents) = (codes.rows(), codes.latents());
    let all = || {
        (0..latents)
            .flat_map(|l| (0..l).map(move |k| [k, l]))
            .collect()
    };
    let pairs: Vec<[usize; 2]> = pairs.map_or_else(all, Vec::from);
    if rows < 2 || latents < 2 {
        return Err(Error::Data(format!(
            "hfs compares rows and latents in pairs, but the codes have the shape ({rows}, {latents})"
        )));
    }
    if let Some(pair) = pairs.iter().find(|[k, l]| k == l || *k.max(l) >= latents) {
        return Err(Error::Setting(format!(
            "a pair must name two different latents below {latents}, not {pair:?}"
        )));
    }
    let mean = codes.to_f64();
    // The nearest-neighbour search squares differences in `f32`, so larger values would overflow.
    if let Some(((row, column), value)) = mean
        .indexed_iter()
        .find(|(_, z)| z.is_nan() || z.abs() > 1e18)
    {
        return Err(Error::Data(format!(
            "the code in row {row}, column {column} (counting from 0) is {value:e}; \
             codes must be finite and within ±1e18"
        )));
    }
    let isa = crate::hardware::isa()?;
    let (value, gradient) =
        crate::pool::install(context, || Ok(unbraid_learn::hfs(isa, &mean, &pairs)))?;
    let gradients = vec![Matrix::from_array(gradient)];
    Ok(Loss::new(value, gradients))
}
