//! Safetensors files of `f32` arrays, with a record of ours in the header.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::io::Write;
use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use unbraid_core::{Error, Result, STORED_FORMAT, files};
use unbraid_learn::{Array, Arrays};

/// The header's only metadata key. Several keys would be written in random order, so the file's
/// bytes would vary.
const KEY: &str = "unbraid";

/// The record's key for the checksum of the arrays and of the rest of the record. Format 1 has none.
const CHECKSUM: &str = "crc32c";

#[derive(Serialize)]
struct Versioned<'a, R> {
    format: u64,
    #[serde(flatten)]
    record: &'a R,
}

/// Writes the `arrays`, with `record` and a checksum in the header.
pub fn write<'a>(
    path: &Path,
    record: &impl Serialize,
    arrays: impl Iterator<Item = (String, &'a Array)>,
) -> Result<()> {
    let record = Versioned {
        format: STORED_FORMAT,
        record,
    };
    // Round-trip the record through text, so that the checksum covers exactly the values that a
    // reader will parse.
    let record = serde_json::to_string(&record).expect("a record is plain data");
    let mut record: Value = serde_json::from_str(&record).expect("it was just written");
    let arrays = BTreeMap::from_iter(arrays);
    record[CHECKSUM] = checksum(&record, arrays.iter().map(|(name, &array)| (name, array))).into();
    // The arrays go straight to the file, since a copy of them all would be training's peak memory.
    let mut end = 0;
    let infos = arrays.iter().map(|(name, array)| {
        let start = end;
        end += size_of_val(&array.values[..]);
        let info = TensorInfo {
            dtype: Dtype::F32,
            shape: array.shape.clone(),
            data_offsets: (start, end),
        };
        (name.clone(), info)
    });
    let record = HashMap::from([(KEY.into(), record.to_string())]);
    let header = Metadata::new(Some(record), infos.collect()).expect("each array has its shape");
    let mut header = serde_json::to_vec(&header).expect("a header is plain data");
    header.resize(header.len().next_multiple_of(8), b' ');
    files::write_with(path, |file| {
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        (arrays.values()).try_for_each(|array| file.write_all(bytemuck::cast_slice(&array.values)))
    })
}

/// Reads the record and the arrays, and verifies the checksum. `remedy` says what to do if the file
/// is damaged.
pub fn read<R: DeserializeOwned>(path: &Path, remedy: &str) -> Result<(R, Arrays)> {
    let damaged = |detail: &str| Error::Damaged {
        path: path.to_owned(),
        detail: format!("{detail}; {remedy}"),
    };
    let malformed = |error| match error {
        SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => {
            damaged("it is cut off")
        }
        SafeTensorError::HeaderTooSmall => damaged("it is empty or cut off"),
        _ => damaged("it is not a safetensors file"),
    };
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    let (_, header) = SafeTensors::read_metadata(&bytes).map_err(malformed)?;
    let record = header
        .metadata()
        .as_ref()
        .and_then(|metadata| metadata.get(KEY));
    let record: Option<Value> = record.and_then(|text| serde_json::from_str(text).ok());
    let record = record.filter(Value::is_object);
    let mut record = record.ok_or_else(|| damaged("unbraid did not write it"))?;
    if let Some(format) = record["format"]
        .as_u64()
        .filter(|&format| format > STORED_FORMAT)
    {
        let path = path.to_owned();
        return Err(Error::NewerFormat { path, format });
    }

    let mut arrays = Arrays::new();
    for (name, view) in SafeTensors::deserialize(&bytes).map_err(malformed)?.iter() {
        let values: Vec<f32> = view
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
        if view.dtype() != Dtype::F32 || !values.iter().all(|value| value.is_finite()) {
            return Err(damaged(&format!(
                "its array '{name}' is not finite f32 numbers"
            )));
        }
        let shape = view.shape().to_vec();
        arrays.insert(name.to_owned(), Array { shape, values });
    }
    let stored = (record.as_object_mut()).and_then(|record| record.shift_remove(CHECKSUM));
    let has_checksum = stored.is_some() || record["format"] != 1;
    if has_checksum && stored != Some(checksum(&record, arrays.iter()).into()) {
        return Err(damaged("it is damaged, since its checksum does not match"));
    }
    let record = R::deserialize(record)
        .map_err(|error| damaged(&format!("it is another kind of file ({error})")))?;
    Ok((record, arrays))
}

/// The CRC-32C of the record and the `arrays`, which must be sorted by name.
fn checksum<'a, 'b>(
    record: &Value,
    arrays: impl Iterator<Item = (&'a String, &'b Array)>,
) -> String {
    let mut hasher = crc32c::Crc32cHasher::default();
    hasher.write(record.to_string().as_bytes());
    for (name, array) in arrays {
        hasher.write(format!("{name}{:?}", array.shape).as_bytes());
        hasher.write(bytemuck::cast_slice(&array.values));
    }
    format!("{:08x}", hasher.finish())
}
