//! A run's traversals, and the files that show them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::ArrayView2;
use unbraid_core::run_files::{
    FLOWS_GIF, FLOWS_PNG, TRAVERSALS_CSV, TRAVERSALS_GIF, TRAVERSALS_PNG,
};
use unbraid_core::{Context, Error, Result, files, outputs};
use unbraid_data::{Dataset, Form, Schema};
use unbraid_report::{Film, Latent, Traversal, column_map_png, traversals_gif, traversals_png};

use super::columns::{self, ColumnPath};
use crate::TraverseOptions;
use crate::evaluation::sample::{EncodedSample, own_options};
use crate::model::Run;
use crate::model::prior::{PriorSamples, data_is_gone};

/// More latents than this would make the figure unreadable, and the page many megabytes.
pub(crate) const MAX_TRAVERSALS: usize = 32;

pub(crate) enum Traversals {
    Pictures(Vec<Traversal>),
    Columns(Arc<Schema>, Vec<ColumnPath>),
    Flows(Vec<Film>),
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
            // Only MIG is computed, since its mutual information is enough to name the latents.
            let mut options = own_options(&self.config()?).point_values();
            options.metrics = vec!["mig".into()];
            let encoded = EncodedSample::new(self, &*data, &options, context)?;
            let labelled = !data.factors().is_empty() && encoded.is_scorable(&*data);
            let scores = labelled.then(|| encoded.score(self, &*data, &options, context));
            let latents = encoded.latents(scores.transpose()?.as_ref());
            let starts = starts.as_ref().map(|codes| codes.view());
            let traversals = self.traversals(&encoded, starts, &latents, Some(&*data))?;
            outs.iter().try_for_each(|out| traversals.write(out))
        })?;
        Ok(outs)
    }

    /// Moves the codes of some pictures along flows, and returns the files that show the result.
    fn apply_flows(&self, options: &TraverseOptions, context: &Context) -> Result<Vec<PathBuf>> {
        let outs = match &options.out {
            Some(out) => {
                files::format_of(out, &[("png", ()), ("gif", ())])?;
                self.protect_pictures(out, &[options.image.as_deref()])?;
                vec![out.clone()]
            }
            None => [FLOWS_PNG, FLOWS_GIF]
                .map(|name| self.path.join(name))
                .into(),
        };
        self.warn_if_unfinished(context);
        crate::pool::install(context, || {
            let films = Traversals::Flows(self.applied(options, context)?);
            outs.iter().try_for_each(|out| films.write(out))
        })?;
        Ok(outs)
    }

    /// The traversals of the first `latents`, or of the flows if the model learned any. Images
    /// start from the codes `starts`, or by default from those of `encoded`.
    pub(crate) fn traversals(
        &self,
        encoded: &EncodedSample,
        starts: Option<ArrayView2<f32>>,
        latents: &[Latent],
        data: Option<&dyn Dataset>,
    ) -> Result<Traversals> {
        if let Some(films) = self.learned_films(data)? {
            return Ok(Traversals::Flows(films));
        }
        let latents = &latents[..latents.len().min(MAX_TRAVERSALS)];
        Ok(match self.form() {
            Form::Image(shape) => {
                Traversals::Pictures(self.films(*shape, encoded, starts, latents))
            }
            Form::Row(schema) => Traversals::Columns(schema.clone(), self.paths(encoded, latents)),
        })
    }

    pub(crate) fn traversal_files(&self) -> [&'static str; 2] {
        match self.form() {
            Form::Image(_) => [TRAVERSALS_PNG, TRAVERSALS_GIF],
            Form::Row(_) => [TRAVERSALS_PNG, TRAVERSALS_CSV],
        }
    }
}

impl Traversals {
    /// Writes the traversals. `out` must have the extension of one of [`Run::traversal_files`].
    pub fn write(&self, out: &Path) -> Result<()> {
        let drawn = match (self, files::format_of(out, &[("png", ())]).is_ok()) {
            (Self::Pictures(rows), true) => traversals_png(rows),
            (Self::Pictures(rows), false) => traversals_gif(rows),
            (Self::Flows(films), true) => traversals_png(&Film::by_base(&Film::ended(films))),
            (Self::Flows(films), false) => traversals_gif(&Film::held(films)),
            (Self::Columns(schema, paths), true) => {
                column_map_png(&columns::traversals(schema, paths))
            }
            (Self::Columns(schema, paths), false) => {
                return files::write_with(out, |file| columns::write_csv(schema, paths, file));
            }
        };
        files::write(out, &drawn?)
    }
}
