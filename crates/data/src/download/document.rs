//! The catalogue and a download as documents.

use unbraid_core::number::bytes;
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document};

use super::{Availability, Catalogue, DatasetEntry, Download};

impl Catalogue {
    /// A table of the data sets, and where their files go.
    pub fn document(&self) -> Document {
        let headings = [
            ("name", Left),
            ("status", Left),
            ("download", Right),
            ("what it is", Left),
            ("licence", Left),
        ];
        let table = Block::table(headings, self.datasets.iter().map(cells));
        let (size, cache) = (bytes(self.converted_bytes), self.converted.display());
        let lines = vec![
            "dsprites-color, dsprites-noisy and dsprites-noshape use the file of dsprites.".into(),
            format!(
                "Fetch one with `unbraid data get NAME`. Downloads go to {}",
                self.folder.display()
            ),
            format!("Converted images take {size}, and are safe to delete: {cache}"),
        ];
        Document::brief("data", "Data sets", [table, Block::Lines(lines)])
    }
}

fn cells(entry: &DatasetEntry) -> Vec<String> {
    let status = match entry.status {
        Availability::BuiltIn => "built in",
        Availability::Present => "present",
        Availability::Partial => "partial",
        _ if entry.needs_browser => "missing (browser)",
        _ => "missing",
    };
    let size = match entry.bytes {
        None => "unknown".to_owned(),
        Some(0) => "none".to_owned(),
        Some(bytes @ ..1_000_000_000) => format!("{:.0} MB", bytes as f64 / 1e6),
        Some(bytes) => format!("{:.1} GB", bytes as f64 / 1e9),
    };
    [entry.name, status, &size, entry.title, entry.licence]
        .map(String::from)
        .into()
}

impl Download {
    /// What the data set is, its terms, and what became of each file.
    pub fn document(&self) -> Document {
        let entry = &self.dataset;
        let mut facts = vec![
            Block::fact("data set", format!("{}: {}", entry.name, entry.title)),
            Block::fact("credit", entry.credit),
            Block::fact("licence", entry.licence),
        ];
        facts.extend(entry.home_page.map(|page| Block::fact("home page", page)));
        facts.push(match &self.folder {
            Some(folder) => Block::fact("folder", folder.display()),
            None => Block::fact("folder", "none: it is built in, and needs no download"),
        });
        facts.extend(self.files.iter().map(|file| {
            let name = file.path.file_name().unwrap_or_default().display();
            let check = match file.checksum_matches {
                true => "checksum matches",
                false => "a whole archive, but no checksum confirms it",
            };
            let action = if file.downloaded {
                "downloaded"
            } else {
                "already present"
            };
            Block::fact(action, format!("{name}, {}, {check}", bytes(file.bytes)))
        }));
        Document::brief("download", entry.name, facts)
    }
}
