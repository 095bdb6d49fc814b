//! A run's results: scores, traversals and the page that shows them.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use unbraid_data::Dataset;
use unbraid_report::{Traversal, run_page, traversals_gif, traversals_png};

use super::prior::PriorSamples;
use super::survey::Survey;
use super::{Run, page};
use crate::config::Config;
use crate::error::typed;
use crate::folder::{REPORT, SCORES, TRAVERSALS_GIF, TRAVERSALS_PNG};
use crate::{Context, Error, Result, Score, ScoreOptions, Scores, files};

type Figure = fn(&[Traversal]) -> std::result::Result<Vec<u8>, unbraid_report::Error>;

/// What [`Run::report`] found. It serialises as the output of `unbraid report --json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The HTML page.
    pub page: PathBuf,
    /// `None` if the data has no factors, or is gone.
    pub scores: Option<Scores>,
    /// The latents that the model uses.
    pub active_latents: usize,
    /// What a reader should know before trusting the results.
    pub warnings: Vec<String>,
}

impl Run {
    /// Writes `scores.json`, `traversals.png`, `traversals.gif` and `report.html` in the folder.
    ///
    /// Without the training data there are no scores, and the pictures start from the prior. Such
    /// results never replace those that are there.
    pub fn report(&self, context: &Context) -> Result<Report> {
        context.install(|| match self.training_data(None, context) {
            Ok(data) => self.report_on(Ok(&*data), context),
            Err(Error::Data(reason)) => {
                self.keep(&[REPORT, TRAVERSALS_PNG, TRAVERSALS_GIF], &reason)?;
                self.report_on(Err(reason), context)
            }
            Err(other) => Err(other),
        })
    }

    /// Draws the traversals as the `.png` or `.gif` file `out`, or else as both in the folder.
    /// Returns the files that it wrote.
    pub fn traverse(&self, out: Option<&Path>, context: &Context) -> Result<Vec<PathBuf>> {
        let outs = match out {
            Some(out) => vec![out.to_owned()],
            None => self.traversal_files().into(),
        };
        outs.iter().try_for_each(|out| figure_for(out).map(drop))?;
        self.warn_if_unfinished(context);
        context.install(|| {
            let data = match self.training_data(None, context) {
                Err(Error::Data(reason)) => {
                    if out.is_none() {
                        self.keep(&[TRAVERSALS_PNG, TRAVERSALS_GIF], &reason)?;
                    }
                    context.monitor.warning(&data_is_gone(&reason));
                    Box::new(PriorSamples { run: self })
                }
                data => data?,
            };
            // Counted information is enough to name the latents.
            let options = ScoreOptions {
                metrics: vec!["mig".into()],
                resamples: Some(0),
                ..own_options(&self.config()?)
            };
            let survey = Survey::new(self, &*data, &options, context)?;
            let scores = survey.score_if_labelled(self, &*data, &options, context)?;
            draw(&self.traversals(&survey, scores.as_ref()), &outs)
        })?;
        Ok(outs)
    }

    /// `data` is the training data, or the reason why it cannot be had.
    pub(crate) fn report_on(
        &self,
        data: std::result::Result<&dyn Dataset, String>,
        context: &Context,
    ) -> Result<Report> {
        let config = self.config()?;
        let mut warnings = Vec::from_iter(data.as_ref().err().map(|reason| data_is_gone(reason)));
        let (data, prior) = (data.ok(), PriorSamples { run: self });
        let (images, options) = (data.unwrap_or(&prior), own_options(&config));
        let survey = Survey::new(self, images, &options, context)?;
        let scores = survey.score_if_labelled(self, images, &options, context)?;
        let latents = survey.latents(scores.as_ref());
        let active_latents = latents.iter().filter(|latent| latent.active).count();

        warnings.extend(self.unfinished());
        if active_latents == 0 {
            warnings.push(
                "no latent is active, so every image decodes to the same picture; \
                 train for longer, lower beta and the other weights, or try another seed or --set init=he"
                    .into(),
            );
        }
        let findings = || scores.iter().flat_map(|scores| &scores.findings);
        let leads =
            |index| findings().any(|f| f.carriers.first().is_some_and(|c| c.latent == index));
        let credited = latents
            .iter()
            .filter(|latent| !latent.active && leads(latent.index));
        let credited: Vec<_> = credited
            .map(|latent| format!("z{}", latent.index))
            .collect();
        if !credited.is_empty() {
            warnings.push(format!(
                "some findings rest on inactive latents ({}): most scores ignore scale, \
                 so they count a mean that moves too little for the decoder to use",
                credited.join(", ")
            ));
        }
        if let Some(scores) = &scores {
            warnings.extend(scores.warnings.iter().cloned());
            files::write_json(&self.path.join(SCORES), scores)?;
        } else if data.is_some() {
            context
                .monitor
                .note(&format!("the data has no factors, so there are no scores; to add some: unbraid train --resume {} --factors FILE", typed(&self.path)));
        }
        warnings
            .iter()
            .for_each(|warning| context.monitor.warning(warning));

        let content = page::content(self, &config, data, &survey, scores.as_ref(), &warnings)?;
        let page = self.path.join(REPORT);
        let (drawn, html) = rayon::join(
            || draw(&content.traversals, &self.traversal_files()),
            || run_page(&content),
        );
        drawn?;
        files::write(&page, html.map_err(Error::drawing)?.as_bytes())?;
        Ok(Report {
            page,
            scores,
            active_latents,
            warnings,
        })
    }

    /// Refuses to replace results that were made with the data by poorer ones.
    fn keep(&self, results: &[&str], reason: &str) -> Result<()> {
        match results.iter().find(|name| self.path.join(name).exists()) {
            Some(name) => Err(Error::Data(format!(
                "the run's {name} is kept as it is, because the training data cannot be read: {reason}"
            ))),
            None => Ok(()),
        }
    }

    fn traversal_files(&self) -> [PathBuf; 2] {
        [TRAVERSALS_PNG, TRAVERSALS_GIF].map(|name| self.path.join(name))
    }
}

fn own_options(config: &Config) -> ScoreOptions {
    ScoreOptions {
        seed: Some(config.seed()),
        ..ScoreOptions::default()
    }
}

fn figure_for(out: &Path) -> Result<Figure> {
    files::format_of(
        out,
        &[("png", traversals_png as Figure), ("gif", traversals_gif)],
    )
}

fn draw(traversals: &[Traversal], outs: &[PathBuf]) -> Result<()> {
    outs.iter().try_for_each(|out| {
        files::write(out, &figure_for(out)?(traversals).map_err(Error::drawing)?)
    })
}

fn data_is_gone(reason: &str) -> String {
    format!(
        "the training data cannot be read, so nothing is scored and the pictures start from the prior: {reason}"
    )
}

#[derive(Default, Serialize)]
pub(crate) struct ReportJson<'a> {
    active_latents: Option<usize>,
    #[serde(serialize_with = "crate::score::record::by_key")]
    metrics: &'a [Score],
    warnings: &'a [String],
    report: Option<String>,
}

impl Report {
    /// The keys that a report adds to a command's JSON.
    pub(crate) fn json(report: Option<&Self>) -> ReportJson<'_> {
        report.map_or_else(ReportJson::default, |report| ReportJson {
            active_latents: Some(report.active_latents),
            metrics: report.scores.as_ref().map_or(&[], |scores| &scores.metrics),
            warnings: &report.warnings,
            report: Some(report.page.display().to_string()),
        })
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        Self::json(Some(self)).serialize(serializer)
    }
}
