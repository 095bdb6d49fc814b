//! A run's results: scores, traversals and the page that shows them.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use unbraid_core::run_files::{REPORT, SCORES, SKIPPED};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, Result, files};
use unbraid_data::Opened;
use unbraid_metrics::{ScoreOptions, Scores};
use unbraid_report::Latent;

use super::findings::Findings;
use super::fit::Groups;
use super::flows::Bench;
use super::page::Results;
use super::prior::PriorSamples;
use super::survey::Survey;
use super::{Fault, FlowScores, GeneratorScores, Reconstruction, Run};
use crate::config::Config;
use crate::folder;
use crate::folder::scores::asked;

const DATA_IS_GONE: &str = "the training data cannot be read, so nothing is scored and the traversals start from the prior";

/// Settings of [`Run::report_with`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Whether the page shows single rows of a table, and the ids or file names of samples. These may
    /// be private, so by default it shows only pictures and figures over many samples.
    pub show_rows: bool,
}

/// What [`Run::report`] found. It serialises as the output of `unbraid report --json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The HTML page.
    pub page: PathBuf,
    /// `None` if the data is gone. Data with no factors gets the unsupervised scores.
    pub scores: Option<Scores>,
    /// `None` if the data is gone.
    pub reconstruction: Option<Reconstruction>,
    /// `None` unless the run was on sequences, and they are still there.
    pub flows: Option<FlowScores>,
    /// `None` unless the method is adversarial, and the data is still there.
    pub generator: Option<GeneratorScores>,
    /// The latents that the model uses.
    pub active_latents: usize,
    /// What a reader should know before trusting the results.
    pub warnings: Vec<String>,
    pub(super) diagnosis: Vec<Fault>,
}

impl Run {
    /// Writes `scores.json`, the traversals and `report.html` in the folder.
    ///
    /// Without the training data there are no scores, and the pictures start from the prior. Such
    /// results never replace those that are there.
    pub fn report(&self, context: &Context) -> Result<Report> {
        self.report_with(&ReportOptions::default(), context)
    }

    /// Like [`Self::report`], with `options`.
    pub fn report_with(&self, options: &ReportOptions, context: &Context) -> Result<Report> {
        let is_swept = Self::has_sweep_scores(&self.path);
        if is_swept {
            let note = format!("the page has the usual scores, and {SCORES} keeps the sweep's");
            context.monitor.note(&note);
        }
        crate::pool::install(context, || match self.training_data(context) {
            Ok(data) => self.report_on(Ok(&data), !is_swept, options, context),
            Err(Error::Data(reason)) => {
                self.keep(&[&[REPORT], &self.traversal_files()[..]].concat(), &reason)?;
                self.report_on(Err(reason), false, options, context)
            }
            Err(other) => Err(other),
        })
    }

    /// `opened` is the training data, or the reason why it cannot be had.
    pub(crate) fn report_on(
        &self,
        opened: std::result::Result<&Opened, String>,
        stores_scores: bool,
        &ReportOptions { show_rows }: &ReportOptions,
        context: &Context,
    ) -> Result<Report> {
        let config = self.config()?;
        let mut warnings = Vec::from_iter(opened.as_ref().err().map(|reason| data_is_gone(reason)));
        // The reason why the data is gone may quote a cell or an id, so the page does without it.
        let private = usize::from(opened.is_err() && !show_rows);
        let (opened, prior) = (opened.ok(), PriorSamples { run: self });
        let (data, options) = (opened.map(|opened| &*opened.dataset), own_options(&config));
        let survey = Survey::new(self, data.unwrap_or(&prior), &options, context)?;
        let scored = data.filter(|&data| survey.is_scorable(data));
        let scores = scored.map(|data| survey.score(self, data, &options, context));
        let scores = scores.transpose()?;
        let latents = survey.latents(scores.as_ref());
        let loader = data.and_then(|data| config.loader(data).ok());
        let groups = data.zip(loader.as_ref());
        let groups = groups.map(|(data, loader)| (data, Groups::new(loader.sampler(), data.len())));
        let reconstruction = groups
            .as_ref()
            .map(|(data, groups)| self.reconstruction(*data, groups));

        let bench = data
            .map(|data| Bench::new(self, data))
            .transpose()?
            .flatten();
        let flows = bench
            .as_ref()
            .map(|bench| bench.measure(Some(&survey), context));
        let flows = flows.transpose()?;
        let generator = data.map(|data| self.write_generator(data, &survey));
        let generator = generator.transpose()?.flatten();

        warnings.extend(self.unfinished());
        warnings.extend(flows.iter().flat_map(|flows| flows.warnings.clone()));
        warnings.extend(generator.iter().flat_map(|found| found.warnings.clone()));
        let skipped = opened.iter().flat_map(|opened| &opened.skipped);
        let lost = skipped.filter(|file| file.may_be_picture()).count();
        warnings.extend((lost > 0).then(|| {
            format!(
                "{lost} file(s) gave no image, and were left out; the run's {SKIPPED} lists them"
            )
        }));
        let diagnosis = data.map_or(Ok(Vec::new()), |_| self.diagnose(&config, &latents))?;
        warnings.extend(diagnosis.iter().map(|fault| fault.text.clone()));
        warnings.extend(Self::doubt(&latents, scores.as_ref()));
        warnings.extend(
            reconstruction
                .as_ref()
                .and_then(Reconstruction::overfitting),
        );
        if let Some(scores) = &scores {
            warnings.extend(scores.warnings.iter().cloned());
            if stores_scores {
                folder::scores::write(
                    &self.path,
                    scores,
                    &Vec::from_iter(diagnosis.iter().map(|fault| fault.name)),
                    None,
                )?;
            }
        }
        if data.is_some_and(|data| data.factors().is_empty() && data.sequences().is_none()) {
            context.monitor.note(&format!(
                "the data has no factors, so the scores are unsupervised; \
                 to add some: unbraid train --resume {} --factors FILE",
                typed(&self.path)
            ));
        }
        for warning in &warnings {
            context.monitor.warning(warning);
        }

        let traversals = self.traversals(&survey, None, &latents, bench.as_ref());
        let mut sections = self.generator_sections(generator.as_ref())?;
        if let Some((bench, flows)) = bench.zip(flows.as_ref()) {
            sections.extend(bench.sections(flows, scores.as_ref()));
        }
        let shown = [
            vec![DATA_IS_GONE.to_owned(); private],
            warnings[private..].to_vec(),
        ]
        .concat();
        let content = self.page(Results {
            show_rows,
            sections,
            config: &config,
            data,
            supervision: loader
                .map(|loader| loader.supervision())
                .unwrap_or_default(),
            groups: groups.as_ref().map(|(_, groups)| groups),
            survey: &survey,
            latents: &latents,
            scores: scores.as_ref(),
            reconstruction: reconstruction.as_ref(),
            traversals: &traversals,
            warnings: &shown,
        })?;
        let (page, outs) = (self.path.join(REPORT), self.traversal_files());
        let (drawn, html) = rayon::join(
            || {
                outs.iter()
                    .try_for_each(|name| traversals.write(&self.path.join(name)))
            },
            || content.to_html(),
        );
        drawn?;
        files::write(&page, html?.as_bytes())?;
        Ok(Report {
            page,
            scores,
            reconstruction,
            flows,
            generator,
            active_latents: latents.iter().filter(|latent| latent.active).count(),
            warnings,
            diagnosis,
        })
    }

    /// Writes the point values of `metrics` on the training data to `scores.json`, and measures
    /// any flows or generator.
    pub(crate) fn write_scores(
        &self,
        opened: &Opened,
        metrics: &[String],
        context: &Context,
    ) -> Result<Findings> {
        let config = self.config()?;
        let mut options = own_options(&config).point_values();
        options.metrics = metrics.to_vec();
        let data = &*opened.dataset;
        let survey = Survey::new(self, data, &options, context)?;
        let scores = survey.score(self, data, &options, context)?;
        let flows = self.write_flows(data, Some(&survey), context)?;
        let generator = self.write_generator(data, &survey)?;
        let of_generator = generator.iter().flat_map(|found| &found.warnings);
        // Training has just told of its flags.
        let flags = self.flags()?;
        let diagnosis = self.diagnose(&config, &survey.latents(None))?;
        for warning in of_generator
            .filter(|text| !flags.contains(text))
            .chain(diagnosis.iter().map(|fault| &fault.text))
            .chain(&scores.warnings)
        {
            context.monitor.warning(warning);
        }
        folder::scores::write(
            &self.path,
            &scores,
            &Vec::from_iter(diagnosis.iter().map(|fault| fault.name)),
            Some(metrics),
        )?;
        Ok(Findings {
            diagnosis,
            scores: Some(scores),
            flows,
            generator,
        })
    }

    /// A sweep is compared on the metrics that it asked for, so a report must not replace those.
    pub(crate) fn has_sweep_scores(path: &Path) -> bool {
        folder::manifest::sweep_of(path).is_some() && asked(path).is_some()
    }

    /// Whether the run in `path` was last scored on these `metrics`, or for none has its report.
    pub fn has_results(path: &Path, metrics: &[String]) -> bool {
        match asked(path) {
            Some(asked) => asked == metrics.iter().cloned().collect(),
            None => metrics.is_empty() && path.join(REPORT).exists(),
        }
    }

    /// A warning if findings rest on latents that the model does not use.
    fn doubt(latents: &[Latent], scores: Option<&Scores>) -> Option<String> {
        let findings = || scores.iter().flat_map(|scores| &scores.findings);
        let leads =
            |index| findings().any(|f| f.carriers.first().is_some_and(|c| c.latent == index));
        let credited = latents
            .iter()
            .filter(|latent| !latent.active && leads(latent.index));
        let credited = Vec::from_iter(credited.map(|latent| format!("z{}", latent.index)));
        (!credited.is_empty()).then(|| {
            format!(
                "some findings rest on inactive latents ({}): most scores ignore scale, \
                 so they count a mean that moves too little for the decoder to use",
                credited.join(", ")
            )
        })
    }

    /// Refuses to replace results that were made with the data by poorer ones.
    pub(super) fn keep(&self, results: &[&str], reason: &str) -> Result<()> {
        match results.iter().find(|name| self.path.join(name).exists()) {
            Some(name) => Err(Error::Data(format!(
                "the run's {name} is kept as it is, for lack of the training data: {reason}"
            ))),
            None => Ok(()),
        }
    }
}

pub(super) fn own_options(config: &Config) -> ScoreOptions {
    let mut options = ScoreOptions::default();
    options.seed = Some(config.seed());
    options
}

pub(super) fn data_is_gone(reason: &str) -> String {
    format!("{DATA_IS_GONE}: {reason}")
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Findings::of(self).json(Some(self)).serialize(serializer)
    }
}
