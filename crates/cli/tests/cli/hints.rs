//! Wrong guesses at commands and flags.

use crate::scratch::Scratch;

#[test]
fn a_wrong_guess_is_told_what_to_type() {
    let scratch = Scratch::new();
    for (line, tip) in [
        ("train x --latents 6", "--set latents=VALUE"),
        ("train x --batch-size=6", "--set batch_size=VALUE"),
        ("train x labels.csv", "given with --factors"),
        ("train x -o run", "write --out"),
        ("train x --budgt 5m", "'--budget'"),
        ("train --resume run --budget 5m", "--config RUN/config.toml"),
        ("resume run", "train --resume RUN"),
        ("score x --factors y", "score CODES FACTORS"),
        ("audit labels.csv", "--like FACTORS"),
        ("report run --factors y", "--resume RUN --factors"),
    ] {
        scratch.run(line).expect(2, &[tip]);
    }
    scratch.train("--steps 1 --no-report --out runs/first");
    scratch
        .run("report runs")
        .expect(2, &["it holds runs", "first"]);
}
