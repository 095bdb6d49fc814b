//! The factors of pictures, from their folders or from a table.

use super::*;

const PETS: [&str; 4] = ["cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png"];

fn joined(names: &[&str], table: &str) -> unbraid_core::Result<Opened> {
    let scratch = Scratch::new();
    let set = folder(&scratch, &numbered(names));
    let table = scratch.write("set/labels.csv", table);
    open(&set, &with(|options| options.factors = Some(table)))
}

fn first_factor(opened: &Opened) -> String {
    let rows = 0..opened.dataset.len();
    let levels: Vec<f64> = rows
        .map(|row| opened.dataset.factor_level(row, 0))
        .collect();
    format!("{levels:?}")
}

#[test]
fn each_level_of_folders_is_a_factor() {
    let scratch = Scratch::new();
    let names = [
        "all/10/red/a.png",
        "all/10/blue/b.png",
        "all/9/red/c.png",
        "all/9/red/d.png",
        "all/9/e.png",
    ];
    let opened = plainly(&folder(&scratch, &numbered(&names)));
    assert_eq!(factor_summary(&*opened.dataset), "folder_1:2 folder_2:2");
    assert_eq!(first_factor(&opened), "[10.0, 10.0, 9.0, 9.0, 9.0]");
    let factors = opened.dataset.factors();
    assert!(factors[0].labels.is_empty());
    assert_eq!(factors[1].labels, ["blue", "red"]);
    assert!(opened.dataset.factor_value(2, 1).is_nan());
}

#[test]
fn rows_are_joined_however_the_names_are_written() {
    for [a, b, c, d] in [
        PETS,
        ["a.png", "b.png", "c.png", "d.png"],
        ["a", "b", "c", "d"],
        [
            "./cat/a.png",
            "cat\\b.png",
            "C:\\data\\set\\dog\\c.png",
            "/old/set/dog/d",
        ],
        ["a", "b", "/old/dog/c", "/old/dog/d.png"],
    ] {
        let opened = joined(&PETS, &format!("size,which\n7,{d}\n5,{a}\n5,{c}\n7,{b}\n")).unwrap();
        assert_eq!(factor_summary(&*opened.dataset), "size:2", "{a}");
        assert_eq!(first_factor(&opened), "[5.0, 7.0, 5.0, 7.0]", "{a}");
        assert_eq!(opened.skipped, []);
    }
}

#[test]
fn numbered_pictures_are_joined_on_their_numbers_and_not_on_classes() {
    let names = ["0.png", "1.png", "2.png", "3.png"];
    let opened = joined(&names, "class,picture\n1,3\n0,2\n0,1\n1,0\n").unwrap();
    assert_eq!(first_factor(&opened), "[1.0, 0.0, 0.0, 1.0]");
    let padded = joined(&["001.png", "002.png"], "id,x\n002,0.5\n001,1.5\n").unwrap();
    assert_eq!(first_factor(&padded), "[1.5, 0.5]");
}

#[test]
fn what_has_no_partner_is_counted() {
    let opened = joined(&PETS, "file,kind\na.png,x\nb.png,y\nd.png,y\nlost.png,z\n").unwrap();
    assert_eq!(opened.dataset.factors()[0].labels, ["x", "y"]);
    assert_eq!(first_factor(&opened), "[0.0, 1.0, NaN, 1.0]");
    assert_noted(
        &opened,
        "1 of the 4 pictures, so their factors are missing: 'dog/c.png'",
    );
    assert_noted(&opened, "1 of the 4 rows: 'lost.png'");
}

#[test]
fn a_table_may_cover_other_folders_too() {
    let table = "file,x\nother/a.png,9.5\nset/a.png,0.5\nset/b.png,1.5\n";
    assert_eq!(
        first_factor(&joined(&["a.png", "b.png"], table).unwrap()),
        "[0.5, 1.5]"
    );
}

#[test]
fn doubtful_joins_are_refused() {
    for (names, table, phrases) in [
        (
            &PETS[..],
            "file,x\na.png,1\ncat/b,2\na,3\n",
            ["rows 0 and 2", "'cat/a.png'"],
        ),
        (
            &PETS,
            "file,x\nimg_1.jpg,1\nimg_2.jpg,2\n",
            ["'cat/a.png'", "'img_1.jpg'"],
        ),
        (
            &["p/a.png", "q/a.png"],
            "file,x\na.png,1\nb.png,2\n",
            ["'p/a.png'", "'q/a.png'"],
        ),
    ] {
        let error = joined(names, table).err().unwrap();
        phrases
            .iter()
            .for_each(|phrase| assert_mentions(&error, phrase));
    }
}
