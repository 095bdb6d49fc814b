//! Sequences: warped, walked along a grid, and recorded.

use std::collections::BTreeSet;

use ndarray::{Array2, Array3, Array5, Axis, array};
use unbraid_data::Dataset;
use unbraid_data::sequences::{Sequence, SequenceKind, SequenceOptions, Sequences};
use unbraid_table::write::npy::to_npz;

use super::*;

fn wanting(transformations: Option<&str>, frames: Option<usize>) -> OpenOptions {
    OpenOptions {
        sequences: Some(SequenceOptions {
            transformations: transformations.map(str::to_owned),
            frames,
            ..SequenceOptions::default()
        }),
        ..OpenOptions::default()
    }
}

fn random_start(mut options: OpenOptions) -> OpenOptions {
    options.sequences.as_mut().unwrap().random_start = true;
    options
}

#[track_caller]
fn refusal(source: &str, options: &OpenOptions) -> String {
    open(source, options).err().expect("an error").to_string()
}

fn frame(data: &Sequences, sequence: Sequence, t: usize) -> Array3<f32> {
    let shape = data.form().image().unwrap();
    let mut image = Array3::zeros((shape.height, shape.width, shape.channels));
    data.write_frame(sequence, t, image.as_slice_mut().unwrap());
    image
}

/// Each sequence's label, and the level of its frames' first pixel, in sorted order.
fn levels(data: &Sequences) -> Vec<(Option<&str>, Vec<u8>)> {
    let each = |sequence: Sequence| {
        let level = |t| (frame(data, sequence, t)[(0, 0, 0)] * 255.0).round() as u8;
        let name = sequence.transformation.map(|k| &*data.names()[k]);
        (name, Vec::from_iter((0..=data.steps()).map(level)))
    };
    let mut all = Vec::from_iter(data.split(0.0).training.concat().into_iter().map(each));
    all.sort_by(|a, b| a.1.cmp(&b.1));
    all
}

#[test]
fn a_spot_grows_turns_anticlockwise_and_goes_round_the_hues() {
    let scratch = Scratch::new();
    let mut images = Array3::<u8>::zeros((1, 28, 28));
    images[(0, 14, 19)] = 255;
    let source = scratch.write("spot.npy", npy(&images));
    let opened = open(&source, &wanting(None, Some(10))).unwrap();
    let data = opened.dataset.sequences().unwrap();
    assert_eq!(data.names(), ["scale", "rotation", "hue"]);
    assert!(opened.preparation.red);
    let [scale, rotation, hue] = [0, 1, 2].map(|k| data.split(0.0).training[k][0]);
    let near = |a: f32, b: f32| (a - b).abs() < 1e-5;

    // Five pixels right of the centre become eight at 1.6 times the size, with bilinear flanks.
    let grown = frame(data, scale, 6);
    assert!(near(grown[(14, 22, 0)], 1.0) && near(grown[(14, 23, 0)], 0.375));
    let turned = frame(data, rotation, 9);
    assert!(near(turned[(9, 14, 0)], 1.0) && near(turned.sum(), 1.0));
    let third = 1.0 / 3.0;
    for (t, colour) in [
        (0, [1.0, 0.0, 0.0]),
        (1, [1.0, third, 0.0]),
        (8, [0.0, 1.0, 2.0 * third]),
    ] {
        let image = frame(data, hue, t);
        assert!((0..3).all(|c| near(image[(14, 19, c)], colour[c])), "{t}");
    }
}

#[test]
fn a_single_frame_shows_the_progress_that_its_factors_name() {
    let scratch = Scratch::new();
    let source = scratch.write("images.npy", npy(&pattern([40, 8, 8, 3])));
    let data = open(&source, &wanting(Some("hue:2, scale"), Some(4)))
        .unwrap()
        .dataset;
    assert_eq!(data.factors()[0].name, "hue_step");
    let sequences = data.sequences().unwrap();
    let split = sequences.split(0.25);
    let unseen = sequences.rows_of(split.held_out.concat().into_iter());
    assert_eq!(unseen.len(), 10, "the same images under both warps");
    let mut seen_moves = BTreeSet::new();
    for &sequence in &split.training[0] {
        let [row] = sequences.rows_of([sequence].into_iter())[..] else {
            panic!()
        };
        assert!(!unseen.contains(&row));
        let moves = [0, 1].map(|k| (k, data.factor_value(row, k) as usize));
        let [mut still, mut moved] = [[0.0; 192]; 2];
        data.write_sample(row, &mut still);
        sequences.write_moved(sequence, &moves, &mut moved);
        assert_eq!(still, moved);
        seen_moves.insert(moves);
    }
    // They are drawn, so 30 rows need not show all 7.
    assert!((5..=7).contains(&seen_moves.len()), "{seen_moves:?}");
}

/// Image `(a, b, c)` has the level `100a + 10b + c`, and the rows are not in the grid's order.
fn grid(scratch: &Scratch) -> String {
    let classes = |row: usize| [row % 2, row / 2 % 5, row / 10];
    let level = |row| {
        classes(row)
            .iter()
            .fold(0, |sum, class| 10 * sum + *class as u8)
    };
    let images = Array3::from_shape_fn((100, 8, 8), |(row, ..)| level(row));
    let factors = Array2::from_shape_fn((100, 3), |(row, k)| classes(row)[k] as i64);
    scratch.write(
        "grid.npz",
        to_npz(&[("images", npy(&images)), ("factors", npy(&factors))]),
    )
}

#[test]
fn a_walk_raises_one_factor_and_keeps_the_others() {
    let scratch = Scratch::new();
    let (source, usual) = (grid(&scratch), wanting(None, None));
    let data = open(&source, &usual).unwrap().dataset;
    let data = data.sequences().unwrap();
    assert_eq!((data.kind(), data.steps()), (SequenceKind::Factors, 4));
    assert_eq!([0, 1].map(|k| data.factor_of(k)), [Some(1), Some(2)]);
    let all = levels(data);
    assert_eq!(all.len(), 20 + 10);
    assert!(
        all.iter()
            .any(|(_, walk)| *walk == [107, 117, 127, 137, 147])
    );
    assert!(
        all.iter()
            .any(|(_, walk)| *walk == [130, 132, 134, 136, 138])
    );

    let name = &data.names()[1];
    let short = random_start(wanting(Some(&format!("{name}:3")), Some(3)));
    let data = open(&source, &short).unwrap().dataset;
    let data = data.sequences().unwrap();
    let mut sequence = data.split(0.0).training[0][0];
    let ends = (0..60).map(|draw| {
        sequence.draw = draw;
        [0, 2].map(|t| (frame(data, sequence, t)[(0, 0, 0)] * 255.0).round() as u8 % 10)
    });
    assert_eq!(
        BTreeSet::from_iter(ends),
        [[0, 6], [1, 7], [2, 8], [3, 9]].into()
    );

    let message = refusal(&source, &wanting(None, Some(6)));
    assert!(
        message.contains("5 classes, too few for 6 frames"),
        "{message}"
    );
    let message = refusal(&source, &wanting(Some("hue"), None));
    assert!(message.contains("no transformation 'hue'") && message.contains("sequences=images"));
}

#[test]
fn the_benchmarks_get_their_usual_walks() {
    for (name, names, recipe) in [
        ("dsprites-lookalike", 4, "6frames-1by1+2by2+3by6+4by6"),
        ("shapes3d-lookalike", 5, "8frames-0by1+1by1+2by1+3by1+5by1"),
    ] {
        let data = open(name, &wanting(None, None)).unwrap().dataset;
        assert_eq!(data.sequences().unwrap().names().len(), names);
        assert!(
            data.fingerprint().ends_with(recipe),
            "{}",
            data.fingerprint()
        );
    }
}

#[test]
fn an_array_gives_the_same_sequences_in_any_layout() {
    let scratch = Scratch::new();
    let clips = Array5::from_shape_fn((6, 2, 8, 9, 3), |(n, t, ..)| (10 * n + t) as u8);
    let labels = npy(&array![7_i64, -1, 4, 7, 7, 4]);
    let fortran = clips.t().as_standard_layout().into_owned().reversed_axes();
    for (bytes, axes) in [
        (npy(&clips), None),
        (npy(&fortran), None),
        (npy(&clips.clone().permuted_axes([0, 1, 4, 2, 3])), None),
        (
            npy(&clips.clone().permuted_axes([1, 0, 2, 3, 4])),
            Some("TNHWC"),
        ),
        (npy(&clips.index_axis(Axis(4), 0).to_owned()), Some("NTHW")),
    ] {
        let source = scratch.write(
            "clips.npz",
            to_npz(&[("x", bytes), ("labels", labels.clone())]),
        );
        let options = OpenOptions {
            axes: axes.map(str::to_owned),
            ..wanting(None, None)
        };
        let data = open(&source, &options).unwrap().dataset;
        let expected = [
            (Some("7"), vec![0, 1]),
            (None, vec![10, 11]),
            (Some("4"), vec![20, 21]),
        ];
        assert_eq!(levels(data.sequences().unwrap())[..3], expected, "{axes:?}");
    }
}

#[test]
fn folders_are_sequences_in_natural_order_and_are_labelled_by_their_parent_or_a_table() {
    let scratch = Scratch::new();
    let names = ["up/a", "up/b", "down/c", "down/d"]
        .map(|clip| ["f1", "f2", "f10"].map(|frame| format!("{clip}/{frame}.png")));
    let names = Vec::from_iter(names.iter().flatten().map(String::as_str));
    let source = folder(&scratch, &numbered(&names));
    let labelled = |labels: [Option<&'static str>; 4]| {
        Vec::from_iter(
            labels
                .into_iter()
                .zip([0, 3, 6, 9].map(|at| vec![at, at + 1, at + 2])),
        )
    };
    let data = open(&source, &wanting(None, None)).unwrap().dataset;
    let expected = labelled(["up", "up", "down", "down"].map(Some));
    assert_eq!(levels(data.sequences().unwrap()), expected);

    let table = "sequence,transformation\nd,spin\nup/a,grow\nb,\nc,grow\n";
    let options = |transformations| OpenOptions {
        factors: Some(scratch.write("labels.csv", table)),
        ..wanting(transformations, None)
    };
    let data = open(&source, &options(Some("spin,grow"))).unwrap().dataset;
    let expected = labelled([Some("grow"), None, Some("grow"), Some("spin")]);
    assert_eq!(levels(data.sequences().unwrap()), expected);
    let message = refusal(&source, &options(Some("grow")));
    assert!(
        message.contains("'down/d' has the unknown transformation 'spin'"),
        "{message}"
    );
    assert!(refusal(&source, &options(Some("3"))).contains("the labels name 2"));
}

#[test]
fn sequences_of_one_frame_or_of_unequal_length_are_refused() {
    let scratch = Scratch::new();
    let two = wanting(Some("2"), None);
    let source = scratch.write("one.npy", npy(&Array5::<u8>::zeros((4, 1, 8, 8, 3))));
    assert!(refusal(&source, &two).contains("sequence 0 (counting from 0) has one frame"));

    let files = ["a/0.png", "a/1.png", "a/2.png", "b/0.png", "b/1.png"];
    let source = folder(&scratch, &numbered(&files));
    let message = refusal(&source, &two);
    assert!(
        message.contains("'b' has 2 frames and 'a' has 3"),
        "{message}"
    );
    assert!(message.contains("frames=2") && message.contains("sequences=images"));
    assert!(refusal(&source, &wanting(None, Some(2))).contains("say how many there are"));
    let data = open(&source, &wanting(Some("2"), Some(2))).unwrap().dataset;
    assert_eq!(
        levels(data.sequences().unwrap()),
        [(None, vec![0, 1]), (None, vec![3, 4])]
    );
}

#[test]
fn what_would_be_misread_as_other_sequences_is_refused() {
    let scratch = Scratch::new();
    let two = wanting(Some("2"), None);
    let grey = scratch.write("grey.npy", npy(&ndarray::Array4::<u8>::zeros((6, 3, 8, 8))));
    assert!(refusal(&grey, &two).contains("axes=NTHW"));

    let source = folder(
        &scratch,
        &numbered(&["a/0.png", "a/2.png", "b/0.png", "b/1.png"]),
    );
    std::fs::write(format!("{source}/a/notes.txt"), "no frame").unwrap();
    assert!(open(&source, &two).is_ok());
    std::fs::write(format!("{source}/a/1.png"), "cut off").unwrap();
    assert!(refusal(&source, &two).contains("the frame 'a/1.png' cannot be read"));
}

#[test]
fn a_grey_picture_among_colour_ones_stays_grey() {
    let scratch = Scratch::new();
    let is_reddened = |colour: u8| {
        let level = |(n, _, _, c)| if (n, c) == (1, 2) { colour } else { 90 };
        let images = ndarray::Array4::from_shape_fn((2, 8, 8, 3), level);
        let source = scratch.write("images.npy", npy(&images));
        open(&source, &wanting(None, None)).unwrap().preparation.red
    };
    assert!(is_reddened(90) && !is_reddened(200));
}
