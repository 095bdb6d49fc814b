//! Data sets whose samples are the rows of a table, such as records or embeddings.

mod cells;
mod counts;
mod infer;
mod scaling;
mod statistics;

use std::any::Any;
use std::sync::{Arc, OnceLock};

use unbraid_table::{Column, Error, Features, Frame, ModelColumns, Result, Samples};
use xxhash_rust::xxh3::Xxh3;

use crate::factors::FactorTable;
use crate::{Coding, Counts, Dataset, FactorInfo, Feature, Form, Number, RowOptions, Schema};
use cells::Table;
pub use scaling::Scaling;

/// A table's cells, which are coded as each row is asked for.
#[derive(Clone)]
pub struct RowSet {
    schema: Arc<Schema>,
    scaling: Scaling,
    /// The number of labels in each of the schema's categorical columns.
    widths: Vec<usize>,
    counts: Option<Counts>,
    table: Arc<Table>,
    factors: Arc<FactorTable>,
    options: RowOptions,
    /// The hash of the samples, which is computed on first use.
    hash: Arc<OnceLock<u64>>,
}

impl RowSet {
    /// Codes the table that `reader` returns for the features that `options` ask for.
    pub fn read(
        reader: impl FnOnce(&Features, &mut Vec<String>) -> Result<Samples>,
        options: &RowOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let is_plain =
            |column: &Feature| matches!(column.coding, Coding::Number(Number { dates: None, .. }));
        let features = match &options.like {
            Some(schema) => Features::Known(ModelColumns {
                columns: schema
                    .columns
                    .iter()
                    .map(|c| (&*c.name, is_plain(c)))
                    .collect(),
                named: schema.named,
                stored_width: schema.stored_width,
                reads_whole: options.reads_whole,
            }),
            None => Features::New {
                ignore: options.ignore.as_deref(),
                categorical: options.categorical.as_deref(),
            },
        };
        let mut samples = reader(&features, notes)?;
        let factors = Arc::new(FactorTable::new(std::mem::take(&mut samples.factors)));
        let (schema, table) = match &options.like {
            Some(schema) => (schema.clone(), Table::new(samples, schema, notes)?),
            None => {
                let mut schema = infer::schema(&mut samples, options, notes)?;
                let table = Table::new(samples, &schema, &mut Vec::new())?;
                let rows = Vec::from_iter(0..table.rows());
                let are_counts = counts::are_counts(&schema, &table, options.counts)?;
                // The real total comes with the other statistics.
                schema.typical_total = are_counts.then_some(1.0);
                statistics::measure(&mut schema, &table, &rows, options.shared_scale);
                if schema.robust && !are_counts && statistics::find_sentinels(&mut schema, &table) {
                    statistics::measure(&mut schema, &table, &rows, options.shared_scale);
                }
                infer::describe(&table.samples.place, &schema, notes)?;
                (Arc::new(schema), table)
            }
        };
        let set = Self {
            scaling: Scaling::of(&schema),
            widths: schema
                .categories()
                .map(|(_, all)| all.labels.len())
                .collect(),
            counts: Counts::of(&schema),
            schema,
            table: Arc::new(table),
            factors,
            options: options.clone(),
            hash: Arc::default(),
        };
        set.scan(notes)?;
        Ok(set)
    }

    /// The same table, with the statistics of the training `rows` alone, for a new model.
    ///
    /// `None` if its statistics are a trained model's, or are to come from all rows.
    /// With `keeps_tails`, the model may decode values beyond the range of nearly all those rows.
    pub fn fitted_to(&self, rows: &[usize], keeps_tails: bool) -> Option<Self> {
        let mut schema = Some((*self.schema).clone())
            .filter(|schema| schema.robust && self.options.like.is_none())?;
        statistics::measure(&mut schema, &self.table, rows, self.options.shared_scale);
        if self.counts.is_none() {
            statistics::round_ranges(&mut schema, &self.table, rows, keeps_tails);
        }
        Some(Self {
            counts: Counts::of(&schema),
            scaling: Scaling::of(&schema),
            schema: Arc::new(schema),
            ..self.clone()
        })
    }

    /// How its columns are coded.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// How its numbers are coded, if they are counts.
    pub fn counts(&self) -> Option<&Counts> {
        self.counts.as_ref()
    }

    /// The columns that a model sees, in the types that they were read as.
    pub fn columns(&self) -> Vec<Column> {
        self.table.columns(&self.schema)
    }

    /// For each column, the model's labels as this table spells them, such as `male` for `Male`.
    pub fn spellings(&self) -> Vec<Vec<String>> {
        self.table.spellings(&self.schema)
    }

    /// The table as it was read.
    pub fn source(&self) -> &Samples {
        &self.table.samples
    }

    /// The ids and the index on which the rows can be joined.
    pub fn keys(&self) -> &Frame {
        &self.table.samples.keys
    }

    /// The columns that the factors were read from, with a cell for each sample.
    pub fn factor_columns(&self) -> &[Column] {
        &self.table.samples.factor_columns
    }

    /// A row's numbers and classes before any scaling. NaN marks a missing value.
    pub fn cells(&self, row: usize) -> Vec<f64> {
        let mut cells = self.raw_cells(row);
        // Every NaN and every zero gets the same bits, so that equal cells hash alike.
        for cell in &mut cells {
            *cell = if cell.is_nan() { f64::NAN } else { *cell + 0.0 };
        }
        cells
    }

    fn raw_cells(&self, row: usize) -> Vec<f64> {
        let mut cells = vec![0.0; self.schema.columns.len()];
        let (numbers, classes) = cells.split_at_mut(self.scaling.len());
        self.table.write_numbers(row, 0, numbers);
        for (cell, all) in classes.iter_mut().zip(&self.table.classes) {
            *cell = all[row].map_or(f64::NAN, f64::from);
        }
        cells
    }

    /// Writes the sample of a row that has these [cells](Self::cells).
    pub fn write_cells(&self, cells: &[f64], out: &mut [f32]) {
        let (values, classes) = cells.split_at(self.scaling.len());
        match &self.counts {
            Some(counts) => counts.write(values, out),
            None => self.scaling.write(values, out),
        }
        let mut rest = &mut out[values.len()..];
        for (&width, &class) in self.widths.iter().zip(classes) {
            let block = rest.split_off_mut(..width).expect("a whole sample");
            block.fill(if class.is_nan() { f32::NAN } else { 0.0 });
            if !class.is_nan() {
                block[class as usize] = 1.0;
            }
        }
        for (block, (slot, number)) in rest.chunks_exact_mut(2).zip(&self.scaling.flagged) {
            let is_code = number.is_sentinel(values[*slot]);
            block.copy_from_slice(&[f32::from(!is_code), f32::from(is_code)]);
        }
    }

    /// The value of a row in the numeric column `slot`, before any scaling. NaN marks a missing one.
    pub fn number(&self, row: usize, slot: usize) -> f64 {
        self.table.number(row, slot)
    }

    fn hash(&self) -> u64 {
        let (mut hasher, mut sample) = (Xxh3::new(), vec![0.0; self.schema.values()]);
        for row in 0..self.len() {
            // A robust schema's scales depend on the rows that are held out, and its fingerprint must not.
            if self.schema.robust {
                let cells = self.cells(row).into_iter().map(f64::to_le_bytes);
                hasher.update(Vec::from_iter(cells).as_flattened());
            } else {
                self.write_sample(row, &mut sample);
                let values = sample.iter().map(|value| value.to_le_bytes());
                hasher.update(Vec::from_iter(values).as_flattened());
            }
        }
        hasher.digest()
    }

    /// Passes over the samples once: counts the incomplete ones, and refuses infinities.
    fn scan(&self, notes: &mut Vec<String>) -> Result<()> {
        let mut sample = vec![0.0; self.schema.values()];
        let (mut incomplete, rows) = (0, self.len());
        for row in 0..rows {
            if self.counts.is_some() {
                counts::check(&self.schema, &self.table, row)?;
            }
            self.write_sample(row, &mut sample);
            if !sample
                .iter()
                .fold(true, |all, value| all & value.is_finite())
            {
                if let Some(slot) = sample.iter().position(|value| value.is_infinite()) {
                    let (name, _) = self.schema.numbers().nth(slot).expect("a number's slot");
                    let found = format!("{:e}", self.table.number(row, slot));
                    let advice = "; replace the value, or leave the cell empty";
                    let place = &self.table.samples.place;
                    return Err(Error::cell(place, name, row, &found, advice));
                }
                incomplete += 1;
            }
        }
        if incomplete > 0 {
            notes.push(format!(
                "{incomplete} of the {rows} rows have missing values; their other cells are used"
            ));
        }
        Ok(())
    }
}

impl Dataset for RowSet {
    fn len(&self) -> usize {
        self.table.rows()
    }

    fn form(&self) -> Form {
        Form::Row(self.schema.clone())
    }

    fn write_sample(&self, row: usize, out: &mut [f32]) {
        self.write_cells(&self.raw_cells(row), out);
    }

    fn ids(&self) -> Option<&[String]> {
        self.table.samples.ids.as_deref()
    }

    fn factors(&self) -> &[FactorInfo] {
        self.factors.factors()
    }

    fn factor_value(&self, row: usize, factor: usize) -> f64 {
        self.factors.value(row, factor)
    }

    fn fingerprint(&self) -> String {
        let hash = self.hash.get_or_init(|| self.hash());
        format!("{}x{}-{hash:016x}", self.len(), self.schema.values())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

impl dyn Dataset + '_ {
    /// The table, if the samples are its rows.
    pub fn table(&self) -> Option<&RowSet> {
        self.as_any()?.downcast_ref()
    }
}

/// Whether `fingerprint` is that of a table, which begins with its rows and values, as in `150x4-`.
pub fn is_fingerprint_of_table(fingerprint: &str) -> bool {
    let shape = fingerprint
        .split_once('-')
        .and_then(|(shape, _)| shape.split_once('x'));
    shape.is_some_and(|(rows, values)| {
        [rows, values]
            .iter()
            .all(|size| size.parse::<u64>().is_ok())
    })
}
