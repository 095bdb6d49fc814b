//! Lists the arrays in an `.npy` or `.npz` file and streams their bytes.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use zip::ZipArchive;
use zip::result::ZipError;

use super::header::Header;
use super::{Dtype, Number};
use crate::error::tuple;
use crate::limits::{MAX_DEFLATE_RATIO, count_values, zeroed};
use crate::{Error, Format};

/// Inflating is fastest in pieces much larger than its 32 KiB window.
const BUFFER_BYTES: usize = 1 << 18;

/// One array in a file, known so far by its header alone.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    /// The member's name, or the stem of a lone `.npy` file.
    pub name: String,
    /// The source that names exactly this array.
    pub place: String,
    pub dtype: Dtype,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// Its position in the archive.
    index: usize,
    /// Bytes that follow the header.
    data_len: u64,
}

impl Array {
    fn read(
        reader: &mut impl Read,
        len: u64,
        name: &str,
        place: String,
        index: usize,
    ) -> Result<Self, Error> {
        let header = Header::read(reader).map_err(|cause| Error::reading(&place, cause))?;
        Ok(Self {
            name: name.to_owned(),
            place,
            dtype: header.dtype,
            fortran_order: header.fortran_order,
            shape: header.shape,
            index,
            data_len: len.saturating_sub(header.len),
        })
    }

    /// The element type, if it is a real number.
    pub fn number(&self) -> Result<Number, Error> {
        match self.dtype {
            Dtype::Number(number) => Ok(number),
            _ => Err(self.not_numeric()),
        }
    }

    fn not_numeric(&self) -> Error {
        let place = self.place.clone();
        let found = match &self.dtype {
            Dtype::Object => return Error::Pickled { place },
            Dtype::Other(description) => description.clone(),
            _ => "text".to_owned(),
        };
        Error::NotNumeric { place, found }
    }

    /// The number of elements, once the header is known to agree with the file and the limits.
    pub fn checked_len(&self) -> Result<usize, Error> {
        let size = self.dtype.size().ok_or_else(|| self.not_numeric())?;
        let len = count_values(&self.place, &self.shape)?;
        let place = self.place.clone();
        let (needed, found) = (len as u64 * size as u64, self.data_len);
        let detail = format!(
            "the shape {} takes {needed} bytes, but {found} follow the header",
            tuple(&self.shape)
        );
        if found < needed {
            Err(Error::Truncated { place, detail })
        } else if found > needed {
            // NumPy would load the first array alone, and so lose rows without a word.
            let detail = format!("{detail}, as if several arrays were saved into one file");
            Err(Error::Damaged { place, detail })
        } else {
            Ok(len)
        }
    }
}

/// The shape and the values, row by row, of an `.npy` matrix that is in memory.
pub(crate) fn matrix_in(place: &str, mut bytes: &[u8]) -> Result<([usize; 2], Vec<f64>), Error> {
    let len = bytes.len() as u64;
    let array = Array::read(&mut bytes, len, "", place.to_owned(), 0)?;
    array.checked_len()?;
    let &[rows, columns] = &array.shape[..] else {
        return Err(Error::damaged(place, "it is not a matrix"));
    };
    let mut values = Vec::new();
    array.number()?.decode(bytes, &mut values);
    if array.fortran_order {
        let stored = |at: usize| values[at % columns * rows + at / columns];
        values = (0..values.len()).map(stored).collect();
    }
    Ok(([rows, columns], values))
}

/// An open `.npy` or `.npz` file with at least one array.
pub(crate) struct NumpyFile {
    container: Container,
    arrays: Vec<Array>,
}

enum Container {
    Single(File),
    Archive(ZipArchive<BufReader<File>>),
}

impl NumpyFile {
    pub fn open(path: &str) -> Result<Self, Error> {
        let failed = |cause| Error::Io {
            place: path.to_owned(),
            cause,
        };
        let found = Format::of_path(path).map_err(failed)?;
        if !matches!(found, Format::Npy | Format::Zip) {
            let place = path.to_owned();
            return Err(Error::WrongFormat { place, found });
        }
        let mut file = File::open(path).map_err(failed)?;
        let len = file.metadata().map_err(failed)?.len();
        let (arrays, container) = if found == Format::Npy {
            let name = Path::new(path).file_stem().unwrap_or_default();
            let array = Array::read(&mut file, len, &name.to_string_lossy(), path.to_owned(), 0)?;
            (vec![array], Container::Single(file))
        } else {
            let mut archive = open_archive(path, file)?;
            let arrays = list_members(path, &mut archive, len)?;
            (arrays, Container::Archive(archive))
        };
        Ok(Self { container, arrays })
    }

    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// The archive's member of this name. A lone array is not a member.
    pub fn member(&self, name: &str) -> Option<&Array> {
        match self.container {
            Container::Single(_) => None,
            Container::Archive(_) => self.arrays.iter().find(|array| array.name == name),
        }
    }

    /// Starts reading `array` from its first element, in records of `record_len` elements.
    pub fn records<'a>(
        &'a mut self,
        array: &'a Array,
        record_len: usize,
    ) -> Result<Records<'a>, Error> {
        let place = array.place.as_str();
        let len = array.checked_len()?;
        let size = (array.data_len / len as u64) as usize;
        let reader: Box<dyn Read> = match &mut self.container {
            Container::Single(file) => {
                file.rewind()
                    .map_err(|cause| Error::reading(place, cause))?;
                Box::new(file)
            }
            Container::Archive(archive) => {
                let member = archive.by_index(array.index);
                Box::new(member.map_err(|cause| zip_error(place, cause))?)
            }
        };
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
        Header::read(&mut reader).map_err(|cause| Error::reading(place, cause))?;
        Ok(Records {
            place,
            reader,
            record: zeroed(place, record_len.min(len).saturating_mul(size))?,
            bytes_left: array.data_len,
        })
    }
}

/// An array's bytes in file order, a record at a time. The last record may be short.
pub(crate) struct Records<'a> {
    place: &'a str,
    reader: BufReader<Box<dyn Read + 'a>>,
    record: Vec<u8>,
    bytes_left: u64,
}

impl Records<'_> {
    /// The next record, or `None` once all are read and the archive's checksum has matched.
    pub fn next(&mut self) -> Result<Option<&[u8]>, Error> {
        let failed = |cause| Error::reading(self.place, cause);
        if self.bytes_left == 0 {
            // A zip member compares its CRC only when a read reaches its end.
            return match self.reader.read(&mut [0]).map_err(failed)? {
                0 => Ok(None),
                _ => Err(Error::damaged(
                    self.place,
                    "it is longer than it claims to be",
                )),
            };
        }
        let len = self.bytes_left.min(self.record.len() as u64);
        let record = &mut self.record[..len as usize];
        self.reader.read_exact(record).map_err(failed)?;
        self.bytes_left -= len;
        Ok(Some(record))
    }
}

pub(crate) fn open_archive(path: &str, file: File) -> Result<ZipArchive<BufReader<File>>, Error> {
    ZipArchive::new(BufReader::new(file)).map_err(|cause| match cause {
        ZipError::InvalidArchive(_) => Error::Truncated {
            place: path.to_owned(),
            detail: "it starts as a zip archive but does not end in a valid list of members".into(),
        },
        _ => zip_error(path, cause),
    })
}

fn list_members(
    path: &str,
    archive: &mut ZipArchive<BufReader<File>>,
    file_len: u64,
) -> Result<Vec<Array>, Error> {
    let names: Vec<String> = archive
        .file_names_raw()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect();
    let mut arrays = Vec::new();
    for (index, name) in names.iter().enumerate() {
        // The Finder gives each file it zips a twin of the same extension that is not an array.
        let name = name.strip_suffix(".npy");
        let Some(name) = name.filter(|name| !name.starts_with("__MACOSX/")) else {
            continue;
        };
        let place = format!("{path}:{name}");
        let member = archive.by_index(index);
        let mut member = member.map_err(|cause| zip_error(&place, cause))?;
        let (len, packed) = (member.size(), member.compressed_size());
        if packed > file_len || len > packed.saturating_mul(MAX_DEFLATE_RATIO) {
            return Err(Error::damaged(
                &place,
                "it claims more than the archive can hold",
            ));
        }
        arrays.push(Array::read(&mut member, len, name, place, index)?);
    }
    if arrays.is_empty() {
        return Err(Error::WrongFormat {
            place: path.to_owned(),
            found: Format::of_zip_members(&names),
        });
    }
    Ok(arrays)
}

pub(crate) fn zip_error(place: &str, cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => Error::reading(place, cause),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            Error::UnsupportedArchive {
                place: place.to_owned(),
                detail: cause.to_string(),
            }
        }
        _ => Error::damaged(place, cause),
    }
}
