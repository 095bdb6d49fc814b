//! Miniatures of the published data sets, against the sums in their `expected.json`.

use std::fs;

use serde_json::{Value, from_value};
use unbraid_data::{Dataset, Filter};

use super::*;

fn miniature(source: &str) -> String {
    fixture(&format!("datasets/{source}"))
}

/// The files in one folder of the miniatures, with `prefix` before their names.
fn files_of(folder: &str, prefix: &str) -> Files {
    let paths = fs::read_dir(miniature(folder))
        .unwrap()
        .map(|file| file.unwrap().path());
    let read = |path: std::path::PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        (format!("{prefix}{name}"), fs::read(&path).unwrap())
    };
    paths.filter(|path| path.is_file()).map(read).collect()
}

fn expected() -> serde_json::Map<String, Value> {
    serde_json::from_slice(&fs::read(miniature("expected.json")).unwrap()).unwrap()
}

#[track_caller]
fn assert_as_expected(key: &str, source: &str) {
    let entry = &expected()[key];
    let sizes: Vec<usize> = from_value(entry["factor_sizes"].clone()).unwrap();
    let options = OpenOptions {
        as_stored: true,
        size: key.ends_with("lanczos64").then_some((64, 64)),
        factor_sizes: key.starts_with("mpi3d").then(|| sizes.clone()),
        ..OpenOptions::default()
    };
    let Opened { dataset, title, .. } = open(source, &options).unwrap();
    assert!(key.starts_with(&title.unwrap().to_lowercase()), "{source}");
    assert_eq!(entry["count"], dataset.len(), "{source}");
    let mut shape: Vec<usize> = from_value(entry["image_shape"].clone()).unwrap();
    shape.resize(3, 1);
    let found = dataset.form().image().unwrap();
    assert_eq!(
        shape,
        [found.height, found.width, found.channels],
        "{source}"
    );
    let names: Vec<String> = from_value(entry["factor_names"].clone()).unwrap();
    let summary: Vec<String> = names
        .iter()
        .zip(sizes)
        .map(|(name, size)| format!("{name}:{size}"))
        .collect();
    assert_eq!(factor_summary(&*dataset), summary.join(" "), "{source}");

    // JPEG decoders round differently; all else is exact.
    let tolerance = if entry["jpeg"] == true { 0.01 } else { 0.0 };
    let white = if key == "dsprites" { 255.0 } else { 1.0 };
    let check = |found: f64, sum: &Value| {
        let sum = sum.as_f64().unwrap() * white;
        assert!(
            (found - sum).abs() <= tolerance * sum,
            "{source}: {found} for {sum}"
        );
    };
    check(
        all_levels(&*dataset).into_iter().map(f64::from).sum(),
        &entry["total_pixel_sum"],
    );
    for probe in entry["probes"].as_array().unwrap() {
        let row = probe["index"].as_u64().unwrap() as usize;
        let image = levels(&*dataset, row).into_iter().map(f64::from);
        check(image.clone().sum(), &probe["pixel_sum"]);
        check(
            image
                .zip(1..)
                .map(|(level, at)| level * f64::from(at))
                .sum(),
            &probe["weighted_sum"],
        );
        let classes: Vec<f64> = (0..names.len())
            .map(|factor| dataset.factor_level(row, factor))
            .collect();
        assert_eq!(
            classes,
            from_value::<Vec<f64>>(probe["classes"].clone()).unwrap(),
            "{source}"
        );
    }
}

#[test]
fn every_file_gives_its_expected_images_and_factors() {
    for (key, entry) in expected()
        .iter()
        .filter(|(key, _)| !key.starts_with("adult"))
    {
        for file in entry["files"].as_array().unwrap() {
            assert_as_expected(key, &miniature(file.as_str().unwrap()));
        }
    }
}

#[test]
fn folders_splits_and_archives_give_the_same() {
    for (key, source) in [
        ("dsprites", "dsprites"),
        ("shapes3d", "shapes3d"),
        ("cars3d", "cars3d"),
        ("smallnorb_training", "smallnorb:train"),
        ("smallnorb_testing", "smallnorb:test"),
        ("mnist_train", "mnist:train"),
        ("mnist_t10k", "mnist:test"),
        ("celeba", "celeba/img_align_celeba"),
        ("celeba", "celeba/img_align_celeba.zip"),
        ("falcor3d", "falcor3d"),
        ("utkface", "utkface"),
    ] {
        assert_as_expected(key, &miniature(source));
    }
}

#[test]
fn a_folder_as_downloaded_opens() {
    let nvidia = |root: &str| {
        let name = root.split('/').nth(1).unwrap();
        let images = files_of(&format!("{root}/images"), &format!("{name}/images/"));
        zipped(&[files_of(root, &format!("{name}/")), images].concat())
    };
    let faces = gzipped(&tarred(&files_of("utkface/UTKFace", "UTKFace/")));
    for (key, mut files) in [
        ("celeba", files_of("celeba", "")),
        ("cars3d", files_of("cars3d", "")),
        (
            "falcor3d",
            vec![("a.zip".into(), nvidia("falcor3d/Falcor3D_down128"))],
        ),
        (
            "isaac3d",
            vec![("a.zip".into(), nvidia("isaac3d/Isaac3D_down128"))],
        ),
        ("utkface", vec![("UTKFace.tar.gz".into(), faces)]),
    ] {
        let scratch = Scratch::new();
        files.push(("other.zip.part".into(), zipped(&numbered(&["a.png"]))));
        assert_as_expected(key, &folder(&scratch, &files));
    }
}

#[test]
fn the_default_reading_is_the_training_protocol() {
    for (source, count, shape, factors) in [
        (
            "dsprites",
            360,
            "64×64×1",
            "shape:3 scale:2 orientation:4 posX:3 posY:5",
        ),
        (
            "dsprites:noshape",
            360,
            "64×64×1",
            "scale:2 orientation:4 posX:3 posY:5",
        ),
        ("cars3d", 24, "64×64×3", "elevation:2 azimuth:4 object:3"),
        (
            "smallnorb",
            240,
            "64×64×1",
            "category:5 elevation:2 azimuth:3 lighting:2",
        ),
        ("mnist", 80, "28×28×1", "digit:10"),
        ("utkface", 10, "64×64×3", "age:9 gender:2 race:5"),
        (
            "isaac3d",
            24,
            "128×128×3",
            "object_shape:3 robot_x-move:2 object_scale:2 wall_color:2",
        ),
        ("mpi3d/mpi3d_toy.npz", 192, "64×64×3", ""),
    ] {
        let dataset = load(&miniature(source));
        let found = (
            dataset.len(),
            &*dataset.form().to_string(),
            &*factor_summary(&*dataset),
        );
        assert_eq!(found, (count, shape, factors));
    }
    assert_noted(&plainly(&miniature("mpi3d/mpi3d_toy.npz")), "factor_sizes=");
    let norb = plainly(&miniature("smallnorb"));
    assert_eq!(norb.preparation.filter, Filter::Lanczos);
    assert_eq!(norb.dataset.factors()[0].labels[2], "airplane");
    assert_eq!(norb.dataset.factors()[2].levels, [0.0, 1.0, 17.0]);
    assert_eq!(
        levels(&*norb.dataset, 120),
        levels(&*load(&miniature("smallnorb:test")), 0)
    );
    let faces = plainly(&miniature("utkface/UTKFace"));
    assert_eq!(
        expected()["utkface"]["order"],
        Value::from(faces.dataset.ids().unwrap())
    );
    assert_eq!(expected()["utkface"]["skipped"][0], faces.skipped[0].path);
}

#[test]
fn celeba_has_three_parts() {
    let parts =
        ["train", "validation", "test"].map(|part| load(&miniature(&format!("celeba:{part}"))));
    assert_eq!(parts.each_ref().map(|part| part.len()), [8, 2, 2]);
    assert_eq!(parts[2].ids().unwrap()[0], "img_align_celeba/000011.jpg");
    assert_mentions(refusal(&miniature("celeba:val")), "train, validation, test");
}

#[test]
fn sprite_variants_are_redrawn() {
    let drawn = |dataset: &dyn Dataset, row, draw| {
        let mut image = vec![f32::NAN; 64 * 64 * 3];
        dataset.write_drawn(row, draw, &mut image);
        image
    };
    let plain = load(&miniature("dsprites"));
    let sprite = levels(&*plain, 5);
    for variant in ["color", "noisy"] {
        let dataset = load(&miniature(&format!("dsprites:{variant}")));
        assert_ne!(dataset.fingerprint(), plain.fingerprint());
        assert_eq!(levels(&*dataset, 5), levels(&*dataset, 5));
        let image = drawn(&*dataset, 5, 1);
        assert!(image == drawn(&*dataset, 5, 1) && image != drawn(&*dataset, 5, 2));
        let pixels = |level| {
            let pairs = image.chunks(3).zip(&sprite).filter(|pair| *pair.1 == level);
            pairs.flat_map(|pair| pair.0.to_vec()).collect::<Vec<f32>>()
        };
        let (inside, outside) = (pixels(255), pixels(0));
        let mean = outside.iter().sum::<f32>() / outside.len() as f32;
        if variant == "color" {
            assert!(inside.chunks(3).all(|pixel| pixel == &inside[..3]) && mean == 0.0);
            assert!(inside.iter().all(|value| (0.5..1.0).contains(value)));
        } else {
            assert!(inside.iter().all(|&value| value == 1.0) && (mean - 0.5).abs() < 0.02);
        }
    }
}

#[test]
fn fashion_mnist_is_told_by_its_first_labels() {
    let scratch = Scratch::new();
    let mut files = files_of("mnist", "");
    let labels = files
        .iter_mut()
        .find(|(name, _)| name.starts_with("t10k-labels"))
        .unwrap();
    labels.1[8..16].copy_from_slice(&[9, 2, 1, 1, 6, 1, 4, 6]);
    let opened = plainly(&format!("{}:test", folder(&scratch, &files)));
    assert_eq!(opened.title, Some("Fashion-MNIST"));
    assert_eq!(
        opened.dataset.factors()[0].labels.last().unwrap(),
        "ankle boot"
    );
}

#[test]
fn failed_downloads_are_named_for_what_they_are() {
    for (name, phrase) in [
        ("lfs_pointer", "a Git LFS pointer"),
        ("quota_page", "a web page"),
        ("truncated", "cut off"),
    ] {
        let folder = format!("broken/{name}");
        assert_mentions(refusal(&miniature(&folder)), phrase);
        let file = &files_of(&folder, "")[0].0;
        assert_mentions(refusal(&miniature(&format!("{folder}/{file}"))), phrase);
    }
}

#[test]
fn an_incomplete_data_set_is_refused() {
    // The named file is cut to a share of its length, in quarters, or removed.
    for (set, name, quarters, phrase) in [
        ("cars3d/data/cars", "car_002", None, "'car_002_mesh'"),
        (
            "cars3d/data/cars",
            "list.txt",
            None,
            "list.txt is not beside",
        ),
        ("cars3d/data/cars", "car_004", Some(2), "cut off"),
        ("smallnorb", "testing-info", None, "cat and info files"),
        ("smallnorb", "training-dat", Some(3), "cut off"),
        ("mnist", "t10k-images", Some(3), "cut off"),
        ("mnist", "train-images", None, "holds labels"),
        ("mnist", "train-labels", None, "file of labels"),
        ("celeba", "list_attr", Some(3), "list_attr_celeba.txt"),
    ] {
        let (scratch, mut files) = (Scratch::new(), files_of(set, ""));
        let at = files.iter().position(|file| file.0.contains(name)).unwrap();
        let (name, bytes) = files.remove(at);
        files.extend(quarters.map(|quarters| (name, bytes[..bytes.len() * quarters / 4].to_vec())));
        assert_mentions(refusal(&folder(&scratch, &files)), phrase);
    }
}
