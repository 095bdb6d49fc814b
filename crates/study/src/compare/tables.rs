//! The tables of a comparison.

use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Section, TextTable};

use super::scale::Scale;
use super::{
    ComparedGroup, ComparedMetric, Comparison, Conclusion, Difference, DifferenceTest,
    RankCorrelation, RankedRun, TopScore, figures,
};

/// A latent is said to recur if it correlates this well with its partners.
const RECURS: f64 = 0.8;

pub(super) fn runs(all: &Comparison) -> Section {
    let row = |ComparedGroup {
                   name, counts: c, ..
               }: &ComparedGroup| {
        let counts = [
            c.done,
            c.diverged,
            c.failed,
            c.unfinished,
            c.missing,
            c.damaged,
            c.unscored,
            c.collapsed,
        ];
        Vec::from_iter(
            [name.clone()]
                .into_iter()
                .chain(counts.map(|count| count.to_string())),
        )
    };
    let states = [
        "done",
        "diverged",
        "failed",
        "unfinished",
        "missing",
        "damaged",
        "unscored",
        "collapsed",
    ];
    let table = TextTable::new(
        [&[("group", Left)][..], &states.map(|state| (state, Right))].concat(),
        all.groups.iter().map(row),
    );
    Section::new("Runs", "", [Block::Table(table)])
}

pub(super) fn metric(all: &Comparison, metric: &ComparedMetric) -> Section {
    let estimates = || {
        all.groups
            .iter()
            .filter_map(|g| Some((g, g.metrics.get(&metric.key)?)))
    };
    let scale = Scale::of(estimates().map(|(_, estimate)| estimate.mean));
    let mut means = TextTable::new(
        [
            ("group", Left),
            ("n", Right),
            ("mean", Right),
            ("sd", Right),
            ("95% interval", Right),
            ("median", Right),
            ("range", Right),
        ],
        [],
    );
    let mut differences = TextTable::new(
        [
            ("group", Left),
            ("against", Left),
            ("difference", Right),
            ("95% interval", Right),
            ("test", Left),
            ("p (Holm)", Right),
            ("conclusion", Left),
        ],
        [],
    );
    for (group, estimate) in estimates() {
        means.rows.push(vec![
            group.name.clone(),
            estimate.n.to_string(),
            scale.number(estimate.mean),
            estimate.sd.map(|sd| scale.number(sd)).unwrap_or_default(),
            scale.span(estimate.interval),
            scale.number(estimate.median),
            scale.span(Some(estimate.range)),
        ]);
        let Some(difference) = &estimate.difference else {
            continue;
        };
        let test = difference.test.map_or("", |test| match test {
            DifferenceTest::Paired => "paired",
            DifferenceTest::Welch => "Welch",
        });
        let p = difference.p_holm.map(|p| match p {
            ..0.001 => "<0.001".into(),
            _ => format!("{p:.3}"),
        });
        differences.rows.push(vec![
            group.name.clone(),
            group.baseline.clone().unwrap_or_default(),
            scale.signed(difference.value),
            scale.span(difference.interval),
            test.into(),
            p.unwrap_or_default(),
            conclusion(difference, metric, scale),
        ]);
    }
    let direction = match metric.higher_is_better {
        Some(true) => " Higher is better.",
        Some(false) => " Lower is better.",
        None => "",
    };
    Section::new(
        metric.title.clone(),
        format!("{}{direction}", metric.meaning),
        [figures::seeds(all, metric)],
    )
    .with(
        [means, differences]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .map(Block::Table),
    )
}

fn conclusion(difference: &Difference, metric: &ComparedMetric, scale: Scale) -> String {
    let found = |word: &str, is_higher| match metric.higher_is_better {
        Some(wanted) if wanted == is_higher => format!("{word} (better)"),
        Some(_) => format!("{word} (worse)"),
        None => word.to_owned(),
    };
    let open = |gist: &str| match (
        difference.detectable.map(|d| scale.number(d)),
        difference.seeds_needed,
    ) {
        (None, _) => format!("{gist}: a test needs 2"),
        (Some(least), Some(seeds)) => {
            format!("{gist}: smallest detectable difference {least}; needs about {seeds} seeds")
        }
        (Some(least), None) => {
            format!("{gist}: smallest detectable difference {least}; needs over 1,000 seeds")
        }
    };
    match difference.conclusion {
        Conclusion::Higher => found("higher", true),
        Conclusion::Lower => found("lower", false),
        Conclusion::CannotTell => open("cannot tell"),
        Conclusion::TooFewSeeds => open("too few seeds to tell"),
        Conclusion::NoSpread => "no test: nothing varies between seeds".into(),
        Conclusion::NotIndependent => "no test: seeds are scored against each other".into(),
    }
}

pub(super) fn correlations(all: &Comparison) -> Option<Section> {
    let row = |found: &RankCorrelation| {
        let [first, second] = found.metrics.each_ref().map(|key| title(all, key));
        let scale = Scale::Decimals(2);
        vec![
            first,
            second,
            found.runs.to_string(),
            scale.number(found.value),
            scale.span(found.interval),
        ]
    };
    let table = TextTable::new(
        [
            ("metric", Left),
            ("with", Left),
            ("runs", Right),
            ("Spearman", Right),
            ("95% interval", Right),
        ],
        all.correlations.iter().map(row),
    );
    let lead = "How alike two metrics order the finished runs of all groups, from -1 to 1. The \
                intervals resample the runs, and need 8 or more.";
    (!table.rows.is_empty()).then(|| {
        let blocks = [
            figures::correlations(all),
            Block::Caption("Darker means stronger, whatever the sign.".into()),
            Block::Folded("With their intervals".into(), vec![Block::Table(table)]),
        ];
        Section::new("Rank correlations", lead, blocks)
    })
}

pub(super) fn ranking(all: &Comparison) -> Vec<Section> {
    let Some((ranking, first)) = all
        .ranking
        .as_ref()
        .and_then(|r| Some((r, r.runs.first()?)))
    else {
        return Vec::new();
    };
    let run = |(run, place): (&RankedRun, usize)| {
        let recurring = run.latents.iter().filter(|&(_, &value)| value >= RECURS);
        let recurring = Vec::from_iter(recurring.map(|(latent, _)| format!("z{latent}")));
        vec![
            place.to_string(),
            run.group.clone(),
            run.seed.to_string(),
            format!("{:.3}", run.udr),
            format!("{:.3}", run.recurrence),
            run.latents.len().to_string(),
            if recurring.is_empty() {
                "none".into()
            } else {
                recurring.join(" ")
            },
        ]
    };
    let runs = TextTable::new(
        [
            ("place", Right),
            ("group", Left),
            ("seed", Right),
            ("UDR", Right),
            ("recurrence", Right),
            ("active latents", Right),
            ("those that recur", Left),
        ],
        ranking.runs.iter().zip(1..).map(run),
    );
    let score = |top: &TopScore| {
        let values = [top.value, top.median, top.best];
        let [value, median, best] = values.map(|value| Scale::of(values).number(value));
        vec![
            title(all, &top.metric),
            value,
            format!("{} of {}", top.place, top.runs),
            median,
            best,
        ]
    };
    let scores = TextTable::new(
        [
            ("metric", Left),
            ("its score", Right),
            ("its place", Right),
            ("median run", Right),
            ("best run", Right),
        ],
        ranking.top.iter().map(score),
    );
    let section = |title: &str, lead, table: TextTable| {
        (!table.rows.is_empty()).then(|| Section::new(title, lead, [Block::Table(table)]))
    };
    let ranked = format!(
        "Each run is set against the other seeds of its group, on the same samples. A latent recurs \
         if its mean rank correlation with its partners there is {RECURS} or more. The first is '{}'.",
        first.path.display()
    );
    let judged =
        "Where the run with the highest UDR falls among all runs, on the scores that need factors.";
    let sections = [
        section("Ranking without labels", ranked, runs),
        section("Would UDR have picked a good model?", judged.into(), scores),
    ];
    sections.into_iter().flatten().collect()
}

pub(super) fn notes(all: &Comparison) -> Vec<String> {
    let estimates = all.groups.iter().flat_map(|group| group.metrics.values());
    let is_open = |d: &Difference| {
        matches!(
            d.conclusion,
            Conclusion::CannotTell | Conclusion::TooFewSeeds
        )
    };
    let mut notes = Vec::new();
    if all.tests > 0 {
        notes.push(format!(
            "Tests are two-sided t tests at the 5% level: paired where both groups have the same 5 or \
             more seeds on the same data, and otherwise Welch's. Holm's correction covers all that \
             are shown ({}), but not their intervals. Choosing few metrics in advance keeps the correction small.",
            all.tests
        ));
    }
    if estimates
        .flat_map(|estimate| &estimate.difference)
        .any(is_open)
    {
        notes.push(
            "Being unable to tell is no evidence that two groups are alike. These seeds would detect a true \
             difference of the smallest detectable size four times in five. The number of seeds that each \
             group needs is for detecting the observed difference, if it is the true one. Both figures are rough."
                .into(),
        );
    }
    if all
        .ranking
        .as_ref()
        .is_some_and(|ranking| !ranking.runs.is_empty())
    {
        notes.push(
            "A run's UDR and recurrence depend on the other seeds of its group, so their intervals are too narrow."
                .into(),
        );
    }
    notes
}

fn title(all: &Comparison, key: &str) -> String {
    let metric = all.metrics.iter().find(|metric| metric.key == key);
    metric.map_or(key, |metric| &metric.title).to_owned()
}
