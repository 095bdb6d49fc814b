//! Whole tables in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use unbraid_core::Context;

use crate::{Column, FileSource};

/// Typed columns of one length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The data.
    pub columns: Vec<Column>,
    /// The row names, which have several columns if pandas gives them several levels.
    pub index: Vec<Column>,
}

impl Frame {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        let mut all = self.columns.iter().chain(&self.index);
        all.next().map_or(0, Column::len)
    }
}

/// Frames by name.
#[derive(Clone, Debug, Default)]
pub struct Frames(BTreeMap<String, Arc<Frame>>);

impl Frames {
    /// The frames that were added to `context`.
    pub fn of(context: &Context) -> Self {
        let tables = context.tables.clone().into_iter();
        Self(
            tables
                .filter_map(|(name, table)| Some((name, table.downcast().ok()?)))
                .collect(),
        )
    }

    /// The frame that `source` names, if it names one.
    pub fn find<'a>(&self, source: &'a str) -> Option<(FileSource<'a>, &Arc<Frame>)> {
        let source = FileSource::split(source, |name| self.0.contains_key(name))?;
        Some((source, &self.0[source.path]))
    }
}
