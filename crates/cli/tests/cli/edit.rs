//! `unbraid edit`.

use std::fs;

use ndarray::{Array1, Array2, Axis, s};
use unbraid::{Context, DecodedColumn, EditOptions, Edited, Run};
use unbraid_data::OpenOptions;
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::counts::{GENES, QUICK, write_cells};
use crate::scratch::{Scratch, noise, number};

const SMALL: &str = "--method beta-vae --set beta=1 --set hidden=32 --set lr=0.003 \
                     --set lr_decay=0.5 --set batch_size=32";

fn matrix(scratch: &Scratch, source: &str) -> Array2<f64> {
    read_matrix(&scratch.path(source).to_string_lossy()).unwrap()
}

fn standard(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    let values = noise(seed, rows, columns);
    (&values - values.mean().unwrap()) / values.std(0.0)
}

/// `x.npy` mixes `height` and `width` into 8 of its 10 columns. `luck` and `town` are not in it.
/// Returns the rows that read those two factors back.
fn write_embedding(scratch: &Scratch) -> Array2<f64> {
    let sources = standard(0, 1500, 3);
    let sign = |(k, at): (usize, usize)| if at >> k & 1 == 0 { 1.0 } else { -1.0 };
    let mixing = Array2::from_shape_fn((2, 10), |at| sign(at) * f64::from(at.1 < 8));
    let x = sources.slice(s![.., ..2]).dot(&mixing) + 0.05 * standard(1, 1500, 10);
    scratch.write("x.npy", to_npy(x.mapv(|x| x as f32).view()));
    let mut text = "height,width,luck,town\n".to_owned();
    for (row, at) in sources.rows().into_iter().zip(0..) {
        let town = ["Rome", "Oslo", "Lima"][at % 3];
        text += &format!("{},{},{},{town}\n", 170.0 + 10.0 * row[0], row[1], row[2]);
    }
    scratch.write("y.csv", text);
    mixing / 8.0 * ndarray::arr2(&[[10.0], [1.0]])
}

#[test]
fn a_factor_moves_in_its_own_units_and_the_rest_of_an_embedding_stays() {
    let scratch = Scratch::new();
    let probes = write_embedding(&scratch);
    scratch.json(&format!(
        "train x.npy --factors y.csv {SMALL} --set scaling=shared --set latents=3 --steps 2000 \
         --reg labels:factors=height+width,weight=20 --no-report --out run"
    ));
    let x = matrix(&scratch, "x.npy");
    let edit = |moves: &str| {
        let summary = scratch.json(&format!("edit run x.npy {moves} --out edited.npy"));
        (summary, matrix(&scratch, "edited.npy"))
    };
    edit("--move height=0 --move z2=-0");
    assert_eq!(scratch.read("edited.npy"), scratch.read("x.npy"));

    for (moves, wanted) in [
        ("--move height=+5", [5.0, 0.0]),
        ("--move height=-4 --move width=+0.5", [-4.0, 0.5]),
    ] {
        let (summary, edited) = edit(moves);
        assert_eq!(summary["moves"][0]["latent"], 0);
        let change = (&edited - &x).dot(&probes.t()).mean_axis(Axis(0)).unwrap();
        assert!((change[0] - wanted[0]).abs() < 0.7, "{moves}: {change}");
        assert!((change[1] - wanted[1]).abs() < 0.1, "{moves}: {change}");
    }

    // The result is x + decode(z′) − decode(z).
    let (summary, edited) = edit("--move height=+1");
    scratch.json("encode run x.npy --out z.npy");
    let mut moved = matrix(&scratch, "z.npy");
    let by = number(&summary["moves"][0]["by"]);
    moved.column_mut(0).mapv_inplace(|z| z + by);
    scratch.write("moved.npy", to_npy(moved.view()));
    let [before, after] = ["z", "moved"].map(|codes| {
        scratch.json(&format!("decode run {codes}.npy --out back.npy"));
        matrix(&scratch, "back.npy")
    });
    // `decode` clamps a few extreme values, which an edit does not.
    let errors = &edited - &x - (after - before);
    assert!(errors.iter().filter(|error| error.abs() > 1e-5).count() < errors.len() / 20);

    let (run, source) = (
        Run::open(scratch.path("run")).unwrap(),
        scratch.path("x.npy"),
    );
    let options = EditOptions::default().moving("height", 1.0);
    let found = run.edit(&source.to_string_lossy(), &options, &Context::default());
    let Ok(Edited::Table(columns)) = found else {
        panic!("{found:?}")
    };
    let DecodedColumn::Numbers(first) = &columns[0].values else {
        panic!("{columns:?}")
    };
    assert!(
        first
            .iter()
            .zip(edited.column(0))
            .all(|(a, b)| (a - b).abs() < 1e-6)
    );

    for (flags, phrase) in [
        ("--move luck=+1 --out no.npy", "no latent follows 'luck'"),
        ("--move town=+1 --out no.npy", "no order"),
        (
            "--move z3=+1 --out no.npy",
            "z0 to z2, or 'height', 'width'",
        ),
        ("--move z0=1e30 --out no.npy", "codes mostly lie"),
        ("--move z0 --out no.npy", "NAME=+AMOUNT"),
        ("--move z0=nan --out no.npy", "NAME=+AMOUNT"),
        ("--out no.npy", "--move"),
        ("--move z0=1 --out no.txt", ".parquet"),
        ("--move z0=1 --out x.npy", "x.npy"),
    ] {
        scratch
            .run(&format!("edit run x.npy {flags}"))
            .expect(2, &[phrase]);
    }
    assert!(!scratch.path("no.npy").exists());

    // A report stores the factors' latents, so that the training data is no longer needed.
    fs::copy(scratch.path("y.csv"), scratch.path("kept.csv")).unwrap();
    fs::remove_file(scratch.path("y.csv")).unwrap();
    let line = "edit run x.npy --move height=+1 --out again.npy";
    scratch.run(line).expect(2, &["move a latent such as z0"]);
    fs::rename(scratch.path("kept.csv"), scratch.path("y.csv")).unwrap();
    scratch.json("report run");
    fs::remove_file(scratch.path("y.csv")).unwrap();
    scratch.run(line).expect(0, &["z0 follows 'height'"]);
    assert_eq!(matrix(&scratch, "again.npy"), edited);
}

/// Every column that the model sees follows `level`.
fn write_staff(scratch: &Scratch) {
    let mut text = "staff_id,zip,age,pay,grade,joined,note,level\n".to_owned();
    for row in 0..400 {
        let level = f64::from(row * 37 % 100) / 10.0;
        let age = match row % 23 {
            5 => "NA".to_owned(),
            9 => "-9999".to_owned(),
            _ => format!("{:.0}", 20.0 + 4.0 * level),
        };
        let grade = if row % 19 == 3 {
            ""
        } else {
            ["junior", "senior"][usize::from(level > 5.0)]
        };
        let (pay, day) = (10.0 + level, 1 + (level * 2.5) as u32);
        let note = ["'=1+1", "\"tall, kind\"", "2.0", "NA", "-3"][row as usize % 5];
        text += &format!(
            "s{row},00{},{age},{pay:.2},{grade},2020-01-{day:02},{note},{level:.1}\n",
            row % 7
        );
    }
    scratch.write("staff.csv", text);
}

#[test]
fn a_mixed_table_keeps_its_form_and_gets_valid_values() {
    let scratch = Scratch::new();
    write_staff(&scratch);
    scratch.json(&format!(
        "train staff.csv --factors level --set ignore=zip,note {SMALL} --set latents=1 --steps 800 --out run"
    ));
    scratch.json("edit run staff.csv --move level=0 --out same.csv");
    assert_eq!(scratch.text("same.csv"), scratch.text("staff.csv"));

    for out in ["up.csv", "up.parquet"] {
        scratch.json(&format!("edit run staff.csv --move level=+2 --out {out}"));
        for name in ["staff_id", "zip", "note"] {
            assert_eq!(scratch.cells(out, name), scratch.cells("staff.csv", name));
        }
        let both = |name| ["staff.csv", out].map(|file| scratch.numbers(file, name));
        let ([pay, new_pay], [ages, new_ages]) = (both("pay"), both("age"));
        let ([level, new_level], [days, new_days]) = (both("level"), both("joined"));
        assert_eq!(level, new_level);
        let middle = Vec::from_iter((0..400).filter(|&row| (1.0..6.0).contains(&level[row])));
        let rise = Array1::from_iter(middle.iter().map(|&row| new_pay[row] - pay[row]));
        assert!((rise.mean().unwrap() - 2.0).abs() < 0.6, "{rise}");
        assert!(middle.iter().all(|&row| new_days[row] > days[row]));
        assert!(new_pay.iter().all(|pay| (10.0..=20.0).contains(pay)));
        for (age, new) in ages.into_iter().zip(new_ages) {
            match age >= 0.0 {
                true => assert!(new.fract() == 0.0 && (20.0..=60.0).contains(&new)),
                false => assert!(new == age || (age.is_nan() && new.is_nan())),
            }
        }
        let [grades, new] = ["staff.csv", out].map(|file| scratch.cells(file, "grade"));
        let changes = Vec::from_iter(grades.iter().zip(&new).filter(|(old, new)| old != new));
        assert!(changes.len() > 30);
        assert!(
            changes
                .iter()
                .all(|&(old, new)| old == "junior" && new == "senior")
        );
    }

    // A formula is disarmed, and a column with decimal commas is not left with two spellings.
    scratch.write(
        "odd.csv",
        "grade;age;pay;joined;note\nintern;30;12,5;2020-01-07;=A1\njunior;;25,25;2020-01-25;ok\n",
    );
    scratch.json("edit run odd.csv --move level=+1 --out odd-up.csv");
    let text = scratch.text("odd-up.csv");
    assert!(
        text.contains("\nintern,3") && text.contains(",'=A1\njunior,,25.25,"),
        "{text}"
    );
    // A new label is spelt as its file spells it.
    scratch.write(
        "loud.csv",
        scratch.text("staff.csv").replace("senior", "SENIOR"),
    );
    scratch.json("edit run loud.csv --move level=+2 --out loud-up.csv");
    assert_eq!(
        scratch.text("loud-up.csv"),
        scratch.text("up.csv").replace("senior", "SENIOR")
    );
    scratch
        .run("edit run staff.csv --move z0=1 --out staff.npy")
        .expect(2, &["labels of 'grade'"]);
}

#[test]
fn counts_stay_counts_and_follow_the_factor() {
    let scratch = Scratch::new();
    let counts = write_cells(&scratch);
    scratch.json(&format!(
        "train cells.csv {QUICK} --set latents=1 --steps 600 --out run"
    ));
    scratch.json("edit run cells.csv --move activity=0 --out same.csv");
    assert_eq!(scratch.text("same.csv"), scratch.text("cells.csv"));

    scratch.json("edit run cells.csv --move activity=+0.5 --out up.csv");
    let edited = matrix(&scratch, &format!("up.csv:g0..g{}", GENES - 1));
    assert!(
        edited
            .iter()
            .all(|&count| count >= 0.0 && count.fract() == 0.0)
    );
    assert!((edited.sum() / counts.sum() - 1.0).abs() < 0.02);
    // The logarithm of the first 40 genes over the next 40 is twice the activity.
    let activity = |all: &Array2<f64>| {
        let [up, down] =
            [0, 40].map(|first| all.slice(s![.., first..first + 40]).sum_axis(Axis(1)));
        ((up + 0.5) / (down + 0.5)).ln().mean().unwrap() / 2.0
    };
    let change = activity(&edited) - activity(&counts);
    assert!((change - 0.5).abs() < 0.12, "{change}");
}

#[test]
fn pictures_keep_what_the_model_did_not_capture() {
    let scratch = Scratch::new();
    scratch.train("--steps 200 --no-report --out run");
    let pixels = |source: &str| {
        let options = OpenOptions {
            cache: Some(scratch.path("cache")),
            as_stored: true,
            ..OpenOptions::default()
        };
        let data = unbraid_data::open(&scratch.path(source).to_string_lossy(), &options).unwrap();
        let mut all = Array2::zeros((144, 16 * 16));
        for (row, mut image) in all.rows_mut().into_iter().enumerate() {
            data.dataset
                .write_sample(row, image.as_slice_mut().unwrap());
        }
        all
    };
    let real = pixels("squares.npz");
    for out in ["same.npz", "same"] {
        scratch.json(&format!("edit run squares.npz --move z1=0 --out {out}"));
        assert_eq!(pixels(out), real);
    }

    scratch.json("edit run squares.npz --move z0=+2 --move z1=-2 --out moved.npy");
    scratch.json("encode run --out z.npy");
    let run = Run::open(scratch.path("run")).unwrap();
    let codes = matrix(&scratch, "z.npy").mapv(|z| z as f32);
    let moved = &codes + &ndarray::arr1(&[2.0, -2.0, 0.0, 0.0]);
    let expected = (&real + run.predict(moved.view()) - run.predict(codes.view())).clamp(0.0, 1.0);
    assert!((&expected - &real).iter().any(|change| change.abs() > 0.02));
    assert!(
        (pixels("moved.npy") - expected)
            .iter()
            .all(|error| error.abs() < 0.51 / 255.0)
    );
}
