//! Tables in memory, which are read by the same code as files.

use std::any::Any;
use std::sync::Arc;

use unbraid_core::{Context, MemoryTable, Result};

use crate::{Declared, Factor, ReadOptions, Text, Values, Width};

/// Cells whose meaning is to be inferred, as that of a file's column is.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its name. A factor without one is called `factor_` and its position.
    pub name: Option<String>,
    /// Whether the cells are classes, whatever they look like.
    pub categorical: bool,
    /// What the cells are if they are `categorical`.
    classes: Declared,
    values: Values,
}

impl Column {
    /// Numbers, in which NaN marks a missing value.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self::floats(values, 64)
    }

    /// Like [`Self::numbers`], for values that were stored in 16, 32 or 64 `bits`.
    pub fn floats(values: Vec<f64>, bits: usize) -> Self {
        let width = match bits {
            16 => Width::F16,
            32 => Width::F32,
            _ => Width::F64,
        };
        Self::new(Values::Floats(values, width))
    }

    /// Whole numbers, which stay exact.
    pub fn integers(values: Vec<Option<i128>>) -> Self {
        Self::new(Values::Integers(values))
    }

    /// Nanoseconds since 1970, in UTC.
    pub fn dates(values: Vec<Option<i128>>) -> Self {
        Self::new(Values::Dates(values))
    }

    /// Text, in which the empty string marks a missing value.
    pub fn text(cells: Vec<String>) -> Self {
        Self::new(Values::Text(cells.into_iter().collect()))
    }

    /// Classes, given as each row's index into `labels`.
    pub fn categories(labels: &[String], rows: Vec<Option<usize>>, is_ordered: bool) -> Self {
        Self {
            categorical: true,
            classes: Declared::classes(is_ordered),
            ..Self::new(Values::Text(Text::new(labels, rows.into_iter())))
        }
    }

    fn new(values: Values) -> Self {
        Self {
            name: None,
            categorical: false,
            classes: Declared::Categories,
            values,
        }
    }

    fn typed(self) -> crate::Column {
        crate::Column {
            name: self.name.unwrap_or_default(),
            values: self.values,
            declared: if self.categorical {
                self.classes
            } else {
                Declared::Nothing
            },
        }
    }
}

/// A table in memory. Once it is [added](Context::add_table) to a context, a source can name it.
///
/// ```
/// # use unbraid_core::Context;
/// # use unbraid_table::{Factor, ReadOptions, memory::{Column, Frame}};
/// let mut shape = Column::text(["box", "ball", "box"].map(String::from).into());
/// shape.name = Some("shape".into());
/// let mut context = Context::default();
/// context.add_table("labels", Frame::new(vec![shape], Vec::new()));
/// let factors = Factor::read_all("labels", &ReadOptions::default(), &context)?;
/// assert_eq!(factors[0].values(), [1.0, 0.0, 1.0]);
/// # Ok::<(), unbraid_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Frame(crate::Frame);

impl MemoryTable for Frame {
    fn erase(self) -> Arc<dyn Any + Send + Sync> {
        Arc::new(self.0)
    }
}

impl Frame {
    /// The `index` names the rows, as in pandas. It may have no columns.
    pub fn new(columns: Vec<Column>, index: Vec<Column>) -> Self {
        let [columns, index] =
            [columns, index].map(|all| all.into_iter().map(Column::typed).collect());
        Self(crate::Frame { columns, index })
    }

    /// Joins frames on their indexes. Each comes with its name in messages.
    ///
    /// If that is ambiguous, an `id` of `index` forces the join, and `none` pairs rows by position.
    pub fn gather(
        mut frames: Vec<(String, Self)>,
        id: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        if frames.len() == 1 {
            return Ok(frames.remove(0).1);
        }
        let frames = Vec::from_iter(frames.into_iter().map(|(name, frame)| (name, frame.0)));
        let mut options = ReadOptions::of(context)?;
        options.id = id
            .filter(|id| ["index", "none"].contains(id))
            .map(String::from);
        crate::read_noting(context, &mut Vec::new(), |notes| {
            crate::gather(frames, &options, notes)
        })
        .map(Self)
    }
}

impl Factor {
    /// Like [`Self::read_all`], for columns in memory. Constant columns and ids are left out.
    pub fn infer_all(
        columns: Vec<Column>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Vec<Self>> {
        let (source, context) = as_source(columns, context);
        Self::read_all(source, options, &context)
    }
}

/// A source that names the `columns` of factors, and a context in which it can be read.
pub fn as_source(columns: Vec<Column>, context: &Context) -> (&'static str, Context) {
    let (source, mut context) = ("<factors>", context.clone());
    context.add_table(source, Frame::new(columns, Vec::new()));
    (source, context)
}
