//! Checks the counts in each page before the `parquet` crate allocates by them.
//!
//! A failed allocation aborts the program, which no guard can catch.

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

pub(super) struct Checked {
    pub pages: Box<dyn PageReader>,
    pub descriptor: ColumnDescPtr,
    /// How many of the values that the column chunk claims have not been seen yet.
    pub values_left: usize,
}

impl Checked {
    fn check(&mut self, page: &Page) -> Option<()> {
        let count = page.num_values() as usize;
        if page.is_dictionary_page() {
            return (count <= page.buffer().len()).then_some(());
        }
        self.values_left = self.values_left.checked_sub(count)?;
        // These encodings of text start with one or two lists of lengths, each with its own count.
        let lists = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Some(()),
        };
        let mut bytes = self.after_levels(page)?;
        (0..lists).try_for_each(|_| match bytes {
            [] => Some(()),
            _ => skip_deltas(&mut bytes, count as u64),
        })
    }

    fn after_levels<'a>(&self, page: &'a Page) -> Option<&'a [u8]> {
        let mut bytes = &page.buffer()[..];
        match *page {
            Page::DataPageV2 {
                def_levels_byte_len,
                rep_levels_byte_len,
                ..
            } => bytes.get(def_levels_byte_len as usize + rep_levels_byte_len as usize..),
            Page::DataPage {
                def_level_encoding,
                rep_level_encoding,
                ..
            } => {
                let levels = [
                    (self.descriptor.max_rep_level(), rep_level_encoding),
                    (self.descriptor.max_def_level(), def_level_encoding),
                ];
                for (_, encoding) in levels.into_iter().filter(|&(most, _)| most > 0) {
                    let (length, rest) = bytes
                        .split_first_chunk()
                        .filter(|_| encoding == Encoding::RLE)?;
                    bytes = rest.get(u32::from_le_bytes(*length) as usize..)?;
                }
                Some(bytes)
            }
            Page::DictionaryPage { .. } => None,
        }
    }
}

pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|&byte| byte < 0x80)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

/// Moves past a delta-packed list of at most `most` integers.
fn skip_deltas(bytes: &mut &[u8], most: u64) -> Option<()> {
    let [block, parts, count, _first] = [(); 4].map(|()| varint(bytes));
    let (parts, count) = (parts?, count.filter(|&count| count <= most)?);
    let per_part = block?.checked_div(parts).filter(|&len| len > 0)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least = varint(bytes)?;
        for &width in bytes.split_off(..usize::try_from(parts).ok()?)? {
            if left > 0 {
                let packed = usize::try_from(per_part.checked_mul(width.into())? / 8).ok()?;
                *bytes = bytes.get(packed..).unwrap_or_default();
                left = left.saturating_sub(per_part);
            }
        }
    }
    Some(())
}

impl Iterator for Checked {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Checked {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
            Some(page) if self.check(&page).is_none() => Err(ParquetError::General(
                "a page claims more values than it can hold".to_owned(),
            )),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
