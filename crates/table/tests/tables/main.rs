//! The table reader, on files as libraries and people write them.

mod columns;
#[path = "../common/mod.rs"]
mod common;
mod damage;
mod faults;
mod joins;
mod layouts;
mod parquet;
mod round_trip;
mod samples;
mod spelling;
mod text;
mod threads;

use unbraid_core::FactorKind;
use unbraid_table::{Error, Factor, Labelled, ReadOptions, read_labelled};

use common::{Scratch, assert_mentions};

/// What reading gave, and its notes as one text.
struct Outcome {
    result: Result<Labelled, Error>,
    notes: String,
}

impl Outcome {
    #[track_caller]
    fn read(&self) -> &Labelled {
        self.result
            .as_ref()
            .unwrap_or_else(|error| panic!("{error}\n{}", self.notes))
    }

    #[track_caller]
    fn noted(&self, phrase: &str) -> &Labelled {
        let read = self.read();
        assert_mentions(&self.notes, phrase);
        read
    }

    #[track_caller]
    fn refused(&self, phrases: &[&str]) {
        let Err(error) = &self.result else {
            panic!("accepted, with the notes: {}", self.notes)
        };
        phrases
            .iter()
            .for_each(|phrase| assert_mentions(error, phrase));
    }
}

/// Options from flags such as `--id cell --transpose`.
fn options(flags: &str) -> ReadOptions {
    let (mut options, mut words) = (
        ReadOptions::default(),
        flags.split_whitespace().map(str::to_owned),
    );
    while let Some(flag) = words.next() {
        match &*flag {
            "--id" => options.id = words.next(),
            "--group" => options.group = words.next(),
            "--discrete" => options.discrete.extend(words.next()),
            "--continuous" => options.continuous.extend(words.next()),
            "--encoding" => {
                options.encoding = unbraid_table::Encoding::named(words.next().as_deref()).unwrap()
            }
            "--transpose" => options.transpose = true,
            _ => panic!("no flag {flag}"),
        }
    }
    options
}

fn read_sources(codes: &str, factors: &str, flags: &str) -> Outcome {
    let mut notes = Vec::new();
    let result = read_labelled(codes, factors, &options(flags), &mut notes);
    Outcome {
        result,
        notes: notes.join("\n"),
    }
}

/// Reads two files that have these contents.
fn read_files(codes: impl AsRef<[u8]>, factors: impl AsRef<[u8]>, flags: &str) -> Outcome {
    let scratch = Scratch::new();
    read_sources(
        &scratch.write("codes", codes),
        &scratch.write("factors", factors),
        flags,
    )
}

/// The codes, row after row.
fn numbers(read: &Labelled) -> Vec<f64> {
    read.codes.values.clone().into_f64().into_iter().collect()
}

/// A factor as `name=value value ...`, with labels for text, `_` for a missing value and `~` if continuous.
fn spelled(factor: &Factor) -> String {
    let spell = |&value: &f64| match factor.kind {
        _ if value.is_nan() => "_".to_owned(),
        FactorKind::Nominal => factor.labels[value as usize].clone(),
        _ => value.to_string(),
    };
    let sign = if factor.kind == FactorKind::Continuous {
        '~'
    } else {
        '='
    };
    format!(
        "{}{sign}{}",
        factor.name,
        factor
            .values
            .iter()
            .map(spell)
            .collect::<Vec<_>>()
            .join(" ")
    )
}

fn factors(read: &Labelled) -> Vec<String> {
    read.factors.iter().map(spelled).collect()
}
