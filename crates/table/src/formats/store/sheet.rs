//! Lays the chosen members of a file side by side to make a table.

use super::choose::Choice;
use super::member::{Form, Member, SLASH, Store};
use super::out::Out;
use crate::limits::check_table;
use crate::message::{quote, tuple};
use crate::sheet::{Field, Request, Role, Sheet, Sink};
use crate::{Declared, Error};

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
            let member = &self.members[member];
            fields.extend(names.into_iter().enumerate().map(|(position, name)| {
                let mut field = Field::new(name, position, member.kind.clone());
                (field.role, field.declared, field.aside) = (member.role, member.declared, aside);
                field.named &= member.role != Role::Index;
                if is_dsprites(member) {
                    field.declared = Declared::Categories;
                }
                field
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
                if (first..first + width).any(|column| sink.is_for_matrix(column).is_some()) {
                    let mut out = Out::new(sink, &damaged, first, [rows, width]);
                    reader.read(member, &mut out)?;
                    out.finish()?;
                }
            }
            Ok(())
        });
        let mut sheet = Sheet::new(request, rows, fields, feed);
        (sheet.place, sheet.title, sheet.pattern) = (place, title, pattern);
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
            let shape = &member.shape;
            if members.len() == 1 {
                member.kind.check(|| place.to_owned())?;
            } else if !member.kind.is_readable() {
                continue;
            }
            if !member.is_table() {
                return Err(Error::Unfit(format!(
                    "'{place}' has the shape {}, but a table has one or two axes; \
                     save it as x.reshape(len(x), -1)",
                    tuple(shape)
                )));
            } else if shape.contains(&0) {
                return Err(Error::empty(place, shape));
            }
            self.reader.check(index)?;
            if *rows.get_or_insert(shape[0]) != shape[0] {
                let detail = format!(
                    "has {} rows, unlike the members before it; name members of one length",
                    shape[0]
                );
                return Err(Error::column(place, &member.name, &detail));
            }
            columns = columns.saturating_add(member.width());
        }
        let advice = "save plain arrays of numbers or text";
        let rows = rows.ok_or_else(|| Error::holds(place, "no plain columns", advice))?;
        check_table(place, [rows, columns], file_len)?;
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
            let all = ["color", "shape", "scale", "orientation", "posX", "posY"];
            Vec::from_iter(all[6 - width..].iter().map(|&name| Some(name.to_owned())))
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
