//! Writes a biased task, so that the fair methods can be tried offline.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ndarray::{ArrayView2, ArrayView4};
use serde::Serialize;
use unbraid_core::suggest::unknown;
use unbraid_core::{Context, Error, FORMAT, Result, files};
use unbraid_data::OpenOptions;
use unbraid_data::biased::{self, Bias, Samples};
use unbraid_run::data::open::open;
use unbraid_table::write::csv;
use unbraid_table::write::npy::to_npy;

const SPLITS: [&str; 2] = ["train", "test"];
const ROWS: [usize; 2] = [8, 250_000];

/// What [`sample`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Embeddings of width 32, with `label` and `group`.
    Synthetic,
    /// Images with `shape`, a square or an ellipse, and `side`, left or right.
    Sprites,
    /// Images with `digit`, below 5 or not, and `colour`, red or green.
    Digits,
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = ["synthetic", "sprites", "digits"];
        let found = names.iter().position(|known| *known == name);
        let found = found.map(|at| [Self::Synthetic, Self::Sprites, Self::Digits][at]);
        found.ok_or_else(|| Error::Setting(unknown("task", name, names.into_iter())))
    }
}

/// How [`sample`] draws.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SampleOptions {
    /// How often the attribute agrees with the label in training; 0.9 by default. The test set is
    /// balanced.
    pub bias: f64,
    /// The share of samples whose label is wrong; 0 by default.
    pub label_noise: f64,
    /// The number of training rows; 20,000 by default.
    pub rows: usize,
    /// The number of test rows; 8,000 by default.
    pub test_rows: usize,
    /// Grey images of digits to colour, such as `mnist`, in place of drawn ones.
    pub from: Option<String>,
    /// The seed.
    pub seed: u64,
}

impl Default for SampleOptions {
    fn default() -> Self {
        Self {
            bias: 0.9,
            label_noise: 0.0,
            rows: 20_000,
            test_rows: 8_000,
            from: None,
            seed: 0,
        }
    }
}

/// What [`sample`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sampled {
    format: u64,
    /// The training samples, and their labels.
    #[serde(serialize_with = "files::all_lossy")]
    pub train: [PathBuf; 2],
    /// The test samples, and their labels.
    #[serde(serialize_with = "files::all_lossy")]
    pub test: [PathBuf; 2],
    /// The label's column.
    pub target: &'static str,
    /// The attribute's column.
    pub sensitive: &'static str,
}

/// Writes `train.npy`, `train.csv`, `test.npy` and `test.csv` into the new folder `out`.
pub fn sample(
    task: Task,
    out: impl AsRef<Path>,
    options: &SampleOptions,
    context: &Context,
) -> Result<Sampled> {
    let (out, bias) = (out.as_ref(), options.checked()?);
    let task = unbraid_run::pool::install(context, || match (task, &options.from) {
        (Task::Digits, Some(source)) => {
            let data = open(source, OpenOptions::default(), context)?.dataset;
            biased::coloured(&bias, source, &*data)
        }
        (_, Some(_)) => Err(Error::Setting("--from is for digits; leave it out".into())),
        (Task::Digits, None) => Ok(biased::drawn_digits(&bias)),
        (Task::Sprites, None) => Ok(biased::sprites(&bias)),
        (Task::Synthetic, None) => Ok(biased::synthetic(&bias)),
    })?;
    let paths = |folder: &Path, split: usize| {
        ["npy", "csv"].map(|extension| folder.join(SPLITS[split]).with_extension(extension))
    };
    files::write_folder(out, |folder| {
        (0..2).try_for_each(|split| write(&task, split, paths(folder, split)))
    })?;
    Ok(Sampled {
        format: FORMAT,
        train: paths(out, 0),
        test: paths(out, 1),
        target: task.columns[0].0,
        sensitive: task.columns[1].0,
    })
}

impl SampleOptions {
    fn checked(&self) -> Result<Bias> {
        let [least, most] = ROWS.map(|rows| rows as f64);
        let ranges = [
            ("--bias", self.bias, 0.0, 1.0),
            ("--label-noise", self.label_noise, 0.0, 0.5),
            ("--rows", self.rows as f64, least, most),
            ("--test-rows", self.test_rows as f64, least, most),
        ];
        let outside = |&(_, value, low, high): &(_, f64, f64, f64)| !(low..=high).contains(&value);
        if let Some((flag, value, low, high)) = ranges.into_iter().find(outside) {
            let message = format!("{flag} must be from {low} to {high}, not {value}");
            return Err(Error::Setting(message));
        }
        Ok(Bias {
            agreement: self.bias,
            label_noise: self.label_noise,
            rows: [self.rows, self.test_rows],
            seed: self.seed,
        })
    }
}

fn write(task: &biased::Task, split: usize, [samples, labels]: [PathBuf; 2]) -> io::Result<()> {
    let rows = &task.labels[split];
    let array = match &task.samples[split] {
        Samples::Images(shape, pixels) => {
            let shape = (rows.len(), shape.height, shape.width, shape.channels);
            ArrayView4::from_shape(shape, pixels).map(to_npy)
        }
        Samples::Embeddings(width, values) => {
            ArrayView2::from_shape((rows.len(), *width), values).map(to_npy)
        }
    };
    fs::write(samples, array.expect("a sample for each row"))?;
    let mut file = BufWriter::new(File::create(labels)?);
    csv::write_line(&mut file, None, task.columns.map(|(name, _)| name))?;
    for row in rows {
        csv::write_line(&mut file, None, [0, 1].map(|k| task.columns[k].1[row[k]]))?;
    }
    file.flush()
}
