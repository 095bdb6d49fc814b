//! `unbraid fair fit`, `apply`, `counterfactual` and `sample`.

use std::fs;

use ndarray::{Array2, Axis, concatenate, s};
use serde_json::Value;
use unbraid_table::read_matrix;
use unbraid_table::write::npy::to_npy;

use crate::scratch::{Scratch, TINY, number};

const COLUMNS: &str = "--target label --sensitive group";
const QUICK: &str = "--steps 40 --set tries=1";

/// With a small synthetic task in `task/`.
fn small() -> Scratch {
    let scratch = Scratch::new();
    scratch.json("fair sample synthetic --rows 1200 --test-rows 400 --bias 0.8 --out task");
    scratch
}

fn matrix(scratch: &Scratch, source: &str) -> Array2<f64> {
    read_matrix(scratch.path(source).to_str().unwrap()).unwrap()
}

fn largest(errors: Array2<f64>) -> f64 {
    errors.fold(0.0, |most, error| error.abs().max(most))
}

/// The share of rows in which moving `along` flips `variable`, as the judge of `view` sees it.
fn flipped(found: &Value, [along, direction, view, variable]: [&str; 4]) -> f64 {
    let is_meant = |flips: &&Value| {
        flips["along"] == along && flips["direction"] == direction && flips["view"] == view
    };
    number(&found.as_array().unwrap().iter().find(is_meant).unwrap()["flipped"][variable])
}

#[test]
fn the_fair_latent_space_removes_the_bias_of_the_synthetic_task() {
    let scratch = Scratch::new();
    scratch.json("fair sample synthetic --seed 7 --out task");
    let fit = scratch.json(&format!(
        "fair fit task/train.npy task/train.csv {COLUMNS} --test task/test.npy task/test.csv \
         --seed 7 --set tries=1 --out fit"
    ));
    let of = |method: &str, key: &str| number(&fit["methods"][method][key]);
    for method in ["probe", "supcon"] {
        assert!(
            of(method, "eo_mean") > 0.35 && of(method, "wga") < 0.6,
            "{method}"
        );
    }
    for method in ["fair-latent", "reweighting", "balanced-leace"] {
        assert!(
            of(method, "eo_mean") < 0.08 && of(method, "wga") > 0.77,
            "{method}"
        );
    }
    assert!(of("fscl", "wga") > 0.7 && of("leace", "wga") < 0.7);
    let leak = |method: &str| number(&fit["methods"][method]["leakage"]["linear"]);
    assert!(leak("probe") > 0.95 && leak("fair-latent") < 0.7 && leak("balanced-leace") < 0.6);
    let best = fit["methods"].as_object().unwrap().keys();
    let best = best
        .map(|method| of(method, "validation_wga"))
        .fold(0.0, f64::max);
    assert_eq!(of(fit["winner"].as_str().unwrap(), "validation_wga"), best);
    assert!(number(&fit["latent"]["round_trip_error"]) < 1e-4);

    let flips = |direction, variable| {
        flipped(
            &fit["counterfactuals"],
            ["label", direction, "embedding", variable],
        )
    };
    assert!(flips("fair-latent", "label") > 0.7 && flips("fair-latent", "group") < 0.1);
    assert!(flips("probe", "group") > 2.0 * flips("fair-latent", "group"));

    // Every method gives new rows, with no labels, the predictions that the fit measured.
    for method in fit["methods"].as_object().unwrap().keys() {
        scratch.json(&format!(
            "fair apply fit task/test.npy --method {method} --out new.csv"
        ));
        let check = scratch.json(&format!("fair check new.csv task/test.csv {COLUMNS}"));
        assert_eq!(check["cells"], fit["methods"][method]["cells"], "{method}");
    }
    assert_eq!(scratch.read_json("fit/scores.json"), fit);
    assert!(
        scratch
            .text("fit/report.html")
            .contains("assumption that fails")
    );
}

#[test]
fn choices_are_blind_to_the_test_rows_and_to_the_threads() {
    let scratch = small();
    scratch.json("fair sample synthetic --rows 8 --test-rows 200 --label-noise 0.5 --out other");
    let fit = |test: &str, out: &str, threads: usize| {
        scratch.json(&format!(
            "fair fit task/train.npy task/train.csv {COLUMNS} {QUICK} --set tries=2 \
             --test {test}/test.npy {test}/test.csv --out {out} --threads {threads}"
        ))
    };
    let (first, second) = (fit("task", "first", 1), fit("other", "second", 3));
    assert_ne!(
        first["methods"]["probe"]["wga"],
        second["methods"]["probe"]["wga"]
    );
    assert_eq!(
        first["methods"]["fscl"]["tries"].as_array().unwrap().len(),
        2
    );
    assert!(scratch.read("first/model.safetensors") == scratch.read("second/model.safetensors"));
    let again = scratch.json("fair fit --config first/config.toml --out third");
    assert_eq!(again["methods"], first["methods"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_fit_resumes_to_the_same_bytes() {
    use crate::scratch::{Running, wait_until};
    let scratch = small();
    let line =
        format!("fair fit task/train.npy task/train.csv {COLUMNS} {QUICK} --methods fair-latent")
            .replace("--steps 40", "--steps 1500");
    scratch.json(&format!("{line} --out whole"));
    let running = Running(Some(
        scratch
            .command(&format!("{line} --out cut"))
            .spawn()
            .unwrap(),
    ));
    let log = scratch.path("cut/tries/fair-latent,lambda_di=3/log.jsonl");
    wait_until(|| fs::metadata(&log).is_ok_and(|log| log.len() > 0));
    running
        .signal("INT")
        .expect(130, &["fair fit --resume cut"]);
    let apply = scratch.run("fair apply cut task/test.npy --out new.csv");
    apply.expect(2, &["not finished"]);
    scratch
        .run(&format!("{line} --out cut"))
        .expect(2, &["fair fit --resume cut"]);

    let labels = scratch.text("task/train.csv");
    scratch.write("task/train.csv", labels.replacen("no,a", "no,b", 1));
    scratch
        .run("fair fit --resume cut")
        .expect(2, &["not those that this fit began on"]);
    scratch.write("task/train.csv", labels);
    scratch.json("fair fit --resume cut");
    assert!(scratch.read("cut/model.safetensors") == scratch.read("whole/model.safetensors"));
    assert_eq!(scratch.log("cut"), scratch.log("whole"));
    scratch
        .run("fair fit --resume cut")
        .expect(2, &["is finished"]);
}

#[test]
fn a_wide_embedding_is_inverted_whole_and_leace_keeps_its_units() {
    let scratch = small();
    let e = matrix(&scratch, "task/train.npy");
    // More columns than the flow takes, some of them constant or copies, in odd units.
    let wide = concatenate![
        Axis(1),
        &e * 3.0 + 5.0,
        e.slice(s![.., ..9]),
        Array2::ones((1200, 2))
    ];
    scratch.write("wide.npy", to_npy(wide.view()));
    let fit = scratch.json(&format!(
        "fair fit wide.npy task/train.csv {COLUMNS} {QUICK} --set components=12 \
         --methods fair-latent,leace --out fit"
    ));
    assert_eq!(fit["latent"]["components"], 12);
    scratch.json("fair counterfactual fit wide.npy --alpha 0,-2 --out moved.npz");
    let moved = matrix(&scratch, "moved.npz:embeddings");
    assert!(largest(&moved.slice(s![..;2, ..]) - &wide) < 1e-4);

    // Going round by the embedding, the move is still of length 2 and in the label's block alone.
    scratch.json("fair apply fit moved.npz:embeddings --whole --out z.npy");
    let z = matrix(&scratch, "z.npy");
    let step = &z.slice(s![1..;2, ..]) - &z.slice(s![..;2, ..]);
    assert_eq!(step.ncols(), 43);
    assert!(largest(step.slice(s![.., 4..]).to_owned()) < 1e-3);
    let lengths = step.pow2().sum_axis(Axis(1)).sqrt();
    assert!(lengths.iter().all(|length| (length - 2.0).abs() < 1e-3));

    scratch.json("fair apply fit wide.npy --method leace --out erased.npy");
    let shift = (matrix(&scratch, "erased.npy") - &wide)
        .mean_axis(Axis(0))
        .unwrap();
    assert!(shift.iter().all(|mean| mean.abs() < 0.3));
}

#[test]
fn several_classes_and_attributes_each_get_their_own_direction() {
    let scratch = Scratch::new();
    let line = |row: usize| {
        let [job, sex, site] = [row % 3, row / 3 % 2, row / 6 % 3];
        let noise = |k: usize| ((row * (k + 7) * 2_654_435_761) % 1000) as f64 / 2000.0;
        let z = [
            job == 1,
            job == 2,
            sex == 1,
            site == 1,
            site == 2,
            false,
            false,
        ];
        let z = z
            .iter()
            .enumerate()
            .map(|(k, &on)| (f64::from(on) + noise(k)).to_string());
        let labels = [
            ["cook", "nurse", "pilot"][job],
            ["f", "m"][sex],
            ["x", "y", "z"][site],
        ];
        format!(
            "r{row},{},{},p{}\n",
            Vec::from_iter(z).join(","),
            labels.join(","),
            row / 7
        )
    };
    let rows = String::from_iter((0..1806).map(line));
    scratch.write(
        "all.csv",
        format!("id,z0,z1,z2,z3,z4,z5,z6,job,sex,site,person\n{rows}"),
    );
    for (blocks, dims) in [("combined", [3].to_vec()), ("separate", [2, 2].to_vec())] {
        let fit = scratch.json(&format!(
            "fair fit all.csv:z* all.csv --target job --sensitive sex,site --group person \
             --set tries=1 --set sensitive_blocks={blocks} \
             --methods fair-latent --out {blocks}"
        ));
        assert_eq!(fit["latent"]["sensitive_dims"], serde_json::json!(dims));
        assert_eq!(number(&fit["rows"]["test"]) % 7.0, 0.0);
        let own = &fit["methods"]["fair-latent"];
        assert!(number(&own["accuracy"]) > 0.95 && own["tpr_gap"].is_null());
        assert_eq!(own["cells"].as_array().unwrap().len(), 18);
        assert!(own["by_attribute"]["site"]["eo_max"].is_number());
        let flips = |of| {
            flipped(
                &fit["counterfactuals"],
                ["sex", "fair-latent", "embedding", of],
            )
        };
        assert!(
            flips("sex") > 0.7 && flips("job") < 0.2,
            "{}",
            fit["counterfactuals"]
        );
    }
    scratch.json(
        "fair counterfactual separate all.csv:z* --to pilot --flip --rows 30 --out moved.csv",
    );
    scratch.json("fair apply separate moved.csv --out new.csv");
    scratch.write(
        "wider.csv",
        "z0,z1,z2,z3,z4,z5,z6,z7\n0,0,0,0,0,0,0,0\n1,1,1,1,1,1,1,1\n",
    );
    let wider = scratch.run("fair apply separate wider.csv --out no.csv");
    wider.expect(2, &["7 dimensions", "2 rows of 8"]);
    let text = scratch.text("new.csv");
    assert!(text.starts_with("id,predicted,p(cook),p(nurse),p(pilot),z0,z1\nr0@0,cook,"));
    assert!(text.matches("@flip,pilot,").count() > 24);
}

#[test]
fn a_fit_on_a_run_takes_images_and_draws_them_after_the_run_is_gone() {
    let scratch = Scratch::new();
    scratch.json("fair sample digits --rows 1500 --test-rows 200 --bias 0.7 --out task");
    scratch.json(&format!(
        "train task/train.npy --factors task/train.csv {TINY} --set latents=8 --method beta-vae \
         --set beta=1 --set likelihood=gaussian --set sigma=0.2 --set init=he --set lr=3e-3 --steps 600 --no-report --out run"
    ));
    let fit = scratch.json(
        "fair fit run --target digit --sensitive colour --test task/test.npy task/test.csv \
         --set tries=1 --set label_dims=2 --set sensitive_dims=2 --methods fair-latent,probe --out fit",
    );
    for view in ["decoded", "re_encoded"] {
        let share = flipped(
            &fit["counterfactuals"],
            ["colour", "fair-latent", view, "colour"],
        );
        assert!(share > 0.5, "{}", fit["counterfactuals"]);
    }
    assert_eq!(
        scratch
            .text("fit/report.html")
            .matches("data:image/png")
            .count(),
        2
    );

    scratch.json("encode run task/test.npy --out codes.npy");
    fs::remove_dir_all(scratch.path("run")).unwrap();
    fs::rename(scratch.path("fit"), scratch.path("moved")).unwrap();
    scratch.json("fair apply moved task/test.npy --out a.csv");
    scratch.json("fair apply moved codes.npy --encoded --out b.csv");
    assert_eq!(scratch.text("a.csv"), scratch.text("b.csv"));
    let found =
        scratch.json("fair counterfactual moved task/test.npy --along colour --rows 3 --out c.npz");
    assert_eq!(found["files"], serde_json::json!(["c.npz", "c.png"]));
    assert!(scratch.read("c.png").starts_with(b"\x89PNG"));
    assert_eq!(
        scratch.json("decode moved/encoder c.npz --out c.npy")["rows"],
        21
    );
    scratch
        .run("encode moved --out d.npy")
        .expect(2, &["holds a fair fit"]);
}

#[test]
fn a_fit_on_a_table_model_names_the_columns_that_change() {
    let scratch = Scratch::new();
    let line = |row: usize| {
        let (paid, sex) = (row % 2, row / 2 % 2);
        let hours = 20 + 20 * paid + row / 4 % 5;
        format!(
            "{hours},{},{},{paid},{sex}\n",
            ["wife", "husband"][sex],
            row / 4 % 7
        )
    };
    let rows = String::from_iter((0..800).map(line));
    scratch.write("people.csv", format!("hours,role,pets,paid,sex\n{rows}"));
    let train =
        "train people.csv --set hidden=32 --set latents=4 --set beta=1 --set lr=5e-3 --no-report";
    scratch.json(&format!("{train} --factors paid,sex --steps 600 --out run"));
    let fit = "--target paid --sensitive sex --set tries=1 --methods fair-latent";
    scratch.json(&format!("fair fit run {fit} --out fit"));
    scratch.json("fair counterfactual fit people.csv --along sex --flip --rows 40 --out moved.csv");
    let decoded = scratch.text("moved.decoded.csv");
    assert!(decoded.starts_with(
        "id,changed,hours,role,pets,predicted_before,predicted_after\n0@0,,20,wife,0,"
    ));
    let rows = Vec::from_iter(
        decoded
            .lines()
            .skip(1)
            .map(|line| Vec::from_iter(line.split(','))),
    );
    let named = rows.chunks(2).map(|pair| {
        let is_named = pair[1][1].contains("role");
        assert_eq!(is_named, pair[0][3] != pair[1][3], "{pair:?}");
        usize::from(is_named)
    });
    assert!(named.sum::<usize>() > 10, "{decoded}");

    scratch.json(&format!("{train} --steps 1 --out leaky"));
    let leaky = scratch.run(&format!(
        "fair fit leaky people.csv:paid,sex {fit} --out no"
    ));
    leaky.expect(2, &["would predict itself"]);
}

#[test]
fn unfit_labels_get_a_message_and_leave_nothing_behind() {
    let scratch = small();
    let labels = scratch.text("task/train.csv");
    let fit = |labels: &str, rest: &str| {
        scratch.write("labels.csv", labels);
        let _ = fs::remove_dir_all(scratch.path("fit"));
        let outcome = scratch.run(&format!(
            "fair fit task/train.npy labels.csv --out fit {rest}"
        ));
        assert_eq!(scratch.path("fit").exists(), outcome.status == Some(0));
        outcome
    };
    let quick = &format!("{COLUMNS} --methods reweighting --json");
    fit(&labels.replace("yes", "no"), quick).expect(2, &["'label' has only one class, 'no'"]);
    let equal = labels.replace("no,b", "no,a").replace("yes,a", "yes,b");
    fit(&equal, quick).expect(2, &["cannot be told from the sensitive 'group'"]);
    fit(&labels, "--target label --sensitive label").expect(2, &["both the target and"]);
    fit(&labels, "--target label --sensitive grup").expect(2, &["'grup'", "'group'"]);
    fit(&labels, &format!("{quick} --set lambda=1")).expect(2, &["no setting 'lambda'"]);
    fit(&labels, &format!("{COLUMNS} --methods lease")).expect(2, &["nearest is 'leace'"]);
    fit(&labels, &format!("{COLUMNS} --set label_dims=40")).expect(2, &["needs 42 coordinates"]);
    let unlabelled = labels.replace("yes,", ",").replace("no,", ",");
    fit(&unlabelled, quick).expect(2, &["'label'", "no values"]);

    let gaps = labels.replacen("yes,b", ",b", 25);
    fit(&gaps, quick).expect(0, &["25 of 1200 rows are left out"]);
    let tiny = labels
        .replacen("no,a", "no,c", 3)
        .replacen("yes,b", "yes,c", 3);
    fit(&tiny, &format!("{COLUMNS} {QUICK} --methods fscl")).expect(
        0,
        &[
            "under two rows of 'label=no with group=c'",
            "fewer than 30 test rows",
        ],
    );
    let empty = fit(&labels.replace("no,b", "no,a"), quick);
    let empty = empty.expect(
        0,
        &["no training rows of 'label=no with group=b'", "undefined"],
    );
    let found: Value = serde_json::from_str(&empty.stdout).unwrap();
    assert!(found["methods"]["reweighting"]["eo_mean"].is_null());

    let narrow = matrix(&scratch, "task/test.npy")
        .slice(s![.., ..31])
        .to_owned();
    scratch.write("narrow.npy", to_npy(narrow.view()));
    let run = |line: &str| scratch.run(&format!("fair {line} --out new.csv"));
    run("apply fit narrow.npy").expect(2, &["32 dimensions", "400 rows of 31"]);
    run("apply fit task/test.npy --method fscl").expect(2, &["fscl was not fitted"]);
    run("counterfactual fit task/test.npy").expect(2, &["need fair-latent"]);
    run("apply task task/test.npy").expect(2, &["holds no fair fit"]);
    let over_input = scratch.run("fair apply fit task/test.npy --out task/test.npy");
    over_input.expect(2, &["would replace the input"]);
}

#[test]
fn a_sample_is_biased_in_training_even_in_the_test_and_shares_no_image() {
    let scratch = Scratch::new();
    scratch.json("fair sample sprites --rows 600 --test-rows 200 --bias 0.8 --out task");
    let count = |split: &str, cell: &str| {
        scratch
            .text(&format!("task/{split}.csv"))
            .matches(cell)
            .count()
    };
    let agreeing = count("train", "square,left") + count("train", "ellipse,right");
    assert!((450..510).contains(&agreeing));
    assert_eq!(
        [
            count("test", "square,right"),
            count("test", "ellipse,right")
        ],
        [50, 50]
    );

    let images = |split: &str, rows: usize| {
        let file = scratch.read(&format!("task/{split}.npy"));
        Vec::from_iter(
            file[file.len() - rows * 4096..]
                .chunks(4096)
                .map(<[u8]>::to_vec),
        )
    };
    let (train, test) = (images("train", 600), images("test", 200));
    assert!(test.iter().all(|image| !train.contains(image)));
    for (image, line) in test
        .iter()
        .zip(scratch.text("task/test.csv").lines().skip(1))
    {
        let lit = Vec::from_iter((0..4096).filter(|&at| image[at] > 0));
        let centre = lit.iter().map(|at| at % 64).sum::<usize>() as f64 / lit.len() as f64;
        assert!((centre - 31.5).abs() < 1.0 || (centre > 31.5) == line.ends_with("right"));
    }
    let colour = |rows| {
        scratch.run(&format!(
            "fair sample digits --from squares.npz --rows {rows} --test-rows 8 --out d"
        ))
    };
    colour(200).expect(2, &["too few for 208 rows"]);
    colour(40).expect(0, &[]);
    colour(40).expect(2, &["exists"]);
}

#[test]
fn a_test_that_repeats_or_respells_the_training_rows_is_noticed() {
    let scratch = Scratch::new();
    let write = |name: &str, columns: &str, groups: [&str; 2], first: usize| {
        let line = |row: usize| format!("{row},{},{},{}\n", row % 71, row % 2, groups[row / 2 % 2]);
        let rows = String::from_iter((first..first + 200).map(line));
        scratch.write(name, format!("{columns},label,group\n{rows}"));
    };
    write("train.csv", "a,b", ["f", "m"], 0);
    write("renamed.csv", "c,d", ["f", "m"], 150);
    write("respelt.csv", "a,b", ["female", "male"], 0);
    let fit = |test: &str| {
        let flags = format!("{COLUMNS} --methods probe --test {test}");
        scratch.run(&format!("fair fit train.csv:a,b train.csv {flags}"))
    };
    fit("respelt.csv:a,b respelt.csv").expect(2, &["'female', 'male'", "only 'f', 'm'"]);
    fit("train.csv:a,b train.csv").expect(2, &["0 for training", "no copies of the rows"]);
    let phrases = ["50 of the 200 rows are in the test too", "'c' as 'a'"];
    fit("renamed.csv:c,d renamed.csv").expect(0, &phrases);
}

#[test]
fn a_fit_without_the_fair_latent_space_still_erases_by_default() {
    let scratch = small();
    scratch.json(&format!(
        "fair fit task/train.npy task/train.csv {COLUMNS} --methods probe,leace --out fit"
    ));
    let apply = |flags| scratch.run(&format!("fair apply fit task/test.npy --out z.npy {flags}"));
    apply("--method probe").expect(0, &["add --method leace"]);
    let kept = matrix(&scratch, "z.npy");
    apply("").expect(0, &["replacing 'z.npy'"]);
    assert!(largest(kept - matrix(&scratch, "z.npy")) > 0.1);
}
