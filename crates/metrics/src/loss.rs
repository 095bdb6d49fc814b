//! The regularisers as losses with gradients, for a model that is trained elsewhere.

use ndarray::Array2;
use unbraid_core::{Context, Error, Matrix, Result};
use unbraid_ot::{Cloud, Cost, GromovWasserstein, Pair};

use crate::gap::{MAX_BATCH_SIZE, explain};
use crate::{Embedding, GapOptions};

/// A loss of a batch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loss {
    /// Its value.
    pub value: f64,
    /// Its gradient with respect to each input, in their order and with their shapes.
    pub gradients: Vec<Matrix<f64>>,
}

impl Loss {
    #[doc(hidden)]
    pub fn new(value: f64, gradients: Vec<Matrix<f64>>) -> Self {
        Self { value, gradients }
    }
}

/// The mean squared change in the costs between rows, from `x` to `y`.
pub fn distortion(map: &Embedding, cost: Cost, context: &Context) -> Result<Loss> {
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

/// Computes a loss of the two cost matrices, and backpropagates it to the points. `judge` returns
/// the value, and its gradient with respect to each cost matrix.
fn of_map(
    map: &Embedding,
    cost: Cost,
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
        let cloud = |side: usize| Cloud::new(points[side].view(), cost);
        let clouds = [cloud(0)?, cloud(1)?];
        let (value, at_costs) = judge(Pair::new(&clouds[0], &clouds[1])?)?;
        let back = |side: usize| clouds[side].mixing(&at_costs[side]).dot(&points[side]);
        let gradients = [0, 1].map(back).map(Matrix::from_array).into();
        Ok(Loss { value, gradients })
    };
    context.install(|| work().map_err(explain))
}
