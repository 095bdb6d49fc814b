//! Selection, seeds, threads, limits, progress and refusals.

use std::collections::HashSet;
use std::sync::Mutex;

use ndarray::{Array2, s};
use unbraid_core::{Context, Error, Monitor};
use unbraid_metrics::{
    Codes, FactorKind, Limits, METRICS, Options, Scores, Selection, Similarity, Split,
    score_arrays, udr,
};

use crate::tables::*;

fn keys(scores: &Scores) -> Vec<&'static str> {
    scores
        .metrics
        .iter()
        .map(|score| score.metric.key)
        .collect()
}

#[test]
fn keys_and_titles_are_unique_and_documented() {
    let names = METRICS.iter().flat_map(|metric| [metric.key, metric.title]);
    assert_eq!(names.collect::<HashSet<_>>().len(), 2 * METRICS.len());
    let docs = include_str!("../../../../docs/metrics.md");
    for metric in METRICS {
        assert!(
            docs.contains(&format!("`{}`", metric.key)),
            "{}",
            metric.key
        );
    }
}

#[test]
fn all_is_what_the_input_allows_and_a_name_insists() {
    let v = classes(60, &[2, 3], 0);
    let all = keys(&discrete(&v, &v, &points_only("all")));
    assert!(all.contains(&"downstream_trees_test_10") && all.contains(&"beta_vae"));
    for key in [
        "dci_lasso_completeness",
        "downstream_trees_test_100",
        "unfairness_interventional",
    ] {
        assert!(!all.contains(&key));
        assert_eq!(keys(&discrete(&v, &v, &points_only(key))), [key]);
    }
    assert_eq!(
        keys(&discrete(&v, &v, &points_only(" SAP, dci-lasso"))).len(),
        5
    );
    assert_eq!(
        keys(&discrete(&v, &v, &points_only("unfairness"))),
        ["unfairness_observational"]
    );
    let error = "modularty".parse::<Selection>().unwrap_err();
    assert!(error.to_string().contains("did you mean 'modularity'"));
}

#[test]
fn results_follow_the_seed_and_not_the_threads() {
    let v = uniform(150, 2, 0);
    let z = beside(&noisy(&v, 0.1, 0), &gaussian(150, 1, 1));
    let run = |threads, metrics, seed| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            continuous(
                &z,
                &v,
                &Options {
                    seed,
                    ..resampled(metrics, 2)
                },
            )
        })
    };
    assert_eq!(run(1, "all", 0), run(5, "all", 0));
    assert_ne!(run(1, "dci", 0).importance, run(1, "dci", 1).importance);
    assert_eq!(run(1, "mig", 0).get("mig"), run(1, "default", 0).get("mig"));
}

#[test]
fn single_precision_scores_as_its_double() {
    let v = classes(200, &[3, 4], 0);
    let z = noisy(&v, 0.3, 0).mapv(|z| z as f32);
    let single = score_arrays(
        z.view(),
        &factors_of(&v, FactorKind::Discrete),
        &points_only("default"),
    );
    assert_eq!(
        single.unwrap(),
        discrete(&z.mapv(f64::from), &v, &points_only("default"))
    );
}

#[test]
fn the_default_split_survives_a_sorted_table() {
    let v = Array2::from_shape_fn((300, 1), |(row, _)| (row / 100) as f64);
    for (split, accuracy) in [(Split::Shuffled, 1.0), (Split::Ordered, 0.0)] {
        let options = Options {
            split,
            ..points_only("dci")
        };
        assert_near(
            &discrete(&v, &v, &options),
            "dci_informativeness_test",
            accuracy,
            0.0,
        );
    }
}

#[test]
fn limits_keep_the_informative_latents_and_say_so() {
    let v = classes(1200, &[3, 4], 0);
    let z = beside(&gaussian(1200, 200, 0), &v);
    let options = Options {
        limits: Limits {
            rows: 300,
            latents: 4,
        },
        ..points_only("dci,mig,mutual_info_score")
    };
    let scores = discrete(&z, &v, &options);
    let importance = scores.importance.as_ref().unwrap().view();
    assert_eq!(importance.dim(), (202, 2));
    assert!(importance[[200, 0]] > 0.99 && importance[[201, 1]] > 0.99);
    assert_eq!(
        scores.value("mig"),
        discrete(&z, &v, &points_only("mig")).value("mig")
    );
    for words in [
        "300 of the 1200 rows; --exact",
        "the 4 of the 202 latents",
        "even sample of 4",
    ] {
        assert!(has_note(&scores, words), "{words}");
    }
    let exact = Options {
        limits: Limits::EXACT,
        ..points_only("sap")
    };
    assert_eq!(discrete(&z, &v, &exact).notes, [""; 0]);
}

#[test]
fn many_classes_narrow_only_codes_that_are_screened_anyway() {
    let v = classes(600, &[100, 100], 0);
    let notes = |latents| discrete(&gaussian(600, latents, 0), &v, &points_only("sap")).notes;
    assert_eq!(notes(128), [""; 0]);
    assert!(notes(129)[0].contains("of the 129 latents") && notes(129)[0].contains("the 64 of"));
}

/// Records progress, and asks to stop once it has heard `stop_after` reports.
struct Listener {
    seen: Mutex<Vec<u64>>,
    stop_after: usize,
}

impl Monitor for Listener {
    fn advance(&self, done: u64, _: &[(&str, f64)]) {
        self.seen.lock().unwrap().push(done);
    }

    fn interrupted(&self) -> bool {
        self.seen.lock().unwrap().len() == self.stop_after
    }
}

#[test]
fn progress_rises_to_one_and_can_be_stopped_anywhere() {
    let v = classes(120, &[3, 3], 0);
    let (z, factors) = (noisy(&v, 0.3, 0), factors_of(&v, FactorKind::Discrete));
    let watch = |stop_after: usize| {
        let listener = Listener {
            seen: Mutex::default(),
            stop_after,
        };
        let options = Options {
            monitor: Some(&listener),
            ..resampled("default", 2)
        };
        (
            score_arrays(z.view(), &factors, &options),
            listener.seen.into_inner().unwrap(),
        )
    };
    let (finished, seen) = watch(0);
    assert!(finished.is_ok() && seen.is_sorted() && seen[seen.len() - 1] >= 999);
    for stop_after in [1, 2, 50, seen.len() / 2, seen.len()] {
        let (stopped, heard) = watch(stop_after);
        assert!(
            matches!(stopped, Err(Error::Interrupted { .. })),
            "{stop_after}"
        );
        assert!(heard.len() < stop_after + 100);
    }
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let v = classes(30, &[3, 3], 0);
    let refusal = |z: &Array2<f64>, v: &Array2<f64>, groups| {
        let options = Options {
            groups,
            ..Options::default()
        };
        score_arrays(z.view(), &factors_of(v, FactorKind::Discrete), &options)
            .unwrap_err()
            .to_string()
    };
    for value in [f64::NAN, f64::INFINITY, 1e39] {
        let mut bad = v.clone();
        bad[[4, 1]] = value;
        assert!(refusal(&bad, &v, None).contains("row 4, column 1"));
        assert!(value.is_nan() || refusal(&v, &bad, None).contains("'f1'"));
    }
    assert!(refusal(&v, &v, Some(&[0, 1])).contains("the group column has 2 rows"));
    assert!(refusal(&v.slice(s![..1, ..]).to_owned(), &v, None).contains("at least 2"));
}

#[test]
fn udr_refuses_models_that_do_not_fit_together() {
    let z = gaussian(50, 2, 0);
    let z = Vec::from_iter(z);
    let model = |rows: usize, mean_kl: &'static [f64]| {
        (Codes::from_f64(&z[..2 * rows], 2).unwrap(), mean_kl)
    };
    let rank = |others: &[_]| {
        let models = [&[model(50, &[1.0, 1.0])], others].concat();
        udr(&models, Similarity::Lasso, &Context::default()).map_err(|error| error.to_string())
    };
    assert!(rank(&[]).unwrap_err().contains("it was given 1"));
    assert!(
        rank(&[model(40, &[1.0, 1.0])])
            .unwrap_err()
            .contains("has 40 rows")
    );
    assert!(
        rank(&[model(50, &[1.0])])
            .unwrap_err()
            .starts_with("model 1 ")
    );
    assert_eq!(rank(&[model(50, &[0.0, 0.0])]).unwrap(), [0.0, 0.0]);
}

#[test]
fn latent_mutual_information_does_not_depend_on_the_factors() {
    let (z, options) = (gaussian(600, 140, 0), points_only("mutual_info_score"));
    let labelled = discrete(&z, &classes(600, &[100, 100], 0), &options);
    let unlabelled = score_arrays(z.view(), &[], &options).unwrap();
    assert_eq!(labelled.metrics, unlabelled.metrics);
    assert!(has_note(&labelled, "even sample of 128 of the 140"));
}
