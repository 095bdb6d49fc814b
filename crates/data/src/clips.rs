//! Recorded sequences, or clips: which rows belong together. A folder of pictures can be one clip.

use std::collections::BTreeMap;

use unbraid_core::Result;
use unbraid_core::text::quote;
use unbraid_table::Factor;
use unbraid_table::spelling::names::{PICTURE_EXTENSIONS, has_extension};

use crate::Skipped;
use crate::error::bad_sequences;
use crate::sequence_options::{SequenceKind, SequenceOptions};

/// Which rows of a data set belong together.
pub(crate) struct Clips {
    /// The rows of each clip, in the order of time.
    pub rows: Vec<Vec<usize>>,
    /// The folder of each clip. Empty if the clips come from an array.
    pub names: Vec<String>,
}

impl Clips {
    /// Gives each frame the factors of its clip.
    pub fn spread(&self, mut factors: Vec<Factor>) -> Vec<Factor> {
        for factor in &mut factors {
            let mut values = vec![f64::NAN; self.rows.iter().map(Vec::len).sum()];
            for (rows, &value) in self.rows.iter().zip(&factor.values) {
                rows.iter().for_each(|&row| values[row] = value);
            }
            factor.values = values;
        }
        factors
    }
}

/// One clip for each folder of the pictures at `paths`. `None` if they are not recordings.
pub(crate) fn clips_in_folders(paths: &[String], options: &SequenceOptions) -> Option<Clips> {
    let mut folders = BTreeMap::<&str, Vec<usize>>::new();
    for (row, path) in paths.iter().enumerate() {
        folders.entry(parts(path).0).or_default().push(row);
    }
    let is_meant = match options.kind {
        None => folders.len() > 1,
        Some(kind) => kind == SequenceKind::Recorded,
    };
    let in_order = |mut rows: Vec<usize>| {
        rows.sort_by_cached_key(|&row| natural(&paths[row]));
        rows
    };
    is_meant.then(|| Clips {
        names: folders.keys().map(|&name| name.to_owned()).collect(),
        rows: folders.into_values().map(in_order).collect(),
    })
}

/// Refuses a picture that was skipped among a clip's frames, since time would jump there.
pub(crate) fn check_whole(place: &str, clips: &Clips, skipped: &[Skipped]) -> Result<()> {
    let is_frame = |file: &&Skipped| {
        let (folder, name) = parts(&file.path);
        let is_picture = !name.starts_with('.') && has_extension(name, PICTURE_EXTENSIONS);
        is_picture && clips.names.iter().any(|clip| clip == folder)
    };
    skipped.iter().find(is_frame).map_or(Ok(()), |file| {
        let (path, reason) = (quote(&file.path), &file.reason);
        let detail = format!(
            "the frame {path} cannot be read ({reason}); replace it, or leave its sequence out"
        );
        Err(bad_sequences(place, detail))
    })
}

/// The folder and the file's name.
fn parts(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}

/// A key by which `frame2` comes before `frame10`.
fn natural(name: &str) -> Vec<(Vec<u8>, usize, Vec<u8>)> {
    let same_kind = |a: &u8, b: &u8| a.is_ascii_digit() == b.is_ascii_digit();
    let key = |run: &[u8]| match run[0].is_ascii_digit() {
        true => {
            let digits = Vec::from_iter(run.iter().copied().skip_while(|&digit| digit == b'0'));
            (Vec::new(), digits.len(), digits)
        }
        false => (run.to_ascii_lowercase(), 0, Vec::new()),
    };
    name.as_bytes().chunk_by(same_kind).map(key).collect()
}
