//! How an encoder sees the missing values of a table, which a batch holds as NaN.

use burn::prelude::*;
use unbraid_data::Form;

use crate::engine::{Values, indices, is_on_cpu};
use crate::onnx::{Type, Value, beside};

/// The slots of the numbers that may be missing. The encoder gets an extra input for each, which is
/// 1 where the number is missing.
pub(crate) struct MissingValues(Vec<usize>);

impl MissingValues {
    /// `None` for images.
    pub fn of(form: &Form) -> Option<Self> {
        let Form::Row(schema) = form else { return None };
        let numbers = schema.numbers().enumerate();
        let slots = numbers.filter_map(|(slot, (_, number))| number.has_missing.then_some(slot));
        Some(Self(slots.collect()))
    }

    /// The number of extra inputs.
    pub fn flags(&self) -> usize {
        self.0.len()
    }

    /// Replaces each missing value by 0, and appends the extra inputs. Zero is a standardised
    /// number's mean, and in a category's slots it means no label.
    pub fn fill(&self, rows: &Tensor<2>) -> Tensor<2> {
        let has_nan = || (Values::of(rows).iter()).fold(false, |any, x| any | x.is_nan());
        if self.0.is_empty() && is_on_cpu(rows) && !has_nan() {
            return rows.clone();
        }
        let missing = rows.clone().is_nan();
        let filled = rows.clone().mask_fill(missing.clone(), 0);
        if self.0.is_empty() {
            return filled;
        }
        let slots = indices(self.0.iter().copied(), [self.0.len()], &rows.device());
        Tensor::cat(vec![filled, missing.float().select(1, slots)], 1)
    }

    /// Adds [`Self::fill`] to an ONNX graph.
    pub fn export_fill<'g>(&self, rows: Value<'g>) -> Value<'g> {
        let missing = rows.test("IsNaN", &[]);
        let filled = missing.choose(rows.scalar(0.0), rows);
        if self.0.is_empty() {
            return filled;
        }
        let slots = rows.graph.indices(self.0.iter().map(|&slot| slot as i64));
        beside(&[filled, missing.cast(Type::F32).along("Gather", &[slots], 1)])
    }
}
