//! The models that metrics are defined by, fitted as scikit-learn fits them.

pub(crate) mod boosting;
pub(crate) mod forest;
pub(crate) mod lasso;
pub(crate) mod lbfgs;
pub(crate) mod logistic;
pub(crate) mod svm;
pub(crate) mod units;

/// The classes that occur, in ascending order, and the index of each row's class among them.
pub(crate) fn compact(classes: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let mut present = classes.to_vec();
    present.sort_unstable();
    present.dedup();
    let place = |class: &usize| present.partition_point(|other| other < class);
    let places = classes.iter().map(place).collect();
    (present, places)
}

/// Runs `body` compiled for the widest vectors of this processor. Mark it `#[inline(always)]`.
///
/// The `FnOnce` bound matters: any other kind of closure is called through a shim that is compiled
/// for the baseline processor.
pub(crate) fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// Whether a tree may cut between two consecutive values.
#[inline(always)]
fn can_cut(previous: f32, next: f32) -> bool {
    next > previous + 1e-7
}

/// The greatest `f32` that is not above the midpoint, which sends every `f32` the same way.
fn threshold(previous: f32, next: f32) -> f32 {
    let midpoint = f64::from(previous).midpoint(next.into());
    let rounded = midpoint as f32;
    if f64::from(rounded) > midpoint {
        rounded.next_down()
    } else {
        rounded
    }
}

/// The rows in ascending order of their values.
fn sort_rows(values: &[f32]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..values.len() as u32).collect();
    order.sort_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
    order
}
