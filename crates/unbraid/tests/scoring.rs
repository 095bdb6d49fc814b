//! Scoring arrays that are already in memory.

use std::sync::Arc;

use unbraid::{
    Codes, Context, Error, Factor, Monitor, ScoreOptions, Similarity, Table, Verdict, score, udr,
};

/// Two unrelated latents, turned by `angle`.
fn codes(angle: f64) -> Vec<f64> {
    let row = |row: u32| {
        let (a, b) = (f64::from(row % 3), f64::from(row / 3 % 3));
        [
            a * angle.cos() - b * angle.sin(),
            a * angle.sin() + b * angle.cos(),
        ]
    };
    (0..450).flat_map(row).collect()
}

fn table(values: &[f64]) -> Table<'_> {
    let mut shapes: Vec<_> = (0..450)
        .map(|row| ["cube", "ball", "cone"][row % 3])
        .collect();
    shapes[7] = "";
    let sizes = (0..450).map(|row| row / 3 % 3);
    let factors = vec![
        Factor::labels("shape", &shapes),
        Factor::discrete("size", sizes),
    ];
    Table::new(Codes::from_f64(values, 2).unwrap(), factors)
}

#[test]
fn labels_names_and_gaps_reach_the_result() {
    let values = codes(0.0);
    let mut table = table(&values);
    table.latent_names = Some(vec!["first".into(), "second".into()]);
    let mut options = ScoreOptions::default();
    options.resamples = Some(0);
    let scores = score(&table, &options, &Context::default()).unwrap();
    assert_eq!(
        (scores.factors[0].classes, scores.factors[0].missing),
        (3, 1)
    );
    assert_eq!(scores.findings[1].verdict, Verdict::Isolated);
    assert!(scores.findings[1].text.contains("second"));
    assert!(scores.information.row(0)[0] > 0.99 && scores.information.row(0)[1] < 0.01);
}

#[test]
fn arrays_that_do_not_fit_are_errors() {
    let values = codes(0.0);
    assert!(Codes::from_f64(&values, 7).is_err() && Codes::from_f64(&values, 0).is_err());
    let spoil: [fn(&mut Table); 3] = [
        |table| table.latent_names = Some(vec!["only".into()]),
        |table| table.groups = Some(vec![0; 5]),
        |table| table.factors.push(Factor::continuous("short", [0.5])),
    ];
    for spoil in spoil {
        let mut table = table(&values);
        spoil(&mut table);
        let error = score(&table, &ScoreOptions::default(), &Context::default()).unwrap_err();
        assert!(matches!(error, Error::Data(_)), "{error}");
    }
}

#[test]
fn a_monitor_can_stop_scoring() {
    struct Impatient;
    impl Monitor for Impatient {
        fn interrupted(&self) -> bool {
            true
        }
    }
    let mut context = Context::default();
    context.monitor = Arc::new(Impatient);
    let result = score(&table(&codes(0.0)), &ScoreOptions::default(), &context);
    assert!(matches!(result, Err(Error::Interrupted { .. })));
}

#[test]
fn udr_ranks_a_turned_model_last() {
    let values = [0.0, std::f64::consts::FRAC_PI_2, std::f64::consts::PI, 0.7].map(codes);
    let models = values
        .each_ref()
        .map(|values| (Codes::from_f64(values, 2).unwrap(), &[1.0, 1.0][..]));
    for similarity in [Similarity::Lasso, Similarity::Spearman] {
        let ranks = udr(&models, similarity, &Context::default()).unwrap();
        assert!(
            ranks[..3].iter().all(|&rank| rank > ranks[3] + 0.3),
            "{ranks:?}"
        );
    }
}
