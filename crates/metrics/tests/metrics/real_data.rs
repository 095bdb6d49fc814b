//! Checks on the codes of published models, in the folder that `UNBRAID_TEST_DATA` names.

use ndarray::Array2;

use crate::tables::{discrete, points_only};

fn read(model: &str, member: &str) -> Array2<f64> {
    let folder = std::env::var("UNBRAID_TEST_DATA").expect("set UNBRAID_TEST_DATA");
    unbraid_table::read_matrix(&format!("{folder}/dsprites_codes/{model}.npz:{member}")).unwrap()
}

#[test]
#[ignore = "needs real data in UNBRAID_TEST_DATA"]
fn mig_of_published_dsprites_models() {
    let models = [
        ("vae", 0.1005),
        ("beta_vae", 0.1284),
        ("beta_tcvae", 0.1337),
        ("factor_vae", 0.1794),
        ("annealed_vae", 0.2868),
    ];
    for (model, expected) in models {
        let scores = discrete(
            &read(model, "mean"),
            &read(model, "factors"),
            &points_only("mig"),
        );
        let mig = scores.value("mig").unwrap();
        assert!((mig - expected).abs() < 5e-5, "{model}: {mig}");
    }
}
