//! LZF, the fast compression that h5py and AnnData offer beside gzip.

use hdf5_reader::error::{Error, Result};
use hdf5_reader::messages::filter_pipeline::FilterDescription;

/// The number under which HDF5 knows the filter.
pub(super) const FILTER: u16 = 32000;

/// Three bytes unpack to at most 264, so the output needs no limit of its own.
pub(super) fn unpack(_: &FilterDescription, packed: &[u8], _: usize) -> Result<Vec<u8>> {
    expand(packed).ok_or_else(|| Error::InvalidData("a chunk is not valid LZF".to_owned()))
}

fn expand(mut packed: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    while let Some(&control) = packed.split_off_first() {
        let (mut length, low) = (usize::from(control >> 5), usize::from(control & 31));
        if length == 0 {
            out.extend_from_slice(packed.split_off(..low + 1)?);
            continue;
        }
        if length == 7 {
            length += usize::from(*packed.split_off_first()?);
        }
        let distance = (low << 8) + usize::from(*packed.split_off_first()?) + 1;
        let start = out.len().checked_sub(distance)?;
        // A copy may run into its own output, so it goes byte by byte.
        for at in start..start + length + 2 {
            out.push(out[at]);
        }
    }
    Some(out)
}
