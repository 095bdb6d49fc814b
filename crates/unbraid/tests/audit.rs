//! The default audit, against published scores and the table in the docs.

use std::sync::LazyLock;

use unbraid::{Audit, AuditOptions, Context, CustomMetric, Definition, Factor, TableFormat, audit};

static DEFAULT: LazyLock<Audit> = LazyLock::new(|| run(|_| ()));

fn run(change: impl FnOnce(&mut AuditOptions)) -> Audit {
    let mut options = AuditOptions::default();
    change(&mut options);
    audit(&options, &Context::default()).unwrap()
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

/// What is wrong, if the score is not near the one that independent implementations gave.
fn miss(audit: &Audit, case: &str, key: &str, expected: f64) -> Option<String> {
    let is_rough = key.ends_with("vae") || key.starts_with("dci");
    let (found, tolerance) = (
        audit.value(case, key).unwrap(),
        if is_rough { 0.05 } else { 0.03 },
    );
    ((found - expected).abs() > tolerance)
        .then(|| format!("{key} of {case} is {found}, not {expected}"))
}

#[test]
fn the_counterexamples_have_their_known_scores() {
    let known = [
        (
            "one-factor-kept",
            "beta_vae 0.67 factor_vae 0.57 3charm 0.33",
        ),
        ("coin-flips", "beta_vae 0.997 3charm 0.01"),
        ("near-equal-weights", "factor_vae 1 3charm 0.05"),
        ("faint-leaks", "dci_disentanglement 0.599"),
        ("one-heavy-latent", "dci_disentanglement 0.957"),
        (
            "fifteenth-power",
            "sap_continuous 0.32 3charm 0.31 mig 0.31",
        ),
        ("rare-mixture", "sap_continuous 0.895 3charm 0.996 mig 0.94"),
        ("mixed-extras", "3charm 1 mig_sup 0.5"),
        ("one-outlier", "3charm 0 dci_disentanglement 0.99"),
        ("forty-levels", "3charm 0.8"),
        ("equal-factors", "3charm 0"),
        ("small-factor-lost", "3charm 0.8 mig 0.5"),
    ];
    let mut misses = Vec::new();
    for (case, scores) in known {
        for pair in words(scores).chunks(2) {
            misses.extend(miss(&DEFAULT, case, &pair[0], pair[1].parse().unwrap()));
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn carbonneaus_tests_have_their_known_scores() {
    let keys = words(
        "beta_vae factor_vae mig 3charm mig_sup jemmig modularity sap_continuous irs \
         dci_disentanglement dci_completeness dci_informativeness_test",
    );
    // On latents of noise, modularity is a ratio of chance values.
    let known = [
        ("identity", "1 1 1 1 1 1 1 1 1 1 1 1"),
        ("much-noise", "1 1 .33 .33 .33 .31 1 .74 .6 .22 .22 .24"),
        ("pure-noise", ".33 .33 0 0 0 0 - 0 .01 0 0 .1"),
        ("rotated", "1 .51 0 0 0 .13 .5 0 .5 .01 .01 .67"),
        ("steep-warp", "1 0 .27 .27 .27 .63 1 .32 .86 1 1 .99"),
        ("duplicated", "1 1 0 1 1 .57 1 0 1 1 .62 1"),
        ("angle", "1 1 .01 .67 .67 .33 1 .6 .79 1 .61 .98"),
        ("hidden-factors", "1 1 1 1 .5 1 - 1 .5 1 1 1"),
        ("correlated-factors", "1 1 .58 .58 .58 .82 .87 .57 1 1 1 1"),
    ];
    let informativeness = run(|options| {
        options.metrics = keys[11..].into();
        options.cases = known.iter().map(|case| case.0.into()).collect();
    });
    let mut misses = Vec::new();
    for (case, scores) in known {
        for (key, score) in keys.iter().zip(words(scores)).filter(|pair| pair.1 != "-") {
            let audit = if *key == keys[11] {
                &informativeness
            } else {
                &DEFAULT
            };
            misses.extend(miss(audit, case, key, score.parse().unwrap()));
        }
    }
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn the_robust_variant_keeps_the_most_cases() {
    let ours = DEFAULT.metric("3charm_robust").unwrap();
    for other in DEFAULT.metrics.iter().filter(|other| *other != ours) {
        assert!(ours.kept > other.kept, "{}", other.key);
    }
}

#[test]
fn the_docs_hold_the_verdicts_that_the_command_prints() {
    let docs = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/metrics.md");
    let docs = std::fs::read_to_string(docs).unwrap().replace('\r', "");
    let printed = DEFAULT.render(TableFormat::Markdown);
    let table = printed
        .split("\n\n")
        .find(|block| block.starts_with('|'))
        .unwrap();
    assert!(
        docs.contains(&format!("\n\n{table}\n\n")),
        "put the table of `unbraid audit --format markdown` in docs/metrics.md:\n{table}"
    );
}

#[test]
fn a_callers_metric_is_judged_like_ours() {
    let first_agrees = |codes: &unbraid::Matrix<f64>, factors: &[Factor]| {
        let agrees =
            |row: &usize| (9.0 * codes.row(*row)[0] - factors[0].values()[*row]).abs() < 1e-9;
        Ok((0..codes.rows()).filter(agrees).count() as f64 / codes.rows() as f64)
    };
    let mut options = AuditOptions::default();
    options.metrics = words("mig");
    options.cases = words("identity pure-noise rotated mixed-extras faint-leaks copies");
    options.custom = vec![
        CustomMetric::new("first", Definition::Compact, first_agrees),
        CustomMetric::new("silent", Definition::Compact, |_, _| Ok(f64::NAN)),
    ];
    let found = audit(&options, &Context::default()).unwrap();
    let [first, silent] = ["first", "silent"].map(|key| found.metric(key).unwrap());
    assert_eq!((first.kept, first.trusted), (3, Some(true)));
    let text = &first.low_when_entangled.counterexamples[0].text;
    assert!(
        text.contains("sums and differences")
            && text.ends_with("not disentangled, but first is 1.00.")
    );
    assert_eq!((silent.kept, silent.trusted), (0, Some(false)));
    assert_eq!(found.families[0].scores[1].1, [Some(1.0); 3]);

    let refusal = |metric| {
        let mut options = options.clone();
        options.custom = vec![metric];
        audit(&options, &Context::default())
            .unwrap_err()
            .to_string()
    };
    let broken = CustomMetric::new("broken", Definition::Modular, |_, _| Err("no luck".into()));
    assert!(refusal(broken).contains("on 'identity', the metric 'broken' failed: no luck"));
    assert!(
        refusal(CustomMetric::new("mig", Definition::Modular, first_agrees)).contains("already")
    );
}

#[test]
fn copies_of_skewed_factors_are_copies_and_nested_ones_are_not_mixed() {
    let skewed = |step: u32| (0..997).map(move |row| (f64::from(row * step % 997) / 150.0).exp());
    let factors = [1, 31, 313].map(|step| Factor::continuous(&format!("v{step}"), skewed(step)));
    let found =
        run(|options| (options.like, options.metrics) = (Some(factors.into()), words("3charm")));
    let [perfect, twice] =
        ["identity", "duplicated"].map(|case| found.value(case, "3charm").unwrap());
    assert!(perfect == twice && found.value("rotated", "3charm").unwrap() < perfect / 2.0);

    let nested = [1, 3]
        .map(|width| Factor::discrete(&format!("v{width}"), (0..600).map(|row| row % 9 / width)));
    let found = run(|options| {
        (options.like, options.metrics) = (Some(nested.into()), words("3charm_robust"))
    });
    assert_eq!(
        (
            found.value("rotated", "3charm_robust"),
            found.metrics[0].trusted
        ),
        (None, Some(true))
    );
    assert!(
        found
            .notes
            .iter()
            .any(|note| note.contains("nearly a function"))
    );
}
