//! What a caller may choose about sequences.

use std::fmt::Display;

use unbraid_core::text::{list, quote};
use unbraid_core::{Error, Result};

use crate::error::bad_setting;
use crate::limits::MAX_TRANSFORMATIONS;

/// How sequences are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceKind {
    /// Each image is enlarged, turned or recoloured.
    Images,
    /// One factor of a full grid rises.
    Factors,
    /// They are stored as an `N×T×H×W×C` array, or as a folder each.
    Recorded,
}

/// How to take sequences from images.
#[derive(Clone, Debug, Default)]
pub struct SequenceOptions {
    /// The kind of sequences. The default follows from the data.
    pub kind: Option<SequenceKind>,
    /// `NAME` or `NAME:STRIDE` with commas between them, or a count for recordings with no labels.
    pub transformations: Option<String>,
    /// `T + 1`, from 2 to [`MAX_FRAMES`](crate::limits::MAX_FRAMES).
    pub frames: Option<usize>,
    /// Whether a sequence may begin elsewhere than at the untransformed frame.
    pub random_start: bool,
}

/// A requested transformation: its index among the available ones, and its stride.
pub(crate) type Chosen = (usize, Option<usize>);

impl SequenceOptions {
    /// Parses the named transformations. In an error, `offer` introduces the list of `known` ones.
    pub(crate) fn choose(&self, known: &[String], offer: &str) -> Result<Option<Vec<Chosen>>> {
        let Some(text) = &self.transformations else {
            return Ok(None);
        };
        let mut chosen = Vec::<Chosen>::new();
        for item in text.split(',').map(str::trim) {
            let find = |name: &str| known.iter().position(|known| known == name.trim());
            let (name, stride) = match item.rsplit_once(':').filter(|_| find(item).is_none()) {
                Some((name, stride)) => (name, Some(stride.trim().parse().ok())),
                None => (item, None),
            };
            let Some(at) = find(name) else {
                let (name, known) = (quote(name), list(known));
                return Err(self.refuse(format!(
                    "there is no transformation {name}; {offer} {known}"
                )));
            };
            if matches!(stride, Some(None | Some(0))) {
                let advice = format!("a stride is a whole number, 1 or more, as in {name}:2");
                return Err(self.refuse(advice));
            }
            if chosen.iter().any(|&(other, _)| other == at) {
                return Err(self.refuse(format!("{} is named twice", quote(name))));
            }
            chosen.push((at, stride.flatten()));
        }
        match chosen.len() > MAX_TRANSFORMATIONS {
            true => Err(self.refuse(format!("name at most {MAX_TRANSFORMATIONS}"))),
            false => Ok(Some(chosen)),
        }
    }

    pub(crate) fn refuse(&self, advice: impl Display) -> Error {
        let text = self.transformations.as_deref().unwrap_or_default();
        bad_setting(format!("transformations={text}"), advice)
    }

    /// The suffix that a random start adds to the fingerprint.
    pub(crate) fn start(&self) -> &'static str {
        if self.random_start { "-random" } else { "" }
    }
}
