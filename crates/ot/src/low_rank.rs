//! Finds fewer coordinates for points that lie in a subspace.

use ndarray::{Array1, Array2};

use crate::Real;

/// The share of a point's squared norm that may lie outside the subspace. The rounding of points
/// that were stored in `f32` stays below it.
const LEFT_OUT: f64 = 1e-12;

/// Points of at most `most` coordinates that have the Gram matrix `gram`, if there are any.
///
/// This is a Cholesky factorisation. Each new axis goes through the point that the earlier axes
/// explain least.
pub(crate) fn coordinates<T: Real>(gram: &Array2<T>, most: usize) -> Option<Array2<T>> {
    if T::epsilon().wide() > LEFT_OUT {
        return None;
    }
    let squares = gram.diag();
    let (mut unexplained, mut axes) = (squares.to_owned(), Vec::<Array1<T>>::new());
    loop {
        let shares = (0..squares.len()).map(|i| (i, (unexplained[i] / squares[i]).wide()));
        // A point at the origin has the share NaN, and is dropped here too.
        let open = shares.filter(|&(_, share)| share > LEFT_OUT);
        let Some((pivot, _)) = open.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            let shape = (squares.len(), axes.len());
            return (!axes.is_empty()).then(|| Array2::from_shape_fn(shape, |(i, k)| axes[k][i]));
        };
        if axes.len() == most {
            return None;
        }
        let mut axis = gram.row(pivot).to_owned();
        for earlier in &axes {
            axis.scaled_add(-earlier[pivot], earlier);
        }
        axis *= unexplained[pivot].sqrt().recip();
        unexplained -= &(&axis * &axis);
        axes.push(axis);
    }
}
