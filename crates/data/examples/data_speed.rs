//! Times loading a source, with its peak heap, and serving batches from it on one thread.
//!
//! `cargo run --release -p unbraid-data --example data_speed -- SOURCE [SIDE]`

use std::hint::black_box;
use std::time::{Duration, Instant};

use peak_alloc::PeakAlloc;
use unbraid_data::{OpenOptions, open};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BATCH: usize = 64;
/// Enough to meet every geometry of the room several times.
const BATCHES: usize = 200;
/// A large prime, so that successive rows share little.
const ROW_STEP: usize = 104_729;

fn main() -> Result<(), String> {
    let mut args = std::env::args().skip(1);
    let source = args.next().ok_or("usage: data_speed SOURCE [SIDE]")?;
    let side = args.next().map(|side| side.parse()).transpose();
    let side = side.map_err(|_| "SIDE must be a whole number")?;
    let options = OpenOptions {
        size: side.map(|side| (side, side)),
        ..OpenOptions::default()
    };

    let start = Instant::now();
    let opened = open(&source, &options).map_err(|error| error.to_string())?;
    let (loading, peak) = (start.elapsed(), HEAP.peak_usage() / 1_000_000);
    opened.notes.iter().for_each(|note| eprintln!("{note}"));

    let dataset = opened.dataset;
    let values = dataset.form().values();
    let mut batch = vec![0.0; BATCH * values];
    let mut row = 0;
    let mut time_batch = |_| {
        let start = Instant::now();
        for image in batch.chunks_mut(values) {
            row = (row + ROW_STEP) % dataset.len();
            dataset.write_sample(row, black_box(image));
        }
        start.elapsed()
    };
    let cold: Duration = (0..BATCHES).map(&mut time_batch).sum();
    let mut warm: Vec<Duration> = (0..BATCHES).map(time_batch).collect();
    warm.sort();
    println!(
        "{source} at {}: loading {loading:.2?} with a peak heap of {peak} MB, \
         warm-up {:.2?}, median batch of {BATCH} {:.2?}",
        dataset.form(),
        cold.saturating_sub(warm.iter().sum()),
        warm[BATCHES / 2],
    );
    Ok(())
}
