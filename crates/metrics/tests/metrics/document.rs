//! Scores as text and as a page.

use ndarray::Array2;
use unbraid_core::Matrix;

use crate::tables::*;

#[test]
fn a_score_stands_between_its_levels() {
    let v = classes(300, &[3, 3], 0);
    let scores = discrete(&noisy(&v, 0.3, 0), &v, &resampled("mig", 10));
    let mig = scores.get("mig").unwrap();
    let ([low, high], chance, ideal) = (
        mig.interval.unwrap(),
        mig.chance.unwrap(),
        mig.ideal.unwrap(),
    );
    let page = scores.to_html("codes").unwrap();
    assert!(page.contains(&format!(
        "<td>{low:.3} to {high:.3}</td><td>{chance:.3}</td><td>{ideal:.3}</td>"
    )));
    assert!(page.contains(&format!("left:{:.1}%;width:", 100.0 * low)) && !page.contains("://"));
    assert!(page.find("is carried by") < page.find("95% interval"));
    let text = scores.document().to_string();
    assert!(text.starts_with("300 rows, 2 latents, 2 factors\n\nmetric"));
    assert!(text.find("is carried by") > text.find("95% interval"));
}

#[test]
fn point_values_get_no_empty_columns_and_an_undefined_score_its_reason() {
    let v = classes(60, &[3], 0);
    let page = discrete(&v, &v, &points_only("mig,dci"))
        .to_html("")
        .unwrap();
    assert!(page.contains("undefined: it needs at least two") && !page.contains("95% interval"));
    assert!(!page.contains(">chance<"));
}

#[test]
fn a_wide_code_shows_the_best_latent_of_even_a_weak_factor() {
    let v = classes(60, &[3, 3, 3], 0);
    let mut scores = discrete(&gaussian(60, 500, 0), &v, &points_only("mig"));
    let mut information = Array2::from_shape_fn((500, 3), |(_, k)| [0.9, 0.5, 0.0][k]);
    information
        .row_mut(432)
        .assign(&ndarray::array![0.0, 0.0, 0.03]);
    scores.information = Matrix::from_array(information);
    let page = scores.to_html("").unwrap();
    let rows = Vec::from_iter(page.split(r#"<th scope="row"><b>"#).skip(1));
    assert_eq!((rows.len(), &rows[39][..5]), (40, "z432<"));
    assert!(page.contains("Of 500 latents"));
}
