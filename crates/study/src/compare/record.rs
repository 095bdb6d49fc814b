//! A comparison as the library returns it, and as JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use unbraid_core::files::lossy;
use unbraid_metrics::Protocol;

/// Groups of runs, compared over their seeds. It holds no NaN.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    pub(super) format: u64,
    /// What was compared, in the order of display.
    pub metrics: Vec<ComparedMetric>,
    /// The groups, in the order of display.
    pub groups: Vec<ComparedGroup>,
    /// Their means and spreads, in the rows that were asked for.
    pub summary: Vec<SummaryRow>,
    /// How many tests Holm's correction covers.
    pub tests: usize,
    /// How alike every two metrics rank the runs.
    pub correlations: Vec<RankCorrelation>,
    /// The runs as ranked without labels, if that was asked for.
    pub ranking: Option<Ranking>,
    /// Reasons to distrust the comparison.
    pub warnings: Vec<String>,
    /// Whether some imported scores were made in another way than the others.
    #[serde(skip)]
    pub(super) has_unlike_scores: bool,
}

/// A score, a final loss term, or a result of ranking.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparedMetric {
    /// Its name in options and JSON.
    pub key: String,
    /// Its name in a table.
    pub title: String,
    /// What it measures, in a sentence.
    pub meaning: String,
    /// `None` if neither direction is better.
    pub higher_is_better: Option<bool>,
}

/// The seeds of one setting.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparedGroup {
    /// Its name in its sweep, or else the settings that set it apart.
    pub name: String,
    /// The sweep's variant that it belongs to.
    pub variant: Option<String>,
    /// The folder of its sweep. The next field is its grid point there.
    #[serde(skip)]
    pub(super) sweep: String,
    #[serde(skip)]
    pub(super) point: Option<Vec<String>>,
    /// Its data's name without the folder.
    #[serde(skip)]
    pub(super) data: String,
    /// Its data's fingerprint. Scores of a table have none, and take the one that all others share.
    #[serde(skip)]
    pub(super) fingerprint: Option<String>,
    /// The group that it is tested against.
    pub baseline: Option<String>,
    /// Its first run's settings as text, without the seed, the paths and `checkpoint_every`.
    pub settings: BTreeMap<String, String>,
    /// The number of its runs in each state.
    pub counts: RunCounts,
    /// By key, each metric that some finished run has.
    pub metrics: BTreeMap<String, Estimate>,
    /// Its runs, one for each seed, in order of seed.
    pub runs: Vec<ComparedRun>,
}

/// A group's runs in each [`ComparedState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "the states are described where they are declared"
)]
pub struct RunCounts {
    pub done: usize,
    pub diverged: usize,
    pub failed: usize,
    pub unfinished: usize,
    pub missing: usize,
    pub damaged: usize,
    /// Those among `done` that have no `scores.json`.
    pub unscored: usize,
    /// Those among `done` that have no active latent, or whose KL ended under 0.1 nats.
    pub collapsed: usize,
}

/// The state of a run. Only runs that are done have values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ComparedState {
    /// It took all its steps.
    Done,
    /// A loss or a weight stopped being finite.
    Diverged,
    /// Its last attempt ended with an error.
    Failed,
    /// It is training, or was stopped.
    Unfinished,
    /// Its sweep lists it, but it has not begun.
    Missing,
    /// One of its files cannot be read.
    Damaged,
}

/// One run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparedRun {
    /// Its folder, or its file of scores.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its seed.
    pub seed: u64,
    /// Its state.
    pub state: ComparedState,
    /// Its data's fingerprint, once that has been read.
    pub fingerprint: Option<String>,
    /// All its scores and final loss terms by key, whether compared or not.
    pub values: BTreeMap<String, f64>,
    /// What went wrong in its training: `blew_up`, `collapsed`, `stuck`, `too_short` or `unpruned`.
    pub diagnosis: Vec<String>,
    #[serde(skip)]
    pub(super) settings: BTreeMap<String, String>,
    /// The factors that it was scored against, if it was scored.
    #[serde(skip)]
    pub(super) factors: Option<Vec<String>>,
    #[serde(skip)]
    pub(super) origin: Origin,
    /// The number of samples that it was scored on.
    #[serde(skip)]
    pub(super) rows: Option<usize>,
    #[serde(skip)]
    pub(super) protocol: Option<Protocol>,
}

/// What made a run's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// unbraid trained and scored it.
    Trained,
    /// A sweep had another program train it, and scored its codes.
    Outside,
    /// The user scored it.
    Imported { has_seed: bool },
}

/// One metric over one group's seeds.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The seeds that have a value.
    pub n: usize,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation with divisor n − 1. One seed has none.
    pub sd: Option<f64>,
    /// Their median.
    pub median: f64,
    /// The minimum and the maximum.
    pub range: [f64; 2],
    /// The 95% t interval of the mean. One seed has none.
    pub interval: Option<[f64; 2]>,
    /// The difference from the group's baseline, if it has one with this metric.
    pub difference: Option<Difference>,
}

/// A group's mean minus its baseline's. The optional fields are `None` if no test was possible.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The difference of the means.
    pub value: f64,
    /// What can be said of it.
    pub conclusion: Conclusion,
    /// The test that was made.
    pub test: Option<DifferenceTest>,
    /// Its 95% interval, not corrected for the number of tests.
    pub interval: Option<[f64; 2]>,
    /// The two-sided p-value.
    pub p: Option<f64>,
    /// The p-value after Holm's correction, which decides the conclusion.
    pub p_holm: Option<f64>,
    /// The approximate smallest true difference that these seeds would detect with 80% power.
    pub detectable: Option<f64>,
    /// The approximate number of seeds for each group at which `value` would be detectable. `None`
    /// beyond 1,000.
    pub seeds_needed: Option<usize>,
}

/// A t test. Which one is made depends on the seeds and the data, never on the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DifferenceTest {
    /// A paired test, used if both groups have the same five or more seeds, on the same data.
    Paired,
    /// Welch's test, used for any other two groups.
    Welch,
}

/// What can be said of a [`Difference`]. None of these means that two groups are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Conclusion {
    /// Significantly above the baseline.
    Higher,
    /// Significantly below it.
    Lower,
    /// Not significant, with five or more seeds on each side.
    CannotTell,
    /// Not significant or not testable, with fewer than five seeds on a side.
    TooFewSeeds,
    /// Not tested, since the values or their differences do not vary.
    NoSpread,
    /// Not tested, since a seed's value is measured against the other seeds.
    NotIndependent,
}

/// Spearman's correlation between two metrics, over the runs of all groups.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankCorrelation {
    /// Their keys.
    pub metrics: [String; 2],
    /// The number of runs that have both.
    pub runs: usize,
    /// The coefficient.
    pub value: f64,
    /// Its 95% bootstrap interval, if there are at least eight runs.
    pub interval: Option<[f64; 2]>,
}

/// Runs ranked without labels, and the supervised scores of the top run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The runs, by descending UDR.
    pub runs: Vec<RankedRun>,
    /// How the first run does on each compared metric that needs factors.
    pub top: Vec<TopScore>,
}

/// How well one run agrees with the other seeds of its group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RankedRun {
    /// Its folder.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its group's name.
    pub group: String,
    /// Its seed.
    pub seed: u64,
    /// See [`udr`](unbraid_metrics::udr).
    pub udr: f64,
    /// The mean of `latents`, or 0 if there are none.
    pub recurrence: f64,
    /// For each active latent, by index: its absolute rank correlation with the latent matched to
    /// it in each other seed, averaged over those seeds.
    pub latents: BTreeMap<usize, f64>,
}

/// Where the run with the highest UDR falls on one metric, among all runs that have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TopScore {
    /// The metric's key.
    pub metric: String,
    /// That run's value.
    pub value: f64,
    /// Its rank among the runs, where 1 is the best.
    pub place: usize,
    /// The runs that have the metric.
    pub runs: usize,
    /// Their median, which is what picking a run at random would typically give.
    pub median: f64,
    /// Their best.
    pub best: f64,
}

impl ComparedGroup {
    pub(super) fn done(&self) -> impl Iterator<Item = &ComparedRun> {
        self.runs
            .iter()
            .filter(|run| run.state == ComparedState::Done)
    }

    /// Each run that has the metric, with its value.
    pub(super) fn values(&self, key: &str) -> Vec<(&ComparedRun, f64)> {
        Vec::from_iter(
            self.runs
                .iter()
                .filter_map(|run| Some((run, run.value(key)?))),
        )
    }
}

impl ComparedRun {
    pub(super) fn is_imported(&self) -> bool {
        matches!(self.origin, Origin::Imported { .. })
    }

    pub(super) fn has_diagnosis(&self, name: &str) -> bool {
        self.diagnosis.iter().any(|each| each == name)
    }

    pub(super) fn value(&self, key: &str) -> Option<f64> {
        self.values.get(key).copied()
    }
}

/// The finished runs of one or more groups.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SummaryRow {
    /// Its group's name, or else its values of [`CompareOptions::by`](crate::CompareOptions::by).
    pub name: String,
    /// The groups whose runs it holds.
    pub groups: Vec<String>,
    /// The number of groups that matched the row, before `best` chose among them.
    pub candidates: usize,
    /// How many runs it holds.
    pub runs: usize,
    /// How many of those collapsed.
    pub collapsed: usize,
    /// How many more diverged, and are left out.
    pub diverged: usize,
    /// By key, each metric that some run has.
    pub metrics: BTreeMap<String, Spread>,
}

/// One metric over a row's runs. Pooled groups share seeds, so there is no interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The runs that have a value.
    pub n: usize,
    /// Their mean.
    pub mean: f64,
    /// The standard deviation with divisor n − 1. One run has none.
    pub sd: Option<f64>,
    /// The median.
    pub median: f64,
    /// Whether the row is the best of those on its data, or tied with the best. It is `None` for
    /// other rows, for a row with no rival, and for a metric with no better direction.
    pub standing: Option<Standing>,
}

/// How a row of the summary stands against the other rows on the same data, on one metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Standing {
    /// No row has a better mean.
    Best,
    /// The seeds do not show that it is worse than the best.
    Tied,
}
