//! What is scored: codes and their factors, from memory or from files.

use unbraid_core::{Context, Error, Result};
use unbraid_table::memory::Column;
use unbraid_table::{ReadOptions, Rows, read_codes, read_factors, read_labelled};

use crate::{Codes, Factor};

/// Codes beside their factors.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table<'a> {
    /// The codes.
    pub codes: Codes<'a>,
    /// The factors. With none, only the unsupervised scores are defined.
    pub factors: Vec<Factor>,
    /// A number for each row. Rows with the same one stay on one side of every split.
    pub groups: Option<Vec<usize>>,
    /// What results call the latents; by default `z0`, `z1` and so on.
    pub latent_names: Option<Vec<String>>,
    /// What was inferred in reading the files. The scores' notes begin with these.
    pub notes: Vec<String>,
}

impl<'a> Table<'a> {
    /// A table with no groups and no names for its latents.
    pub fn new(codes: impl Into<Codes<'a>>, factors: Vec<Factor>) -> Self {
        Self {
            codes: codes.into(),
            factors,
            groups: None,
            latent_names: None,
            notes: Vec::new(),
        }
    }

    /// Adds the factors that [`Factor::infer_all`] finds, and the notes on them.
    pub fn add_factors(
        &mut self,
        columns: Vec<Column>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<()> {
        let (source, context) = unbraid_table::as_source(columns, context);
        self.read_factors(source, None, options, &context)
    }

    /// Adds the factors and the groups that the table at `source` has for these codes.
    ///
    /// `ids` is a source with a row for each code, to join on. Without it, the codes have no ids.
    pub fn read_factors(
        &mut self,
        source: &str,
        ids: Option<&str>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<()> {
        let rows = ids.map_or(Rows::Count(self.codes.rows(), "rows of codes"), Rows::Table);
        let options = options.in_context(context)?;
        let read = |notes: &mut _| read_factors(source, rows, &options, notes);
        let labels =
            context.install(|| unbraid_table::read_noting(context, &mut self.notes, read))?;
        self.factors.extend(labels.factors);
        self.groups = labels.groups.or(self.groups.take());
        Ok(())
    }

    /// Reads sources, each `PATH` or `PATH:PART`, in any supported format.
    ///
    /// Every inference is sent to the monitor as a note, even if reading then fails.
    pub fn read(
        codes: &str,
        factors: Option<&str>,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Self> {
        if options.group.is_some() && factors.is_none() {
            return Err(Error::Setting(
                "--group needs FACTORS, even if only unsupervised scores are asked for".into(),
            ));
        }
        let (options, mut notes) = (options.in_context(context)?, Vec::new());
        let read = |notes: &mut _| match factors {
            Some(factors) => read_labelled(codes, factors, &options, notes)
                .map(|all| (all.codes, all.factors, all.groups)),
            None => read_codes(codes, &options, notes).map(|codes| (codes, Vec::new(), None)),
        };
        let (codes, factors, groups) =
            context.install(|| unbraid_table::read_noting(context, &mut notes, read))?;
        Ok(Self {
            codes: Codes::read(codes.values),
            factors,
            groups,
            latent_names: codes.names,
            notes,
        })
    }
}
