//! A variant's shell command, with placeholders such as `{seed}`.
//!
//! A placeholder becomes one of the shell's positional parameters. The shell therefore never parses
//! a value, whatever characters it holds.

use unbraid_core::suggest::unknown;
use unbraid_core::{Error, Result};

use super::OutsideVariant;

/// The placeholders that every command may use, beside the names of its settings.
const FIXED: [&str; 8] = [
    "data", "factors", "weights", "source", "settings", "seed", "folder", "codes",
];

pub(super) struct Template<'a> {
    /// The command, with `${1}` and so on for the placeholders.
    pub script: String,
    /// The placeholder of each positional parameter.
    pub names: Vec<&'a str>,
}

impl<'a> Template<'a> {
    pub fn new(line: &'a str) -> Self {
        let (mut script, mut names) = (String::new(), Vec::new());
        // The quote that is open at this point of the line.
        let (mut rest, mut quote) = (line, None);
        while let Some(first) = rest.chars().next() {
            if let Some(name) = placeholder(rest).filter(|_| !script.ends_with('$')) {
                names.push(name);
                let parameter = format!("${{{}}}", names.len());
                script += &match quote {
                    None => format!("\"{parameter}\""),
                    Some('"') => parameter,
                    Some(_) => format!("'\"{parameter}\"'"),
                };
                rest = &rest[name.len() + 2..];
                continue;
            }
            let mut length = first.len_utf8();
            let starts_word = script.chars().last().is_none_or(char::is_whitespace);
            match (first, quote) {
                ('\\', None | Some('"')) => {
                    length += rest[1..].chars().next().map_or(0, char::len_utf8)
                }
                ('#', None) if starts_word => length = rest.find('\n').unwrap_or(rest.len()),
                ('"' | '\'', None) => quote = Some(first),
                _ if quote == Some(first) => quote = None,
                _ => {}
            }
            script += &rest[..length];
            rest = &rest[length..];
        }
        Self { script, names }
    }

    /// Refuses an unknown placeholder, and a command that lacks one that it needs.
    pub fn check(&self, variant: &OutsideVariant) -> Result<()> {
        let own = variant.settings.keys().chain(variant.data.keys());
        let known = || FIXED.into_iter().chain(own.clone().map(String::as_str));
        let is_ambiguous =
            |name: &&&str| FIXED.contains(name) && variant.settings.contains_key(**name);
        let message = if let Some(name) = self
            .names
            .iter()
            .find(|name| known().all(|known| known != **name))
        {
            let nearest = unknown("placeholder", name, known());
            format!("{nearest}. To keep braces as they are, put a space inside them")
        } else if let Some(name) = self.names.iter().find(is_ambiguous) {
            format!(
                "{{{name}}} could be the sweep's placeholder or your setting of that name; rename the setting"
            )
        } else if !self.names.contains(&"codes") {
            "the command must write its codes to the file {codes}, as in \
             \"python train.py {data} {codes} --seed {seed}\""
                .into()
        } else if let Some(name) = variant.shift().filter(|_| !self.names.contains(&"weights")) {
            format!(
                "'{name}' is set, so the command must draw its training rows by the file {{weights}}"
            )
        } else {
            return Ok(());
        };
        Err(Error::Setting(message))
    }
}

/// The name in the braces with which `text` begins.
fn placeholder(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('{')?.split_once('}')?;
    let is_plain = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    (name.starts_with(char::is_alphabetic) && name.chars().all(is_plain)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::Template;

    #[test]
    fn a_placeholder_is_one_word_inside_any_quotes() {
        let template =
            Template::new("a {x} \"b {y}\" 'c {x}' ${HOME} \\{z} { z } # it's {w}\nd {y}");
        let script =
            "a \"${1}\" \"b ${2}\" 'c '\"${3}\"'' ${HOME} \\{z} { z } # it's {w}\nd \"${4}\"";
        assert_eq!(template.script, script);
        assert_eq!(template.names, ["x", "y", "x", "y"]);
    }
}
