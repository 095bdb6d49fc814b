//! Reads codes, and factors if given, and prints what was read.
//!
//! `read_tables CODES [FACTORS] [--id NAME] [--group NAME] [--discrete NAME] [--continuous NAME] [--transpose]`
//!
//! `read_tables TABLE --table` reads every column in its own type. `RAYON_NUM_THREADS` sets the threads.

use std::process::ExitCode;
use std::time::Instant;

use ndarray::Array2;
use unbraid_table::{Codes, Error, Matrix, ReadOptions, read_codes, read_labelled, read_table};

fn main() -> ExitCode {
    let (mut sources, mut options) = (Vec::new(), ReadOptions::default());
    let mut is_whole = false;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--id" => options.id = arguments.next(),
            "--group" => options.group = arguments.next(),
            "--discrete" => options.discrete.extend(arguments.next()),
            "--continuous" => options.continuous.extend(arguments.next()),
            "--transpose" => options.transpose = true,
            "--table" => is_whole = true,
            _ => sources.push(argument),
        }
    }
    let (start, mut notes) = (Instant::now(), Vec::new());
    let pool = rayon::ThreadPoolBuilder::new()
        .build()
        .expect("threads start");
    let outcome = match &sources[..] {
        [table] if is_whole => pool.install(|| print_table(table, &options, &mut notes)),
        [codes] => pool
            .install(|| read_codes(codes, &options, &mut notes))
            .map(|codes| print_codes(&codes)),
        [codes, factors] => pool.install(|| print_labelled(codes, factors, &options, &mut notes)),
        _ => {
            eprintln!("give a source of codes, and optionally one of factors");
            return ExitCode::from(2);
        }
    };
    notes.iter().for_each(|note| eprintln!("note: {note}"));
    if let Err(error) = outcome {
        eprintln!("error: {error}");
        return ExitCode::from(2);
    }
    // Linux alone reports the peak here.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    eprintln!(
        "read in {:.2?}; peak memory {}",
        start.elapsed(),
        peak.map_or("unknown", str::trim)
    );
    ExitCode::SUCCESS
}

fn print_table(source: &str, options: &ReadOptions, notes: &mut Vec<String>) -> Result<(), Error> {
    let frame = read_table(source, options, notes)?;
    for column in frame.columns.iter().take(8) {
        let last = column.cell(frame.rows() - 1);
        println!(
            "{} has {} rows and ends in {last:?}",
            column.name,
            frame.rows()
        );
    }
    Ok(())
}

fn print_labelled(
    codes: &str,
    factors: &str,
    options: &ReadOptions,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let labelled = read_labelled(codes, factors, options, notes)?;
    print_codes(&labelled.codes);
    for factor in &labelled.factors {
        let first = &factor.values[..factor.values.len().min(12)];
        println!(
            "{} {:?} {:?} {first:?}",
            factor.name, factor.kind, factor.labels
        );
    }
    if let Some(groups) = labelled.groups {
        println!("groups {:?}", &groups[..groups.len().min(12)]);
    }
    Ok(())
}

fn print_codes(codes: &Codes) {
    // Weighted by row, so that a wrong order shows.
    fn sums<T: Copy + Into<f64>>(values: &Array2<T>) -> Vec<String> {
        let columns = values.columns().into_iter().take(8);
        let sums = columns.map(|column| {
            column
                .iter()
                .zip(1..)
                .map(|(&value, row)| value.into() * f64::from(row))
                .sum::<f64>()
        });
        sums.map(|sum| format!("{sum:.3e}")).collect()
    }
    let (precision, sums) = match &codes.values {
        Matrix::F32(values) => ("f32", sums(values)),
        Matrix::F64(values) => ("f64", sums(values)),
        Matrix::Sparse(_) => unreachable!("codes are dense"),
    };
    let names = codes.names.iter().flatten().take(8).collect::<Vec<_>>();
    println!(
        "{:?} {precision} {names:?} {}",
        codes.values.dim(),
        sums.join(" ")
    );
}
