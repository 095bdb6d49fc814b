//! A document's tables for a terminal, a Markdown file or a paper.

use super::{Align, Document, Figure, TextTable};

/// Where a terminal's paragraphs break.
const LINE: usize = 100;

/// Shrinks what follows to the line's width if it is wider. Otherwise columns fall off the page.
const FIT: &str = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%";

/// The math for α to ω, which pdfLaTeX refuses as text. Groups are often named for β or γ.
const GREEK: &str = r"\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda
    \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega";

/// How [`document_text`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    /// Aligned columns. Warnings are left to standard error.
    Plain,
    /// GitHub's tables.
    Markdown,
    /// `booktabs` tables, to put in a document.
    Latex,
}

/// Writes the sections that have tables or sentences, and the notes.
pub fn document_text(report: &Document, markup: Markup) -> String {
    let mut blocks = Vec::new();
    if markup != Markup::Plain && !report.warnings.is_empty() {
        blocks.push(markup.heading("Warnings"));
        blocks.extend(report.warnings.iter().map(|text| markup.paragraph(text)));
    }
    for section in &report.sections {
        let sentences = section.figures.iter().flat_map(|figure| match figure {
            Figure::Sentences(items) => &items[..],
            _ => &[],
        });
        let sentences = Vec::from_iter(sentences.map(|text| markup.paragraph(text)));
        if sentences.is_empty() && section.tables.is_empty() {
            continue;
        }
        blocks.push(markup.heading(&section.title));
        blocks.extend((!section.lead.is_empty()).then(|| markup.paragraph(&section.lead)));
        blocks.extend(sentences);
        blocks.extend(section.tables.iter().map(|table| markup.table(table)));
    }
    if !report.notes.is_empty() {
        blocks.push(markup.heading("Notes"));
        blocks.extend(report.notes.iter().map(|text| markup.paragraph(text)));
    }
    blocks.join("\n\n")
}

impl Markup {
    fn escape(self, text: &str) -> String {
        let escape = |c: char| match (self, c) {
            _ if c.is_control() => " ".into(),
            (Self::Markdown, _) if "\\`*_[]<>|&~$#".contains(c) => format!("\\{c}"),
            (Self::Latex, '&' | '%' | '$' | '#' | '_' | '{' | '}') => format!("\\{c}"),
            (Self::Latex, '\\') => "\\textbackslash{}".into(),
            (Self::Latex, '±') => "$\\pm$".into(),
            (Self::Latex, '~') => "\\textasciitilde{}".into(),
            (Self::Latex, '^') => "\\textasciicircum{}".into(),
            (Self::Latex, '<' | '>' | '|') => format!("${c}$"),
            (Self::Latex, 'α'..='ω') => (('α'..).zip(GREEK.split_whitespace()))
                .find_map(|(letter, math)| (letter == c).then(|| format!("${math}$")))
                .unwrap_or_default(),
            // At the start of a row, these would be read as part of the line break before it.
            (Self::Latex, '[' | '*') => format!("{{{c}}}"),
            _ => c.to_string(),
        };
        text.chars().map(escape).collect()
    }

    fn heading(self, title: &str) -> String {
        let title = self.escape(title);
        match self {
            Self::Plain => format!("{title}\n{}", "=".repeat(title.chars().count())),
            Self::Markdown => format!("### {title}"),
            Self::Latex => format!("\\subsubsection*{{{title}}}"),
        }
    }

    fn paragraph(self, text: &str) -> String {
        let text = self.escape(text);
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ') {
            match lines.last_mut() {
                Some(line) if self != Self::Plain || line.len() + word.len() < LINE => {
                    line.extend([" ", word]);
                }
                _ => lines.push(word.into()),
            }
        }
        lines.join("\n")
    }

    fn table(self, table: &TextTable) -> String {
        let aligns = || table.columns.iter().map(|&(_, align)| align);
        let cell = |(text, align): (&String, Align)| match (self, align) {
            (Self::Latex, Align::Right) => self.escape(text).replace('-', "$-$"),
            _ => self.escape(text),
        };
        let header = table.columns.iter().map(|(name, _)| self.escape(name));
        let mut rows = vec![Vec::from_iter(header)];
        rows.extend(
            table
                .rows
                .iter()
                .map(|row| row.iter().zip(aligns()).map(cell).collect()),
        );
        for (k, align) in aligns().enumerate() {
            let width = rows
                .iter()
                .map(|row| row[k].chars().count())
                .fold(0, usize::max);
            for row in &mut rows {
                let gap = " ".repeat(width - row[k].chars().count());
                let at = if align == Align::Left {
                    row[k].len()
                } else {
                    0
                };
                row[k].insert_str(at, &gap);
            }
        }
        let line = |row: &Vec<String>| match self {
            Self::Plain => row.join("  ").trim_end().to_owned(),
            Self::Markdown => format!("| {} |", row.join(" | ")),
            Self::Latex => format!("{} \\\\", row.join(" & ")),
        };
        let mut lines: Vec<_> = rows.iter().map(line).collect();
        let marks = |left, right| {
            String::from_iter(aligns().map(|a| if a == Align::Left { left } else { right }))
        };
        match self {
            Self::Plain => {}
            Self::Markdown => lines.insert(1, format!("|{}", marks("---|", "--:|"))),
            Self::Latex => {
                lines.insert(1, "\\midrule".into());
                let columns = marks("l", "r");
                lines.insert(
                    0,
                    format!("{FIT}\n\\begin{{tabular}}{{{columns}}}\n\\toprule"),
                );
                lines.push("\\bottomrule\n\\end{tabular}}".into());
            }
        }
        lines.join("\n")
    }
}
