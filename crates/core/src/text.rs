//! Formats users' text, lists and shapes for messages.

use std::fmt::Display;
use std::path::Path;

/// Escapes control characters, so that text from a file cannot send commands to a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// Text from a file in quotes, cut short if it is long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("'{}...'", printable(&text[..end])),
        None => format!("'{}'", printable(text)),
    }
}

/// The texts in quotes, as a [`list`].
pub fn quoted(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quotes = texts.into_iter().map(|text| quote(text.as_ref()));
    list(&Vec::from_iter(quotes))
}

/// The first three texts in quotes.
pub fn examples(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut texts = texts.into_iter();
    let shown = quoted(texts.by_ref().take(3));
    shown + texts.next().map_or("", |_| ", ...")
}

/// A shape as NumPy prints it.
pub fn tuple(shape: &[usize]) -> String {
    let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
    let comma = if sizes.len() == 1 { "," } else { "" };
    format!("({}{comma})", sizes.join(", "))
}

/// Items joined by commas, cut short where they would flood a terminal.
pub fn list(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => items.join(", "),
    }
}

/// A path as it must be typed in a suggested command.
pub fn typed(path: &Path) -> String {
    let text = path.to_string_lossy();
    match text
        .chars()
        .all(|c| c.is_alphanumeric() || "/\\._-:".contains(c))
    {
        true => text.into_owned(),
        false => format!("\"{text}\""),
    }
}

/// Items as in a sentence: "a", "a and b", "a, b and c".
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    listed_up_to(usize::MAX, items)
}

/// Like [`listed`], but a list of more than `most` items ends with a count of the rest.
pub fn listed_up_to(most: usize, items: impl IntoIterator<Item = impl Display>) -> String {
    let mut words = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if words.len() > most {
        let more = format!("{} more", words.len() - (most - 1));
        words.splice(most - 1.., [more]);
    }
    match words.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// The form of a word that agrees with `count`.
pub fn agreeing<'a>(count: usize, one: &'a str, several: &'a str) -> &'a str {
    if count == 1 { one } else { several }
}

/// A count with its noun: "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", agreeing(count, "", "s"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_are_cut_short() {
        assert_eq!(listed([1]), "1");
        assert_eq!(listed(1..=3), "1, 2 and 3");
        assert_eq!(listed_up_to(6, 1..=700), "1, 2, 3, 4, 5 and 695 more");
    }
}
