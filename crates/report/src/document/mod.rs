//! Results in sections: their tables as text, Markdown or LaTeX, and with figures as a page.

mod page;
mod record;
mod sections;
mod text;

pub use page::document_page;
pub use record::{
    Align, Document, Dot, Figure, Grid, GridCell, GridRow, Scatter, Section, Series, Strip,
    TextTable,
};
pub(crate) use sections::sections;
pub use text::{Markup, document_text};
