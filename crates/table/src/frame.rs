//! Whole tables and arrays in memory.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use unbraid_core::{Context, MemoryTable};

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

/// A NumPy array in memory, which is read as an `.npy` file with the same values would be.
#[derive(Debug)]
pub struct NumpyArray {
    /// NumPy's code for the type of its elements, such as `<f4`.
    pub dtype: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Its elements, with the last axis changing fastest.
    pub bytes: Vec<u8>,
}

impl MemoryTable for NumpyArray {
    fn erase(self) -> Arc<dyn Any + Send + Sync> {
        Arc::new(self)
    }
}

/// The frames and arrays in memory, by name.
#[derive(Clone, Debug, Default)]
pub struct Frames(BTreeMap<String, Arc<dyn Any + Send + Sync>>);

impl Frames {
    /// The frames and arrays that were added to `context`.
    pub fn of(context: &Context) -> Self {
        Self(context.tables.clone())
    }

    /// Splits `source`, if it names a frame or an array.
    pub(crate) fn locate<'a>(&self, source: &'a str) -> Option<FileSource<'a>> {
        FileSource::split(source, |name| self.0.contains_key(name))
    }

    /// The frame that `source` names, if it names one.
    pub fn find(&self, source: &str) -> Option<Arc<Frame>> {
        self.0[self.locate(source)?.path].clone().downcast().ok()
    }

    /// The array of this name, if there is one.
    pub fn array(&self, name: &str) -> Option<Arc<NumpyArray>> {
        self.0.get(name)?.clone().downcast().ok()
    }
}
