//! A biased task on embeddings, in which the attribute's signal is twice as strong as the label's.

use ndarray::{Array1, Array2};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{Bias, SampleSpec, Samples, Task};

const WIDTH: usize = 32;

/// `u ~ N(0, I)` moves by ±1 with the label and by ±2 with the attribute. With two random
/// rotations, `h = Q₁u` and `e = Q₂(h + ½ tanh 2h)`. The best fair accuracy is `Φ(1) = 0.84`.
pub fn synthetic(bias: &Bias) -> Task {
    let rng = &mut bias.shared_stream();
    let (first, second) = (rotation(rng), rotation(rng));
    let sample = |mut spec: SampleSpec| {
        let mut u = normals(&mut spec.rng);
        u[0] += 2.0 * spec.class as f64 - 1.0;
        u[1] += 4.0 * spec.group as f64 - 2.0;
        let bent = first.dot(&u).mapv(|h| h + (2.0 * h).tanh() / 2.0);
        second.dot(&bent).iter().map(|&e| e as f32).collect()
    };
    let columns = [("label", ["no", "yes"]), ("group", ["a", "b"])];
    bias.task(columns, sample, |values| Samples::Embeddings(WIDTH, values))
}

fn normals(rng: &mut ChaCha8Rng) -> Array1<f64> {
    Array1::from_shape_simple_fn(WIDTH, || rng.sample(StandardNormal))
}

/// A random orthogonal matrix, by the Gram-Schmidt process.
fn rotation(rng: &mut ChaCha8Rng) -> Array2<f64> {
    let mut rows = Array2::<f64>::zeros((WIDTH, WIDTH));
    for k in 0..WIDTH {
        let mut row = normals(rng);
        row -= &rows.t().dot(&rows.dot(&row));
        rows.row_mut(k).assign(&(&row / row.dot(&row).sqrt()));
    }
    rows
}
