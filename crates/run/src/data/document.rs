//! What a data set holds, as a document.

use unbraid_core::number::brief;
use unbraid_report::{Block, Document};

use super::{ColumnInfo, DataInfo};

/// Columns and labels that the text shows. The JSON has them all.
const COLUMNS_SHOWN: usize = 40;
const LABELS_SHOWN: usize = 4;

impl DataInfo {
    /// Its size, factors and columns, and the files that were skipped.
    pub fn document(&self) -> Document {
        let mut facts = Vec::from_iter(self.title.map(|title| Block::fact("layout", title)));
        facts.push(Block::fact("holds", self.contents()));
        if self.factor_names.is_empty() {
            facts.push(Block::fact("factors", "none"));
        }
        for (name, size) in self.factor_names.iter().zip(&self.factor_sizes) {
            let kind = size.map_or("continuous".into(), |size| format!("{size} class(es)"));
            facts.push(Block::fact("factor", format!("{name}: {kind}")));
        }
        facts.extend(self.columns.iter().take(COLUMNS_SHOWN).map(column));
        if self.columns.len() > COLUMNS_SHOWN {
            let rest = self.columns.len() - COLUMNS_SHOWN;
            facts.push(Block::fact(
                "",
                format!("and {rest} more, which --json lists"),
            ));
        }
        if self.rows_with_missing > 0 {
            facts.push(Block::fact("incomplete rows", self.rows_with_missing));
        }
        let skipped = self.skipped.iter();
        facts.extend(
            skipped.map(|file| Block::fact("skipped", format!("{} ({})", file.path, file.reason))),
        );
        Document::brief("data", self.contents(), facts)
    }

    /// The number and the shape of its samples, such as `60 images of 32×32×3`.
    #[doc(hidden)]
    pub fn contents(&self) -> String {
        match self.shape[..] {
            [height, width, channels] => {
                format!("{} images of {height}×{width}×{channels}", self.count)
            }
            _ => format!("{} rows of {} columns", self.count, self.columns.len()),
        }
    }
}

fn column(column: &ColumnInfo) -> Block {
    let mut text = format!("{}: ", column.name);
    if let Some([first, last]) = &column.dates {
        text += &format!("dates from {first} to {last}");
    } else if let Some((mean, [low, high])) = column.mean.zip(column.range) {
        let [low, high, mean] = [low, high, mean].map(brief);
        text += &format!("numbers from {low} to {high}, mean {mean}");
    }
    if let Some(labels) = &column.labels {
        let first = labels[..labels.len().min(LABELS_SHOWN)].join(", ");
        let more = if labels.len() > LABELS_SHOWN {
            ", ..."
        } else {
            ""
        };
        text += &format!("{} label(s) ({first}{more})", labels.len());
    }
    if column.missing > 0 {
        text += &format!("; {} missing", column.missing);
    }
    Block::fact("column", text)
}
