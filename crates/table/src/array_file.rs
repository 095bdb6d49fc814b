//! Streams the raw bytes of a file's arrays, for images and other data too large for a table.

use unbraid_core::text::tuple;

use crate::format::{FileKind, Format, Opener};
use crate::formats::{identify, numpy};
use crate::limits::{count_values, most_unpacked};
use crate::sheet::{Purpose, Request, Role};
use crate::store::{Layout, Store, StoreKind};
use crate::{Error, Frames, Result};

/// One array of an [`ArrayFile`], of which no value has been read yet.
#[derive(Clone)]
pub struct ArrayInfo {
    /// Its path in the file.
    pub name: String,
    /// The source that names exactly this array.
    pub place: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Whether its declared type is an integer. MATLAB may store doubles as bytes.
    pub whole: bool,
    /// Whether it holds real numbers.
    pub numeric: bool,
    /// Whether it is rows of numbers or text.
    pub is_table: bool,
    index: usize,
}

/// An open NumPy, HDF5, MAT or safetensors file.
pub struct ArrayFile {
    /// The file's path.
    pub path: String,
    /// Its arrays, in the file's order.
    pub arrays: Vec<ArrayInfo>,
    /// The [name](Format::name) of its format.
    pub format: &'static str,
    file_len: u64,
    store: Store,
}

impl ArrayFile {
    /// Lists the arrays of the file at `path`.
    pub fn open(path: &str) -> Result<Self> {
        let mut request = Request::new(path, Purpose::Any);
        let FileKind::Readable(&Format {
            name: format,
            open: Opener::Arrays(open),
            ..
        }) = identify(&mut request)?
        else {
            return Err(FileKind::Unknown.refusal(path));
        };
        Ok(Self::new(request, format, open(request)?))
    }

    /// Like [`Self::open`], but `path` may also name an array among the `frames`.
    pub fn open_among(path: &str, frames: &Frames) -> Result<Self> {
        let Some(array) = frames.array(path) else {
            return Self::open(path);
        };
        let request = Request::new(path, Purpose::Any);
        let store = numpy::open_in_memory(request, array);
        Ok(Self::new(request, numpy::FORMAT.name, store))
    }

    fn new(request: Request, format: &'static str, store: Store) -> Self {
        let path = request.path;
        let arrays = (0..).zip(&store.members).map(|(index, member)| ArrayInfo {
            name: member.name.clone(),
            place: match store.form {
                StoreKind::Single => path.to_owned(),
                _ => format!("{path}:{}", member.name),
            },
            shape: member.shape.clone(),
            whole: member.kind.is_whole(),
            numeric: member.kind.is_numeric(),
            is_table: member.is_table(),
            index,
        });
        Self {
            path: path.to_owned(),
            arrays: arrays.collect(),
            format,
            file_len: request.file_len,
            store,
        }
    }

    /// Whether the file is a single unnamed array, as an `.npy` file is.
    pub fn is_single(&self) -> bool {
        self.store.form == StoreKind::Single
    }

    /// Whether its rows have names, as those of AnnData do.
    pub fn has_row_names(&self) -> bool {
        (self.store.members.iter()).any(|each| each.role == Role::Index)
    }

    /// Its members, as a message lists them.
    pub fn choices(&self) -> String {
        self.store.choices()
    }

    /// The member of this name. A single unnamed array never matches.
    pub fn member(&self, name: &str) -> Option<&ArrayInfo> {
        (self.arrays.iter()).find(|array| array.name == name && !self.is_single())
    }

    /// Refuses an array that holds neither numbers nor text.
    pub fn check(&self, array: &ArrayInfo) -> Result<()> {
        (self.store.members[array.index].kind).check(|| array.place.clone())
    }

    /// How `array` is stored. Fails if its shape contradicts the file's size or the limits.
    pub fn layout(&self, array: &ArrayInfo) -> Result<Layout> {
        let len = count_values(&array.place, &array.shape)?;
        self.store.reader.check(array.index)?;
        if len as u64 > most_unpacked(self.file_len) {
            let (shape, bytes) = (tuple(&array.shape), self.file_len);
            let detail = format!("it claims the shape {shape}, far more than {bytes} bytes hold");
            return Err(Error::damaged(&array.place, detail));
        }
        let found = "text, cells or a sparse matrix where real numbers are needed";
        let advice = "save a plain numeric array, such as x.astype('float32')";
        let number = self.store.reader.number(array.index)?;
        Ok(Layout {
            number: number.ok_or_else(|| Error::holds(&array.place, found, advice))?,
            column_major: self.store.members[array.index].is_by_column,
        })
    }

    /// Passes on the bytes of `array` in the file's order, for as long as `take` returns true.
    pub fn stream<E: From<Error>>(
        &mut self,
        array: &ArrayInfo,
        take: &mut dyn FnMut(&[u8]) -> Result<bool, E>,
    ) -> Result<(), E> {
        self.layout(array)?;
        let mut outcome = Ok(true);
        self.store.reader.stream(array.index, &mut |bytes| {
            outcome = take(bytes);
            Ok(matches!(outcome, Ok(true)))
        })?;
        outcome.map(drop)
    }
}
