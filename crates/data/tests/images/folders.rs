//! Picture files, loose or in archives.

use std::fs;

use image::{ImageBuffer, Rgb, RgbImage, Rgba, RgbaImage};

use super::*;

#[test]
fn formats_are_told_by_content() {
    let (scratch, expected) = (Scratch::new(), pattern([1, 9, 11, 3]));
    let expected = expected.as_slice().unwrap();
    let image = RgbImage::from_raw(11, 9, expected.to_vec()).unwrap();
    for format in [
        ImageFormat::Png,
        ImageFormat::WebP,
        ImageFormat::Tiff,
        ImageFormat::Bmp,
    ] {
        let dataset = load(&scratch.write("one.txt", encoded(image.clone(), format)));
        assert_eq!(all_levels(&*dataset), expected, "{format:?}");
        assert_eq!(dataset.ids().unwrap(), ["one.txt"]);
    }
}

#[test]
fn archives_give_what_their_folder_gives() {
    let scratch = Scratch::new();
    let mut files = numbered(&[
        "b/2.png",
        "a/9.png",
        "b/1.png",
        "a/10.png",
        ".cache/x.png",
        "__MACOSX/a/9.png",
    ]);
    files.push(("notes.txt".into(), b"hello".to_vec()));
    let sources = [
        folder(&scratch, &files),
        scratch.write("zip", zipped(&files)),
        scratch.write("tar", tarred(&files)),
        scratch.write("tgz", gzipped(&tarred(&files))),
    ];
    let fingerprint = load(&sources[0]).fingerprint();
    for source in sources {
        let opened = plainly(&source);
        assert_eq!(
            opened.dataset.ids().unwrap(),
            ["a/10.png", "a/9.png", "b/1.png", "b/2.png"]
        );
        assert_eq!(first_levels(&opened), [3, 1, 2, 0], "{source}");
        assert_eq!(opened.dataset.fingerprint(), fingerprint, "{source}");
        assert_eq!(opened.dataset.factors()[0].labels, ["a", "b"]);
        assert_noted(&opened, "skipped 3 files");
        assert_eq!(first_levels(&plainly(&format!("{source}:b"))), [2, 0]);
        assert_mentions(refusal(&format!("{source}:c")), "no sub-folder 'c'");
    }
}

#[test]
fn many_pictures_keep_their_order() {
    let names: Vec<String> = (0..250)
        .map(|at| format!("{:03}.png", at * 7 % 250))
        .collect();
    let files = numbered(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let scratch = Scratch::new();
    let levels = first_levels(&plainly(&scratch.write("x.tar", tarred(&files))));
    assert!(
        levels
            .iter()
            .map(|&level| usize::from(level) * 7 % 250)
            .eq(0..250)
    );
}

#[test]
fn an_archive_cut_anywhere_is_called_cut_off() {
    let (scratch, files) = (Scratch::new(), numbered(&["a.png", "b.png", "c.png"]));
    let tar = tarred(&files);
    // The last block of a tar archive only repeats that it has ended.
    for (whole, first, step) in [
        (&tar[..tar.len() - 512], 512, 64),
        (&gzipped(&tar), 3, 1),
        (&zipped(&files), 6, 7),
    ] {
        for len in (first..whole.len()).step_by(step) {
            let error = refusal(&scratch.write("x", &whole[..len]));
            assert!(
                error.to_string().contains("is cut off"),
                "at {len}: {error}"
            );
        }
    }
}

#[test]
fn broken_files_are_skipped_with_their_reasons() {
    let scratch = Scratch::new();
    let noise =
        RgbImage::from_raw(32, 32, pattern([1, 32, 32, 3]).into_raw_vec_and_offset().0).unwrap();
    let (jpeg, png) = (
        encoded(noise.clone(), ImageFormat::Jpeg),
        encoded(noise, ImageFormat::Png),
    );
    let mut giant = encoded(RgbImage::new(1, 1), ImageFormat::Bmp);
    giant[18..26].copy_from_slice(&[16_000u32.to_le_bytes(); 2].concat());
    let broken = [
        ("cut.jpg", jpeg[..jpeg.len() - 40].to_vec(), "cut off"),
        ("cut.png", png[..png.len() - 40].to_vec(), "cut off"),
        ("empty.png", Vec::new(), "an empty file"),
        ("giant.bmp", giant, "above the limit"),
        ("more.png.part", png.clone(), "unfinished"),
        ("page.jpg", b"<html>".to_vec(), "a web page"),
    ];
    let mut files = vec![("good.jpg".to_owned(), jpeg), ("good.png".to_owned(), png)];
    files.extend(
        broken
            .iter()
            .map(|(name, bytes, _)| (name.to_string(), bytes.clone())),
    );
    let opened = plainly(&folder(&scratch, &files));
    assert_eq!(opened.dataset.ids().unwrap(), ["good.jpg", "good.png"]);
    assert_eq!(opened.skipped.len(), broken.len());
    for (skipped, (name, _, reason)) in opened.skipped.iter().zip(broken) {
        assert_eq!(skipped.path, name);
        assert_mentions(&skipped.reason, reason);
    }
    assert_noted(&opened, "and 1 more");
    assert_mentions(
        refusal(&scratch.path("set/cut.jpg")),
        "a JPEG that is cut off",
    );
}

#[test]
#[cfg(unix)]
fn links_are_followed_but_not_in_circles() {
    let scratch = Scratch::new();
    let set = folder(&scratch, &numbered(&["real/1.png"]));
    scratch.write("elsewhere/2.png", flat(8, 8, 9));
    for (target, link) in [
        ("..", "real/up"),
        ("real", "alias"),
        ("../elsewhere", "far"),
        ("self", "self"),
    ] {
        std::os::unix::fs::symlink(target, format!("{set}/{link}")).unwrap();
    }
    let opened = plainly(&set);
    assert_eq!(opened.dataset.ids().unwrap(), ["far/2.png", "real/1.png"]);
    let skipped: Vec<&str> = opened
        .skipped
        .iter()
        .map(|skipped| &*skipped.path)
        .collect();
    assert_eq!(skipped, ["alias", "real/up", "self"]);
}

#[test]
fn the_size_follows_from_the_pictures() {
    for (sizes, expected) in [
        (&[(30, 50); 2][..], "30×50×1"),
        (&[(300, 600); 2], "128×256×1"),
        (&[(5, 9)], "8×9×1"),
        (&[(200, 300), (400, 600), (300, 200)], "64×96×1"),
        (&[(20, 20), (30, 30), (40, 40)], "30×30×1"),
    ] {
        let file = |(at, &(height, width))| (format!("{at}.png"), flat(height, width, 77));
        let scratch = Scratch::new();
        let opened = plainly(&folder(
            &scratch,
            &sizes.iter().enumerate().map(file).collect(),
        ));
        assert_eq!(opened.dataset.form().to_string(), expected);
        assert!(
            all_levels(&*opened.dataset)
                .iter()
                .all(|&level| level == 77)
        );
        assert_noted(&opened, "--image-size");
    }
}

#[test]
fn grey_colour_and_alpha_mix() {
    let scratch = Scratch::new();
    let png = |image: DynamicImage| encoded(image, ImageFormat::Png);
    let files = vec![
        ("a.png".into(), flat(8, 8, 9)),
        (
            "b.png".into(),
            png(RgbImage::from_pixel(8, 8, Rgb([255, 0, 0])).into()),
        ),
        (
            "c.png".into(),
            png(RgbaImage::from_pixel(8, 8, Rgba([0, 0, 0, 51])).into()),
        ),
    ];
    let set = folder(&scratch, &files);
    let opened = plainly(&set);
    let pixels = [0, 1, 2].map(|row| levels(&*opened.dataset, row)[..3].to_vec());
    assert_eq!(pixels, [[9; 3], [255, 0, 0], [204; 3]]);
    assert_noted(&opened, "1 of 3 pictures are converted to colour");
    let grey = open(&set, &with(|options| options.channels = Some(1))).unwrap();
    assert_eq!(first_levels(&grey), [9, 76, 204]);
}

#[test]
fn twelve_bits_in_16_are_scaled_alike_in_new_pictures() {
    let scratch = Scratch::new();
    let deep = |value: u16| {
        encoded(
            ImageBuffer::from_pixel(8, 8, Luma([value])),
            ImageFormat::Tiff,
        )
    };
    let files = vec![
        ("a.tif".into(), deep(819)),
        ("b.tif".into(), deep(3276)),
        ("c.png".into(), flat(8, 8, 9)),
    ];
    let opened = plainly(&folder(&scratch, &files));
    assert_eq!(first_levels(&opened), [51, 204, 9]);
    assert_eq!(opened.preparation.range, Some([0.0, 4095.0]));

    let alike = with(|options| options.range = opened.preparation.range);
    assert_eq!(
        first_levels(&open(&scratch.path("set/a.tif"), &alike).unwrap()),
        [51]
    );
    assert_noted(
        &open(&scratch.write("d.tif", deep(5000)), &alike).unwrap(),
        "clipped 64 values",
    );
}

#[test]
fn a_photograph_is_turned_upright() {
    let opened = plainly(&fixture("images/sideways.jpg"));
    assert_eq!(opened.dataset.form().to_string(), "24×16×1");
    let image = levels(&*opened.dataset, 0);
    assert!(image[15] > 250 && image[23 * 16] < 5);
    assert_noted(&opened, "turned upright");
}

#[test]
fn a_folder_without_pictures_says_what_it_has() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("set")).unwrap();
    assert_mentions(refusal(&scratch.path("set")), "it has no files");
    scratch.write("set/x.npy.part", npy(&pattern([2, 8, 8, 1])));
    assert_mentions(refusal(&scratch.path("set")), "an unfinished download");
    scratch.write("set/x.npy", npy(&pattern([3, 8, 8, 1])));
    assert_eq!(load(&scratch.path("set")).len(), 3);
    scratch.write("set/y.npy", npy(&pattern([3, 8, 8, 1])));
    assert_mentions(refusal(&scratch.path("set")), "one of 'x.npy', 'y.npy'");
}

#[test]
fn further_pages_are_not_dropped_in_silence() {
    let opened = plainly(&fixture("images/pages.tif"));
    assert_eq!(first_levels(&opened), [10]);
    assert_noted(&opened, "several pages");
    let scratch = Scratch::new();
    let single = scratch.write("x", encoded(RgbImage::new(8, 8), ImageFormat::Tiff));
    assert!(!plainly(&single).notes.concat().contains("pages"));
}
