//! Numbers the cells of a column of text as they arrive.
//!
//! Looking a cell up among millions misses the cache, and only one thread can do it. So a column
//! whose first cells all differ, as ids do, is filled without looking. Its cells are checked for
//! repeats now and then, by a sort that threads share.

use super::spellings::SpellingIndex;
use super::values::Text;
use crate::spelling::tidy;

/// The cells that are looked up before a column may be taken for ids.
const TRIAL_CELLS: usize = 1 << 14;
/// A column grows by this factor between two checks, which bounds the repeats that it can hold.
const CHECK_FACTOR: usize = 8;

/// The state of one [`Text`] that is being filled.
#[derive(Default)]
pub(crate) struct TextBuilder {
    index: SpellingIndex,
    /// The number of filled cells so far.
    cells: usize,
    /// While cells are not looked up, the number of cells at which they are next checked.
    next_check: Option<usize>,
}

impl TextBuilder {
    /// The index of `cell` among the spellings of `text`, or `None` if it is empty.
    ///
    /// The indices in `text.rows` may change during this call.
    pub fn place(&mut self, text: &mut Text, cell: &str) -> Option<u32> {
        let cell = Some(tidy(cell)).filter(|cell| !cell.is_empty())?;
        if self.cells == TRIAL_CELLS && text.spellings.len() == self.cells {
            self.next_check = Some(CHECK_FACTOR * self.cells);
        } else if self.next_check == Some(self.cells) {
            self.next_check = Some(CHECK_FACTOR * self.cells);
            self.merge_repeats(text);
        }
        self.cells += 1;
        Some(match self.next_check {
            Some(_) => text.spellings.push(&cell),
            None => text.spellings.place(&cell, &mut self.index),
        })
    }

    /// Makes the spellings of `text` distinct. This must be called after the last cell.
    pub fn merge_repeats(&mut self, text: &mut Text) {
        if self.next_check.is_none() || !text.spellings.may_repeat() {
            return;
        }
        (self.next_check, self.index) = (None, SpellingIndex::default());
        let unchecked = std::mem::take(&mut text.spellings);
        let place = |cell| text.spellings.place(cell, &mut self.index);
        let places = Vec::from_iter(unchecked.iter().map(place));
        (text.rows.iter_mut().flatten()).for_each(|place| *place = places[*place as usize]);
    }
}
