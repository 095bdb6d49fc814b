//! A result as text, tables and figures, independent of the output format.

use unbraid_core::number::count;

use crate::Block;

/// A result in words, tables and figures. Every result gives one from its method `document`.
///
/// It prints as the command's text. It also renders as [Markdown](Self::to_markdown),
/// [LaTeX](Self::to_latex) and [a page](Self::to_html).
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// What sort of results these are, in a word or two.
    #[doc(hidden)]
    pub kind: &'static str,
    /// The heading of the page.
    #[doc(hidden)]
    pub title: String,
    /// The name of the data set, if the heading should show it.
    #[doc(hidden)]
    pub on: String,
    /// Short facts under the heading of the page, as label and value.
    #[doc(hidden)]
    pub facts: Vec<(String, String)>,
    /// The first lines of the text formats, which do not show the page's heading and facts.
    #[doc(hidden)]
    pub headline: String,
    /// Reasons to distrust the results. Plain text omits them, because the monitor has printed them
    /// already.
    #[doc(hidden)]
    pub warnings: Vec<String>,
    /// The results.
    #[doc(hidden)]
    pub sections: Vec<Section>,
    /// How the results were reached.
    #[doc(hidden)]
    pub notes: Vec<String>,
    /// Whether plain text omits the headings, leads and notes.
    #[doc(hidden)]
    pub is_brief: bool,
}

/// A heading and the blocks under it.
#[derive(Clone, Debug, Default)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// A sentence or two on how to read the section.
    pub lead: String,
    /// Its parts.
    pub blocks: Vec<Block>,
    /// Whether HTML moves it to the top. A terminal is read from the end, and a page from the top.
    pub opens_page: bool,
}

impl Document {
    /// A document whose plain text has headings.
    #[doc(hidden)]
    pub fn new(
        kind: &'static str,
        title: impl ToString,
        sections: impl IntoIterator<Item = Section>,
    ) -> Self {
        Self {
            kind,
            title: title.to_string(),
            sections: sections.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A document of one section, whose plain text is only the `blocks`.
    #[doc(hidden)]
    pub fn brief(
        kind: &'static str,
        title: impl ToString,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Self {
        Self {
            is_brief: true,
            ..Self::new(kind, title, [Section::new("", "", blocks)])
        }
    }

    /// The same document under another heading.
    pub fn titled(self, title: impl ToString) -> Self {
        Self {
            title: title.to_string(),
            ..self
        }
    }

    /// The headline and the blocks of every section, for embedding in another brief document.
    #[doc(hidden)]
    pub fn into_blocks(self) -> Vec<Block> {
        let headline = Block::Lines(self.headline.lines().map(String::from).collect());
        let blocks = self.sections.into_iter().flat_map(|section| section.blocks);
        let headline = (!self.headline.is_empty()).then_some(headline);
        headline.into_iter().chain(blocks).collect()
    }

    /// Adds whole numbers to the facts.
    #[doc(hidden)]
    pub fn counting<'a>(mut self, counts: impl IntoIterator<Item = (&'a str, usize)>) -> Self {
        let fact = |(name, value): (&str, usize)| (name.to_owned(), count(value as u64));
        self.facts.extend(counts.into_iter().map(fact));
        self
    }

    /// Adds warnings.
    #[doc(hidden)]
    pub fn warning_of(mut self, warnings: &[String]) -> Self {
        self.warnings.extend_from_slice(warnings);
        self
    }
}

impl Section {
    /// A section that is not moved to the top of a page. The `title` and the `lead` may be empty.
    pub fn new(
        title: impl ToString,
        lead: impl ToString,
        blocks: impl IntoIterator<Item = Block>,
    ) -> Self {
        Self {
            title: title.to_string(),
            lead: lead.to_string(),
            blocks: blocks.into_iter().collect(),
            opens_page: false,
        }
    }

    /// Adds parts at the end.
    pub fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    /// The same section, shown first on a page.
    pub fn opening_page(self) -> Self {
        Self {
            opens_page: true,
            ..self
        }
    }
}

/// Messages of the command line as sentences, with a capital letter and a full stop.
pub(crate) fn sentences(messages: &[String]) -> Vec<String> {
    let sentence = |message: &String| {
        let mut letters = message.trim_end_matches('.').chars();
        let first = letters.next().into_iter().flat_map(char::to_uppercase);
        first.chain(letters).chain(['.']).collect()
    };
    messages.iter().map(sentence).collect()
}
