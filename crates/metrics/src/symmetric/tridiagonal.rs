//! The last stage of finding eigenvalues: the QL algorithm with implicit shifts.

/// An eigenvalue usually settles in two or three iterations. This cap only ends the work on NaN.
const MAX_ITERATIONS: usize = 100;

/// The eigenvalues of the matrix with the diagonal `d`, and `e` beside it. `e` ends in a zero.
pub(super) fn eigenvalues(mut d: Vec<f64>, mut e: Vec<f64>) -> Vec<f64> {
    let size = (d.iter().chain(&e)).fold(0.0, |size: f64, x| size.max(x.abs()));
    // The earlier stages have made rounding errors this large already.
    let negligible = f64::EPSILON * size;
    for first in 0..d.len() {
        for _ in 0..MAX_ITERATIONS {
            match e[first..].iter().position(|e| e.abs() <= negligible) {
                None | Some(0) => break,
                Some(len) => iterate(&mut d[first..=first + len], &mut e[first..=first + len]),
            }
        }
    }
    d
}

/// One iteration on a block that nothing couples to the rest, with Wilkinson's shift.
fn iterate(d: &mut [f64], e: &mut [f64]) {
    let last = d.len() - 1;
    let ratio = (d[1] - d[0]) / (2.0 * e[0]);
    let mut g = d[last] - d[0] + e[0] / (ratio + ratio.hypot(1.0).copysign(ratio));
    let (mut sin, mut cos, mut moved) = (1.0, 1.0, 0.0);
    for i in (0..last).rev() {
        let (f, b) = (sin * e[i], cos * e[i]);
        let radius = (f * f + g * g).sqrt();
        e[i + 1] = radius;
        if radius == 0.0 {
            // The block has split here.
            (d[i + 1], e[last]) = (d[i + 1] - moved, 0.0);
            return;
        }
        (sin, cos) = (f / radius, g / radius);
        g = d[i + 1] - moved;
        let r = (d[i] - g) * sin + 2.0 * cos * b;
        moved = sin * r;
        d[i + 1] = g + moved;
        g = cos * r - b;
    }
    (d[0], e[0], e[last]) = (d[0] - moved, g, 0.0);
}
