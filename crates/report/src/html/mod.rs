//! Renders a document as one HTML file that needs no network and reads well without script.
//!
//! Rust prepares numbers and plain text; only templates write markup, and they escape all text.

mod axis;
mod blocks;
mod extremes;
mod gallery;
mod grid;
mod heat_map;
mod inline;
mod line_chart;
mod prose;
mod scatter;
mod strips;
mod tabular;

use std::path::Path;

use minijinja::{Environment, UndefinedBehavior, Value, context};
use unbraid_core::{Error, Result, VERSION, files, outputs};

use crate::document::sentences;
use crate::{Block, Document, Section};

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name)))),*] };
}

/// The name and source of each template. A name that ends in `.html` turns escaping on.
const TEMPLATES: &[(&str, &str)] = &templates![
    "page.html",
    "blocks.html",
    "charts.html",
    "latents.html",
    "page.css",
    "blocks.css",
    "latents.css",
    "player.js"
];

impl Document {
    /// One HTML page that works offline.
    pub fn to_html(&self) -> Result<String> {
        let mut sections =
            Vec::from_iter(self.sections.iter().filter(|each| !each.blocks.is_empty()));
        sections.sort_by_key(|section| !section.opens_page);
        let section = |section: &&Section| {
            let blocks = blocks::values(&section.blocks)?;
            let lead = prose::without_folders(&section.lead);
            Ok(context!(title => section.title.as_str(), lead, blocks))
        };
        let mut blocks = self.sections.iter().flat_map(|section| &section.blocks);
        let values = context! {
            kind => self.kind,
            title => self.title.as_str(),
            on => self.on.as_str(),
            version => VERSION,
            facts => Vec::from_iter(self.facts.iter().cloned().map(|(name, value)| vec![name, value])),
            warnings => prose::messages(&sentences(&self.warnings)),
            sections => sections.iter().map(section).collect::<Result<Vec<Value>>>()?,
            notes => prose::messages(&sentences(&self.notes)),
            has_player => blocks.any(|block| matches!(block, Block::Traversals(_))),
        };
        let fill = || {
            let mut environment = Environment::new();
            environment.set_undefined_behavior(UndefinedBehavior::Strict);
            for (name, source) in TEMPLATES {
                environment.add_template(name, source)?;
            }
            environment.get_template("page.html")?.render(values)
        };
        fill().map_err(|error| Error::Drawing(format!("cannot fill in the page: {error}")))
    }

    /// Writes [`Self::to_html`] to `path`, whole or not at all. Its name must end in `.html`.
    pub fn write_page(&self, path: &Path) -> Result<()> {
        outputs::check_page_name(path)?;
        files::write(path, self.to_html()?.as_bytes())
    }
}
