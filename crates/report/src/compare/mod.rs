//! A comparison of runs: its tables as text, Markdown or LaTeX, and with figures as a page.

mod page;
mod record;
mod text;

pub use page::compare_page;
pub use record::{Align, CompareReport, Dot, Figure, Scatter, Section, Series, Strip, TextTable};
pub use text::{Markup, compare_text};
