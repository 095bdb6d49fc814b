//! The statistics over seeds, against SciPy's answers in `tests/seeds`.

use ndarray::Array2;
use serde_json::{Value, json};
use unbraid_metrics::seeds::{
    Contrast, Summary, holm, rank_correlations, recurrence, sampled_total_correlation,
};

fn cases(name: &str) -> Vec<Value> {
    let all: Value = serde_json::from_str(include_str!("../seeds/expected.json")).unwrap();
    all[name].as_array().unwrap().clone()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Relative, so that tiny p-values are held to their digits too.
#[track_caller]
fn assert_close(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Number(a), Value::Number(b)) => {
            let [a, b] = [a, b].map(|number| number.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-8 * b.abs(), "{a} is not {b}");
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_close(a, b));
        }
        (Value::Object(_), Value::Object(b)) => {
            b.iter().for_each(|(key, b)| assert_close(&found[key], b));
        }
        _ => assert_eq!(found, expected),
    }
}

#[test]
fn summaries_and_tests_match_scipy() {
    let test =
        |test: Option<Contrast>| json!(test.map(|t| json!({"p": t.p(), "interval": t.interval()})));
    for case in cases("means") {
        let (a, b) = (numbers(&case["a"]), numbers(&case["b"]));
        let Summary {
            mean,
            deviation,
            median,
            range,
            interval,
        } = Summary::of(&a).unwrap();
        let summary = json!({
            "mean": mean, "deviation": deviation, "median": median, "range": range,
            "interval": interval,
        });
        assert_close(&summary, &case["summary"]);
        assert_close(&test(Contrast::welch(&a, &b)), &case["welch"]);
        if a.len() == b.len() {
            assert_close(&test(Contrast::paired(&a, &b)), &case["paired"]);
        }
    }
    assert_eq!(Summary::of(&[]), None);
}

#[test]
fn rounding_is_not_spread() {
    assert_eq!(Contrast::paired(&[0.3, 0.4, 0.8], &[0.2, 0.3, 0.7]), None);
}

#[test]
fn the_seeds_needed_are_near_the_exact_number() {
    for case in cases("seeds_needed") {
        let test = Contrast::paired(&numbers(&case["a"]), &numbers(&case["b"])).unwrap();
        let found = test.seeds_needed(case["alpha"].as_f64().unwrap()).unwrap();
        assert!(
            case["seeds"].as_u64().unwrap().abs_diff(found as u64) <= 1,
            "{found}: {case}"
        );
    }
    let level = Contrast::welch(&[1.0, 3.0], &[0.0, 4.0]).unwrap();
    assert_eq!(level.seeds_needed(0.05), None);
    // With one degree of freedom t is Cauchy's distribution, whose quantiles are tangents.
    let two = Contrast::paired(&[0.0, 2.0], &[0.0, 0.0]).unwrap();
    let tangent = |q: f64| (std::f64::consts::PI * (q - 0.5)).tan();
    for alpha in [0.05, 1e-4] {
        let exact = tangent(1.0 - alpha / 2.0) + tangent(0.8);
        assert!((two.detectable(alpha) / exact - 1.0).abs() < 1e-4);
    }
}

#[test]
fn holm_steps_down_and_never_reorders() {
    let corrected = holm(&[0.04, 0.01, 0.6, 0.01, 0.03, 0.7]);
    assert_close(&json!(corrected), &json!([0.12, 0.06, 1, 0.06, 0.12, 1]));
}

#[test]
fn rank_correlations_match_scipy() {
    for case in cases("correlations") {
        let (mut x, mut y) = (numbers(&case["x"]), numbers(&case["y"]));
        let runs = x.len();
        x.extend([f64::NAN, 9.0]);
        y.extend([9.0, f64::NAN]);
        let [found] = rank_correlations(&[x, vec![1.0; runs + 2], y])[..] else {
            panic!("a constant column has no correlation");
        };
        assert_eq!((found.pair, found.runs), ([0, 2], runs));
        assert_close(&json!(found.value), &case["value"]);
        assert_eq!(found.interval.is_none(), case["interval"].is_null());
        for (k, end) in found.interval.iter().flatten().enumerate() {
            assert!(
                (end - numbers(&case["interval"])[k]).abs() < 0.025,
                "{found:?}"
            );
        }
    }
}

#[test]
fn recurrence_and_sampled_total_correlation_match_scipy() {
    let case = &cases("latents")[0];
    let models: Vec<Vec<Vec<f64>>> = serde_json::from_value(case["models"].clone()).unwrap();
    let array = |z: &Vec<Vec<f64>>| Array2::from_shape_fn((z[0].len(), z.len()), |(i, j)| z[j][i]);
    let models: Vec<_> = models.iter().map(array).collect();
    let views: Vec<_> = models.iter().map(|codes| codes.view()).collect();
    assert_close(&json!(recurrence(&views)), &case["recurrence"]);
    let total = sampled_total_correlation(views[0], &numbers(&case["variances"]));
    assert_close(&json!(total), &case["total_correlation"]);

    let collapsed = Array2::zeros((24, 0));
    assert_eq!(
        recurrence(&[views[1], collapsed.view()]),
        [vec![0.0; 2], vec![]]
    );
    assert_eq!(
        sampled_total_correlation(Array2::ones((5, 2)).view(), &[0.0; 2]),
        None
    );
}
