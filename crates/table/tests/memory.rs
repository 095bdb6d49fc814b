//! Reading codes takes little more memory than the codes themselves.

mod common;

use std::fmt::Write;
use std::fs::File;
use std::sync::Arc;

use common::*;
use ndarray::Array2;
use parquet::data_type::FloatType;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use peak_alloc::PeakAlloc;
use unbraid_table::write::npy::to_npz;
use unbraid_table::{Matrix, ReadOptions, read_labelled};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const ROWS: usize = 12_000;
const LATENTS: usize = 384;

fn write_parquet(path: &str, codes: &Array2<f32>) {
    let columns: String = (0..LATENTS)
        .map(|latent| format!("required float z{latent}; "))
        .collect();
    let schema = Arc::new(parse_message_type(&format!("message codes {{ {columns} }}")).unwrap());
    let mut file =
        SerializedFileWriter::new(File::create(path).unwrap(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for values in codes.columns() {
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<FloatType>()
            .write_batch(&values.to_vec(), None, None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.close().unwrap();
}

// One test, since the peak is that of the whole process.
#[test]
fn codes_are_never_held_twice() {
    let scratch = Scratch::new();
    let codes = Array2::from_shape_fn((ROWS, LATENTS), |(row, latent)| {
        ((row + latent) % 97) as f32 + 0.5
    });
    let mut both = format!(
        "id,kind{}\n",
        (0..LATENTS)
            .map(|latent| format!(",z{latent}"))
            .collect::<String>()
    );
    for (row, values) in codes.rows().into_iter().enumerate() {
        write!(both, "cell_{row},{}", row % 3).unwrap();
        values
            .iter()
            .for_each(|&value| write!(both, ",{}.5", value as u8).unwrap());
        both.push('\n');
    }
    let both = scratch.write("both.csv", both);
    let labels: String = (0..ROWS)
        .rev()
        .map(|row| format!("cell_{row},{}\n", row % 3))
        .collect();
    let labels = scratch.write("labels.csv", format!("id,kind\n{labels}"));
    write_parquet(&scratch.path("z.parquet"), &codes);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2);
    let pool = pool.build().unwrap();
    for (source, factors, transpose) in [
        (both.clone(), &both, false),
        (both.clone(), &labels, false),
        (
            scratch.write("z.npz", to_npz(&[("z", npy(&codes))])),
            &labels,
            false,
        ),
        (
            scratch.write("turned.npy", npy(&codes.t().to_owned())),
            &labels,
            true,
        ),
        (scratch.path("z.parquet"), &labels, false),
    ] {
        let mut options = ReadOptions::default();
        options.transpose = transpose;
        options.id = (source != both).then(|| "none".into());
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        let values = (pool.install(|| read_labelled(&source, factors, &options, &mut Vec::new())))
            .unwrap()
            .codes
            .values;
        let peak = HEAP.peak_usage() - before;
        let size = codes.len()
            * if matches!(values, Matrix::F32(_)) {
                4
            } else {
                8
            };
        assert!(
            4 * peak < 5 * size,
            "{source}: {peak} bytes for codes of {size}"
        );
        assert!(values.into_f64() == codes.mapv(f64::from), "{source}");
    }
}
