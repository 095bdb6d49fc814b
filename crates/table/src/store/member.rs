//! The arrays in a file, and the trait by which a format reads them.

use std::fmt;

use unbraid_core::text::{quote, tuple};

use super::sink::{MemberSink, Take};
use crate::sheet::{Kind, Role};
use crate::spelling::names::split_path;
use crate::{Declared, Number, Result};

/// Replaces a slash in a member's own name, where it must not be read as separating groups.
pub(crate) const SLASH: &str = "\u{2215}";

/// The description of one array in a file.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// Its path in the file, with `/` after each group.
    pub name: String,
    pub shape: Vec<usize>,
    pub kind: Kind,
    pub role: Role,
    pub declared: Declared,
    /// Whether its first axis changes fastest in the file.
    pub is_by_column: bool,
    /// Whether the file stores only the cells that are not zero.
    pub is_sparse: bool,
}

impl Member {
    pub fn new(name: impl Into<String>, shape: Vec<usize>, kind: Kind) -> Self {
        let name = name.into();
        let is_id = matches!(&*name, "id" | "ids") && shape.len() == 1;
        Self {
            name,
            shape,
            kind,
            role: if is_id { Role::LikelyId } else { Role::Data },
            declared: Declared::Nothing,
            is_by_column: false,
            is_sparse: false,
        }
    }

    pub fn by_column(mut self, is_by_column: bool) -> Self {
        self.is_by_column = is_by_column;
        self
    }

    pub fn sparse(mut self, is_sparse: bool) -> Self {
        self.is_sparse = is_sparse;
        self
    }

    pub fn unreadable(name: impl Into<String>, found: impl Into<String>) -> Self {
        Self::new(name, Vec::new(), Kind::Other(found.into()))
    }

    /// The group that holds it, with its final `/`, and its name in that group.
    pub fn split_name(&self) -> (&str, &str) {
        split_path(&self.name)
    }

    pub fn is_table(&self) -> bool {
        self.kind.is_readable() && matches!(self.shape.len(), 1 | 2)
    }

    /// Flattens each image to one row. The values keep the file's order, which no distance depends
    /// on.
    pub fn flatten(&mut self) {
        if self.shape.len() > 2 && self.kind.is_numeric() {
            let width = self.shape.drain(1..).fold(1, usize::saturating_mul);
            self.shape.push(width);
        }
    }

    pub fn width(&self) -> usize {
        let width = self.shape.get(1).filter(|_| self.kind.is_readable());
        width.copied().unwrap_or(1)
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

pub(crate) trait MemberReader {
    /// Stores every cell of a member in `out`.
    fn read(&mut self, member: usize, out: &mut MemberSink) -> Result<()>;

    /// The same reader, if several threads may read members at once.
    fn shared(&self) -> Option<&dyn SharedReader> {
        None
    }

    /// Compares a member's shape with the bytes that the file has for it, where that can be done.
    fn check(&self, _member: usize) -> Result<()> {
        Ok(())
    }

    /// The stored type of a member, if it is a dense array of numbers.
    fn number(&self, _member: usize) -> Result<Option<Number>> {
        Ok(None)
    }

    /// Passes on the bytes of a dense array of numbers, in the file's order.
    fn stream(&mut self, _member: usize, _take: Take) -> Result<()> {
        unreachable!("no member is a dense array")
    }

    /// The names of a matrix's columns, where the file has them.
    fn column_names(&self, _member: usize) -> Result<Option<Vec<String>>> {
        Ok(None)
    }
}

/// A reader that needs no state of its own to read a member.
pub(crate) trait SharedReader: Sync {
    /// As [`MemberReader::read`].
    fn read_shared(&self, member: usize, out: &mut MemberSink) -> Result<()>;
}

/// How the members of a file relate to each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StoreKind {
    /// There is one array, and it has no name of its own.
    Single,
    /// The members are the columns of one table.
    Columns,
    /// The members are arrays of any shapes.
    Arrays,
}

pub(crate) struct Store {
    pub form: StoreKind,
    pub members: Vec<Member>,
    pub reader: Box<dyn MemberReader>,
}

impl Store {
    pub fn new(form: StoreKind, members: Vec<Member>, reader: impl MemberReader + 'static) -> Self {
        let reader = Box::new(reader);
        Self {
            form,
            members,
            reader,
        }
    }
}
