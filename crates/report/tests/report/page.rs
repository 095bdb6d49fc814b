use base64::prelude::{BASE64_STANDARD, Engine};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{
    Block, Cell, Change, ColumnTraversal, ColumnTraversals, Curve, Document, Example, Extremes,
    Gauge, HeatMap, Section, Shown, TextTable, Traversal,
};

use crate::{between, flat, traversals};

const SHAPE: [usize; 3] = [8, 8, 3];

fn curve(name: &str, values: impl IntoIterator<Item = f64>) -> Curve {
    Curve {
        name: name.into(),
        points: (1..).zip(values).collect(),
        last: Some(106.34),
    }
}

fn page(blocks: impl IntoIterator<Item = Block>) -> String {
    Document::brief("test", "", blocks).to_html().unwrap()
}

/// Three latents, of which the first follows a factor and the last is inactive.
fn rows(name: &str) -> Vec<Traversal> {
    let mut rows = traversals(3, 3, SHAPE);
    rows[0].latent.follows = Some(format!("{name}hue"));
    rows[2].latent.active = false;
    rows
}

/// A document with most kinds of parts, in which every text that a user can choose starts with `name`.
fn document(name: &str) -> Document {
    let latent = rows(name).remove(0).latent;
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
        shown: Shown::Cells(vec![Cell::Label(name.into()), Cell::Missing]),
    };
    let table = TextTable::new(
        [(name, Left), ("value", Right)],
        [vec![name.into(), "0.413".into()]],
    );
    let gauge = Gauge {
        is_minor: false,
        remark: name.into(),
        meaning: name.into(),
        value: Some(0.413),
        interval: Some([0.39, 0.44]),
        floor: Some(0.02),
        ceiling: Some(0.9),
    };
    let blocks = [
        Block::Traversals(rows(name)),
        Block::ColumnTraversals(ColumnTraversals {
            columns: vec![name.into(), format!("{name}job")],
            latents: vec![ColumnTraversal {
                latent: latent.clone(),
                shares: vec![0.01, 0.77],
                changes: vec![change],
            }],
        }),
        Block::Extremes(vec![Extremes {
            latent,
            columns: vec![name.into(); 2],
            ends: [vec![example(-2.0)], vec![example(2.0)]],
        }]),
        Block::Pairs(vec![(flat(SHAPE, [1, 2, 3]), flat(SHAPE, [4, 5, 6]))]),
        Block::Curves(vec![curve(name, [3.0, 2.0, 1.0])]),
        Block::HeatMap(HeatMap::new(vec![name.into()], [(name.into(), vec![0.5])])),
        Block::Gauges(table.clone(), vec![gauge]),
        Block::Folded(
            name.into(),
            vec![Block::Table(table), Block::Code(name.into())],
        ),
        Block::fact(name, name),
        Block::fact("steps", 20),
        Block::Labelled(vec![("tangled", name.into())]),
        Block::Note(name.into()),
        Block::Claim(name.into(), name.into()),
        Block::Lines(vec![name.into()]),
        Block::Sentences(vec![name.into()]),
    ];
    Document {
        on: name.into(),
        facts: vec![(name.into(), name.into())],
        notes: vec![name.into()],
        ..Document::new("test", name, [Section::new(name, name, blocks)]).warning_of(&[name.into()])
    }
}

#[test]
fn a_table_shows_its_columns_with_the_most_moved_first() {
    let page = document("x").to_html().unwrap();
    for text in ["x: 2% → 97%", "Likeliest: x → b", "−2.0"] {
        assert!(page.contains(text), "{text}");
    }
    assert_eq!(
        between(&page, r#"<th scope="row">"#, "</th>")[..2],
        ["xjob", "x"]
    );
}

#[test]
fn the_page_says_what_the_blocks_hold() {
    let page = document("x").to_html().unwrap();
    for text in [
        "0.413",
        "left:39.0%;width:5.0%",
        "1 inactive latent<",
        "106.3",
        "<li>X.</li>",
    ] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn text_has_the_words_and_tables_of_the_page() {
    let mut document = document("x");
    let body = "x  value\nx  0.413  x\n\nx  value\nx  0.413\n\n\
                x                     x\nsteps                 20\n\nx\nx\n\nx\n\nx";
    assert_eq!(
        document.to_string(),
        format!("x\n=\n\nx\n\n{body}\n\nNotes\n=====\n\nx")
    );
    document.is_brief = true;
    assert_eq!(document.to_string(), body);
    let markdown = document.to_markdown();
    assert!(
        markdown.starts_with("### Warnings\n\nX.\n\n### x") && markdown.contains("| steps | 20 |")
    );
    assert_eq!(document.to_latex().matches("\\begin{tabular}").count(), 3);
}

#[test]
fn names_stay_text() {
    let [plain, marked] =
        ["x", r#""'></title></pre><script>{{ 1 }}&"#].map(|name| document(name).to_html().unwrap());
    for sign in ['<', '>', '"', '\''] {
        assert_eq!(plain.matches(sign).count(), marked.matches(sign).count());
    }
    assert!(marked.contains("&lt;script&gt;{{ 1 }}&amp;hue"));
}

#[test]
fn the_page_holds_all_that_it_needs() {
    let page = document("x").to_html().unwrap();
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
    let mut rows = traversals(6, 25, [64, 64, 3]);
    let mut state = 1u32;
    let films = rows.iter_mut().flat_map(|row| &mut row.frames);
    for value in films.flatten().flat_map(|picture| &mut picture.pixels) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *value = (state >> 24) as u8;
    }
    let page = page([Block::Traversals(rows)]);
    assert!(page.len() < 3_500_000, "{}", page.len());
    assert!(page.contains("stored as JPEG"));
}

#[test]
fn a_long_curve_is_thinned_and_its_spike_is_declared() {
    let values = (0..30_000).map(|i| 100.0 + 2900.0 / f64::from(1 + i));
    let page = page([Block::Curves(vec![curve("loss", values)])]);
    assert!(page.contains("Axis clipped: values reach 3,000.0."));
    let drawn = between(&page, "points=\"", "\"");
    assert!(drawn.iter().all(|points| points.len() < 5000));
}

#[test]
fn degenerate_numbers_never_reach_the_page() {
    let mut curves = vec![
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
    curves[1].points[0].0 = u64::MAX;
    curves[3].points.iter_mut().for_each(|p| p.0 = 0);
    curves[0].last = Some(f64::INFINITY);
    let names = vec![String::new(); 3];
    let map = HeatMap::new(
        names,
        [(String::new(), vec![f64::NAN, f64::INFINITY, -3.0])],
    );
    let mut rows = rows("x");
    rows[0].latent.kl = Some(f64::NAN);
    rows[0].range = (f64::NAN, f64::INFINITY);
    let page = page([
        Block::Curves(curves),
        Block::HeatMap(map),
        Block::Traversals(rows),
    ]);
    assert!(!page.contains("NaN"));
    assert!(page.contains("2 left out"));
    let drawn = between(&page, "points=\"", "\"");
    assert_eq!(drawn.len(), 8, "seven lines and one band");
    for number in drawn.iter().flat_map(|points| points.split([' ', ','])) {
        assert!(number.parse::<f64>().unwrap().abs() < 1e4);
    }
}

#[test]
fn an_empty_section_is_left_out() {
    assert!(!page([]).contains("<section"));
}

#[test]
fn a_ragged_matrix_is_an_error() {
    let map = HeatMap::new(vec![String::new(); 3], [(String::new(), vec![0.0; 2])]);
    let error = Document::brief("test", "", [Block::HeatMap(map)])
        .to_html()
        .unwrap_err();
    assert!(error.to_string().contains("one value for each row"));
}

#[test]
fn a_page_sets_commands_as_code_and_names_files_without_their_folders() {
    let warnings = [
        "see `unbraid <audit>`",
        "a lone ` stays",
        "the run's file '/home/o'brien/x.csv' is not 'a/b'",
    ];
    let document = Document::brief("test", "", []).warning_of(&warnings.map(String::from));
    let page = document.to_html().unwrap();
    for text in [
        "<li>See <code>unbraid &lt;audit&gt;</code>.</li>",
        "<li>A lone ` stays.</li>",
        "x.csv",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("brien"));
}
