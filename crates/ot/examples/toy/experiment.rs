//! A network learns to map four blobs in 3-D onto a square or a circle.

use std::f64::consts::TAU;

use ndarray::{Array2, array};
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use unbraid_ot::{Cloud, Cost, GapSolver, Pair, Result, Sinkhorn};

use crate::mlp::Mlp;

const STEPS: usize = 300;
const BATCH: usize = 64;
const WEIGHT: f64 = 10.0;
const FIT_EPSILON: f64 = 0.1;
const JUDGED_ON: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Square,
    Circle,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Regulariser {
    None,
    Distortion,
    Gap,
    RobustGap,
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub target: Target,
    pub regulariser: Regulariser,
    /// Whether one training point in 20 is noise around the origin, with σ = 8.
    pub outliers: bool,
}

/// A trained map, judged on fresh points without outliers.
pub struct Outcome {
    /// The Sinkhorn divergence from the target.
    pub fit: f64,
    pub distortion: f64,
    pub x: Array2<f64>,
    pub y: Array2<f64>,
}

impl Target {
    fn cost(self) -> Cost {
        match self {
            Self::Square => Cost::ScaledSqeuclidean,
            Self::Circle => Cost::Cosine,
        }
    }

    fn sample(self, count: usize, rng: &mut impl Rng) -> Array2<f64> {
        let point = |_| match self {
            Self::Square => [(); 2].map(|()| rng.random_range(-1.0..1.0)),
            Self::Circle => rng.random_range(0.0..TAU).sin_cos().into(),
        };
        Array2::from(Vec::<[f64; 2]>::from_iter((0..count).map(point)))
    }
}

fn blobs(count: usize, outliers: bool, rng: &mut impl Rng) -> Array2<f64> {
    let centres = array![[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]];
    let mut points = Array2::from_shape_simple_fn((count, 3), || rng.sample(StandardNormal));
    for mut point in points.rows_mut() {
        let (blob, stray) = (rng.random_range(0..4), rng.random_bool(0.05));
        if outliers && stray {
            point *= 8.0;
        } else {
            point *= 0.25;
            point += &centres.row(blob);
        }
    }
    points
}

impl Setup {
    pub fn run(self, seed: u64) -> Result<Outcome> {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut map = Mlp::new(&[3, 64, 64, 2], rng);
        let sinkhorn = Sinkhorn {
            max_sweeps: 300,
            ..Sinkhorn::default()
        };
        for _ in 0..STEPS {
            let (x, target) = (
                blobs(BATCH, self.outliers, rng),
                self.target.sample(BATCH, rng),
            );
            let (inputs, y) = map.forward(&x);
            let fit = sinkhorn.divergence(y.view(), target.view(), FIT_EPSILON)?;
            map.update(
                &inputs,
                fit.gradient + WEIGHT * self.gradient(&x, &y)?,
                3e-3,
            );
        }
        let (x, target) = (
            blobs(JUDGED_ON, false, rng),
            self.target.sample(JUDGED_ON, rng),
        );
        let (_, y) = map.forward(&x);
        let cloud = |points: &Array2<f64>| Cloud::new(points.view(), self.target.cost());
        Ok(Outcome {
            fit: sinkhorn
                .divergence(y.view(), target.view(), FIT_EPSILON)?
                .value,
            distortion: Pair::new(&cloud(&x)?, &cloud(&y)?)?.distortion(),
            x,
            y,
        })
    }

    /// The regulariser's gradient at `y`.
    fn gradient(self, x: &Array2<f64>, y: &Array2<f64>) -> Result<Array2<f64>> {
        let cloud = |points: &Array2<f64>| Cloud::new(points.view(), self.target.cost());
        let (from, to) = (cloud(x)?, cloud(y)?);
        let pair = Pair::new(&from, &to)?;
        let mut solver = GapSolver::default();
        (solver.gromov.max_steps, solver.gromov.sinkhorn.max_sweeps) = (8, 10);
        solver.rho = (self.regulariser == Regulariser::RobustGap).then_some(1.0);
        let at_costs = match self.regulariser {
            Regulariser::None => return Ok(Array2::zeros(y.dim())),
            Regulariser::Distortion => pair.distortion_gradient_y(),
            Regulariser::Gap | Regulariser::RobustGap => solver.solve(pair)?.gradient_y(),
        };
        Ok(to.mixing(&at_costs).dot(y))
    }
}
