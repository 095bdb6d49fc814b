//! Lays the chosen members of a file side by side to make a table.

use unbraid_core::text::{quote, tuple};

use super::load::{Placed, load_members};
use super::member::{Member, SLASH, Store, StoreKind};
use crate::limits::check_table;
use crate::sheet::{Field, Request, Role, Sheet, Sink};
use crate::{Declared, Error, Result};

impl Store {
    /// The table that the request names, or else the clear default for its purpose.
    pub fn sheet(mut self, request: Request, notes: &mut Vec<String>) -> Result<Sheet> {
        let choice = self.choose(request)?;
        let (members, name) = (&choice.members, &choice.name);
        if request.purpose.is_points() {
            members.iter().for_each(|&at| self.members[at].flatten());
        }
        let path = request.path;
        let place = if name.is_empty() || self.form == StoreKind::Single {
            path.to_owned()
        } else {
            format!("{path}:{name}")
        };
        let rows = self.common_rows(members, &place, request.file_len)?;
        // Ids and groups may be in a column of the same group, of a parent group, or of AnnData's
        // obs.
        let group = self.members[members[0]].split_name().0;
        let obs = self.nearest_obs(group);
        let is_aside = |&member: &usize| {
            let (other, (place, _)) = (&self.members[member], self.members[member].split_name());
            (group.starts_with(place) || Some(place) == obs)
                && other.is_table()
                && other.shape == [rows]
                && members.binary_search(&member).is_err()
                && self.reader.check(member).is_ok()
        };
        let asides = (0..self.members.len()).filter(is_aside);
        let is_data = |member: &&usize| self.members[**member].role == Role::Data;
        let alone = members.iter().filter(is_data).count() == 1;
        let (mut fields, mut starts) = (Vec::new(), Vec::new());
        for (at, index) in members.iter().copied().chain(asides).enumerate() {
            let (member, aside) = (&self.members[index], at >= members.len());
            starts.push(Placed {
                member: index,
                columns: fields.len()..fields.len() + member.width(),
                by_column: member.is_by_column,
            });
            for (position, name) in (0..).zip(self.field_names(index, alone && !aside)?) {
                let mut field = Field::new(name, position, member.kind.clone());
                (field.role, field.declared, field.aside) = (member.role, member.declared, aside);
                field.named &= member.role != Role::Index;
                if is_dsprites(member) {
                    field.declared = Declared::Categories;
                }
                fields.push(field);
            }
        }
        if choice.guessed && !name.is_empty() && self.members.len() > 1 {
            let (name, noun) = (quote(name), request.purpose.noun());
            notes.push(format!("'{path}': took {name} for the {noun}"));
        }
        // Each modality of MuData has rows of its own, as if it were another file.
        let modality = obs.and_then(|obs| obs.strip_suffix("/obs/"));
        let modality = modality.filter(|name| name.starts_with("mod/"));
        let owner = modality.map_or_else(|| path.to_owned(), |name| format!("{path}:{name}"));
        // The columns of one matrix belong together, whatever they are called.
        let is_matrix =
            members.len() == 1 && self.members[members[0]].width() > 1 && fields[0].named;
        let pattern = (choice.pattern).or_else(|| is_matrix.then(|| "*".to_owned()));
        let title = self.members[members[0]].split_name().1.to_owned();
        let unknown =
            (choice.guessed && self.form == StoreKind::Arrays).then(|| self.unknown(request));
        let is_sparse = members.iter().any(|&at| self.members[at].is_sparse);
        let (mut reader, damaged) = (self.reader, place.clone());
        let load_cells = Box::new(move |sink: &mut Sink| {
            load_members(&mut *reader, starts, rows, &damaged, sink)
        });
        let mut sheet = Sheet::new(request, rows, fields, load_cells);
        (sheet.place, sheet.title, sheet.pattern) = (place, title, pattern);
        (sheet.path, sheet.is_sparse) = (owner, is_sparse);
        match unknown {
            Some(unknown) if sheet.pattern.is_some() && sheet.listed().is_err() => Err(unknown),
            _ => Ok(sheet),
        }
    }

    /// The `obs` of the innermost AnnData that `group` lies in, with its final `/`.
    fn nearest_obs(&self, group: &str) -> Option<&str> {
        let is_top = |top: &str| group.starts_with(top) && (top.is_empty() || top.ends_with('/'));
        let owns = |obs: &&str| obs.strip_suffix("obs/").is_some_and(is_top);
        let frames = self.members.iter().map(|member| member.split_name().0);
        frames.filter(owns).max_by_key(|obs| obs.len())
    }

    /// The number of rows that `members` share. Fails unless each is a table within the limits.
    fn common_rows(&self, members: &[usize], place: &str, file_len: u64) -> Result<usize> {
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
                let advice = "name members of one length";
                let detail = format!(
                    "has {} rows, unlike the members before it; {advice}",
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

    /// A name for each column of a member. A matrix that is read `alone` has unnamed columns.
    fn field_names(&self, index: usize, alone: bool) -> Result<Vec<Option<String>>> {
        let member = &self.members[index];
        let (name, width) = (member.split_name().1, member.width());
        if let Some(names) = self.reader.column_names(index)?
            && names.len() == width
        {
            return Ok(names.into_iter().map(Some).collect());
        }
        Ok(if is_dsprites(member) {
            // The official file has a constant `color` column in front, which some copies leave out.
            let all = ["color", "shape", "scale", "orientation", "posX", "posY"];
            Vec::from_iter(all[6 - width..].iter().map(|&name| Some(name.to_owned())))
        } else if self.form == StoreKind::Single || (alone && width > 1) {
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
