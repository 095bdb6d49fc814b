//! The header of an `.npy` file: a Python dictionary with three fixed keys.
//!
//! It is read here rather than by a general parser so that its length is bounded before anything
//! is allocated, and so that the header of a type we skip is never an obstacle.

use std::io::{self, Read};

use super::{Dtype, MAGIC};
use crate::limits::MAX_HEADER_BYTES;

#[derive(Debug, PartialEq)]
pub(super) struct Header {
    pub dtype: Dtype,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// Bytes before the first element.
    pub len: u64,
}

impl Header {
    pub fn read(reader: &mut impl Read) -> io::Result<Self> {
        let mut start = [0; 8];
        reader.read_exact(&mut start)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some(_) => return Err(invalid("its .npy version is not 1, 2 or 3")),
            None => return Err(invalid("it does not start as an .npy array does")),
        };
        let mut length = [0; 4];
        reader.read_exact(&mut length[..length_bytes])?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_HEADER_BYTES {
            return Err(invalid("its header claims to be over 1 MiB long"));
        }
        let mut text = vec![0; length];
        reader.read_exact(&mut text)?;
        let len = (start.len() + length_bytes + length) as u64;
        Self::parse(&String::from_utf8_lossy(&text), len)
            .ok_or_else(|| invalid("its header does not give a type, an order and a shape"))
    }

    fn parse(text: &str, len: u64) -> Option<Self> {
        let text = text.replace(char::is_whitespace, "").replace('"', "'");
        let after = |key: &str| Some(text.split_once(key)?.1);

        let descr = after("'descr':")?;
        let dtype = if descr.starts_with('[') {
            Dtype::Other("records with named fields".to_owned())
        } else {
            Dtype::parse(descr.strip_prefix('\'')?.split_once('\'')?.0)
        };
        let fortran_order = match after("'fortran_order':")?.split([',', '}']).next()? {
            "True" => true,
            "False" => false,
            _ => return None,
        };
        let sizes = after("'shape':(")?.split_once(')')?.0;
        let shape = sizes
            .split_terminator(',')
            // Python 2 wrote long integers as `64L`.
            .map(|size| size.trim_end_matches('L').parse().ok())
            .collect::<Option<_>>()?;
        Some(Self {
            dtype,
            fortran_order,
            shape,
            len,
        })
    }
}

fn invalid(detail: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_dialects_of_other_writers() {
        let expected = Header {
            dtype: Dtype::parse("<f4"),
            fortran_order: true,
            shape: vec![3, 64],
            len: 0,
        };
        for text in [
            "{'descr': '<f4', 'fortran_order': True, 'shape': (3L, 64L), }",
            r#"{"shape":(3,64,),"descr":"<f4","fortran_order":True}"#,
        ] {
            assert_eq!(Header::parse(text, 0).as_ref(), Some(&expected), "{text}");
        }
    }

    #[test]
    fn a_field_called_shape_is_not_the_shape() {
        let text = "{'descr': [('shape', '<i8', (2,))], 'fortran_order': False, 'shape': (7,), }";
        assert_eq!(Header::parse(text, 0).unwrap().shape, [7]);
    }
}
