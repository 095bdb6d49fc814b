//! Writes arrays that `numpy.load` reads.

use std::io::{Cursor, Write};

use ndarray::{ArrayView, Dimension};
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::MAGIC;
use crate::error::tuple;

/// The format asks for the first element to start at a multiple of this many bytes.
const ALIGNMENT: usize = 64;

/// A number that [`to_npy`] can write.
pub trait Element: Copy {
    /// NumPy's type string.
    const DESCR: &'static str;

    /// Appends the little-endian bytes.
    fn append_to(self, bytes: &mut Vec<u8>);
}

macro_rules! elements {
    ($($type:ty => $descr:literal),*) => {$(
        impl Element for $type {
            const DESCR: &'static str = $descr;

            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
elements!(u8 => "|u1", u32 => "<u4", u64 => "<u8", i32 => "<i4", i64 => "<i8", f32 => "<f4", f64 => "<f8");

/// The bytes of an `.npy` file, in C order whatever the view's strides.
pub fn to_npy<T: Element, D: Dimension>(array: ArrayView<T, D>) -> Vec<u8> {
    let dictionary = format!(
        "{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
        T::DESCR,
        tuple(array.shape())
    );
    let prefix_len = MAGIC.len() + 4;
    let data_start = (prefix_len + dictionary.len() + 1).next_multiple_of(ALIGNMENT);
    let header_len = u16::try_from(data_start - prefix_len).expect("an array has few axes");

    let mut bytes = Vec::with_capacity(data_start + array.len() * size_of::<T>());
    bytes.extend(MAGIC);
    bytes.extend([1, 0]);
    bytes.extend(header_len.to_le_bytes());
    bytes.extend(dictionary.as_bytes());
    bytes.resize(data_start - 1, b' ');
    bytes.push(b'\n');
    array.iter().for_each(|value| value.append_to(&mut bytes));
    bytes
}

/// The bytes of a deflated `.npz` archive of named [`to_npy`] results.
///
/// It holds no clock time, so equal members give equal bytes.
///
/// # Panics
///
/// If two members have the same name.
pub fn to_npz(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let write = || -> ZipResult<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in members {
            let options = SimpleFileOptions::DEFAULT
                .compression_method(CompressionMethod::Deflated)
                // Deflate can grow its input, so ZIP64 starts well short of the 4 GiB it is for.
                .large_file(bytes.len() >= 1 << 31);
            archive.start_file(format!("{name}.npy"), options)?;
            archive.write_all(bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    };
    write().expect("members have distinct names, and writing to memory cannot fail")
}
