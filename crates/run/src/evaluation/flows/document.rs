//! The flows on a run's page.

use ndarray::{Array2, Axis, concatenate, s};
use unbraid_data::sequences::Move;
use unbraid_metrics::Scores;
use unbraid_metrics::linear::{Moments, Principal};
use unbraid_report::Align::{Left, Right};
use unbraid_report::{Block, Document, Dot, Film, HeatMap, Scatter, Section, Series};

use super::program::Program;
use super::record::FlowScores;
use super::set::{EXAMPLES, EvaluationSet, TestCase};
use crate::data::images::picture;

/// More transformations than this are measured but not drawn.
const DRAWN: usize = 8;
/// The number of paths drawn for each flow in the projection.
const PATHS: usize = 12;

impl EvaluationSet<'_> {
    /// For each transformation, a true sequence and its prediction from the first frame.
    pub fn films(&self) -> Vec<Film> {
        let pair = |case: &TestCase| {
            let moves = (0..=self.data.steps()).map(|t| vec![(case.transformation, t)]);
            let program = Program::single(case.flow, self.data.steps());
            self.true_and_predicted(self.name(case), case, &program, moves.collect())
        };
        self.cases.iter().take(DRAWN).flat_map(pair).collect()
    }

    /// A true film and its prediction. `moves` has the transformations of each true frame.
    fn true_and_predicted(
        &self,
        name: &str,
        case: &TestCase,
        program: &Program,
        moves: Vec<Vec<Move>>,
    ) -> [Film; 2] {
        let shape = self.run.form().image().expect("flows move images");
        let sequences = case.examples();
        let frames = Vec::from_iter(moves.iter().map(|moves| self.moved(&sequences, moves)));
        let of_base = |base: usize| {
            let pixels = frames
                .iter()
                .map(|all| &all.values()[base * shape.values()..]);
            pixels
                .map(|pixels| picture(shape, &pixels[..shape.values()]))
                .collect()
        };
        let truth = Film {
            name: name.into(),
            note: "true".into(),
            frames: (0..EXAMPLES).map(of_base).collect(),
        };
        [
            truth,
            self.run
                .film(name.into(), program, self.flows(), &frames[0]),
        ]
    }

    /// The page's sections on flows. `standard` are the ordinary scores of the codes.
    pub fn sections(&self, scores: &FlowScores, standard: Option<&Scores>) -> Vec<Section> {
        let sections = [
            Some(self.predictions(scores)),
            self.projection(),
            self.compositions(scores),
            Some(disentanglement(scores, standard)),
            Some(figures(scores)),
        ];
        sections.into_iter().flatten().collect()
    }

    fn predictions(&self, scores: &FlowScores) -> Section {
        let name_of = |flow| {
            let case = self.cases.iter().find(|case| case.flow == flow);
            case.map_or_else(|| format!("flow_{flow}"), |case| self.name(case).into())
        };
        let rows = scores.equivariance.iter().map(|each| {
            vec![
                each.name.clone(),
                each.sequences.to_string(),
                format!("{:.1}", each.error),
                format!("{:.1}", each.frozen),
                format!("{:.2}", each.error / each.frozen),
                format!("{:.1}", each.re_encoded),
                name_of(each.best_flow),
            ]
        });
        let how = match scores.learned {
            true => "its transformation's flow carries the code on",
            false => {
                "since this model learned no flows, the code takes its transformation's mean steps"
            }
        };
        Section::new(
            "Flows",
            format!(
                "Only a sequence's first frame is encoded; {how}. The error is absolute, and summed \
                 over the pixels of the {} later frames. For comparison, a frozen code never moves, and re-encoding \
                 sees every frame.",
                scores.steps
            ),
            [
                Block::Films(self.films()),
                Block::table(
                    [
                        ("Transformation", Left),
                        ("Sequences", Right),
                        ("Error", Right),
                        ("Frozen", Right),
                        ("Ratio", Right),
                        ("Re-encoded", Right),
                        ("Best flow", Left),
                    ],
                    rows,
                ),
            ],
        )
    }

    /// The paths projected on their principal axes. `None` if the codes have one dimension, or are
    /// not finite.
    fn projection(&self) -> Option<Section> {
        let cases = &self.cases[..self.cases.len().min(DRAWN)];
        let paths = Vec::from_iter(cases.iter().map(|case| self.paths(case)));
        let moves = Vec::from_iter(paths.iter().map(|path| &path[path.len() - 1] - &path[0]));
        let moves = Vec::from_iter(moves.iter().map(|each| each.view()));
        let moves = concatenate(Axis(0), &moves).ok()?;
        if moves.ncols() < 2 || !moves.iter().all(|x| x.is_finite()) {
            return None;
        }
        // Adding the negated moves makes the mean zero, so that a direction which all the flows
        // share counts too.
        let both = concatenate![Axis(0), moves, -&moves];
        let moments = Moments::new(both.view(), &vec![1.0; both.nrows()]);
        let axes = Principal::of(&moments.covariance).axes;
        let chart = |&[across, up]: &[usize; 2]| {
            let series = |(case, path): (&TestCase, &Vec<Array2<f32>>)| {
                let dot = |base: usize, z: &Array2<f32>| Dot {
                    name: self.name(case).into(),
                    at: [across, up]
                        .map(|k| z.row(base).mapv(f64::from).dot(&axes.slice(s![.., k]))),
                };
                let bases = 0..path[0].nrows().min(PATHS);
                Series {
                    name: self.name(case).into(),
                    dots: bases
                        .flat_map(|base| path.iter().map(move |z| dot(base, z)))
                        .collect(),
                }
            };
            Scatter {
                axes: [across, up].map(|k| format!("axis {}", k + 1)),
                is_by_setting: false,
                series: cases.iter().zip(&paths).map(series).collect(),
            }
        };
        let planes = [[0, 1], [0, 2], [1, 2]];
        let charts = planes
            .iter()
            .filter(|[_, up]| *up < axes.ncols())
            .map(chart);
        Some(Section::new(
            "Paths in the latent space",
            "Some codes along each flow, ending at the dot, on the axes along which the flows \
                   move most. Parallel paths mean that a flow is nearly one direction.",
            [Block::Paths(charts.collect(), self.data.steps() + 1)],
        ))
    }

    fn compositions(&self, scores: &FlowScores) -> Option<Section> {
        let steps = self.half();
        let pair = |pair: &[&TestCase; 2]| {
            let moves = (0..=steps).map(|t| pair.map(|case| (case.transformation, t)).into());
            let program = Program(vec![(pair.map(|case| case.flow).into(), steps)]);
            let name = pair.map(|case| self.name(case)).join("+");
            self.true_and_predicted(&name, pair[0], &program, moves.collect())
        };
        let films = Vec::from_iter(self.pairs().iter().take(3).flat_map(pair));
        let rows = scores.composition.iter().map(|each| {
            let errors = [
                each.switched,
                each.reversed,
                each.superposed,
                each.frozen,
                each.order_difference,
            ];
            let errors = errors.map(|error| format!("{error:.1}"));
            [&each.transformations[..], &errors].concat()
        });
        (!films.is_empty()).then(|| Section::new("Two flows", format!(
                "The error of the last image, after {steps} step(s) of each. Training shows one \
                 transformation at a time, so this is extrapolation."
            ), [Block::Films(films), Block::table([
                    ("A", Left),
                    ("B", Left),
                    ("A, then B", Right),
                    ("B, then A", Right),
                    ("Both at once", Right),
                    ("Frozen", Right),
                    ("Between the orders", Right),
                ], rows)]))
    }
}

impl FlowScores {
    /// The error of each transformation, and the summary figures.
    pub fn document(&self) -> Document {
        let headings = [
            ("equivariance", Left),
            ("error", Right),
            ("frozen", Right),
            ("ratio", Right),
            ("re-encoded", Right),
        ];
        let errors = self.equivariance.iter().map(|each| {
            let errors = [
                each.error,
                each.frozen,
                each.error / each.frozen,
                each.re_encoded,
            ];
            [
                &[each.name.clone()][..],
                &errors.map(|error| format!("{error:.2}")),
            ]
            .concat()
        });
        let values = self
            .values()
            .map(|(key, value)| vec![key.into(), format!("{value:.3}")]);
        let blocks = [
            Block::table(headings, errors),
            Block::table([("", Left), ("", Right)], values),
        ];
        Document::brief("flows", "The flows", blocks).warning_of(&self.warnings)
    }
}

const FORMS: [(&str, [&str; 3]); 3] = [
    (
        "The codes' axes",
        ["mig", "dci_disentanglement", "modularity"],
    ),
    (
        "Flow coordinates",
        ["flow_mig", "flow_dci_disentanglement", "flow_modularity"],
    ),
    (
        "Effects",
        ["effect_gap", "effect_disentanglement", "effect_modularity"],
    ),
];

fn disentanglement(scores: &FlowScores, standard: Option<&Scores>) -> Section {
    let cell = |key: &str| {
        let value = scores.value(key).or_else(|| standard?.value(key));
        value.map_or("undefined".into(), |value| format!("{value:.2}"))
    };
    let rows = FORMS.map(|(form, keys)| [&[form.to_owned()], &keys.map(cell)[..]].concat());
    let effects = scores.effects.iter().map(|effects| {
        let names = scores.equivariance.iter().map(|each| each.name.clone());
        let changes = (0..effects.matrix.rows()).map(|k| effects.matrix.row(k).to_vec());
        let error = (
            "error on real images".to_owned(),
            effects.reader_error.clone(),
        );
        Block::HeatMap(HeatMap::new(
            effects.factors.clone(),
            names.zip(changes).chain([error]),
        ))
    });
    Section::new(
        "Are the flows disentangled?",
        "Flows need not follow the codes' axes, so low scores there are no failure. Flow \
               coordinates are positions along each flow's mean direction. An effect is how much a \
               flow (row) changes a factor (column) of the decoded image, as a separate network \
               reads it: a share of the range, or of the images whose class changes.",
        effects,
    )
    .with([Block::table(
        [
            ("Measured on", Left),
            ("MIG, or gap", Right),
            ("DCI disentanglement", Right),
            ("Modularity", Right),
        ],
        rows,
    )])
}

fn figures(scores: &FlowScores) -> Section {
    let is_new = |key: &str| FORMS.iter().all(|(_, keys)| !keys.contains(&key));
    Section::new(
        "Summary of the flows",
        "Each is a mean over the transformations.",
        [Block::Table(scores.metrics.table(is_new))],
    )
}
