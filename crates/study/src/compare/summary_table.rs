//! The one table that a paper prints, with the best in bold and ties marked.

use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Mark, TextTable};

use super::scale::Scale;
use super::{ComparedMetric, Comparison, Standing, SummaryRow};

/// A table that is wider than this many characters may not fit a terminal.
const WIDTH: usize = 100;

type Cell = (String, Mark);

/// The summary's cells. The first line has the headings.
pub(super) struct SummaryTable(Vec<Vec<Cell>>);

impl SummaryTable {
    /// A line for each row of the summary, and a column for each metric.
    pub fn new(all: &Comparison) -> Self {
        let plain = |text: String| (text, Mark::None);
        let scale = |metric: &ComparedMetric| {
            let spreads = all
                .summary
                .iter()
                .flat_map(|row| row.metrics.get(&metric.key));
            Scale::of(spreads.map(|spread| spread.mean))
        };
        let scales = Vec::from_iter(all.metrics.iter().map(scale));
        let is_chosen = is_chosen(all);
        let line = |row: &SummaryRow| {
            let cell = |(metric, scale): (&ComparedMetric, &Scale)| {
                let Some(spread) = row.metrics.get(&metric.key) else {
                    return Cell::default();
                };
                let mut text = scale.number(spread.mean);
                text.extend(spread.sd.map(|sd| format!(" ± {}", scale.number(sd))));
                text.extend((spread.n < row.runs).then(|| format!(" (of {})", spread.n)));
                match spread.standing {
                    Some(Standing::Best) => (text, Mark::Best),
                    Some(Standing::Tied) => (text, Mark::Tied),
                    None => plain(text),
                }
            };
            let name = if is_chosen { &row.groups[0] } else { &row.name };
            let cells = all.metrics.iter().zip(&scales).map(cell);
            Vec::from_iter(
                [name.clone(), runs(row)]
                    .map(plain)
                    .into_iter()
                    .chain(cells),
            )
        };
        let title = |metric: &ComparedMetric| match metric.higher_is_better {
            Some(true) => format!("{} ↑", metric.title),
            Some(false) => format!("{} ↓", metric.title),
            None => metric.title.clone(),
        };
        let headings = ["group", "runs"].map(String::from).into_iter();
        let headings = headings.chain(all.metrics.iter().map(title)).map(plain);
        Self(
            [headings.collect()]
                .into_iter()
                .chain(all.summary.iter().map(line))
                .collect(),
        )
    }

    /// The table with a column for each row, if it is too wide for a terminal and that is narrower.
    pub fn for_terminal(self) -> Self {
        let column = |k: usize| Vec::from_iter(self.0.iter().map(|line| line[k].clone()));
        let turned = Self((0..self.0[0].len()).map(column).collect());
        match self.width() > WIDTH.max(turned.width()) {
            true => turned,
            false => self,
        }
    }

    fn width(&self) -> usize {
        // Two spaces part the columns, and a mark takes two more.
        let of = |k: usize| {
            self.0
                .iter()
                .map(|line| line[k].0.chars().count() + 4)
                .max()
        };
        (0..self.0[0].len()).filter_map(of).sum()
    }

    pub fn block(self) -> Block {
        let (mut rows, mut marks): (Vec<Vec<_>>, Vec<Vec<_>>) = self
            .0
            .into_iter()
            .map(|line| line.into_iter().unzip())
            .unzip();
        let headings = rows.remove(0);
        marks.remove(0);
        let aligns = [Left].into_iter().chain(std::iter::repeat(Right));
        let headings = headings.iter().map(String::as_str).zip(aligns);
        Block::Marked(TextTable::new(headings, rows), marks)
    }
}

fn is_chosen(all: &Comparison) -> bool {
    all.summary
        .iter()
        .any(|row| row.groups.len() < row.candidates)
}

/// How to read the table. `best` names the mark of the best cell in the format at hand.
pub(super) fn legend(all: &Comparison, best: &str) -> String {
    let spreads = || all.summary.iter().flat_map(|row| row.metrics.values());
    let has = |standing| spreads().any(|spread| spread.standing == Some(standing));
    let mut finished = all.groups.iter().filter(|group| group.counts.done > 0);
    let first = finished.next().map(|group| &group.fingerprint);
    let among = match finished.any(|group| Some(&group.fingerprint) != first) {
        true => " on the same data",
        false => "",
    };
    let sentences = [
        (true, "Mean ± standard deviation over the finished runs."),
        (
            has(Standing::Best),
            &format!("{best} marks the best mean{among}."),
        ),
        (
            has(Standing::Tied),
            "† marks a mean that these seeds cannot tell from the best (t test at the 5% level, with Holm's correction for each metric).",
        ),
        (
            has(Standing::Tied)
                && spreads().any(|spread| spread.standing.is_some() && spread.n < 2),
            "A single seed allows no test, and so counts as such a tie.",
        ),
        (
            is_chosen(all),
            "Each entry is the best of its groups on the same seeds, so its scores are optimistic.",
        ),
        (
            all.has_unlike_scores,
            "The models were not all scored in the same way.",
        ),
    ];
    let said = sentences.into_iter().filter(|(applies, _)| *applies);
    Vec::from_iter(said.map(|(_, text)| text)).join(" ")
}

/// The row's count of runs, with those that collapsed or diverged. The table may be pasted into a
/// paper without the warnings, so it must show this itself.
fn runs(row: &SummaryRow) -> String {
    let faults = [
        (row.collapsed, "collapsed"),
        (row.diverged, "more diverged"),
    ];
    let faults = faults.iter().filter(|(count, _)| *count > 0);
    match Vec::from_iter(faults.map(|(count, what)| format!("{count} {what}"))).join(", ") {
        faults if faults.is_empty() => row.runs.to_string(),
        faults => format!("{} ({faults})", row.runs),
    }
}
