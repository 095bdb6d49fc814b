use base64::prelude::{BASE64_STANDARD, Engine};
use unbraid_report::{
    Cell, Change, ColumnFit, ColumnTraversal, ColumnTraversals, Curve, Error, Example, Extremes,
    Fit, RunReport, Shown, run_page,
};

use crate::scores::sheet;
use crate::{between, flat, traversals};

const SHAPE: [usize; 3] = [8, 8, 3];

fn curve(name: &str, values: impl IntoIterator<Item = f64>) -> Curve {
    Curve {
        name: name.into(),
        points: (1..).zip(values).collect(),
    }
}

/// A full report, in which every text that a user can choose starts with `name`.
fn report(name: &str) -> RunReport {
    let mut rows = traversals(3, 3, SHAPE);
    rows.swap(0, 1);
    rows[0].latent.follows = Some(format!("{name}hue"));
    rows[2].latent.active = false;
    RunReport {
        method: name.into(),
        data: name.into(),
        facts: vec![(name.into(), name.into())],
        warnings: vec![name.into()],
        sheet: Some(sheet(name)),
        losses: vec![(name.into(), 106.34), ("kl".into(), 10.6)],
        curves: vec![curve(name, [3.0, 2.0, 1.0])],
        reconstructions: vec![(flat(SHAPE, [1, 2, 3]), flat(SHAPE, [4, 5, 6]))],
        latents: rows.iter().map(|row| row.latent.clone()).collect(),
        traversals: rows,
        config: name.into(),
        version: name.into(),
        ..RunReport::default()
    }
}

/// The same for a table's model.
fn table_report(name: &str) -> RunReport {
    let base = report(name);
    let latent = base.latents[0].clone();
    let change = Change {
        column: 1,
        label: Some(name.into()),
        values: vec![0.02, 0.5, 0.97],
        span: [0.0, 1.0],
        leaders: vec![name.into(), "b".into()],
    };
    let example = |value| Example {
        id: Some(name.into()),
        value,
        shown: Shown::Cells(vec![Cell::Label(name.into()), Cell::Gap]),
    };
    RunReport {
        column_traversals: Some(ColumnTraversals {
            columns: vec![name.into(), format!("{name}job")],
            latents: vec![ColumnTraversal {
                latent: latent.clone(),
                shares: vec![0.01, 0.77],
                changes: vec![change],
            }],
        }),
        extremes: vec![Extremes {
            latent,
            columns: vec![name.into(); 2],
            ends: [vec![example(-2.0)], vec![example(2.0)]],
        }],
        column_fits: vec![ColumnFit {
            name: name.into(),
            training: 0.9,
            held_out: Some(0.81),
            commonest: Some(0.4),
        }],
        fits: vec![Fit {
            name: "Held out",
            samples: 1000,
            loss: 12.5,
            standard_error: f64::NAN,
        }],
        traversals: Vec::new(),
        reconstructions: Vec::new(),
        ..base
    }
}

#[test]
fn a_table_shows_its_columns_with_the_most_moved_first() {
    let page = run_page(&table_report("x")).unwrap();
    for text in ["x: 2% → 97%", "Likeliest: x → b", "81%", "12.50", "−2.0"] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(
        between(&page, r#"<th scope="row">"#, "</th>")[..2],
        ["xjob", "x"]
    );
}

#[test]
fn the_page_says_what_the_records_show() {
    let page = run_page(&report("")).unwrap();
    for text in [
        "0.413",
        "Undefined: one latent",
        "10,000 samples",
        "2 of 3 latents are active.",
        "no use of z2.",
        "hue is tangled",
        "1 inactive latent<",
        "106.3",
        "10.60",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(
        between(&page, r#"<th scope="row">"#, "</th>")[..3],
        ["<b>z1</b> hue", "<b>z0</b> ", "<b>z2</b> inactive"]
    );
}

#[test]
fn names_stay_text() {
    for report in [report, table_report] {
        let plain = run_page(&report("x")).unwrap();
        let marked = run_page(&report(r#""'></title></pre><script>{{ 1 }}&"#)).unwrap();
        for sign in ['<', '>', '"', '\''] {
            assert_eq!(plain.matches(sign).count(), marked.matches(sign).count());
        }
        assert!(marked.contains("&lt;script&gt;{{ 1 }}&amp;hue"));
    }
}

#[test]
fn the_page_holds_all_that_it_needs() {
    let page = run_page(&report("x")).unwrap();
    assert!(!page.contains("://") && !page.contains("url("));
    let decode = |address: &str| {
        let encoded = address.strip_prefix("data:image/png;base64,").unwrap();
        let bytes = BASE64_STANDARD.decode(encoded).unwrap();
        image::load_from_memory(&bytes).unwrap().into_rgb8()
    };
    let addresses = between(&page, "src=\"", "\"");
    let pictures: Vec<_> = addresses.into_iter().map(decode).collect();
    let (films, stills, reconstructions) = (2 * 2, 3 * 3, 2);
    assert_eq!(pictures.len(), films + stills + reconstructions);
    assert_eq!(pictures[0].dimensions(), (3 * 8, 8));
    assert_eq!(pictures.last().unwrap().get_pixel(7, 7).0, [4, 5, 6]);
}

#[test]
fn pictures_that_do_not_compress_still_make_a_small_page() {
    let mut report = report("x");
    report.traversals = traversals(6, 25, [64, 64, 3]);
    let mut state = 1u32;
    let films = report.traversals.iter_mut().flat_map(|row| &mut row.frames);
    for value in films.flatten().flat_map(|picture| &mut picture.pixels) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *value = (state >> 24) as u8;
    }
    let page = run_page(&report).unwrap();
    assert!(page.len() < 3_500_000, "{}", page.len());
    assert!(page.contains("stored as JPEG"));
}

#[test]
fn a_long_curve_is_thinned_and_its_spike_is_declared() {
    let values = (0..30_000).map(|i| 100.0 + 2900.0 / f64::from(1 + i));
    let mut report = report("x");
    report.curves = vec![curve("loss", values)];
    let page = run_page(&report).unwrap();
    assert!(page.contains("Axis clipped: values reach 3,000.0."));
    let drawn = between(&page, "points=\"", "\"");
    assert!(drawn.iter().all(|points| points.len() < 5000));
}

#[test]
fn degenerate_numbers_never_reach_the_page() {
    let mut report = report("x");
    report.curves = vec![
        curve("empty", []),
        curve("single", [-4.0]),
        curve("constant", [7.0; 500]),
        curve("zero", [0.0; 3]),
        curve("tiny", [5e-324, 0.0]),
        curve("close", [1.0, 1.0 + f64::EPSILON]),
        curve("huge", [f64::MAX, f64::MIN, 1e140, -1e140]),
        curve("broken", [1.0, f64::NAN, f64::INFINITY, 2.0]),
        curve("lost", [f64::NAN]),
    ];
    report.curves[1].points[0].0 = u64::MAX;
    report.curves[3].points.iter_mut().for_each(|p| p.0 = 0);
    let sheet = report.sheet.as_mut().unwrap();
    sheet.scores[0].value = Ok(f64::NAN);
    sheet.information[0] = vec![f64::NAN, f64::INFINITY, -3.0];
    report.losses[0].1 = f64::INFINITY;
    report.traversals[0].latent.kl = Some(f64::NAN);
    report.traversals[0].range = (f64::NAN, f64::INFINITY);
    let page = run_page(&report).unwrap();
    assert!(!page.contains("NaN"));
    assert!(page.contains("2 left out"));
    let drawn = between(&page, "points=\"", "\"");
    assert_eq!(drawn.len(), 8, "seven lines and one band");
    for number in drawn.iter().flat_map(|points| points.split([' ', ','])) {
        assert!(number.parse::<f64>().unwrap().abs() < 1e4);
    }
}

#[test]
fn empty_parts_are_left_out() {
    let page = run_page(&RunReport::default()).unwrap();
    assert!(!page.contains("<section"));

    let mut report = report("x");
    report.sheet = None;
    let page = run_page(&report).unwrap();
    assert!(page.contains("There are no scores") && !page.contains("<table"));
}

#[test]
fn a_ragged_matrix_is_an_error() {
    let mut report = report("x");
    report.sheet.as_mut().unwrap().information[1].pop();
    let error = run_page(&report).unwrap_err();
    assert!(matches!(error, Error::UnevenMatrix { factors: 3, .. }));
}
