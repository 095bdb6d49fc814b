//! Tells routine notes from those that deserve a user's attention.
//!
//! The readers of data and the metrics return their notes as plain texts, which results and caches
//! store. A note that is not recognised here is shown, so a change of wording cannot hide one.

/// The beginnings of the notes that only confirm an ordinary reading of the data.
const OPENINGS: &[&str] = &[
    "categorical columns: ",
    "factors are joined on ",
    "factors are the member ",
    "factors: ",
    "if the sub-folders mean nothing",
    "images are the member ",
    "numeric columns: ",
    "pixels are all 0 or 1",
    "pixels span 0 to ",
    "rows are joined on ",
    "scores are of a random ",
    "the file has the layout of ",
    "the files have the layout of ",
    "the pictures are ",
];

/// The ends of other such notes.
const ENDINGS: &[&str] = &[
    " by area averaging",
    " is the header",
    ":*'",
    "cells are separated by ';'",
    "cells are separated by tabs",
    "numbers have decimal commas",
    "and copies stay on one side of every split.",
    "shuffled factors score as well.",
    "wherever a score needs classes.",
];

pub(crate) fn is_routine(note: &str) -> bool {
    let is_listed = OPENINGS.iter().any(|opening| note.starts_with(opening))
        || ENDINGS.iter().any(|ending| note.ends_with(ending));
    // A list of factors also counts their missing values, which change how a score is read.
    is_listed && !note.contains("missing")
}
