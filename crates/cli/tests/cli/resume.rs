use std::fs;
use std::time::Duration;

use crate::scratch::{Running, Scratch, TINY, wait_until};

fn assert_same_run(scratch: &Scratch, a: &str, b: &str) {
    for file in ["model.safetensors", "checkpoint.safetensors", "status.json"] {
        assert!(
            scratch.read(&format!("{a}/{file}")) == scratch.read(&format!("{b}/{file}")),
            "{file}"
        );
    }
    assert_eq!(scratch.log(a), scratch.log(b));
}

/// Checkpoints come so often that many of the kills fall inside a write.
#[test]
fn a_run_killed_again_and_again_ends_the_same() {
    let scratch = Scratch::new();
    // Rates and weights that follow the run's length, two optimisers, and a solver.
    let flags = "--steps 400 --set checkpoint_every=3 --no-report --method factor-vae \
                 --set discriminator_hidden=8 --set gamma=1..9@90% --reg gmg:stat=max --reg hfs";
    let whole = scratch.train(&format!("{flags} --out whole"));

    let first = scratch
        .command(&format!("train squares.npz {TINY} {flags} --out cut"))
        .spawn();
    let first = Running(Some(first.unwrap()));
    wait_until(|| scratch.path("cut/config.toml").exists());
    drop(first);
    let step = || {
        let status = fs::read(scratch.path("cut/status.json")).ok()?;
        serde_json::from_slice::<serde_json::Value>(&status).unwrap()["step"].as_u64()
    };
    let mut cut_at = Vec::new();
    for round in 0..12 {
        let (line, before) = (
            format!("train --resume cut --no-report --threads {}", 1 + round % 2),
            step(),
        );
        let running = Running(Some(scratch.command(&line).spawn().unwrap()));
        wait_until(|| step() > before || before == Some(400));
        std::thread::sleep(Duration::from_micros(700 * round));
        drop(running);
        cut_at.extend(step().filter(|step| (1..400).contains(step)));
    }
    assert!(!cut_at.is_empty(), "no kill fell inside the run");
    let resumed = scratch.json("train --resume cut --no-report");
    assert_eq!(resumed["losses"], whole["losses"]);
    assert_same_run(&scratch, "whole", "cut");
    assert_eq!(
        scratch.list("cut").len(),
        scratch.list("whole").len(),
        "{:?}",
        scratch.list("cut")
    );
}

#[cfg(unix)]
#[test]
fn a_signal_saves_first_and_the_run_goes_on_exactly() {
    let scratch = Scratch::new();
    for signal in ["INT", "TERM"] {
        scratch
            .start_endless(signal)
            .signal(signal)
            .expect(130, &["interrupted and saved", "--resume"]);
        let status = scratch.read_json(&format!("{signal}/status.json"));
        assert_eq!(status["state"], "interrupted");
        let step = status["step"].as_u64().unwrap();
        assert!(step >= 10);

        let steps = step + 15;
        let resume = format!("train --resume {signal} --steps {steps} --no-report");
        scratch
            .run(&resume)
            .expect(0, &[&format!("at step {step} of {steps}")]);
        scratch.train(&format!(
            "--set lr_decay=0 --steps {steps} --no-report --out whole-{signal}"
        ));
        assert_same_run(&scratch, signal, &format!("whole-{signal}"));
    }
}

#[test]
fn more_steps_extend_a_run_and_drop_its_old_results() {
    let scratch = Scratch::new();
    scratch.train("--set lr_decay=0 --steps 20 --out run");
    scratch
        .run("train --resume run --steps 10")
        .expect(2, &["already taken 20 steps"]);
    assert!(scratch.path("run/report.html").exists());

    scratch.json("train --resume run --steps 50 --no-report");
    assert!(!scratch.path("run/report.html").exists());
    scratch.train("--set lr_decay=0 --steps 50 --no-report --out whole");
    assert_same_run(&scratch, "run", "whole");

    let again = scratch.json("train --resume run");
    assert!(again["steps_per_second"].is_null() && scratch.path("run/report.html").exists());
    assert_same_run(&scratch, "run", "whole");
}

#[test]
fn a_run_and_its_data_may_move_but_not_change() {
    let scratch = Scratch::new();
    scratch.train("--steps 10 --no-report --out run");
    fs::rename(scratch.path("run"), scratch.path("moved")).unwrap();
    fs::rename(scratch.path("squares.npz"), scratch.path("moved.npz")).unwrap();
    scratch
        .run("train --resume moved --steps 20")
        .expect(2, &["unbraid train DATA --resume moved"]);

    scratch.write_squares("other.npz", 32, 1);
    scratch
        .run("train other.npz --resume moved --steps 20")
        .expect(2, &["not those that the run began on"]);
    assert_eq!(
        scratch.json("train moved.npz --resume moved --steps 20 --no-report")["steps"],
        20
    );
    assert!(scratch.text("moved/config.toml").contains("moved.npz"));
}
