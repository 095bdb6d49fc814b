//! The members of a store as streams of stored bytes, for arrays too large to be tables.

use std::fs;
use std::io::Read;

pub(crate) use super::matlab::dense::matlab_array_in;
use super::{Form, Store, hdf5, matlab, numpy, safetensors};
use crate::error::tuple;
use crate::limits::{count_values, most_unpacked};
use crate::npy::Number;
use crate::table::locate::{Purpose, Request};
use crate::table::sheet::{Kind, Role};
use crate::{Error, Format};

/// Elements or bytes passed on at a time. Every element's size divides it.
pub(super) const BLOCK: usize = 1 << 20;
/// Members that are the images even when others have the shape of images too.
const IMAGE_MEMBERS: [&str; 2] = ["images", "imgs"];

/// Takes the bytes of some whole elements, and says whether more are wanted.
pub(crate) type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<bool, Error>;

/// How a dense array lies in its file.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub number: Number,
    /// Whether the first axis changes fastest.
    pub column_major: bool,
}

/// One array, known by its description alone.
#[derive(Clone)]
pub(crate) struct ArrayInfo {
    pub name: String,
    /// The source that names exactly this array.
    pub place: String,
    pub shape: Vec<usize>,
    /// Whether its declared type is an integer. MATLAB may store doubles as bytes.
    pub whole: bool,
    pub numeric: bool,
    /// Whether it is rows of numbers or text.
    pub is_table: bool,
    index: usize,
}

/// An open NumPy, HDF5, MAT or safetensors file.
pub(crate) struct ArrayFile {
    pub path: String,
    pub format: Format,
    pub arrays: Vec<ArrayInfo>,
    file_len: u64,
    store: Store,
}

impl ArrayFile {
    pub fn open(path: &str, format: Format) -> Result<Self, Error> {
        let metadata = fs::metadata(path).map_err(|cause| Error::reading(path, cause))?;
        let request = Request {
            path,
            part: None,
            file_len: metadata.len(),
            purpose: Purpose::Any,
            expected_rows: None,
        };
        let store = match format {
            Format::Hdf5 => hdf5::open(request),
            Format::Matlab => matlab::open(request),
            Format::Safetensors => safetensors::open(request),
            _ => numpy::open(request),
        }?;
        let members = store.members.iter().enumerate();
        let arrays = members.map(|(index, member)| ArrayInfo {
            name: member.name.clone(),
            place: match store.form {
                Form::Single => path.to_owned(),
                _ => format!("{path}:{}", member.name),
            },
            shape: member.shape.clone(),
            whole: matches!(member.kind, Kind::Number { whole: true, .. }),
            numeric: member.kind.is_numeric(),
            is_table: member.is_table(),
            index,
        });
        Ok(Self {
            path: path.to_owned(),
            format,
            arrays: arrays.collect(),
            file_len: metadata.len(),
            store,
        })
    }

    /// The member of this name. A lone array is not a member.
    pub fn member(&self, name: &str) -> Option<&ArrayInfo> {
        let mut arrays = self.arrays.iter();
        arrays.find(|array| array.name == name && self.store.form != Form::Single)
    }

    /// The array that `part` names, or else the one that plainly holds the images.
    pub fn images(&self, part: Option<&str>) -> Result<ArrayInfo, Error> {
        let place = self.path.clone();
        let fits = |array: &&ArrayInfo| array.numeric && array.shape.len() >= 3;
        let fitting: Vec<&ArrayInfo> = self.arrays.iter().filter(fits).collect();
        let choices = self.store.members.iter().map(ToString::to_string).collect();
        let chosen = match part {
            Some(part) => {
                let name = part.trim_matches('/');
                let group = format!("{name}/");
                let is_table = fitting.is_empty()
                    || part.contains([',', '*', ':'])
                    || (self.arrays.iter()).any(|array| array.name.starts_with(&group));
                let part = part.to_owned();
                match (self.member(name)).or_else(|| self.member(name.strip_suffix(".npy")?)) {
                    Some(array) => array,
                    None if is_table => return Err(Error::NotImages { place }),
                    None if self.store.form == Form::Single => {
                        return Err(Error::NoMembers { place, part });
                    }
                    None => {
                        return Err(Error::UnknownMember {
                            place,
                            part,
                            choices,
                        });
                    }
                }
            }
            None => {
                let usual = IMAGE_MEMBERS.map(|name| self.member(name).filter(fits));
                let annotated = (self.store.members.iter()).any(|each| each.role == Role::Index);
                match (&self.arrays[..], usual[0].or(usual[1]), &fitting[..]) {
                    _ if annotated => return Err(Error::NotImages { place }),
                    ([array], _, _) | (_, Some(array), _) | (_, _, &[array]) => array,
                    (_, _, []) => return Err(Error::NotImages { place }),
                    _ => {
                        return Err(Error::AmbiguousMember {
                            place,
                            wanted: "images",
                            choices,
                        });
                    }
                }
            }
        };
        let kind = &self.store.members[chosen.index].kind;
        kind.check(|| chosen.place.clone())?;
        match chosen.shape.len() {
            0..3 => Err(Error::NotImages { place }),
            _ => Ok(chosen.clone()),
        }
    }

    /// How `array` is stored, once its shape is known to agree with the file and the limits.
    pub fn encoding(&self, array: &ArrayInfo) -> Result<Encoding, Error> {
        let len = count_values(&array.place, &array.shape)?;
        self.store.reader.check(array.index)?;
        if len as u64 > most_unpacked(self.file_len) {
            let (shape, bytes) = (tuple(&array.shape), self.file_len);
            let detail = format!("it claims the shape {shape}, far more than {bytes} bytes hold");
            return Err(Error::damaged(&array.place, detail));
        }
        let encoding = self.store.reader.encoding(array.index)?;
        encoding.ok_or_else(|| Error::NotNumeric {
            place: array.place.clone(),
            found: "text, cells or a sparse matrix".to_owned(),
        })
    }

    /// Passes on the bytes of `array` in the file's order.
    pub fn stream(&mut self, array: &ArrayInfo, take: Take) -> Result<(), Error> {
        self.encoding(array)?;
        self.store.reader.stream(array.index, take)
    }

    /// The columns of a matrix.
    pub fn columns(&mut self, array: &ArrayInfo) -> Result<Vec<Vec<f64>>, Error> {
        let encoding = self.encoding(array)?;
        let (rows, width) = (array.shape[0], array.shape[1]);
        let (mut columns, mut values, mut at) = (vec![Vec::new(); width], Vec::new(), 0);
        self.stream(array, &mut |bytes| {
            values.clear();
            encoding.number.decode(bytes, &mut values);
            for &value in &values {
                columns[if encoding.column_major {
                    at / rows
                } else {
                    at % width
                }]
                .push(value);
                at += 1;
            }
            Ok(true)
        })?;
        Ok(columns)
    }
}

/// Passes on the next `len` bytes of `reader`. Returns whether all were wanted.
pub(super) fn pump(
    place: &str,
    reader: &mut impl Read,
    len: u64,
    take: Take,
) -> Result<bool, Error> {
    let mut buffer = vec![0; len.min(BLOCK as u64) as usize];
    for start in (0..len).step_by(BLOCK) {
        let bytes = &mut buffer[..(len - start).min(BLOCK as u64) as usize];
        (reader.read_exact(bytes)).map_err(|cause| Error::reading(place, cause))?;
        if !take(bytes)? {
            return Ok(false);
        }
    }
    Ok(true)
}
