//! The one place where the bytes of a table become text. No encoding is ever guessed.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;

/// The encoding of text that has no byte-order mark. The default is UTF-8.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Encoding(Option<&'static encoding_rs::Encoding>);

/// A file's name as UTF-8. Any other byte is spelled like `%E9`, so that names stay distinct.
pub fn name_from_bytes(bytes: &[u8]) -> String {
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    name
}

impl Encoding {
    /// The encoding of this `name`, or the default if there is none.
    pub fn named(name: Option<&str>) -> unbraid_core::Result<Self> {
        let find = |name: &str| encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        // Python spells some names with a dash that the standard lacks, as in `latin-1`.
        let found = name.and_then(|name| find(name).or_else(|| find(&name.replace('-', ""))));
        match (name, found) {
            (Some(name), None) => Err(unbraid_core::Error::Setting(format!(
                "there is no encoding '{name}'; try windows-1252, latin1, shift_jis, gbk or utf-16le"
            ))),
            _ => Ok(Self(found)),
        }
    }

    /// Whether the user has named an encoding.
    pub fn is_named(self) -> bool {
        self.0.is_some()
    }

    /// The stream as UTF-8. Invalid UTF-8 is passed on, and other invalid text becomes U+FFFD.
    pub(crate) fn reader(self, bytes: impl Read) -> impl Read {
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(self.0).bom_override(true);
        builder.utf8_passthru(true).strip_bom(true).build(bytes)
    }

    /// Decodes one string of a binary file. `None` if it is invalid.
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        let encoding = self.0.unwrap_or(encoding_rs::UTF_8);
        encoding.decode_without_bom_handling_and_without_replacement(bytes)
    }

    /// The message for invalid text.
    pub(crate) fn complaint(self) -> String {
        format!(
            "its text is not valid {}; name the file's encoding, as in --encoding windows-1252",
            self.0.unwrap_or(encoding_rs::UTF_8).name()
        )
    }

    pub(crate) fn refusal(self, place: &str) -> Error {
        Error::Unfit(format!("cannot read '{place}': {}", self.complaint()))
    }
}
