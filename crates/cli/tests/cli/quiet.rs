//! How much a command prints beside its result.

use crate::scratch::Scratch;

fn notes(stderr: &str) -> Vec<&str> {
    stderr
        .lines()
        .filter(|line| line.starts_with("note: "))
        .collect()
}

#[test]
fn an_ordinary_run_has_few_notes_and_verbose_has_the_rest() {
    let scratch = Scratch::new();
    scratch.write_people();
    let line = "train people.csv --factors team";
    let usual = scratch
        .run_as_typed(line)
        .expect(0, &["training nonlinear-ica"]);
    let all = scratch
        .run(line)
        .expect(0, &["numeric columns: ", "have missing values"]);
    assert!(
        notes(&usual.stderr).len() <= 3 && notes(&all.stderr).len() > 5,
        "{}",
        usual.stderr
    );
    assert!(!usual.stderr.contains("numeric columns"));
    // With one factor, these two scores are undefined.
    assert!(usual.stdout.contains("MIG") && !usual.stdout.contains("3CharM"));
    let chosen = scratch.run_as_typed("score runs/people-nonlinear-ica-seed0 --metrics 3charm,mig");
    assert!(
        chosen
            .stdout
            .contains("undefined: it needs at least two factors")
    );
}

#[test]
fn notes_beyond_the_third_are_counted() {
    let scratch = Scratch::new();
    let rows = (0..60).map(|row| format!("{},5;{};same\n", row % 7, row % 3));
    scratch.write(
        "t.csv",
        format!("A title\na;b;c\n{}", String::from_iter(rows)),
    );
    scratch.write("u.csv", scratch.read("t.csv"));
    let line = "score t.csv:a u.csv:b,c --resamples 0";
    let usual = scratch.run_as_typed(line).expect(0, &["--verbose shows "]);
    assert_eq!(notes(&usual.stderr).len(), 3);
    assert!(!scratch.run(line).stderr.contains("--verbose shows"));
}

#[test]
fn a_result_and_its_report_show_no_internal_terms() {
    let scratch = Scratch::new();
    let line = "train squares.npz --set width=0.25 --set steps=20 --out";
    let usual = scratch
        .run_as_typed(&format!("{line} usual"))
        .expect(0, &[])
        .stdout;
    let all = scratch.run(&format!("{line} all")).expect(0, &[]).stdout;
    assert!(
        usual.contains("\nreconstruction ") && !usual.contains("\ntc "),
        "{usual}"
    );
    assert!(all.contains("\ntc "));
    let page = scratch.text("usual/report.html");
    let top = &page[..page.find("<section").unwrap()];
    assert!(top.contains("from 100 to 8") && !top.contains("log:100"));
}

#[test]
fn short_help_fits_a_screen_and_long_help_has_every_flag() {
    let scratch = Scratch::new();
    let help = |line: String| scratch.run_as_typed(&line).expect(0, &[]).stdout;
    let commands = "train,score,audit,gap,sweep,compare,encode,edit,fair fit,fair counterfactual,";
    for command in commands.split(',') {
        let [short, long] = ["-h", "--help"].map(|flag| help(format!("{command} {flag}")));
        assert!(
            short.lines().count() <= 35 && long.lines().count() < 100,
            "{short}"
        );
        assert!(
            long.contains("--threads") && !short.contains("--threads"),
            "{command}"
        );
    }
}
