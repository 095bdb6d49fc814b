//! A scratch folder to run commands in.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ndarray::{Array2, Array4};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use unbraid::{Context, Monitor};
use unbraid_table::write::npy::{to_npy, to_npz};
use unbraid_table::{Column, ReadOptions, read_table};

pub const UNBRAID: &str = env!("CARGO_BIN_EXE_unbraid");

/// Settings for a model whose step takes about a millisecond.
pub const TINY: &str =
    "--set method=beta-tcvae --set width=0.25 --set hidden=32 --set batch_size=16 --set latents=4";

pub struct Scratch(tempfile::TempDir);

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "no '{phrase}' in: {}",
                self.stderr
            );
        }
        self
    }
}

impl Scratch {
    /// A folder with `squares.npz`: 144 images of 16×16, with a square's position as factors.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write_squares("squares.npz", 16, 1);
        scratch
    }

    pub fn write_squares(&self, name: &str, side: usize, channels: usize) {
        let factors = Array2::from_shape_fn((144, 2), |(row, k)| [row / 12, row % 12][k] as i64);
        let images = Array4::from_shape_fn((144, side, side, channels), |(row, y, x, _)| {
            let inside =
                |at: usize, k| (0..5).contains(&((at * 16 / side) as i64 - factors[[row, k]]));
            255 * u8::from(inside(y, 0) && inside(x, 1))
        });
        let members = [
            ("images", to_npy(images.view())),
            ("factors", to_npy(factors.view())),
        ];
        self.write(name, to_npz(&members));
    }

    /// `people.csv`: `size` and `weight` follow one cause, and `team` and `score` another. Some
    /// cells are missing, `when` varies only in its late digits, and `remark` is free text.
    pub fn write_people(&self) {
        let mut text = "person_id,size,weight,team,score,when,remark\n".to_owned();
        for row in 0..600 {
            let (size, team) = (f64::from(row * 37 % 101) / 10.0, row % 3);
            let gap = |every, cell: String| {
                if row % every == 5 {
                    String::new()
                } else {
                    cell
                }
            };
            let weight = gap(17, format!("{:.1}", 50.0 + 4.0 * size));
            let name = gap(19, ["blue", "green", "red"][team as usize].into());
            let (score, when) = (10 * team + row % 2, 1_700_000_000 + row % 7);
            text += &format!("p{row},{size},{weight},{name},{score},{when},note {row}\n");
        }
        self.write("people.csv", text);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// A column of a table, as the command would read it.
    #[track_caller]
    fn column(&self, file: &str, name: &str) -> Column {
        let source = self.path(file).display().to_string();
        let table = read_table(&source, &ReadOptions::default(), &mut Vec::new()).unwrap();
        let mut columns = table.columns.into_iter();
        columns.find(|column| column.name == name).unwrap()
    }

    #[track_caller]
    pub fn cells(&self, file: &str, name: &str) -> Vec<String> {
        self.column(file, name).cells()
    }

    #[track_caller]
    pub fn numbers(&self, file: &str, name: &str) -> Vec<f64> {
        self.column(file, name).numbers().unwrap().unwrap().values
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The lines of a run's log, without their times.
    pub fn log(&self, run: &str) -> Vec<Value> {
        let line = |line| {
            let mut line: Value = serde_json::from_str(line).unwrap();
            line.as_object_mut().unwrap().remove("time").unwrap();
            line
        };
        self.text(&format!("{run}/log.jsonl"))
            .lines()
            .map(line)
            .collect()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("UNBRAID_DATA", self.path("data-home"))
            .env_remove("UNBRAID_MIRROR")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for proxy in ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"] {
            command.env_remove(proxy).env_remove(proxy.to_lowercase());
        }
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(UNBRAID);
        command.args(line.split_whitespace());
        command
    }

    /// Runs a command with all its notes. `compare` would then print another result, so it is exempt.
    pub fn run(&self, line: &str) -> Outcome {
        match line.starts_with("compare") {
            true => self.run_as_typed(line),
            false => self.run_as_typed(&format!("--verbose {line}")),
        }
    }

    pub fn run_as_typed(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).expect(0, &[]).stdout).unwrap()
    }

    /// Trains a tiny model on the squares.
    #[track_caller]
    pub fn train(&self, flags: &str) -> Value {
        self.json(&format!("train squares.npz {TINY} {flags}"))
    }

    /// Starts a tiny run that will not end by itself, and waits until it has logged some steps.
    pub fn start_endless(&self, run: &str) -> Running {
        let line = format!(
            "train squares.npz {TINY} --set lr_decay=0 --steps 1e12 --no-report --out {run}"
        );
        let running = Running(Some(self.command(&line).spawn().unwrap()));
        let log = self.path(&format!("{run}/log.jsonl"));
        wait_until(|| fs::metadata(&log).is_ok_and(|log| log.len() > 0));
        running
    }
}

/// Uniform noise of mean 0 and variance 1. A row is the same however many follow it.
pub fn noise(seed: u64, rows: usize, columns: usize) -> Array2<f64> {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_simple_fn((rows, columns), || {
        12_f64.sqrt() * (rng.random::<f64>() - 0.5)
    })
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// One thread, and an interruption at this step of training.
pub fn cut_at(step: u64) -> Context {
    struct Cut(u64, AtomicBool);
    impl Monitor for Cut {
        fn advance(&self, done: u64, losses: &[(&str, f64)]) {
            self.1.store(done >= self.0 && !losses.is_empty(), Relaxed);
        }

        fn interrupted(&self) -> bool {
            self.1.load(Relaxed)
        }
    }
    let mut context = Context::default();
    (context.threads, context.monitor) = (Some(1), Arc::new(Cut(step, false.into())));
    context
}

/// A process that is killed when a test ends, however it ends.
pub struct Running(pub Option<Child>);

#[cfg(unix)]
impl Running {
    pub fn signal(mut self, name: &str) -> Outcome {
        let child = self.0.take().unwrap();
        let kill = format!("kill -{name} {}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(
            began.elapsed() < Duration::from_secs(120),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}
