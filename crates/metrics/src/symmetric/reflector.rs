//! Householder reflections, and the vector operations that apply them.
//!
//! The functions are inlined, so that they are compiled for the vectors of their caller.

/// Zeroes all of `x` but its first entry by the reflection `I − τ·vvᵀ`. Writes `v`, and returns `τ`.
#[inline(always)]
pub(super) fn eliminate(x: &mut [f64], v: &mut [f64]) -> f64 {
    /// A sum of squares below this has lost digits to underflow, and is far too small to matter.
    const NEGLIGIBLE: f64 = f64::MIN_POSITIVE / f64::EPSILON;
    let (first, rest) = (x[0], dot(&x[1..], &x[1..]));
    let (mut tau, mut scale) = (0.0, 0.0);
    if rest > NEGLIGIBLE {
        x[0] = -(first * first + rest).sqrt().copysign(first);
        (tau, scale) = ((x[0] - first) / x[0], (first - x[0]).recip());
    }
    v[0] = 1.0;
    for (v, x) in v[1..].iter_mut().zip(&mut x[1..]) {
        (*v, *x) = (*x * scale, 0.0);
    }
    tau
}

/// `x ← (I − τ·vvᵀ)·x`
#[inline(always)]
pub(super) fn reflect(x: &mut [f64], tau: f64, v: &[f64]) {
    add_scaled(x, -tau * dot(x, v), v);
}

/// `y ← y + scale·x`
#[inline(always)]
pub(super) fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += scale * x;
    }
}

/// The inner product of two slices of one length.
#[inline(always)]
pub(super) fn dot(x: &[f64], y: &[f64]) -> f64 {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<8>(), y.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (x, y) in x.iter().zip(y) {
        for lane in 0..8 {
            lanes[lane] += x[lane] * y[lane];
        }
    }
    // Without `black_box`, the optimiser narrows the vectors of the loop above to suit this sum.
    let [a, b, c, d, e, f, g, h] = std::hint::black_box(lanes);
    let sum = ((a + e) + (c + g)) + ((b + f) + (d + h));
    (x_rest.iter().zip(y_rest)).fold(sum, |sum, (x, y)| sum + x * y)
}
