//! UCI Adult as published: no header, `?` for missing values, and a test file with its own quirks.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use unbraid_core::text::quote;

use super::memory;
use crate::format::{Format, Opener, Sign};
use crate::sheet::{Request, Sheet};
use crate::{Column, Declared, Error, Frame, Result, Values};

pub(super) const FORMAT: Format = Format {
    name: "adult",
    description: "the UCI Adult data",
    signs: &[Sign::Path(is_adult)],
    open: Opener::Table(open),
};

/// Each column's name, and whether it holds numbers.
const COLUMNS: [(&str, bool); 15] = [
    ("age", true),
    ("workclass", false),
    ("fnlwgt", true),
    ("education", false),
    ("education-num", true),
    ("marital-status", false),
    ("occupation", false),
    ("relationship", false),
    ("race", false),
    ("sex", false),
    ("capital-gain", true),
    ("capital-loss", true),
    ("hours-per-week", true),
    ("native-country", false),
    ("income", false),
];

const SPLITS: [(&str, &str); 2] = [("train", "adult.data"), ("test", "adult.test")];

/// Sixteen times the larger of the published files.
const MAX_BYTES: u64 = 64 << 20;

/// Enough to hold a comment and the first row.
const PEEK_BYTES: u64 = 512;

/// Whether `path` is one of the two files, a folder that holds them, or their archive.
pub fn is_adult(path: &str) -> bool {
    !texts(Path::new(path), PEEK_BYTES).is_empty()
}

/// Opens Adult. The source's part may be `train`, `test`, columns, or a split and columns.
fn open(request: Request, notes: &mut Vec<String>) -> Result<Sheet> {
    let mut texts = texts(Path::new(request.path), MAX_BYTES);
    let (mut place, part) = (request.path.to_owned(), request.part.unwrap_or_default());
    let (first, rest) = part.split_once(':').unwrap_or((part, ""));
    let mut pattern = part;
    if let Some((split, file)) = SPLITS.iter().find(|(split, _)| *split == first) {
        texts.retain(|(name, _)| name == file);
        (place, pattern) = (format!("{place}:{split}"), rest);
        if texts.is_empty() {
            return Err(Error::damaged(&place, format!("{file} is not in it")));
        }
    }
    let mut rows = Vec::new();
    for (name, text) in &texts {
        if text.len() as u64 == MAX_BYTES {
            return Err(Error::damaged(&place, "it is far larger than Adult"));
        }
        for (line, text) in lines(text) {
            let detail = || format!("{} in {name} is not a row of Adult", quote(text));
            rows.push(cells(text).ok_or_else(|| Error::line(&place, line, &detail()))?);
        }
    }
    let names = Vec::from_iter(texts.iter().map(|(name, _)| &**name));
    notes.push(format!("read as UCI Adult: {}", names.join(" and ")));

    let column = |(at, &(name, is_number)): (usize, &(&str, bool))| {
        let cells = rows.iter().map(|row| row[at].trim_matches('?'));
        match is_number {
            true => Column::new(
                name,
                Values::Integers(cells.map(|n| n.parse().ok()).collect()),
            ),
            false => Column {
                declared: Declared::Categories,
                ..Column::new(name, Values::Text(cells.collect()))
            },
        }
    };
    let (columns, index) = (COLUMNS.iter().enumerate().map(column).collect(), Vec::new());
    let mut sheet = memory::open(request, Arc::new(Frame { columns, index }))?;
    (sheet.place, sheet.frame) = (place, None);
    sheet.pattern = (!pattern.is_empty()).then(|| pattern.to_owned());
    Ok(sheet)
}

/// The name and the first `limit` bytes of each Adult file at `path`.
fn texts(path: &Path, limit: u64) -> Vec<(String, String)> {
    let text = |name: &str, file: &mut dyn Read| {
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        cells(lines(&text).next()?.1)?;
        Some((name.to_owned(), text))
    };
    // Opening a pipe that has no writer would block for ever.
    let open = |path: &Path| path.is_file().then(|| File::open(path).ok())?;
    let plain = |path: &Path| text(&path.file_name()?.to_string_lossy(), &mut open(path)?);
    let zipped = |path: &Path| {
        let mut archive = zip::ZipArchive::new(open(path)?).ok()?;
        let member = |(_, name): &(&str, &str)| text(name, &mut archive.by_name(name).ok()?);
        Some(SPLITS.iter().filter_map(member).collect())
    };
    let (files, archive) = match path.is_dir() {
        true => (
            SPLITS.map(|(_, name)| path.join(name)).into(),
            path.join("adult.zip"),
        ),
        false => (vec![path.to_owned()], path.to_owned()),
    };
    let texts = Vec::from_iter(files.iter().filter_map(|file| plain(file)));
    match texts.is_empty() {
        true => zipped(&archive).unwrap_or_default(),
        false => texts,
    }
}

/// The lines that are neither blank nor comments, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let numbered = (1..).zip(text.lines().map(str::trim));
    numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('|'))
}

fn cells(line: &str) -> Option<[&str; 15]> {
    let cells = Vec::from_iter(line.trim_end_matches('.').split(',').map(str::trim));
    let cells: [&str; 15] = cells.try_into().ok()?;
    let fits = |(cell, (_, is_number)): (&&str, (&str, bool))| {
        *cell == "?" || cell.parse::<u32>().is_ok() == is_number
    };
    (matches!(cells[14], "<=50K" | ">50K") && cells.iter().zip(COLUMNS).all(fits)).then_some(cells)
}
