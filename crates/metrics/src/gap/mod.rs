//! How much an embedding distorts the geometry of its inputs: the Gromov-Monge gap.

mod batch;
mod document;
mod embedding;
mod options;
mod record;
mod warnings;

use std::sync::Once;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::seq::index;
use rand_chacha::ChaCha8Rng;
use unbraid_core::{Context, Result, Stage};

use batch::BatchGap;
pub(crate) use batch::explain;
pub use embedding::Embedding;
pub use options::GapOptions;
pub(crate) use options::MAX_BATCH_SIZE;
pub use record::{Gap, GapSpread};

/// How long a solve with no caps runs before the caller is told that it may not end soon.
const PATIENCE: Duration = Duration::from_secs(30);

/// Measures an embedding's distortion and its Gromov-Monge gap (Uscidda et al., 2025), in `f64`.
///
/// It uses all rows up to 2,048, and averages over random batches beyond that. The result's
/// warnings are also sent to the monitor.
///
/// ```
/// use unbraid::{Codes, Context, Embedding, GapOptions, gap};
///
/// let x = [1.0, 0.0, 0.6, 0.8, 0.0, 1.0, -1.0, 0.2];
/// let turned = [0.0, 1.0, -0.8, 0.6, -1.0, 0.0, -0.2, -1.0];
/// let embedding = Embedding::new(Codes::from_f64(&x, 2)?, Codes::from_f64(&turned, 2)?);
/// let found = gap(&embedding, &GapOptions::default(), &Context::default())?;
/// assert!(found.dst < 1e-12 && found.gmg < 0.0);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn gap(embedding: &Embedding, options: &GapOptions, context: &Context) -> Result<Gap> {
    options.check()?;
    embedding.check()?;
    let rows = embedding.x.rows();
    let (size, count) = options.batching(rows);
    if size == rows && options.batches.is_some_and(|asked| asked > 1) {
        let note = format!("all {rows} rows make one batch; for more, give a smaller --batch-size");
        context.monitor.note(&note);
    }

    let (began, slow) = (Instant::now(), Once::new());
    let interrupt = || {
        if options.tolerance.is_some() && began.elapsed() > PATIENCE {
            slow.call_once(|| context.monitor.note(warnings::SLOW));
        }
        context.monitor.interrupted()
    };
    let solver = options.solver(&interrupt);
    let measure = |batch: usize| {
        let chosen = draw(rows, size, options.seed, batch);
        let found = BatchGap::measure(embedding, &chosen, options.cost, &solver)?;
        context.advance(batch as u64 + 1).map(|()| found)
    };
    let batches: Vec<BatchGap> = context.install(|| {
        context.stage(Stage::Matching, 0, count as u64, || {
            (0..count).map(measure).collect::<Result<_>>()
        })
    })?;

    let warnings = warnings::all(embedding, options, &batches, size);
    context.warnings(&warnings);
    Ok(Gap::new(&batches, [rows, size], options, warnings))
}

/// The rows of one batch, in rising order. Batches are independent, and so may overlap.
fn draw(rows: usize, size: usize, seed: u64, batch: usize) -> Vec<usize> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(batch as u64);
    let mut chosen = index::sample(&mut rng, rows, size).into_vec();
    chosen.sort_unstable();
    chosen
}
