//! The values of one column, or of several together, as ids.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use unbraid_core::text::{quote, quoted};
use xxhash_rust::xxh3::xxh3_128_with_seed as hash;

use crate::sheet::{Field, Loaded, Role, Sheet};
use crate::spelling::{lower_case, parse_number, unguarded};
use crate::{Column, Error, Result, Values, min_max, threads};

/// A hash of a row's id, which is 0 if it has none. At 128 bits, two ids never share one.
pub(super) type Key = u128;

pub(super) struct Ids<'a> {
    pub sheet: &'a Sheet,
    pub positions: Vec<usize>,
    pub columns: Vec<&'a Column>,
    /// Each row's key by value, where `7`, `007` and `7.0` are one id, and its key as written.
    by_value: Vec<Key>,
    as_written: Vec<Key>,
    /// Whether ids that are written differently have one value, as `0389` and `389` do.
    has_twins: bool,
    pub are_numbers: bool,
    pub are_distinct: bool,
    /// Whether the ids only count the rows from 0 or 1, and so say nothing about their order.
    pub is_counter: bool,
}

impl<'a> Ids<'a> {
    pub fn new(sheet: &'a Sheet, loaded: &'a Loaded, positions: &[usize]) -> Self {
        let columns = Vec::from_iter(positions.iter().map(|column| &loaded.columns[column]));
        let ([mut by_value, mut as_written], are_numbers) = keys_of(columns[0]);
        for column in &columns[1..] {
            for (keys, more) in [&mut by_value, &mut as_written]
                .into_iter()
                .zip(keys_of(column).0)
            {
                for (key, more) in keys.iter_mut().zip(more) {
                    *key = hash([*key, more].map(Key::to_le_bytes).as_flattened(), 3)
                        * Key::from(*key != 0 && more != 0);
                }
            }
        }
        let all_differ = |keys: &[Key]| {
            // Most columns that are not ids repeat soon, and need not be sorted whole.
            [keys.len().min(1024), keys.len()].into_iter().all(|count| {
                let mut sorted = keys[..count].to_vec();
                threads::sort(&mut sorted);
                sorted.first() != Some(&0) && sorted.windows(2).all(|pair| pair[0] != pair[1])
            })
        };
        let counts_from = |start: i128| {
            by_value
                .iter()
                .zip(start..)
                .all(|(&key, n)| key == whole(n))
        };
        let is_counter = counts_from(0) || counts_from(1);
        let differ_by_value = is_counter || all_differ(&by_value);
        let are_distinct = differ_by_value || all_differ(&as_written);
        Self {
            sheet,
            positions: positions.to_vec(),
            columns,
            by_value,
            as_written,
            has_twins: are_distinct && !differ_by_value,
            are_numbers,
            are_distinct,
            is_counter,
        }
    }

    /// The keys by which these ids are compared with `other`.
    pub fn keys(&self, other: &Self) -> &[Key] {
        match self.has_twins || other.has_twins {
            true => &self.as_written,
            false => &self.by_value,
        }
    }

    pub fn len(&self) -> usize {
        self.by_value.len()
    }

    /// The field of the first id column.
    pub fn field(&self) -> &Field {
        &self.sheet.fields[self.positions[0]]
    }

    /// The names of the columns, for a message.
    pub fn title(&self) -> String {
        format!(
            "{} of '{}'",
            quoted(self.sheet.names(&self.positions)),
            self.sheet.place
        )
    }

    /// One row's id, for a message.
    pub fn spell(&self, row: usize) -> String {
        Vec::from_iter(self.columns.iter().filter_map(|column| column.cell(row))).join("/")
    }

    /// Whether the values are amounts or fractions, which differ in every row without being ids.
    fn are_measurements(&self) -> bool {
        let numbers = || {
            self.columns[0]
                .numbers()
                .map(|numbers| numbers.filter(|n| n.dates.is_none()))
        };
        !self.field().is_declared_id() && !self.are_numbers && !matches!(numbers(), Ok(None))
    }

    /// Whether these ids may be new row numbers that are unrelated to `other`. Between two frames,
    /// only pandas' default index of integers from 0 counts as that.
    pub fn count_afresh(&self, other: &Self) -> bool {
        let are_frames = self.sheet.frame.is_some() && other.sheet.frame.is_some();
        let is_own = match (&self.columns[0].values, &other.columns[0].values) {
            (Values::Text(_), Values::Text(_)) => true,
            (Values::Integers(ours), Values::Integers(_)) => ours[0] != Some(0),
            _ => false,
        };
        self.is_counter && !(are_frames && is_own)
    }

    /// Whether the ids are consecutive whole numbers, in any order.
    pub fn fill_a_range(&self) -> bool {
        let numbers = self.columns[0].clear_numbers().filter(|_| self.are_numbers);
        let ends = numbers.map(|numbers| min_max(numbers.values.into_iter()));
        ends.is_some_and(|[low, high]| high - low + 1.0 == self.len() as f64)
    }

    /// Whether the ids identify the rows by more than their position.
    pub fn names_rows(&self) -> bool {
        self.are_distinct
            && !(self.is_counter && self.field().role == Role::Index)
            && !self.are_measurements()
    }

    /// How many of these ids `other` has too.
    pub fn shared_with(&self, other: &Self) -> usize {
        let theirs = HashSet::from_iter(other.keys(self));
        self.keys(other)
            .iter()
            .filter(|key| theirs.contains(key))
            .count()
    }

    /// Each id's row, by the keys that are compared with `other`. Refuses a repeated or missing id.
    pub fn rows_for(&self, other: &Self) -> Result<HashMap<Key, usize>> {
        let mut rows = HashMap::with_capacity_and_hasher(self.len(), Default::default());
        for (row, &key) in self.keys(other).iter().enumerate() {
            let detail = match rows.insert(key, row) {
                _ if key == 0 => format!("row {row} (counting from 0) has none"),
                Some(first) => format!(
                    "the duplicate {} is in rows {first} and {row} (counting from 0)",
                    quote(&self.spell(row))
                ),
                None => continue,
            };
            return Err(Error::Unfit(format!(
                "the ids in {} must all differ, but {detail}; correct them, name other columns \
                 with --id, or pass --id none to pair rows by position",
                self.title()
            )));
        }
        Ok(rows)
    }
}

fn whole(value: i128) -> Key {
    hash(&value.to_le_bytes(), 1)
}

fn instant(value: i128) -> Key {
    hash(&value.to_le_bytes(), 2)
}

/// Each row's keys by value and as written, and whether all are whole numbers.
fn keys_of(column: &Column) -> ([Vec<Key>; 2], bool) {
    let of_typed = |all: &[Option<i128>], key: fn(i128) -> Key| {
        let keys = threads::tabulate(all.len(), |row| all[row].map_or(0, key));
        [keys.clone(), keys]
    };
    let text = match &column.values {
        Values::Integers(all) => return (of_typed(all, whole), true),
        Values::Dates(all) => return (of_typed(all, instant), false),
        Values::Floats(..) => &column.to_text(),
        Values::Text(text) => text,
    };
    let has_words = AtomicBool::new(false);
    let keys = |place: usize| {
        let label = unguarded(text.label(place)?);
        let number = label.parse::<i128>().ok().or_else(|| {
            let may_be_number = !label.contains(char::is_alphabetic) || label.contains('+');
            let value = may_be_number.then(|| parse_number(label))??;
            (value.fract() == 0.0 && value.abs() < 1e15).then_some(value as i128)
        });
        // Reading the flag first spares the threads from all writing to it.
        if number.is_none() && !has_words.load(Relaxed) {
            has_words.store(true, Relaxed);
        }
        let is_uuid = label.len() >= 32
            && label
                .bytes()
                .all(|b| b.is_ascii_hexdigit() || b"-{}".contains(&b));
        let by_value = match number {
            Some(number) => whole(number),
            None if is_uuid => hash(
                label.to_lowercase().replace(['-', '{', '}'], "").as_bytes(),
                0,
            ),
            None => hash(lower_case(label).as_bytes(), 0),
        };
        let is_plain = number.is_some_and(|number| number.to_string() == label);
        Some(match is_plain {
            true => [by_value; 2],
            false => [by_value, hash(label.as_bytes(), 0)],
        })
    };
    let by_label = threads::tabulate(text.spellings.len(), |place| {
        keys(place).unwrap_or_default()
    });
    let are_numbers = !has_words.into_inner();
    let numbers = (!are_numbers).then(|| column.clear_numbers()).flatten();
    let spread = |which: usize| {
        let key = |row: usize| text.rows[row].map_or(0, |place| by_label[place as usize][which]);
        threads::tabulate(text.rows.len(), key)
    };
    match numbers
        .filter(|all| all.stray.is_none())
        .and_then(|all| all.dates)
    {
        Some(dates) => (of_typed(&dates, instant), false),
        None => ([0, 1].map(spread), are_numbers),
    }
}

/// The result of a join.
pub(super) struct Pairing {
    /// The id columns of each table.
    pub columns: [Vec<usize>; 2],
    /// For each row of the first table, its row in the second, if it has one.
    pub rows: Vec<Option<usize>>,
}
