//! Decides how each column of a training table is coded.

use unbraid_core::text::{list, printable, quote, quoted};
use unbraid_table::spelling::names;
use unbraid_table::{Cells, Column, Declared, Error, Numbers, Result, Samples, Values};

use crate::{Category, Coding, Dates, Feature, Number, RowOptions, Schema};

/// The most labels that one column keeps. The rarer ones count as missing.
const MAX_LABELS: usize = 256;

/// Text with no more labels than this is a category, however few the rows.
const FEW_LABELS: usize = 12;

/// A label with fewer rows than this could identify a person, so no model stores it.
const MIN_ROWS: usize = 5;

/// The schema of `samples`, from which it drops the columns that cannot be learned.
///
/// The numbers have no statistics yet.
pub(super) fn schema(
    samples: &mut Samples,
    options: &RowOptions,
    notes: &mut Vec<String>,
) -> Result<Schema> {
    let (mut columns, mut kept, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    for (name, cells) in std::mem::take(&mut samples.columns) {
        let cells = match cells {
            Cells::Matrix(at) if !options.is_plain && names::is_postal(&name) => {
                postal_codes(samples, &name, at).map_or(cells, Cells::Column)
            }
            cells => cells,
        };
        let coding = match &cells {
            &Cells::Matrix(at) => {
                let values = (0..samples.matrix.dim().0).map(|row| samples.matrix.get(row, at));
                check_filled(values, options).map(|()| Coding::Number(Number::default()))
            }
            Cells::Column(column) => {
                let is_asked = samples.asked_for.contains(&name);
                coding(&samples.place, column, options, is_asked, notes)?
            }
        };
        match coding {
            Ok(coding) => {
                kept.push((name.clone(), cells));
                columns.push(Feature { name, coding });
            }
            Err(reason) => dropped.push(format!("{} ({reason})", printable(&name))),
        }
    }
    samples.columns = kept;
    if !dropped.is_empty() {
        notes.push(format!("not trained on: {}", list(&dropped)));
    }
    Ok(Schema {
        columns,
        named: samples.named,
        stored_width: samples.stored_width,
        robust: !options.is_plain,
        typical_total: None,
    })
}

/// A column of the matrix as text, if it has only whole numbers.
fn postal_codes(samples: &Samples, name: &str, at: usize) -> Option<Column> {
    let spelt = |row| match samples.matrix.get(row, at) {
        value if value.is_nan() => Some(String::new()),
        value => (value.fract() == 0.0).then(|| value.to_string()),
    };
    let cells: Option<_> = (0..samples.matrix.dim().0).map(spelt).collect();
    Some(Column::new(name, Values::Text(cells?)))
}

/// A coding, or the reason why the column is left out.
type Inferred = Result<Coding, &'static str>;

/// Rejects numbers that are all missing, or so few that their mean could identify a person.
fn check_filled(
    values: impl ExactSizeIterator<Item = f64>,
    options: &RowOptions,
) -> Result<(), &'static str> {
    let least = MIN_ROWS.min(values.len().div_ceil(2));
    match values.filter(|value| !value.is_nan()).take(least).count() {
        0 => Err("no values"),
        count if count < least && options.hides_single_rows() => Err("under five values"),
        _ => Ok(()),
    }
}

/// Infers how to code a column that is not plain numbers. `is_asked` means that the user named it.
fn coding(
    place: &str,
    column: &Column,
    options: &RowOptions,
    is_asked: bool,
    notes: &mut Vec<String>,
) -> Result<Inferred> {
    let is_declared = column.declared != Declared::Nothing;
    let (distinct, filled) = column.spellings().unwrap_or_default();
    let repeats = distinct <= FEW_LABELS || 2 * distinct <= filled;
    let numbers = match column.numbers() {
        _ if is_declared => None,
        Err(readings) if distinct > FEW_LABELS || 2 * distinct > filled => {
            return Err(Error::two_readings(place, readings));
        }
        found => found
            .ok()
            .flatten()
            .map(|numbers| numbers.or_compact_dates(&column.name)),
    };
    if let Some(numbers) = numbers.as_ref().filter(|numbers| numbers.stray.is_none())
        && let Err(reason) = check_filled(numbers.values.iter().copied(), options)
    {
        return Ok(Err(reason));
    }
    let are_codes = !options.is_plain
        && numbers.as_ref().is_some_and(|all| {
            all.has_leading_zeros || names::is_postal(&column.name) && are_whole(all)
        });
    match numbers {
        _ if are_codes && !repeats => return Ok(Err("codes that seldom repeat")),
        _ if are_codes => {}
        // Measurements with a stray word would otherwise become hundreds of labels.
        Some(Numbers {
            stray: Some(row), ..
        }) if distinct > FEW_LABELS + 1 => {
            let problem = " among numbers; correct it, leave the cell empty, \
                           or name the column in --set categorical=... or --set ignore=...";
            let found = quoted(column.cell(row));
            return Err(Error::cell(place, &column.name, row, &found, problem));
        }
        Some(Numbers { stray: Some(_), .. }) => {}
        Some(numbers) if options.is_plain || !(repeats && holds_codes(column, &numbers)) => {
            let has_times = |days: &[f64]| days.iter().any(|day| day.fract().abs() > 0.0);
            let dates = numbers.dates.map(|_| {
                if has_times(&numbers.values) {
                    Dates::Times
                } else {
                    Dates::Days
                }
            });
            return Ok(Ok(Coding::Number(Number {
                dates,
                ..Number::default()
            })));
        }
        None if !is_declared && !repeats => return Ok(Err("text that seldom repeats")),
        _ => {}
    }
    category(place, column, options, is_asked, notes)
}

/// Whether a file has declared these whole numbers to be text, as it would postal codes.
fn holds_codes(column: &Column, numbers: &Numbers) -> bool {
    let is_typed = matches!(&column.values, Values::Text(text) if text.is_typed());
    is_typed && are_whole(numbers)
}

fn are_whole(numbers: &Numbers) -> bool {
    let is_whole = |value: &f64| value.is_nan() || value.fract() == 0.0;
    numbers.dates.is_none() && !numbers.is_decorated && numbers.values.iter().all(is_whole)
}

fn category(
    place: &str,
    column: &Column,
    options: &RowOptions,
    is_asked: bool,
    notes: &mut Vec<String>,
) -> Result<Inferred> {
    let (name, is_plain) = (&column.name, options.is_plain);
    let classes = column.classes(is_plain).map_err(|doubt| {
        let advice = format!("spell them alike, or keep them apart with --set categorical={name}");
        Error::two_readings(place, format!("in {}, {doubt}; {advice}", quote(name)))
    })?;
    notes.extend(classes.note(name));
    let mut counts = vec![0; classes.labels.len()];
    (classes.rows.iter().flatten()).for_each(|&class| counts[class] += 1);
    if !is_plain && !is_asked && names::is_of_people(name, &classes.labels, counts.iter().sum()) {
        return Ok(Err("names, which are taken for ids"));
    }
    let least = if options.hides_single_rows() {
        MIN_ROWS
    } else {
        1
    };
    let mut kept = Vec::from_iter((0..counts.len()).filter(|&class| counts[class] >= least));
    kept.sort_by_key(|&class| std::cmp::Reverse(counts[class]));
    kept.truncate(MAX_LABELS);
    kept.sort_unstable();
    if kept.is_empty() {
        return Ok(Err(if counts.is_empty() {
            "no values"
        } else {
            "no label has five rows"
        }));
    } else if kept.len() < counts.len() {
        notes.push(format!(
            "{} of the {} labels of {} count as missing, since a model keeps only those of {least} \
             rows or more, and {MAX_LABELS} at most",
            counts.len() - kept.len(),
            counts.len(),
            quote(name)
        ));
    }
    let labels = Vec::from_iter(kept.iter().map(|&class| classes.labels[class].clone()));
    let shares = vec![0.0; labels.len()];
    Ok(Ok(Coding::Category(Category { labels, shares })))
}

/// Notes the kind of each column, and refuses a table with nothing to learn.
pub(super) fn describe(place: &str, schema: &Schema, notes: &mut Vec<String>) -> Result<()> {
    if let Some((name, _)) = schema
        .numbers()
        .find(|(_, number)| !number.deviation.is_finite())
    {
        return Err(Error::column(
            place,
            name,
            "holds numbers too large to square; correct them, or name it in --set ignore=...",
        ));
    } else if !schema
        .columns
        .iter()
        .any(|column| column.coding.variance() > 0.0)
    {
        let advice = "give a table with a row for each sample, or a folder of pictures";
        return Err(Error::holds(
            place,
            "no column of numbers or labels that varies",
            advice,
        ));
    }
    let number =
        |(name, number): (&str, &Number)| printable(name) + number.dates.map_or("", |_| " (dates)");
    let numbers = Vec::from_iter(schema.numbers().map(number));
    let category = |(name, category): (&str, &Category)| {
        format!("{} ({})", printable(name), category.labels.len())
    };
    let categories = Vec::from_iter(schema.categories().map(category));
    let line = |kind: &str, names: &[String]| match names.len() {
        0 => None,
        count if !schema.named && categories.is_empty() => Some(format!("{kind} columns: {count}")),
        _ => Some(format!("{kind} columns: {}", list(names))),
    };
    notes.extend(
        [line("numeric", &numbers), line("categorical", &categories)]
            .into_iter()
            .flatten(),
    );
    if schema.typical_total.is_some() {
        notes.push(
            "the numbers are modelled as counts, relative to each row's total; \
             --set counts=no takes them for measurements"
                .into(),
        );
    }
    for (name, number) in schema.numbers() {
        let told = |code| {
            format!(
                "{code} in {} is taken to mean missing, and gets an indicator of its own",
                quote(name)
            )
        };
        notes.extend(number.sentinel.map(told));
    }
    Ok(())
}
