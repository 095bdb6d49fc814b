//! Sparse matrices and tables of counts.

mod common;

use std::sync::Arc;

use common::{Scratch, assert_mentions, npy, open, refusal_with, with};
use ndarray::{Array1, Array2, arr1};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use unbraid_data::{CountRule, Dataset, OpenOptions, RowOptions, RowSet};
use unbraid_table::Matrix;
use unbraid_table::write::npy::{text_to_npy, to_npz};

/// A table whose cells are 0 with probability `zeros`, and otherwise `value` of a uniform number.
fn table(columns: usize, zeros: f64, value: impl Fn(f64) -> f64) -> Array2<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    Array2::from_shape_simple_fn((200, columns), || match rng.random_bool(zeros) {
        true => 0.0,
        false => value(rng.random()),
    })
}

/// 1, 2, 3 and so on, each rarer than the last.
fn geometric(uniform: f64) -> f64 {
    (1.0 - 2.0 * (1.0 - uniform).ln()).floor()
}

/// The members that `scipy.sparse.save_npz` writes, with each line's cells in falling order.
fn compressed(dense: &Array2<f64>, format: &str) -> Vec<(&'static str, Vec<u8>)> {
    let lines = if format == "csc" {
        dense.t()
    } else {
        dense.view()
    };
    let (mut values, mut positions, mut starts) = (Vec::new(), Vec::new(), vec![0]);
    for line in lines.rows() {
        for at in (0..line.len()).rev().filter(|&at| line[at] != 0.0) {
            values.push(line[at]);
            positions.push(at as i32);
        }
        starts.push(values.len() as i32);
    }
    vec![
        ("indices", npy(&Array1::from(positions))),
        ("indptr", npy(&Array1::from(starts))),
        ("format", text_to_npy(&[format], &[])),
        ("shape", npy(&arr1(dense.shape()).mapv(|len| len as i64))),
        ("data", npy(&Array1::from(values))),
    ]
}

fn ruled(counts: CountRule) -> OpenOptions {
    with(|options| {
        options.rows = Some(RowOptions {
            counts,
            ..RowOptions::default()
        })
    })
}

fn read(bytes: Vec<u8>, options: &OpenOptions) -> RowSet {
    let scratch = Scratch::new();
    let data = open(&scratch.write("table", bytes), options)
        .unwrap()
        .dataset;
    data.table().unwrap().clone()
}

fn sample(data: &RowSet, row: usize) -> Vec<f32> {
    let mut sample = vec![f32::NAN; data.form().values()];
    data.write_sample(row, &mut sample);
    sample
}

#[test]
fn a_sparse_file_stays_sparse_and_gives_the_samples_of_the_dense_one() {
    let training = Vec::from_iter(20..200);
    for dense in [table(120, 0.8, geometric), table(37, 0.7, |u| u - 0.3)] {
        let expected = read(npy(&dense), &ruled(CountRule::Auto));
        let expected = expected.fitted_to(&training, false).unwrap();
        for format in ["csr", "csc"] {
            let found = read(to_npz(&compressed(&dense, format)), &ruled(CountRule::Auto));
            let found = found.fitted_to(&training, false).unwrap();
            assert!(matches!(found.source().matrix, Matrix::Sparse(_)));
            assert_eq!(found.schema(), expected.schema());
            assert_eq!(found.fingerprint(), expected.fingerprint());
            assert!((0..200).all(|row| sample(&found, row) == sample(&expected, row)));
        }
    }
}

#[test]
fn a_damaged_sparse_file_is_refused() {
    let (scratch, dense) = (Scratch::new(), table(5, 0.5, geometric));
    let filled = dense.iter().filter(|&&x| x != 0.0).count();
    for (name, bytes, phrase) in [
        ("format", text_to_npy(&["coo"], &[]), "x.tocsr()"),
        ("shape", npy(&arr1(&[200_i64, 4])), "do not match"),
        ("shape", npy(&arr1(&[-1_i64, 5])), "above the limit"),
        ("shape", npy(&arr1(&[200_i64])), "no valid 'shape'"),
        ("indptr", npy(&arr1(&[0, filled as i32])), "does not match"),
        ("indices", npy(&arr1(&[0_i32])), "differ in length"),
        (
            "indices",
            npy(&Array1::<i32>::zeros(filled)),
            "sum_duplicates",
        ),
        ("data", text_to_npy(&["a"], &[1]), "no valid 'data'"),
    ] {
        let mut members = compressed(&dense, "csr");
        members.retain(|member| member.0 != name);
        members.push((name, bytes));
        let source = scratch.write("bad.npz", to_npz(&members));
        assert_mentions(refusal_with(&source, &ruled(CountRule::No)), phrase);
    }
}

#[test]
fn counts_are_told_from_pixels_ratings_and_indicators() {
    let is_counts = |dense: &Array2<f64>, rule| read(npy(dense), &ruled(rule)).counts().is_some();
    let counts = table(120, 0.8, geometric);
    assert!(is_counts(&counts, CountRule::Auto) && !is_counts(&counts, CountRule::No));
    let mut survey = table(120, 0.9, |_| 1.0);
    survey
        .column_mut(0)
        .assign(&table(1, 0.0, geometric).column(0));
    for (name, dense) in [
        ("narrow", table(30, 0.8, geometric)),
        ("dense", table(120, 0.1, geometric)),
        ("logarithms", counts.mapv(f64::ln_1p)),
        ("pixels", table(784, 0.8, |u| (400.0 * u).ceil().min(255.0))),
        ("ratings", table(120, 0.9, |u| (5.0 * u).ceil())),
        ("symptoms", table(120, 0.7, |u| geometric(u).min(10.0))),
        (
            "genotypes",
            table(120, 0.9, |u| if u < 0.99 { 1.0 } else { 2.0 }),
        ),
        ("indicators", table(120, 0.9, |_| 1.0)),
        ("indicators beside one count", survey),
    ] {
        assert!(!is_counts(&dense, CountRule::Auto), "{name}");
        assert!(is_counts(&dense, CountRule::Yes), "{name}");
    }
}

#[test]
fn a_sample_is_the_log_normalised_counts_and_gives_them_back() {
    let mut dense = table(120, 0.8, geometric);
    dense.row_mut(3).fill(0.0);
    let data = read(npy(&dense), &ruled(CountRule::Auto));
    let counts = data.counts().unwrap();
    let totals = dense.sum_axis(ndarray::Axis(1));
    let normalised = Array2::from_shape_fn(dense.dim(), |(row, at)| {
        (dense[(row, at)] / totals[row].max(1.0) * counts.typical_total).ln_1p()
    });
    let centred = &normalised - normalised.mean_axis(ndarray::Axis(0)).unwrap();
    let expected = &centred / centred.pow2().mean().unwrap().sqrt();
    for row in 0..200 {
        let sample = sample(&data, row);
        assert_eq!((sample.len(), counts.total(&sample)), (121, totals[row]));
        assert!(sample[120].abs() < 1e-9);
        for at in 0..120 {
            assert!((f64::from(sample[at]) - expected[(row, at)]).abs() < 1e-5);
            assert_eq!(counts.count(at, &sample), dense[(row, at)]);
        }
    }

    // New rows are coded as the model says, although two rows would not be taken for counts.
    let like = with(|options| {
        options.rows = Some(RowOptions {
            like: Some(Arc::clone(data.schema())),
            ..RowOptions::default()
        })
    });
    let mut new = dense.select(ndarray::Axis(0), &[7, 8]);
    assert_eq!(sample(&read(npy(&new), &like), 1), sample(&data, 8));
    new[(1, 5)] = -0.5;
    let scratch = Scratch::new();
    let refusal = refusal_with(&scratch.write("new.npy", npy(&new)), &like);
    assert_mentions(refusal, "cannot be a count");
}
