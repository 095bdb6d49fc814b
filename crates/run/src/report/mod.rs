//! A run's results: scores, traversals and the page that shows them.

mod columns;
mod extremes;
mod findings;
mod page;
mod pictures;
mod traverse;

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use unbraid_core::run_files::{REPORT, SCORES, SKIPPED};
use unbraid_core::text::typed;
use unbraid_core::{Context, Error, Result, files};
use unbraid_data::{Dataset, Opened};
use unbraid_metrics::Scores;
use unbraid_report::{Document, Latent};

use crate::edit::factors::FactorAxes;
use crate::evaluation::diagnosis::Diagnosis;
use crate::evaluation::reconstruction::Groups;
use crate::evaluation::sample::{EncodedSample, options_for, own_options};
use crate::evaluation::{Subject, evaluate};
use crate::folder::scores::asked;
use crate::model::Run;
use crate::model::prior::{DATA_IS_GONE, PriorSamples, data_is_gone};
use crate::{FlowScores, GeneratorScores, Reconstruction, folder};
pub(crate) use findings::Findings;
use page::PageContent;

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
    pub(crate) findings: Findings,
}

impl Run {
    /// Writes `scores.json`, the traversals and `report.html` in the folder.
    ///
    /// If the training data is gone, there are no scores and the pictures start from the prior. In
    /// that case the call fails rather than replace existing results.
    pub fn report(&self, context: &Context) -> Result<Report> {
        self.report_with(&ReportOptions::default(), context)
    }

    /// Like [`Self::report`], with `options`.
    pub fn report_with(&self, options: &ReportOptions, context: &Context) -> Result<Report> {
        let is_swept = Self::has_sweep_scores(&self.path);
        if is_swept {
            let note = format!(
                "the page shows the default metrics, and {SCORES} keeps those of the sweep"
            );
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

    /// Writes the report. `opened` is the training data, or the reason why it cannot be read.
    pub(crate) fn report_on(
        &self,
        opened: std::result::Result<&Opened, String>,
        stores_scores: bool,
        &ReportOptions { show_rows }: &ReportOptions,
        context: &Context,
    ) -> Result<Report> {
        let config = self.config()?;
        let mut warnings = Vec::from_iter(opened.as_ref().err().map(|reason| data_is_gone(reason)));
        // The reason why the data cannot be read may quote a private cell or id, so the page omits
        // it.
        let private = usize::from(opened.is_err() && !show_rows);
        let (opened, prior) = (opened.ok(), PriorSamples { run: self });
        let (data, options) = (opened.map(|opened| &*opened.dataset), own_options(&config));
        let encoded = EncodedSample::new(self, data.unwrap_or(&prior), &options, context)?;
        let scored = data.filter(|&data| encoded.is_scorable(data));
        let scores = scored.map(|data| encoded.score(self, data, &options, context));
        let scores = scores.transpose()?;
        let latents = encoded.latents(scores.as_ref());
        let loader = data.and_then(|data| config.loader(data).ok());
        let groups = data.zip(loader.as_ref());
        let groups = groups.map(|(data, loader)| (data, Groups::new(loader.sampler(), data.len())));
        let active_latents = latents.iter().filter(|latent| latent.active).count();
        let reconstruction =
            groups
                .as_ref()
                .zip(loader.as_ref())
                .map(|((data, groups), loader)| Reconstruction {
                    variance_explained: self.variance_explained(
                        *data,
                        loader,
                        groups,
                        active_latents,
                    ),
                    ..self.reconstruction(*data, groups)
                });

        let subject = Subject {
            run: self,
            data,
            encoded: Some(&encoded),
            scores: scores.as_ref(),
            is_for_page: true,
        };
        let mut evaluations = evaluate(subject, context)?;

        warnings.extend(self.unfinished());
        warnings.extend(
            evaluations
                .iter()
                .flat_map(|found| found.document.warnings.clone()),
        );
        let skipped = opened.iter().flat_map(|opened| &opened.skipped);
        let lost = skipped.filter(|file| file.may_be_picture()).count();
        warnings.extend((lost > 0).then(|| {
            format!(
                "{lost} file(s) gave no image, and were left out; the run's {SKIPPED} lists them"
            )
        }));
        let diagnosis = data.map_or(Ok(Vec::new()), |data| {
            self.diagnose(&config, data, &encoded)
        })?;
        warnings.extend(diagnosis.iter().map(|each| each.text.clone()));
        warnings.extend(Self::doubt(&latents, scores.as_ref()));
        warnings.extend(
            reconstruction
                .as_ref()
                .and_then(|losses| losses.overfitting(&config)),
        );
        if let Some(scores) = &scores {
            warnings.extend(scores.warnings.iter().cloned());
            if stores_scores {
                let axes =
                    data.map(|data| self.measure_axes(&config, data, &encoded, &latents, context));
                self.store_scores(scores, &diagnosis, None, axes.transpose()?.as_ref())?;
            }
        }
        if data.is_some_and(|data| data.factors().is_empty() && data.sequences().is_none()) {
            context.monitor.note(&format!(
                "the data has no factors, so the scores are unsupervised; \
                 to add some: unbraid train --resume {} --factors FILE",
                typed(&self.path)
            ));
        }
        context.warnings(&warnings);

        let traversals = self.traversals(&encoded, None, &latents, data)?;
        let sections = evaluations
            .iter_mut()
            .flat_map(|found| std::mem::take(&mut found.sections))
            .collect();
        let shown = [
            vec![DATA_IS_GONE.to_owned(); private],
            warnings[private..].to_vec(),
        ]
        .concat();
        let content = self.page(PageContent {
            show_rows,
            sections,
            config: &config,
            data,
            supervision: loader
                .map(|loader| loader.supervision())
                .unwrap_or_default(),
            groups: groups.as_ref().map(|(_, groups)| groups),
            encoded: &encoded,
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
        let findings = Findings {
            diagnosis,
            scores: scores.clone(),
            evaluations,
            warnings: warnings.clone(),
            active_latents: Some(active_latents),
            reconstruction: reconstruction.clone(),
            page: Some(page.display().to_string()),
        };
        Ok(Report {
            page,
            scores,
            reconstruction,
            flows: findings.record(),
            generator: findings.record(),
            active_latents,
            warnings,
            findings,
        })
    }

    /// Evaluates a run without writing a report. Any `metrics` are written to `scores.json`,
    /// without intervals.
    pub(crate) fn measure(
        &self,
        data: &dyn Dataset,
        metrics: Option<&[String]>,
        context: &Context,
    ) -> Result<Findings> {
        let (config, mut findings, mut encoded) = (self.config()?, Findings::default(), None);
        if let Some(metrics) = metrics {
            let options = options_for(metrics, config.seed());
            let encoded = encoded.insert(EncodedSample::new(self, data, &options, context)?);
            findings.scores = Some(encoded.score(self, data, &options, context)?);
            findings.diagnosis = self.diagnose(&config, data, encoded)?;
        }
        let (encoded, scores) = (encoded.as_ref(), findings.scores.as_ref());
        let subject = Subject {
            run: self,
            data: Some(data),
            encoded,
            scores,
            is_for_page: false,
        };
        findings.evaluations = evaluate(subject, context)?;
        let families = || findings.evaluations.iter();
        let warnings = (families().flat_map(|found| &found.document.warnings))
            .chain(findings.diagnosis.iter().map(|each| &each.text))
            .chain(scores.iter().flat_map(|scores| &scores.warnings));
        findings.warnings = warnings.cloned().collect();
        let is_new =
            |text: &&String| families().all(|found| !found.repeated_warnings.contains(text));
        context.warnings(findings.warnings.iter().filter(is_new));
        if let Some(scores) = scores {
            self.store_scores(scores, &findings.diagnosis, metrics, None)?;
        }
        Ok(findings)
    }

    fn store_scores(
        &self,
        scores: &Scores,
        diagnosis: &[Diagnosis],
        asked: Option<&[String]>,
        axes: Option<&FactorAxes>,
    ) -> Result<()> {
        let names = Vec::from_iter(diagnosis.iter().map(|each| each.name));
        folder::scores::write(&self.path, scores, &names, asked, axes)
    }

    /// Whether `scores.json` holds the metrics that a sweep requested. A report must not replace
    /// those, since the sweep is compared on them.
    pub(crate) fn has_sweep_scores(path: &Path) -> bool {
        folder::manifest::sweep_of(path).is_some() && asked(path).is_some()
    }

    /// Whether the run in `path` was last scored on these `metrics` or, if they are empty, has a
    /// report.
    #[doc(hidden)]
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
                 so they credit a latent that varies too little for the decoder to use",
                credited.join(", ")
            )
        })
    }

    /// Fails if any of the files `results` exists. It is called when the training data is gone, so
    /// that they are not replaced by poorer ones.
    pub(crate) fn keep(&self, results: &[&str], reason: &str) -> Result<()> {
        match results.iter().find(|name| self.path.join(name).exists()) {
            Some(name) => Err(Error::Data(format!(
                "the run's {name} is not replaced, because the training data cannot be read: {reason}"
            ))),
            None => Ok(()),
        }
    }
}

impl Report {
    /// The main results, and where the page is.
    pub fn document(&self) -> Document {
        Document::brief(
            "training report",
            self.page.display(),
            self.findings.blocks(),
        )
        .warning_of(&self.warnings)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.findings.serialize(serializer)
    }
}
