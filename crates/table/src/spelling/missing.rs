//! The spellings of a missing value.

/// Whether a cell of a text file or a worksheet is missing, even in a column of labels.
pub(crate) fn is_missing(text: &str) -> bool {
    const ERRORS: [&str; 7] = ["N/A", "DIV/0!", "VALUE!", "NUM!", "REF!", "NAME?", "NULL!"];
    let is_error = |error: &str| ERRORS.contains(&error);
    matches!(text, "" | "?" | "NA" | "N/A" | "n/a" | "<NA>")
        || matches!(text, "NaN" | "nan" | "NULL" | "null" | "NaT")
        || text.strip_prefix('#').is_some_and(is_error)
}

/// Whether a cell is missing among numbers or dates. Among labels, `None` or `-` may be a class.
pub(crate) fn is_no_value(text: &str) -> bool {
    const WORDS: [&str; 6] = ["na", "n/a", "nan", "null", "none", "missing"];
    is_missing(text)
        || matches!(text, "-" | "--" | "." | "–" | "—")
        || WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}
