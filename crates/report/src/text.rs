//! Renders a document for a terminal, a Markdown file or a paper.

use std::fmt;

use crate::Align::Left;
use crate::document::sentences;
use crate::{Align, Block, Document, Gauge, Mark, TextTable};

/// Where a terminal's paragraphs break.
const LINE: usize = 100;

/// A LaTeX command that shrinks a table to the line width if it would run off the page.
const FIT: &str = r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%";

/// The LaTeX commands for α to ω, which pdfLaTeX refuses as text. Groups are often named after β or
/// γ.
const GREEK: &str = r"\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda
    \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega";

/// The width that a terminal gives to the name of a fact.
const FACT_NAME: usize = 22;

/// The output format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Markup {
    /// Aligned columns. Warnings are left to standard error.
    Plain,
    /// GitHub's tables.
    Markdown,
    /// `booktabs` tables, to put in a document.
    Latex,
}

/// Plain text with aligned columns, and no line break at the end.
impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Markup::Plain.document(self))
    }
}

impl Document {
    /// The text and the tables as GitHub's Markdown.
    pub fn to_markdown(&self) -> String {
        Markup::Markdown.document(self)
    }

    /// The text and the tables as a part of a LaTeX document that uses `booktabs` and `graphicx`.
    pub fn to_latex(&self) -> String {
        Markup::Latex.document(self)
    }
}

impl Markup {
    /// Renders the document. A section that has only figures is left out.
    fn document(self, document: &Document) -> String {
        let has_headings = !(document.is_brief && self == Self::Plain);
        let mut parts = self.lines(document.headline.lines());
        let mut add = |title: &str, lead: &str, body: Vec<String>| {
            if has_headings && !body.is_empty() {
                parts.extend((!title.is_empty()).then(|| self.heading(title)));
                parts.extend((!lead.is_empty()).then(|| self.paragraph(lead)));
            }
            parts.extend(body);
        };
        if self != Self::Plain {
            add(
                "Warnings",
                "",
                self.paragraphs(&sentences(&document.warnings)),
            );
        }
        for section in &document.sections {
            add(&section.title, &section.lead, self.blocks(&section.blocks));
        }
        if has_headings {
            add("Notes", "", self.paragraphs(&document.notes));
        }
        parts.join("\n\n")
    }

    /// Renders the blocks as paragraphs, which the caller separates with blank lines.
    fn blocks(self, blocks: &[Block]) -> Vec<String> {
        let mut parts: Vec<String> = Vec::new();
        for run in blocks.chunk_by(|a, b| matches!((a, b), (Block::Fact(..), Block::Fact(..)))) {
            match &run[0] {
                Block::Fact(..) => parts.push(self.facts(run)),
                Block::Table(table) => parts.push(self.table(table)),
                Block::Marked(table, marks) => parts.push(self.marked_table(table, marks)),
                Block::Gauges(table, gauges) => parts.push(self.with_remarks(table, gauges)),
                Block::Sentences(items) => parts.extend(self.paragraphs(items)),
                Block::Lines(lines) => parts.extend(self.lines(lines.iter().map(String::as_str))),
                Block::Labelled(lines) => {
                    parts.extend(self.lines(lines.iter().map(|line| &*line.1)))
                }
                Block::Note(note) => match parts.last_mut().filter(|_| self == Self::Plain) {
                    Some(last) => last.extend(["\n", &self.escape(note)]),
                    None => parts.push(self.escape(note)),
                },
                Block::Folded(_, blocks) => parts.extend(self.blocks(blocks)),
                _ => {}
            }
        }
        parts
    }

    fn paragraphs(self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|text| self.paragraph(text)).collect()
    }

    /// A terminal keeps lines together. In Markdown and LaTeX each is a paragraph.
    fn lines<'a>(self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        let lines = Vec::from_iter(lines.map(|line| self.escape(line)));
        match self == Self::Plain && !lines.is_empty() {
            true => vec![lines.join("\n")],
            false => lines,
        }
    }

    /// In a terminal a remark follows its row directly. Elsewhere the remarks are a last column.
    fn with_remarks(self, table: &TextTable, gauges: &[Gauge]) -> String {
        let mut table = table.clone();
        let is_shown = |gauge: &&Gauge| !gauge.is_minor || self != Self::Plain;
        let mut each = gauges.iter();
        table
            .rows
            .retain(|_| each.next().is_none_or(|gauge| is_shown(&gauge)));
        let remarks = gauges.iter().filter(is_shown).map(|gauge| &*gauge.remark);
        if self == Self::Plain {
            let text = self.table(&table);
            let lines = text.lines().zip([""].into_iter().chain(remarks));
            let line = |(line, remark)| {
                format!("{line}  {}", self.escape(remark))
                    .trim_end()
                    .to_owned()
            };
            return Vec::from_iter(lines.map(line)).join("\n");
        }
        table.columns.push((String::new(), Left));
        (table.rows.iter_mut().zip(remarks)).for_each(|(row, remark)| row.push(remark.into()));
        self.table(&table)
    }

    fn facts(self, blocks: &[Block]) -> String {
        let facts = blocks.iter().filter_map(|block| match block {
            Block::Fact(name, value) => Some([name, value]),
            _ => None,
        });
        if self != Self::Plain {
            let rows = facts.map(|cells| cells.map(String::clone).into());
            return self.table(&TextTable::new([("", Left); 2], rows));
        }
        let line = |[name, value]: [&String; 2]| {
            self.escape(&format!("{name:<0$} {value}", FACT_NAME - 1))
        };
        Vec::from_iter(facts.map(line)).join("\n")
    }

    fn escape(self, text: &str) -> String {
        let escape = |c: char| match (self, c) {
            _ if c.is_control() => " ".into(),
            (Self::Markdown, _) if "\\`*_[]<>|&~$#".contains(c) => format!("\\{c}"),
            (Self::Latex, '&' | '%' | '$' | '#' | '_' | '{' | '}') => format!("\\{c}"),
            (Self::Latex, '\\') => "\\textbackslash{}".into(),
            (Self::Latex, '±') => "$\\pm$".into(),
            (Self::Latex, '×') => "$\\times$".into(),
            (Self::Latex, '↑') => "$\\uparrow$".into(),
            (Self::Latex, '↓') => "$\\downarrow$".into(),
            (Self::Latex, '†') => "$^\\dagger$".into(),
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

    /// An escaped cell with its mark.
    fn marked(self, cell: &str, mark: Mark) -> String {
        match (mark, self) {
            (Mark::None, Self::Plain) => format!("{cell}  "),
            (Mark::None, _) => cell.to_owned(),
            (Mark::Best, Self::Plain) => format!("{cell} *"),
            (Mark::Best, Self::Markdown) => format!("**{cell}**"),
            (Mark::Best, Self::Latex) => format!("\\textbf{{\\boldmath {cell}}}"),
            (Mark::Tied, Self::Plain) => format!("{cell} †"),
            (Mark::Tied, Self::Markdown) => format!("{cell}†"),
            // Without a width, the dagger leaves the column's digits in line.
            (Mark::Tied, Self::Latex) => format!("{cell}\\rlap{{{}}}", self.escape("†")),
        }
    }

    fn table(self, table: &TextTable) -> String {
        self.marked_table(table, &[])
    }

    fn marked_table(self, table: &TextTable, marks: &[Vec<Mark>]) -> String {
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
            let column = || marks.iter().map(|row| row[k]);
            if column().any(|mark| mark != Mark::None) {
                for (row, mark) in rows
                    .iter_mut()
                    .zip([Mark::None].into_iter().chain(column()))
                {
                    row[k] = self.marked(&row[k], mark);
                }
            }
            let width = rows
                .iter()
                .map(|row| row[k].chars().count())
                .fold(0, usize::max);
            for row in &mut rows {
                let padding = " ".repeat(width - row[k].chars().count());
                let at = if align == Align::Left {
                    row[k].len()
                } else {
                    0
                };
                row[k].insert_str(at, &padding);
            }
        }
        let line = |row: &Vec<String>| match self {
            Self::Plain => row.join("  ").trim_end().to_owned(),
            Self::Markdown => format!("| {} |", row.join(" | ")),
            Self::Latex => format!("{} \\\\", row.join(" & ")),
        };
        let mut lines: Vec<_> = rows.iter().map(line).collect();
        let alignment = |left, right| {
            String::from_iter(aligns().map(|a| if a == Align::Left { left } else { right }))
        };
        match self {
            Self::Plain if lines[0].is_empty() => drop(lines.remove(0)),
            Self::Plain => {}
            Self::Markdown => lines.insert(1, format!("|{}", alignment("---|", "--:|"))),
            Self::Latex => {
                lines.insert(1, "\\midrule".into());
                let columns = alignment("l", "r");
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
