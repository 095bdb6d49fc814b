//! Prepares messages of the command line for a page.

use minijinja::Value;
use unbraid_core::files::without_folder;

/// Each message as pieces for the `prose` macro. Every second piece stood between backticks.
pub(super) fn messages(all: &[String]) -> Value {
    let pieces = |message: &String| {
        let message = without_folders(message);
        match message.matches('`').count() % 2 {
            0 => message.split('`').map(String::from).collect(),
            _ => vec![message],
        }
    };
    all.iter().map(pieces).map(Value::from).collect()
}

/// Cuts each absolute path in single quotes down to its file name.
pub(super) fn without_folders(message: &str) -> String {
    let (mut shown, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('\'') {
        shown.extend([before, "'"]);
        // An apostrophe, as in O'Brien, neither opens nor closes a quotation.
        let opens = !before.ends_with(char::is_alphanumeric);
        let closes = |&at: &usize| !after[at + 1..].starts_with(char::is_alphanumeric);
        let end = after.match_indices('\'').map(|(at, _)| at).find(closes);
        rest = match end.filter(|_| opens) {
            Some(end) => {
                shown.extend([without_folder(&after[..end]), "'"]);
                &after[end + 1..]
            }
            None => after,
        };
    }
    shown + rest
}
