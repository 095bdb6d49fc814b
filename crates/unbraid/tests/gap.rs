//! The gap of tables in memory.

use std::sync::Arc;

use unbraid::{Codes, Context, Embedding, Error, Gap, GapOptions, Monitor, Result, gap};

fn measure(x: &[f32], y: &[f32], options: &GapOptions, context: &Context) -> Result<Gap> {
    let embedding = Embedding::new(Codes::from_f32(x, 3)?, Codes::from_f32(y, 2)?);
    gap(&embedding, options, context)
}

fn values(count: u16) -> Vec<f32> {
    (1..=count).map(|at| f32::from(at).powi(2).sin()).collect()
}

#[test]
fn a_gap_refuses_flawed_tables_whichever_rows_it_draws() {
    let mut options = GapOptions::default();
    options.batch_size = Some(2);
    options.batches = Some(1);
    let mut flawed = values(100);
    flawed[99] = f32::INFINITY;
    for (x, y, phrase) in [
        (values(150), flawed, "Y holds inf in row 49, column 1"),
        (values(150), values(98), "(50, 3) and Y the shape (49, 2)"),
        (values(0), values(0), "two rows or more"),
    ] {
        let error = measure(&x, &y, &options, &Context::default()).unwrap_err();
        assert!(
            error.is_bad_input() && error.to_string().contains(phrase),
            "{error}"
        );
    }
}

#[test]
fn a_monitor_stops_a_gap_that_has_no_caps() {
    struct Impatient;
    impl Monitor for Impatient {
        fn interrupted(&self) -> bool {
            true
        }
    }
    let (mut options, mut context) = (GapOptions::default(), Context::default());
    options.epsilon0 = 1e-6;
    options.tolerance = Some(1e-7);
    context.monitor = Arc::new(Impatient);
    let stopped = measure(&values(600), &values(400), &options, &context);
    assert!(matches!(stopped, Err(Error::Interrupted { .. })));
}
