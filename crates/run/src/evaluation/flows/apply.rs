//! `unbraid traverse --flow`: moves the codes of pictures along flows, and decodes them.

use ndarray::Array2;
use unbraid_core::{Context, Error, Result};
use unbraid_data::Dataset;
use unbraid_data::sequences::{SequenceKind, Sequences};
use unbraid_learn::{Flows, Samples};
use unbraid_report::Film;

use super::program::Program;
use super::set::{EXAMPLES, EvaluationSet};
use crate::model::prior::{PriorSamples, data_is_gone};
use crate::{EncodeOptions, Run, TraverseOptions};

/// The most pictures that are moved.
const PICTURES: usize = 8;

impl Run {
    /// Whether the model learned flows, or was trained on sequences whose mean displacements can
    /// serve as flows.
    pub(crate) fn has_flows(&self) -> Result<bool> {
        let learned = self.model.method.flows().is_some();
        Ok(learned || self.config()?.open_options()?.sequences.is_some())
    }

    /// The films that `options` asks for.
    pub(crate) fn applied(
        &self,
        options: &TraverseOptions,
        context: &Context,
    ) -> Result<Vec<Film>> {
        let learned = self.model.method.flows();
        if !self.has_flows()? {
            return Err(self.has_no_flows());
        }
        let needs_data = learned.is_none() || options.image.is_none();
        let data = match needs_data.then(|| self.training_data(context)) {
            Some(Err(Error::Data(reason))) if learned.is_some() => {
                context.monitor.warning(&data_is_gone(&reason));
                None
            }
            opened => opened.transpose()?.map(|opened| opened.dataset),
        };
        let set = data.as_deref().map(|data| EvaluationSet::new(self, data));
        let set = set.transpose()?.flatten();
        let flows = set.as_ref().map(EvaluationSet::flows).or(learned);
        let flows = flows.ok_or_else(|| self.has_no_flows())?;
        let (names, steps) = match &set {
            Some(set) => (set.flow_names(), set.data.steps()),
            None => {
                let spec = self.model.input.flows.as_ref().expect("a model with flows");
                (
                    self.flow_names()?.into_iter().zip(0..).collect(),
                    spec.steps,
                )
            }
        };
        let programs = programs(&options.flows, names, steps, context)?;
        let given = options
            .image
            .as_ref()
            .map(|source| self.pictures(source, options, context));
        let given = given.transpose()?;
        let films = programs.into_iter().map(|(text, program)| {
            let starts = match (&given, &set) {
                (Some(given), _) => given.clone(),
                (None, Some(set)) => set.untransformed(&program),
                (None, None) => self.first_of(&PriorSamples { run: self }, EXAMPLES),
            };
            self.film(text, &program, flows, &starts)
        });
        Ok(films.collect())
    }

    /// A film of each learned flow, starting from `data` if that has sequences. `None` if the model
    /// has no flows.
    pub(crate) fn learned_films(&self, data: Option<&dyn Dataset>) -> Result<Option<Vec<Film>>> {
        let data = data.filter(|_| self.model.method.flows().is_some());
        let set = data
            .map(|data| EvaluationSet::new(self, data))
            .transpose()?
            .flatten();
        match set {
            Some(set) => Ok(Some(set.films())),
            None => self.flows_from_prior(),
        }
    }

    /// Each flow on samples of the prior, for when the data is gone.
    fn flows_from_prior(&self) -> Result<Option<Vec<Film>>> {
        let Some((flows, flow_spec)) = self
            .model
            .method
            .flows()
            .zip(self.model.input.flows.as_ref())
        else {
            return Ok(None);
        };
        let starts = self.first_of(&PriorSamples { run: self }, EXAMPLES);
        let film = |(k, name): (usize, &String)| {
            self.film(
                name.clone(),
                &Program::single(k, flow_spec.steps),
                flows,
                &starts,
            )
        };
        Ok(Some(
            self.flow_names()?.iter().enumerate().map(film).collect(),
        ))
    }

    pub(crate) fn pictures(
        &self,
        source: &str,
        given: &TraverseOptions,
        context: &Context,
    ) -> Result<Samples> {
        let options = EncodeOptions {
            settings: given.settings.clone(),
            ..EncodeOptions::default()
        };
        let data = self.new_data(source, &options, context)?.dataset;
        if data.len() > PICTURES {
            let note = format!(
                "only the first {PICTURES} of the {} images are drawn",
                data.len()
            );
            context.monitor.note(&note);
        }
        Ok(self.first_of(&*data, PICTURES))
    }

    fn first_of(&self, data: &dyn Dataset, count: usize) -> Samples {
        Samples::gather(data, &Vec::from_iter(0..count.min(data.len())))
    }

    pub(super) fn film(
        &self,
        name: String,
        program: &Program,
        flows: &dyn Flows,
        starts: &Samples,
    ) -> Film {
        let path = program.follow(flows, self.model.method.encode(starts).mean);
        let frames = |base: usize| {
            let codes =
                Array2::from_shape_fn((path.len(), self.latents()), |(t, j)| path[t][(base, j)]);
            self.draw(
                self.form().image().expect("flows move images"),
                codes.view(),
            )
        };
        Film {
            name,
            note: "predicted".into(),
            frames: (0..starts.view().nrows()).map(frames).collect(),
        }
    }
}

/// Parses each of `texts`, or takes every flow if there are none. A flow may also be named by its
/// index, as in `flow_0`.
fn programs(
    texts: &[String],
    mut names: Vec<(String, usize)>,
    steps: usize,
    context: &Context,
) -> Result<Vec<(String, Program)>> {
    let texts = match texts {
        [] => names.iter().map(|(name, _)| name.clone()).collect(),
        _ => texts.to_vec(),
    };
    let count = names.iter().map(|&(_, flow)| flow + 1).max().unwrap_or(0);
    names.extend(Sequences::numbered(count).into_iter().zip(0..));
    let program = |text: String| {
        let program = Program::parse(&text, &names, steps)?;
        if program.clocks().into_values().any(|taken| taken > steps) {
            context.monitor.warning(&format!(
                "'{text}' takes a flow beyond the {steps} steps that it was trained on"
            ));
        }
        Ok((text, program))
    };
    texts.into_iter().map(program).collect()
}

impl EvaluationSet<'_> {
    fn flow_names(&self) -> Vec<(String, usize)> {
        let named = self
            .cases
            .iter()
            .map(|case| (self.name(case).to_owned(), case.flow));
        named.collect()
    }

    /// Images of some held-out subjects, before any of the program's transformations.
    pub(super) fn untransformed(&self, program: &Program) -> Samples {
        let clocks = program.clocks();
        let mut cases = Vec::from_iter(
            self.cases
                .iter()
                .filter(|case| clocks.contains_key(&case.flow)),
        );
        cases.extend(self.cases.first().filter(|_| cases.is_empty()));
        if self.data.kind() == SequenceKind::Recorded {
            cases.truncate(1);
        }
        let moves = Vec::from_iter(cases.iter().map(|case| (case.transformation, 0)));
        self.moved(&cases[0].examples(), &moves)
    }
}
