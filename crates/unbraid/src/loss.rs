//! The regularisers as losses with gradients, for a model that is trained elsewhere.
//!
//! ```
//! use unbraid::{Codes, Context, Embedding, GapCost, loss};
//!
//! let (x, y) = ([1.0, 0.0, 0.0, 1.0], [1.0, 0.0, 1.0, 1.0]);
//! let map = Embedding::new(Codes::from_f64(&x, 2)?, Codes::from_f64(&y, 2)?);
//! let found = loss::distortion(&map, GapCost::Cosine, &Context::default())?;
//! assert!((found.value - 0.25).abs() < 1e-12);
//! // A step against the gradient turns the second point away from the first.
//! assert!(found.gradients[1].row(1)[0] > 0.0);
//! # Ok::<(), unbraid::Error>(())
//! ```

use ndarray::Array2;
use unbraid_ot::{Cloud, GromovWasserstein, Pair};

use crate::gap::{MAX_BATCH_SIZE, explain};
use crate::{Context, Embedding, Error, GapCost, GapOptions, Matrix, Result};

/// A loss of a batch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// Its value.
    pub value: f64,
    /// Its gradient at each input, in their order and with their shapes.
    pub gradients: Vec<Matrix<f64>>,
}

/// The mean squared change in the costs between rows, from `x` to `y`.
pub fn distortion(map: &Embedding, cost: GapCost, context: &Context) -> Result<Loss> {
    of_map(map, cost, context, |pair| {
        let at_y = pair.distortion_gradient_y();
        Ok((pair.distortion(), [-&at_y, at_y]))
    })
}

/// The Gromov-Monge gap of all the rows, as in training.
///
/// The value is [`Gap::gmg`](crate::Gap::gmg). The gradients hold the plan and ε fixed, and so are
/// those of [`Gap::gmg_entropic`](crate::Gap::gmg_entropic). Without a `tolerance`, the solver has
/// training's caps.
pub fn gap(map: &Embedding, options: &GapOptions, context: &Context) -> Result<Loss> {
    options.check()?;
    let interrupt = || context.monitor.interrupted();
    let mut solver = options.solver(&interrupt);
    if options.tolerance.is_none() {
        solver.gromov = GromovWasserstein::default();
        solver.gromov.sinkhorn.interrupt = &interrupt;
    }
    of_map(map, options.cost, context, |pair| {
        let gap = solver.solve(pair)?;
        Ok((gap.gmg, [gap.gradient_x(), gap.gradient_y()]))
    })
}

/// Hausdorff factorised support (Roth et al., 2023), summed over `pairs` of latents, or over all.
#[cfg(feature = "train")]
pub fn hfs(codes: &crate::Codes, pairs: Option<&[[usize; 2]]>, context: &Context) -> Result<Loss> {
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
    // The search squares differences in `f32`.
    if let Some(((row, column), value)) = mean
        .indexed_iter()
        .find(|(_, z)| z.is_nan() || z.abs() > 1e18)
    {
        return Err(Error::Data(format!(
            "the code in row {row}, column {column} (counting from 0) is {value:e}; \
             codes must be finite and within ±1e18"
        )));
    }
    let isa = crate::run::isa()?;
    let (value, gradient) = context.install(|| Ok(unbraid_learn::hfs(isa, &mean, &pairs)))?;
    let gradients = vec![Matrix::from_array(gradient)];
    Ok(Loss { value, gradients })
}

/// `judge` gives the value, and its gradients at the costs of each side.
fn of_map(
    map: &Embedding,
    cost: GapCost,
    context: &Context,
    judge: impl FnOnce(Pair<f64>) -> unbraid_ot::Result<(f64, [Array2<f64>; 2])> + Send,
) -> Result<Loss> {
    map.check()?;
    if map.x.rows() > MAX_BATCH_SIZE {
        return Err(Error::Data(format!(
            "a loss compares every two rows, so it takes at most {MAX_BATCH_SIZE}, not {}; give it a batch",
            map.x.rows()
        )));
    }
    let points = [&map.x, &map.y].map(|side| side.to_f64());
    let work = || {
        let cloud = |side: usize| Cloud::new(points[side].view(), cost.internal());
        let clouds = [cloud(0)?, cloud(1)?];
        let (value, at_costs) = judge(Pair::new(&clouds[0], &clouds[1])?)?;
        let back = |side: usize| clouds[side].mixing(&at_costs[side]).dot(&points[side]);
        let gradients = [0, 1].map(back).map(Matrix::from_array).into();
        Ok(Loss { value, gradients })
    };
    context.install(|| work().map_err(explain))
}
