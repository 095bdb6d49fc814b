//! Commands for a POSIX shell.

use unbraid_core::{Error, Result};

/// Quotes `words` as one command line for a POSIX shell.
pub(super) fn command_line(words: &[String]) -> Result<String> {
    let quote = |word: &String| match word {
        _ if word.contains(char::is_control) => Err(Error::Setting(format!(
            "{word:?} holds a control character, and cannot be part of a command; remove it"
        ))),
        _ if !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-+.,=/:@%".contains(c)) =>
        {
            Ok(word.clone())
        }
        _ => Ok(format!("'{}'", word.replace('\'', r"'\''"))),
    };
    Ok(words
        .iter()
        .map(quote)
        .collect::<Result<Vec<_>>>()?
        .join(" "))
}
