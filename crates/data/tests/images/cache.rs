//! Conversions are made once, shared safely, and never trusted when stale or damaged.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use unbraid_core::{Context, Error, Monitor, Stage};
use unbraid_data::Progress;

use super::*;

fn pictures(scratch: &Scratch) -> String {
    let mut files = numbered(&["a/1.png", "a/2.png", "b/3.png"]);
    files.push(("notes.txt".into(), b"hello".to_vec()));
    folder(scratch, &files)
}

fn cached_files(scratch: &Scratch) -> Vec<PathBuf> {
    let files = fs::read_dir(scratch.path("cache/converted")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

/// Notices a conversion, and may interrupt it once an image is done.
#[derive(Default)]
struct Watcher {
    converted: AtomicBool,
    advanced: AtomicBool,
    interrupts: bool,
}

impl Monitor for Watcher {
    fn begin(&self, _: Stage, done: u64, total: u64) {
        self.converted.fetch_or(total > 0, SeqCst);
        self.advance(done, &[]);
    }

    fn advance(&self, done: u64, _: &[(&str, f64)]) {
        self.advanced.fetch_or(done > 0, SeqCst);
    }

    fn interrupted(&self) -> bool {
        self.interrupts && self.advanced.swap(false, SeqCst)
    }
}

fn reporting_to(watcher: Arc<Watcher>, options: &OpenOptions) -> OpenOptions {
    let mut context = Context::default();
    context.monitor = watcher;
    OpenOptions {
        progress: Progress::new(&context),
        ..options.clone()
    }
}

/// What was opened, and whether that took a conversion.
fn watched(source: &str, options: &OpenOptions) -> (Opened, bool) {
    let watcher = Arc::new(Watcher::default());
    let opened = open(source, &reporting_to(watcher.clone(), options)).unwrap();
    (opened, watcher.converted.load(SeqCst))
}

fn everything(opened: &Opened) -> String {
    let Opened {
        dataset,
        notes,
        skipped,
        preparation,
        title,
        ..
    } = opened;
    let data = (
        dataset.fingerprint(),
        dataset.ids(),
        dataset.factors(),
        all_levels(&**dataset),
    );
    format!("{:?}", (data, notes, skipped, preparation, title))
}

#[test]
fn the_second_opening_gives_the_same_without_converting() {
    let scratch = Scratch::new();
    let published = [
        "cars3d/nips2015-analogy-data.tar.gz",
        "utkface",
        "dsprites",
        "mnist",
    ];
    let published = published.map(|name| fixture(&format!("datasets/{name}")));
    for source in published.into_iter().chain([pictures(&scratch)]) {
        let [first, second] = [(); 2].map(|()| watched(&source, &scratch.options()));
        assert_eq!((first.1, second.1), (true, false), "{source}");
        assert!(everything(&first.0) == everything(&second.0), "{source}");
    }
    assert_eq!(cached_files(&scratch).len(), 5);
}

#[test]
fn sprites_take_one_bit_a_pixel() {
    let scratch = Scratch::new();
    open(&fixture("datasets/dsprites"), &scratch.options()).unwrap();
    let len = fs::metadata(&cached_files(&scratch)[0]).unwrap().len();
    assert_eq!(len / 512, 360);
}

#[test]
fn a_changed_source_replaces_its_conversion() {
    let scratch = Scratch::new();
    let set = pictures(&scratch);
    let before = open(&set, &scratch.options()).unwrap();
    let changed = scratch.write("set/a/1.png", flat(8, 8, 3));
    let file = File::options().write(true).open(changed).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    let after = open(&set, &scratch.options()).unwrap();
    assert_eq!(
        [first_levels(&before), first_levels(&after)],
        [[0, 1, 2], [3, 1, 2]]
    );
    assert_eq!(cached_files(&scratch).len(), 1);

    let colour = OpenOptions {
        channels: Some(3),
        ..scratch.options()
    };
    assert_eq!(
        open(&set, &colour)
            .unwrap()
            .dataset
            .form()
            .image()
            .unwrap()
            .channels,
        3
    );
    assert_eq!(cached_files(&scratch).len(), 2);
}

#[test]
fn a_damaged_file_is_rebuilt() {
    let scratch = Scratch::new();
    let set = pictures(&scratch);
    let expected = everything(&open(&set, &scratch.options()).unwrap());
    let path = &cached_files(&scratch)[0];
    let whole = fs::read(path).unwrap();
    let flipped = |at: usize| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    };
    let len = whole.len();
    let cut = [0, 100, len - 1].map(|len| whole[..len].to_vec());
    for bytes in [70, 200, len - 30, len - 20, len - 1]
        .map(flipped)
        .into_iter()
        .chain(cut)
    {
        fs::write(path, bytes).unwrap();
        let (opened, converted) = watched(&set, &scratch.options());
        assert!(converted);
        assert_eq!(everything(&opened), expected);
    }
}

#[test]
fn of_several_that_start_together_one_converts() {
    let scratch = Scratch::new();
    let (set, start, builders) = (pictures(&scratch), Barrier::new(6), AtomicUsize::new(0));
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                start.wait();
                let (opened, converted) = watched(&set, &scratch.options());
                assert_eq!(first_levels(&opened), [0, 1, 2]);
                builders.fetch_add(converted.into(), SeqCst);
            });
        }
    });
    assert_eq!(builders.into_inner(), 1);
    assert_eq!(cached_files(&scratch).len(), 1);
}

#[test]
fn what_a_killed_builder_left_is_removed_but_not_what_a_live_one_holds() {
    let scratch = Scratch::new();
    let paths = ["a.tmp", "a.lock", "held.tmp", "on-another-node.tmp"]
        .map(|name| scratch.write(&format!("cache/converted/{name}"), "x"));
    let files = (paths.each_ref()).map(|path| File::options().write(true).open(path).unwrap());
    for file in &files[..3] {
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    files[2].lock().unwrap();
    open(&pictures(&scratch), &scratch.options()).unwrap();
    assert_eq!(
        paths.map(|path| fs::exists(path).unwrap()),
        [false, false, true, true]
    );
}

#[test]
fn an_interrupted_conversion_leaves_nothing() {
    let scratch = Scratch::new();
    let watcher = Watcher {
        interrupts: true,
        ..Watcher::default()
    };
    let options = reporting_to(Arc::new(watcher), &scratch.options());
    for source in [pictures(&scratch), fixture("datasets/shapes3d")] {
        assert!(matches!(
            refusal_with(&source, &options),
            Error::Interrupted { .. }
        ));
        assert!(cached_files(&scratch).is_empty());
    }
}

#[test]
fn without_a_cache_the_images_are_held_in_memory() {
    let scratch = Scratch::new();
    let blocked = with(|options| options.cache = Some(scratch.write("file", "").into()));
    for source in [
        pictures(&scratch),
        fixture("datasets/cars3d"),
        fixture("datasets/dsprites"),
    ] {
        let opened = open(&source, &blocked).unwrap();
        assert_noted(&opened, "held in memory");
        assert_eq!(opened.dataset.fingerprint(), load(&source).fingerprint());
    }
}

#[test]
fn a_cache_inside_its_source_is_passed_over() {
    let scratch = Scratch::new();
    let set = pictures(&scratch);
    let options = with(|options| options.cache = Some(format!("{set}/cache").into()));
    assert_eq!([(); 2].map(|()| watched(&set, &options).1), [true, false]);
}

#[test]
fn only_large_arrays_are_cached() {
    let scratch = Scratch::new();
    let images = pattern([86, 8, 8, 3]);
    let path = scratch.write("x.npy", npy(&images.clone().permuted_axes([1, 2, 3, 0])));
    open(&path, &scratch.options()).unwrap();
    assert!(!fs::exists(scratch.path("cache")).unwrap());

    let large = OpenOptions {
        size: Some((1024, 1024)),
        ..scratch.options()
    };
    for converts in [true, false] {
        let (opened, converted) = watched(&path, &large);
        assert_eq!(converted, converts);
        assert_eq!(levels(&*opened.dataset, 85).last(), images.last());
    }
    assert_eq!(cached_files(&scratch).len(), 1);
}
