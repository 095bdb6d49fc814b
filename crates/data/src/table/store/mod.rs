//! Files of named, typed arrays, whose members are laid side by side to make a table.

mod choose;
pub(super) mod hdf5;
pub(super) mod matlab;
pub(super) mod numpy;
mod out;
pub(super) mod parquet;
pub(super) mod raw;
pub(super) mod safetensors;

use std::fmt;

use super::locate::Request;
use super::sheet::{Field, Kind, Role, Sheet};
use super::sink::Sink;
use crate::Error;
use crate::error::{quote, tuple};
use crate::limits::check_table;
use crate::lookalike::DSPRITES_FACTORS;
use crate::npy::Number;
use choose::Choice;
use out::Out;
use raw::{Encoding, Take};

/// Stands for a slash that is part of a member's own name, and so opens no group.
const SLASH: &str = "\u{2215}";

/// One array, known so far by its description alone.
#[derive(Clone, Debug)]
struct Member {
    /// Its path in the file, with `/` after each group.
    name: String,
    shape: Vec<usize>,
    kind: Kind,
    role: Role,
    categorical: bool,
}

impl Member {
    fn new(name: impl Into<String>, shape: Vec<usize>, kind: Kind) -> Self {
        let name = name.into();
        let role = if matches!(&*name, "id" | "ids") && shape.len() == 1 {
            Role::Id
        } else {
            Role::Data
        };
        Self {
            name,
            shape,
            kind,
            role,
            categorical: false,
        }
    }

    fn unreadable(name: impl Into<String>, found: impl Into<String>) -> Self {
        Self::new(name, Vec::new(), Kind::Other(found.into()))
    }

    /// The group that holds it, with its final `/`, and its name in that group.
    fn split_name(&self) -> (&str, &str) {
        self.name
            .split_at(self.name.rfind('/').map_or(0, |slash| slash + 1))
    }

    fn is_table(&self) -> bool {
        self.kind.is_readable() && matches!(self.shape.len(), 1 | 2)
    }

    /// Makes each image one row. Its values keep the file's order, which no cost depends on.
    fn flatten(&mut self) {
        if self.shape.len() > 2 && self.kind.is_numeric() {
            let width = self.shape.drain(1..).fold(1, usize::saturating_mul);
            self.shape.push(width);
        }
    }

    fn width(&self) -> usize {
        self.shape
            .get(1)
            .copied()
            .filter(|_| self.kind.is_readable())
            .unwrap_or(1)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Pickled => write!(f, "{} (pickled)", quote(&self.name)),
            Kind::Other(found) => write!(f, "{} ({found})", quote(&self.name)),
            _ => write!(f, "{} {}", quote(&self.name), tuple(&self.shape)),
        }
    }
}

impl From<Number> for Kind {
    fn from(number: Number) -> Self {
        Self::Number {
            single: number.size <= if number.is_float() { 4 } else { 2 },
            whole: !number.is_float(),
        }
    }
}

trait Reader {
    /// Puts every cell of a member.
    fn read(&mut self, member: usize, out: &mut Out) -> Result<(), Error>;

    /// Compares a member's shape with the bytes that the file has for it, where that can be done.
    fn check(&self, _member: usize) -> Result<(), Error> {
        Ok(())
    }

    /// How a member is stored, if it is a dense array of numbers.
    fn encoding(&self, _member: usize) -> Result<Option<Encoding>, Error> {
        Ok(None)
    }

    /// Passes on the bytes of a member that has an encoding, in the file's order.
    fn stream(&mut self, _member: usize, _take: Take) -> Result<(), Error> {
        unreachable!("no member has an encoding")
    }

    /// The names of a matrix's columns, where the file has them.
    fn column_names(&self, _member: usize) -> Result<Option<Vec<String>>, Error> {
        Ok(None)
    }
}

/// How a file's members relate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// There is one array, and it has no name of its own.
    Single,
    /// They are the columns of one table.
    Columns,
    /// They are arrays of any shapes.
    Arrays,
}

pub(super) struct Store {
    form: Form,
    members: Vec<Member>,
    reader: Box<dyn Reader>,
}

impl Store {
    /// The table that the request names, or the one that plainly serves its purpose.
    pub fn sheet(mut self, request: Request, notes: &mut Vec<String>) -> Result<Sheet, Error> {
        let Choice {
            members,
            name,
            pattern,
            guessed,
        } = self.choose(request)?;
        if request.purpose.is_points() {
            members.iter().for_each(|&at| self.members[at].flatten());
        }
        let path = request.path;
        let place = if name.is_empty() || self.form == Form::Single {
            path.to_owned()
        } else {
            format!("{path}:{name}")
        };
        let rows = self.common_rows(&members, &place, request.file_len)?;
        // Ids and groups may lie in a column beside the members, or above them, or in AnnData's obs.
        let group = self.members[members[0]].split_name().0;
        let is_aside = |&member: &usize| {
            let other = &self.members[member];
            let beside = group.starts_with(other.split_name().0) || other.split_name().0 == "obs/";
            beside
                && other.is_table()
                && other.shape == [rows]
                && members.binary_search(&member).is_err()
        };
        let asides: Vec<usize> = (0..self.members.len())
            .filter(is_aside)
            .filter(|&member| self.reader.check(member).is_ok())
            .collect();
        let alone = members
            .iter()
            .filter(|&&member| self.members[member].role == Role::Data)
            .count()
            == 1;
        let (mut fields, mut starts) = (Vec::new(), Vec::new());
        for (&member, aside) in members
            .iter()
            .map(|member| (member, false))
            .chain(asides.iter().map(|member| (member, true)))
        {
            starts.push((member, fields.len(), self.members[member].width()));
            let names = self.field_names(member, alone && !aside)?;
            let Member {
                kind,
                role,
                categorical,
                ..
            } = &self.members[member];
            let known_classes = is_dsprites(&self.members[member]);
            fields.extend(names.into_iter().enumerate().map(|(position, name)| {
                let mut field = Field::new(name, position, kind.clone());
                field.named &=
                    *role != Role::Index && !field.name.bytes().all(|byte| byte.is_ascii_digit());
                Field {
                    role: *role,
                    categorical: *categorical || known_classes,
                    aside,
                    ..field
                }
            }));
        }
        if guessed && !name.is_empty() && self.members.len() > 1 {
            notes.push(format!(
                "'{path}': took {} for the {}",
                quote(&name),
                request.purpose.noun()
            ));
        }
        // The columns of one matrix belong together, whatever they are called.
        let is_matrix =
            members.len() == 1 && self.members[members[0]].width() > 1 && fields[0].named;
        let pattern = pattern.or_else(|| is_matrix.then(|| "*".to_owned()));
        let title = self.members[members[0]].split_name().1.to_owned();
        let unknown = (guessed && self.form == Form::Arrays).then(|| self.unknown(request));
        let (mut reader, damaged) = (self.reader, place.clone());
        let feed = Box::new(move |sink: &mut Sink| {
            for (member, first, width) in starts {
                if (first..first + width).any(|column| sink.wants(column).is_some()) {
                    let mut out = Out::new(sink, &damaged, first, [rows, width]);
                    reader.read(member, &mut out)?;
                    out.finish()?;
                }
            }
            Ok(())
        });
        let mut sheet = Sheet::new(place, &title, rows, fields, request.file_len, feed);
        sheet.pattern = pattern;
        match unknown {
            Some(unknown) if sheet.pattern.is_some() && sheet.listed().is_err() => Err(unknown),
            _ => Ok(sheet),
        }
    }

    /// The number of rows that `members` share, once each is known to be a table of sane size.
    fn common_rows(&self, members: &[usize], place: &str, file_len: u64) -> Result<usize, Error> {
        let (mut rows, mut columns) = (None, 0usize);
        for &index in members {
            let member = &self.members[index];
            let (place, shape) = (place.to_owned(), member.shape.clone());
            if members.len() == 1 {
                member.kind.check(|| place.clone())?;
            } else if !member.kind.is_readable() {
                continue;
            }
            if !member.is_table() {
                return Err(Error::Shape {
                    place,
                    shape,
                    advice: "but a table has one or two axes; save it as x.reshape(len(x), -1)",
                });
            }
            if shape.contains(&0) {
                return Err(Error::Empty { place, shape });
            }
            self.reader.check(index)?;
            if *rows.get_or_insert(shape[0]) != shape[0] {
                let detail = format!(
                    "has {} rows, unlike the members before it; name members of one length",
                    shape[0]
                );
                return Err(Error::unusable(&place, &member.name, detail));
            }
            columns = columns.saturating_add(member.width());
        }
        let rows = rows.ok_or_else(|| Error::NotNumeric {
            place: place.to_owned(),
            found: "no plain columns".to_owned(),
        })?;
        check_table(place, rows, columns, file_len)?;
        Ok(rows)
    }

    /// A name for each column of a member, unless it is a matrix that stands `alone`.
    fn field_names(&self, index: usize, alone: bool) -> Result<Vec<Option<String>>, Error> {
        let member = &self.members[index];
        let (name, width) = (member.split_name().1, member.width());
        if let Some(names) = self
            .reader
            .column_names(index)?
            .filter(|names| names.len() == width)
        {
            return Ok(names.into_iter().map(Some).collect());
        }
        Ok(if is_dsprites(member) {
            // The official file has a constant `color` column in front, which some copies leave out.
            let all = std::iter::once("color").chain(DSPRITES_FACTORS.map(|(name, _)| name));
            all.skip(6 - width)
                .map(|name| Some(name.to_owned()))
                .collect()
        } else if self.form == Form::Single || (alone && width > 1) {
            vec![None; width]
        } else if width == 1 {
            vec![Some(name.replace(SLASH, "/"))]
        } else {
            (0..width)
                .map(|column| Some(format!("{name}_{column}")))
                .collect()
        })
    }
}

fn is_dsprites(member: &Member) -> bool {
    matches!(&*member.name, "latents_classes" | "latents/classes")
        && matches!(member.width(), 5 | 6)
}
