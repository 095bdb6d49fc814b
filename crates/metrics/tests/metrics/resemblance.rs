//! The warnings that name a case of the audit.

use unbraid_metrics::audit::{CASES, CaseBuilder, Subject};
use unbraid_metrics::{Limits, Options, score_arrays};

use crate::tables::points_only;

#[test]
fn each_case_is_recognised_and_the_metrics_that_it_names_do_mislead() {
    let builder = CaseBuilder::new(6000, 7);
    let options = Options {
        limits: Limits {
            rows: 1500,
            ..Limits::default()
        },
        ..points_only("default,mig_sup,jemmig,irs,sap,mcc,infoc,beta_vae,factor_vae")
    };
    for (name, is_too_high) in [
        ("duplicated", false),
        ("much-noise", false),
        ("steep-warp", false),
        ("forty-levels", false),
        ("hidden-factors", false),
        ("mixed-extras", true),
        ("small-factor-lost", true),
        ("coin-flips", true),
        ("near-equal-weights", true),
        ("identity", true),
    ] {
        let case = CASES.iter().find(|case| case.name == name).unwrap();
        let Subject::Table(spec) = case.subject else {
            panic!("{name} is no table");
        };
        let (codes, factors) = builder.table(spec);
        let scores = score_arrays(codes.view(), &factors, &options).unwrap();
        if name == "identity" {
            assert_eq!(scores.warnings, [""; 0]);
            continue;
        }
        let named = scores
            .warnings
            .iter()
            .filter(|text| text.contains("unbraid audit --cases"));
        // The two that need most factors tangled come together, and a lost factor leaves a latent idle.
        let is_twin = ["coin-flips", "near-equal-weights", "small-factor-lost"].contains(&name);
        assert_eq!(
            named.count(),
            1 + usize::from(is_twin),
            "{:?}",
            scores.warnings
        );
        let text = crate::tables::warning(&scores, &format!("--cases {name}`")).expect(name);
        let titles = text
            .split(". ")
            .nth(1)
            .unwrap()
            .split(" can then")
            .next()
            .unwrap();
        for title in titles.replace(" and ", ", ").split(", ") {
            let score = scores
                .metrics
                .iter()
                .find(|score| score.metric.title == title);
            let value = score.unwrap().value.unwrap();
            assert!(
                if is_too_high {
                    value > 0.6
                } else {
                    value < 0.85
                },
                "{title} of {name}: {value}"
            );
        }
    }
}
