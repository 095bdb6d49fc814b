//! A table whose columns are known but not yet loaded, whatever its format.

use std::collections::HashSet;

use super::sink::{Loaded, Sink, Want};
use crate::Error;
use crate::error::quote;
use crate::limits::check_table;

/// What a column holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// `single` if `f32` holds every value exactly.
    Number {
        single: bool,
        whole: bool,
    },
    /// Numbers as text that could be read in two ways, which the sentence gives.
    Doubtful(String),
    /// Numbers with words among them.
    Mixed,
    Text,
    /// Pickled Python objects.
    Pickled,
    /// Anything else, described for an error message.
    Other(String),
}

impl Kind {
    /// Whether numbers are meant, though some may be spoilt.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Number { .. } | Self::Doubtful(_) | Self::Mixed)
    }

    pub fn is_readable(&self) -> bool {
        self.is_numeric() || *self == Self::Text
    }

    /// Refuses what can be read neither as numbers nor as text.
    pub fn check(&self, place: impl FnOnce() -> String) -> Result<(), Error> {
        match self {
            Self::Pickled => Err(Error::Pickled { place: place() }),
            Self::Other(found) => Err(Error::Unreadable {
                place: place(),
                found: found.clone(),
                advice: "save it as a plain array of real numbers or of text",
            }),
            _ => Ok(()),
        }
    }
}

/// What a column is for, as far as its file shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    /// A column like the others that seems to identify the rows.
    Id,
    /// Row names, which are never data.
    Index,
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    /// Its name, or else its position.
    pub name: String,
    /// Whether the name is the user's own, and so means the same in another table.
    pub named: bool,
    pub kind: Kind,
    pub role: Role,
    /// Whether the file declares the values to be classes.
    pub categorical: bool,
    /// Whether it lies beside the part that was asked for, and serves only as an id or a group.
    pub aside: bool,
}

impl Field {
    pub fn new(name: Option<String>, position: usize, kind: Kind) -> Self {
        Self {
            named: name.is_some(),
            name: name.unwrap_or_else(|| position.to_string()),
            kind,
            role: Role::Data,
            categorical: false,
            aside: false,
        }
    }

    /// Whether it is the row names, or is called what ids are called.
    pub fn is_declared_id(&self) -> bool {
        let name = self.name.to_lowercase();
        let last_word = name.rsplit(['_', '.', ' ', '-']).next().unwrap_or_default();
        self.role == Role::Index
            || matches!(last_word, "id" | "ids")
            || ["Id", "ID"]
                .iter()
                .filter_map(|id| self.name.strip_suffix(id))
                .any(|stem| stem.ends_with(char::is_lowercase))
            || matches!(&*name, "index" | "idx" | "row")
    }

    /// Whether it seems to identify rows, before its values are seen.
    pub fn is_id(&self) -> bool {
        self.role == Role::Id || self.is_declared_id()
    }

    /// The form in which to keep it. Whole-number ids go as text, since `f64` rounds long ones.
    pub fn want(&self) -> Want {
        match self.kind {
            Kind::Number { whole: true, .. } if self.is_declared_id() => Want::Text,
            Kind::Number { .. } | Kind::Doubtful(_) => Want::Numbers,
            _ => Want::Text,
        }
    }

    /// The note for a column that cannot be read and was not asked for by name.
    pub fn skipped(&self) -> String {
        format!(
            "skipped {}, which holds neither plain numbers nor text",
            quote(&self.name)
        )
    }

    /// Whether it may be a latent or a factor.
    pub fn is_data(&self) -> bool {
        !self.aside && self.role != Role::Index
    }
}

/// Passes over a file once, and puts each wanted cell in the sink.
pub(super) type Feed = Box<dyn FnOnce(&mut Sink) -> Result<(), Error>>;

pub(super) struct Sheet {
    /// The path, with the member or worksheet if there is one.
    pub place: String,
    /// What to call a lone column that has no name.
    pub title: String,
    pub rows: usize,
    pub fields: Vec<Field>,
    /// The columns that the source lists.
    pub pattern: Option<String>,
    /// Whether the matrix may have gaps, as data may and codes may not.
    pub allows_gaps: bool,
    file_len: u64,
    /// Once transposed, the row that each stored column has become.
    turned: Option<Vec<Option<usize>>>,
    feed: Option<Feed>,
}

impl Sheet {
    pub fn new(
        place: String,
        title: &str,
        rows: usize,
        mut fields: Vec<Field>,
        file_len: u64,
        feed: Feed,
    ) -> Self {
        let mut seen = HashSet::new();
        for (position, field) in fields
            .iter_mut()
            .enumerate()
            .filter(|(_, field)| field.named)
        {
            while !seen.insert(field.name.clone()) {
                field.name = format!("{}.{position}", field.name);
            }
        }
        Self {
            place,
            title: title.to_owned(),
            rows,
            fields,
            pattern: None,
            allows_gaps: false,
            file_len,
            turned: None,
            feed: Some(feed),
        }
    }

    /// The positions of the columns that may be latents or factors.
    pub fn data(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&column| self.fields[column].is_data())
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.data().count()]
    }

    pub fn names(&self, columns: &[usize]) -> Vec<String> {
        columns
            .iter()
            .map(|&column| self.fields[column].name.clone())
            .collect()
    }

    /// Swaps rows and columns.
    pub fn transpose(&mut self, notes: &mut Vec<String>) -> Result<(), Error> {
        let data: Vec<usize> = self.data().collect();
        let fields = || data.iter().map(|&column| &self.fields[column]);
        if fields().any(|field| field.named) {
            return Err(Error::Unreadable {
                place: self.place.clone(),
                found: "named columns, which --transpose would lose".to_owned(),
                advice: "save it with one row per sample",
            });
        }
        check_table(&self.place, data.len(), self.rows, self.file_len)?;
        let double = Kind::Number {
            single: false,
            whole: false,
        };
        let kind = match fields().find(|field| !matches!(field.kind, Kind::Number { .. })) {
            Some(field) => field.kind.clone(),
            None => fields().next().map_or(double, |field| field.kind.clone()),
        };
        let mut turned = vec![None; self.fields.len()];
        for (row, &column) in data.iter().enumerate() {
            turned[column] = Some(row);
        }
        self.fields = (0..self.rows)
            .map(|row| Field::new(None, row, kind.clone()))
            .collect();
        self.rows = data.len();
        self.turned = Some(turned);
        notes.push(format!(
            "'{}' is transposed to {} rows of {} columns",
            self.place,
            self.rows,
            self.fields.len()
        ));
        Ok(())
    }

    /// Reads the `latents` into one matrix, and each of the `columns` on its own.
    pub fn load(&mut self, latents: &[usize], columns: &[(usize, Want)]) -> Result<Loaded, Error> {
        let in_matrix = latents.iter().map(|&column| (column, Want::Latent));
        for (column, want) in in_matrix.chain(columns.iter().copied()) {
            let Field { name, kind, .. } = &self.fields[column];
            kind.check(|| format!("{}:{name}", self.place))?;
            if let (Kind::Doubtful(readings), Want::Latent | Want::Numbers) = (kind, want) {
                return Err(Error::TwoReadings {
                    place: self.place.clone(),
                    readings: readings.clone(),
                });
            }
        }
        check_table(
            &self.place,
            self.rows,
            latents.len() + columns.len(),
            self.file_len,
        )?;
        let turned = self.turned.take();
        let mut sink = Sink::new(self, self.file_len, turned, latents, columns)?;
        self.feed.take().expect("a sheet is loaded once")(&mut sink)?;
        sink.finish()
    }
}
