//! The statistics of a generator's codes and differences.

use ndarray::{ArrayView1, ArrayView3, Axis};

/// The largest gap between the empirical distribution functions of two samples.
pub(super) fn kolmogorov_smirnov(a: ArrayView1<f32>, b: ArrayView1<f32>) -> f64 {
    let [a, b] = [a.to_vec(), b.to_vec()].map(|mut values| {
        values.sort_by(f32::total_cmp);
        values
    });
    let share =
        |sample: &[f32], x| sample.partition_point(|&y| y <= x) as f64 / sample.len() as f64;
    let gaps = a
        .iter()
        .chain(&b)
        .map(|&x| (share(&a, x) - share(&b, x)).abs());
    gaps.fold(0.0, f64::max)
}

/// For each axis of `v`, `[codes, axes, values]`: its spread `σ_a`, and `min_b mean ‖v_a − v_b‖`.
pub(super) fn compactness(v: ArrayView3<f32>) -> Vec<[f64; 2]> {
    let v = v.mapv(f64::from);
    let axes = Vec::from_iter(v.axis_iter(Axis(1)));
    let measure = |a: usize| {
        let distance = |b: usize| (&axes[a] - &axes[b]).pow2().sum_axis(Axis(1)).sqrt().mean();
        let others = (0..axes.len()).filter(|&b| b != a).filter_map(distance);
        [
            axes[a].var_axis(Axis(0), 1.0).sum().sqrt(),
            others.fold(f64::INFINITY, f64::min),
        ]
    };
    (0..axes.len()).map(measure).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_distance_is_the_widest_gap_and_ties_leave_none() {
        let (a, b) = (array![4.0, 1.0, 2.0, 3.0], array![3.0, 5.0]);
        assert_eq!(kolmogorov_smirnov(a.view(), b.view()), 0.5);
        assert_eq!(kolmogorov_smirnov(a.view(), a.view()), 0.0);
    }

    #[test]
    fn each_axis_is_set_against_its_nearest() {
        let v = array![
            [[0.0, 0.0], [3.0, 4.0], [9.0, 12.0]],
            [[0.0, 0.0], [-3.0, -4.0], [9.0, 12.0]]
        ];
        assert_eq!(
            compactness(v.view()),
            [[0.0, 5.0], [50.0_f64.sqrt(), 5.0], [0.0, 15.0]]
        );
    }
}
