//! Writes arrays that `numpy.load` reads.

use std::io::{self, Cursor, Seek, Write};

use ndarray::{ArrayView, Dimension};
use unbraid_core::text::tuple;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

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

/// NumPy's type string for floats in single or in double precision.
pub fn float_descr(is_single: bool) -> &'static str {
    if is_single { f32::DESCR } else { f64::DESCR }
}

/// Appends the bytes of `value` in single or in double precision.
pub fn append_float(value: f64, is_single: bool, bytes: &mut Vec<u8>) {
    match is_single {
        true => (value as f32).append_to(bytes),
        false => value.append_to(bytes),
    }
}

/// The bytes of an `.npy` file, in C order whatever the view's strides.
pub fn to_npy<T: Element, D: Dimension>(array: ArrayView<T, D>) -> Vec<u8> {
    let mut bytes = npy_header(T::DESCR, array.shape());
    bytes.reserve(array.len() * size_of::<T>());
    array.iter().for_each(|value| value.append_to(&mut bytes));
    bytes
}

/// The bytes of an `.npy` file of text, which needs no pickle. `cells` are in C order.
pub fn text_to_npy(cells: &[impl AsRef<str>], shape: &[usize]) -> Vec<u8> {
    let cells = || cells.iter().map(AsRef::as_ref);
    let width = cells().map(|cell| cell.chars().count()).fold(1, usize::max);
    let mut bytes = npy_header(&format!("<U{width}"), shape);
    for cell in cells() {
        let end = bytes.len() + 4 * width;
        cell.chars()
            .for_each(|c| u32::from(c).append_to(&mut bytes));
        bytes.resize(end, 0);
    }
    bytes
}

/// What precedes the elements of an `.npy` file in C order.
pub fn npy_header(descr: &str, shape: &[usize]) -> Vec<u8> {
    let shape = tuple(shape);
    let dictionary = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}");
    let prefix_len = MAGIC.len() + 4;
    let data_start = (prefix_len + dictionary.len() + 1).next_multiple_of(ALIGNMENT);
    let header_len = u16::try_from(data_start - prefix_len).expect("an array has few axes");

    let mut bytes = MAGIC.to_vec();
    bytes.extend([1, 0]);
    bytes.extend(header_len.to_le_bytes());
    bytes.extend(dictionary.as_bytes());
    bytes.resize(data_start - 1, b' ');
    bytes.push(b'\n');
    bytes
}

/// Writes a deflated `.npz` archive, a member at a time.
///
/// It holds no clock time, so equal members give equal bytes.
pub struct NpzWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> NpzWriter<W> {
    /// An archive with no members yet.
    pub fn new(out: W) -> Self {
        Self(ZipWriter::new(out))
    }

    /// Where to write the next member, an `.npy` file of about `len` bytes.
    pub fn start(&mut self, name: &str, len: usize) -> io::Result<&mut impl Write> {
        let options = SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Deflated)
            .compression_level((len >= 1 << 26).then_some(1))
            // Deflate can grow its input, so ZIP64 is used from 2 GiB, well below the limit of 4
            // GiB.
            .large_file(len >= 1 << 31);
        self.0.start_file(format!("{name}.npy"), options)?;
        Ok(&mut self.0)
    }

    /// Adds the last `members`, each a whole `.npy` file, and ends the archive.
    pub fn finish(mut self, members: &[(&str, Vec<u8>)]) -> io::Result<W> {
        for (name, bytes) in members {
            self.start(name, bytes.len())?.write_all(bytes)?;
        }
        Ok(self.0.finish()?)
    }
}

/// The bytes of an `.npz` archive of named [`to_npy`] results.
///
/// # Panics
///
/// If two members have the same name.
pub fn to_npz(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let archive = NpzWriter::new(Cursor::new(Vec::new())).finish(members);
    let written = archive.expect("members have distinct names, and writing to memory cannot fail");
    written.into_inner()
}
