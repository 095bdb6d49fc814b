//! A run's traversals, and the files that show them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::ArrayView2;
use unbraid_core::run_files::{TRAVERSALS_CSV, TRAVERSALS_GIF, TRAVERSALS_PNG};
use unbraid_core::{Context, Error, Result, files, outputs};
use unbraid_data::{Form, Schema};
use unbraid_report::{Film, Latent, Traversal, column_map_png, traversals_gif, traversals_png};

use super::Run;
use super::columns::{self, Course};
use super::flows::Bench;
use super::prior::PriorSamples;
use super::report::{data_is_gone, own_options};
use super::survey::Survey;

/// More latents than this make a figure that nobody reads, and a page of many megabytes.
pub(super) const MAX_TRAVERSALS: usize = 32;

pub(super) enum Traversals {
    Pictures(Vec<Traversal>),
    Columns(Arc<Schema>, Vec<Course>),
    Flows(Vec<Film>),
}

/// What [`Run::traverse`] is to draw.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraverseOptions {
    /// Flows to follow. Each is one film, such as `scale:4,rotation+hue`: a comma switches to other
    /// flows, a plus adds them, and a colon gives the steps.
    pub flows: Vec<String>,
    /// A picture to start from, or any source of images; by default some of the run's own.
    pub image: Option<String>,
    /// How to read it, as in [`EncodeOptions::settings`](crate::EncodeOptions::settings).
    pub settings: Vec<(String, String)>,
    /// A `.png`, or a `.gif` for images and a `.csv` for a table; by default both, in the run folder.
    pub out: Option<PathBuf>,
}

impl Run {
    /// Draws what each latent does, or else each flow that the model learned. Returns the files that
    /// it wrote.
    pub fn traverse(&self, options: &TraverseOptions, context: &Context) -> Result<Vec<PathBuf>> {
        let (out, image) = (options.out.as_deref(), options.image.as_deref());
        if !options.flows.is_empty() || (image.is_some() && self.has_flows()?) {
            return self.apply_flows(options, context);
        }
        if image.is_some() && (out.is_none() || self.form().image().is_none()) {
            return Err(Error::Setting(match self.form() {
                Form::Image(_) => {
                    "--image needs --out, so that the run's own traversals are kept".into()
                }
                Form::Row(_) => "the run is on a table; leave out --image".into(),
            }));
        }
        let names = self.traversal_files();
        let outs = match out {
            Some(out) => {
                let extension = |name: &'static str| (&name[name.len() - 3..], ());
                files::format_of(out, &names.map(extension))?;
                self.protect_pictures(out, &[image])?;
                outputs::tell_of_replacing(out, context);
                vec![out.to_owned()]
            }
            None => names.map(|name| self.path.join(name)).into(),
        };
        self.warn_if_unfinished(context);
        crate::pool::install(context, || {
            let given = image.map(|source| self.pictures(source, options, context));
            let starts = given
                .transpose()?
                .map(|given| self.model.method.encode(&given).mean);
            let data = match self.training_data(context) {
                Err(Error::Data(reason)) => {
                    if out.is_none() {
                        self.keep(&names, &reason)?;
                    }
                    context.monitor.warning(&data_is_gone(&reason));
                    Box::new(PriorSamples { run: self })
                }
                opened => opened?.dataset,
            };
            // Counted information is enough to name the latents.
            let mut options = own_options(&self.config()?).point_values();
            options.metrics = vec!["mig".into()];
            let survey = Survey::new(self, &*data, &options, context)?;
            let labelled = !data.factors().is_empty() && survey.is_scorable(&*data);
            let scores = labelled.then(|| survey.score(self, &*data, &options, context));
            let latents = survey.latents(scores.transpose()?.as_ref());
            let bench = self.model.method.flows().map(|_| Bench::new(self, &*data));
            let bench = bench.transpose()?.flatten();
            let starts = starts.as_ref().map(|codes| codes.view());
            let traversals = self.traversals(&survey, starts, &latents, bench.as_ref());
            outs.iter().try_for_each(|out| traversals.write(out))
        })?;
        Ok(outs)
    }

    /// Of the first of the `latents`, or else of the flows that the model learned. Images begin at
    /// the codes `starts`, or else at the survey's.
    pub(super) fn traversals(
        &self,
        survey: &Survey,
        starts: Option<ArrayView2<f32>>,
        latents: &[Latent],
        bench: Option<&Bench>,
    ) -> Traversals {
        let on_data = self.model.method.flows().and(bench).map(Bench::films);
        if let Some(films) = on_data.or_else(|| self.flows_from_prior()) {
            return Traversals::Flows(films);
        }
        let latents = &latents[..latents.len().min(MAX_TRAVERSALS)];
        match self.form() {
            Form::Image(shape) => Traversals::Pictures(self.films(*shape, survey, starts, latents)),
            Form::Row(schema) => Traversals::Columns(schema.clone(), self.courses(survey, latents)),
        }
    }

    pub(super) fn traversal_files(&self) -> [&'static str; 2] {
        match self.form() {
            Form::Image(_) => [TRAVERSALS_PNG, TRAVERSALS_GIF],
            Form::Row(_) => [TRAVERSALS_PNG, TRAVERSALS_CSV],
        }
    }
}

impl Traversals {
    /// `out` ends as one of [`Run::traversal_files`] does.
    pub fn write(&self, out: &Path) -> Result<()> {
        let drawn = match (self, files::format_of(out, &[("png", ())]).is_ok()) {
            (Self::Pictures(rows), true) => traversals_png(rows),
            (Self::Pictures(rows), false) => traversals_gif(rows),
            (Self::Flows(films), true) => traversals_png(&Film::by_base(&Film::ended(films))),
            (Self::Flows(films), false) => traversals_gif(&Film::held(films)),
            (Self::Columns(schema, courses), true) => {
                column_map_png(&columns::traversals(schema, courses))
            }
            (Self::Columns(schema, courses), false) => {
                return files::write_with(out, |file| columns::write_csv(schema, courses, file));
            }
        };
        files::write(out, &drawn.map_err(Error::from)?)
    }
}
