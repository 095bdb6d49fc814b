//! The maps of the samples on a page.

use std::collections::BTreeSet;

use ndarray::{Array2, Axis};
use unbraid_core::Context;
use unbraid_metrics::{Codes, Factor, ScoreOptions, Table, score};

use crate::tables::*;

/// The markup of each map on the page of these codes.
fn maps(codes: &Array2<f64>, factors: Vec<Factor>) -> Vec<String> {
    let values = Vec::from_iter(codes.iter().copied());
    let table = Table::new(Codes::from_f64(&values, codes.ncols()).unwrap(), factors);
    let options = ScoreOptions::of(&["mig"]).point_values();
    let scores = score(&table, &options, &Context::default()).unwrap();
    let page = scores.to_html("").unwrap();
    let figures = page.split(r#"<figure class="map"#).skip(1);
    let figures = figures.map(|rest| rest.split("</figure>").next().unwrap().into());
    figures.collect()
}

/// A factor of text that keeps the names of its classes, as one from a file does.
fn labelled(name: &str, cells: &[impl AsRef<str>]) -> Factor {
    let labels = BTreeSet::from_iter(cells.iter().map(|cell| cell.as_ref().to_owned()));
    Factor {
        labels: labels.into_iter().collect(),
        ..Factor::labels(name, cells)
    }
}

#[test]
fn each_factor_colours_a_map_of_the_latents_that_vary_most() {
    let codes = gaussian(200, 3, 0) * ndarray::array![1.0, 9.0, 3.0];
    let side = |&z: &f64| if z < 0.0 { "left" } else { "right" };
    let mut sides = Vec::from_iter(codes.column(1).iter().map(side));
    sides[0] = "unique";
    let ages = codes.column(0).into_iter().enumerate();
    let ages = ages.map(|(row, &z)| if row < 80 { f64::NAN } else { z });
    let factors = vec![labelled("side", &sides), Factor::continuous("age", ages)];
    let maps = maps(&codes, factors);
    assert!(maps[0].contains("z2 against z1") && maps[1].contains("z2 against z1"));
    assert!(maps[0].contains(">left<") && !maps[0].contains("unique"));
    assert_eq!(maps[1].matches("<circle").count(), 120 / 5);
    assert!(maps.last().unwrap().contains("against z0"));
}

#[test]
fn a_map_shows_neither_ids_nor_the_copies_of_one_sample() {
    let patient = Vec::from_iter((0..300).map(|row| row % 30));
    let names = Vec::from_iter(patient.iter().map(|id| format!("patient-{id}")));
    let named = maps(&gaussian(300, 2, 0), vec![labelled("who", &names)]);
    assert!(named[0].contains("class 1") && !named[0].contains("patient-"));

    let copied = gaussian(30, 2, 0).select(Axis(0), &patient);
    let parity = Factor::discrete("parity", patient.iter().map(|&id| id as u32 % 2));
    assert_eq!(
        maps(&copied, vec![parity])[0].matches("<circle").count(),
        30 / 5
    );
}
