//! Lists of runs and groups in messages.

/// A longer list is cut short, since the tables and the JSON have it all.
const LISTED: usize = 4;

/// The first few `items`, and a count of the rest.
pub(super) fn some_of(items: Vec<String>) -> String {
    match items.len().checked_sub(LISTED) {
        Some(more @ 2..) => format!("{} and {more} more", items[..LISTED].join(", ")),
        _ => items.join(", "),
    }
}
