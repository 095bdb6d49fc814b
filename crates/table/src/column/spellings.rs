//! The distinct cells of a column of text, in one buffer.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use crate::threads;

/// Distinct strings, numbered in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Spellings {
    text: String,
    ends: Vec<usize>,
}

/// Finds the strings of one [`Spellings`]. It is needed only while they are being added.
#[derive(Default)]
pub(crate) struct SpellingIndex {
    /// Each string's hash and number. With the hash at hand, the table grows without reading text.
    table: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

impl Spellings {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, place: usize) -> &str {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[place]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|place| self.get(place))
    }

    /// Adds `cell` without looking for it. The caller must make sure later that it was new.
    pub fn push(&mut self, cell: &str) -> u32 {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
        (self.len() - 1) as u32
    }

    /// The number of `cell`, which is added if it is new.
    pub fn place(&mut self, cell: &str, index: &mut SpellingIndex) -> u32 {
        // The table uses both the highest and the lowest bits of a 64-bit hash.
        let widen = |hash: u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = index.hasher.hash_one(cell) as u32;
        let is_same =
            |&(other, place): &(u32, u32)| other == hash && self.get(place as usize) == cell;
        match (index.table).entry(widen(hash), is_same, |&(hash, _)| widen(hash)) {
            Entry::Occupied(known) => known.get().1,
            Entry::Vacant(slot) => slot.insert((hash, self.push(cell))).get().1,
        }
    }

    /// Whether two of the strings have one hash. If not, they all differ.
    pub fn may_repeat(&self) -> bool {
        let hasher = foldhash::quality::RandomState::default();
        let mut hashes = threads::tabulate(self.len(), |place| hasher.hash_one(self.get(place)));
        threads::sort(&mut hashes);
        hashes.windows(2).any(|pair| pair[0] == pair[1])
    }
}
