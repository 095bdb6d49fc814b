//! Tests of the conversion from `ndarray`.

use ndarray::{array, s};
use unbraid_core::Matrix;

#[test]
fn an_array_of_any_layout_gives_its_values_row_by_row() {
    let array = array![[1, 2], [3, 4], [5, 6]].mapv(f64::from);
    let values = |array| Matrix::from_array(array).into_vec();
    assert_eq!(values(array.clone().slice_move(s![1..2, ..])), [3.0, 4.0]);
    assert_eq!(
        values(array.clone().slice_move(s![.., 1..])),
        [2.0, 4.0, 6.0]
    );
    assert_eq!(
        values(array.reversed_axes()),
        [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]
    );
}
