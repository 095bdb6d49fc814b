//! The names of the files in the folder of a run or a fair fit. They are here so that every command
//! can refuse to overwrite one.

use std::path::Path;

use crate::files::file_of;
use crate::settings::{places, read_toml};
use crate::{Error, Result};

/// The settings.
pub const CONFIG: &str = "config.toml";
/// The weights, and all that is needed to use them.
pub const MODEL: &str = "model.safetensors";
/// All that an exact resume needs.
pub const CHECKPOINT: &str = "checkpoint.safetensors";
/// The run's state and step.
pub const STATUS: &str = "status.json";
/// The losses over time.
pub const LOG: &str = "log.jsonl";
/// The scores of the model.
pub const SCORES: &str = "scores.json";
/// The latent traversals as a picture.
pub const TRAVERSALS_PNG: &str = "traversals.png";
/// The latent traversals as an animation.
pub const TRAVERSALS_GIF: &str = "traversals.gif";
/// The latent traversals of a model of a table.
pub const TRAVERSALS_CSV: &str = "traversals.csv";
/// The scores of the flows.
pub const FLOWS: &str = "flows.json";
/// The names that the user gave to the flows.
pub const FLOW_NAMES: &str = "flow_names.json";
/// The flows as a picture.
pub const FLOWS_PNG: &str = "flows.png";
/// The flows as an animation.
pub const FLOWS_GIF: &str = "flows.gif";
/// The scores of a generator.
pub const GENERATOR: &str = "generator.json";
/// The stability of each component of an ICA.
pub const ICA: &str = "ica.json";
/// The input files that gave no image.
pub const SKIPPED: &str = "skipped.csv";
/// The report.
pub const REPORT: &str = "report.html";
/// Why an unattended run failed.
pub const ERROR: &str = "error.txt";
/// The file that a training process keeps locked.
pub const LOCK: &str = ".lock";

/// The list of a sweep's runs, in the folder above them.
pub const MANIFEST: &str = "sweep.json";

/// The `kind` in the configuration of a fair fit, whose folder is like a run's.
pub const FAIR_KIND: &str = "fair";

/// The files that training writes.
pub const RECORDS: [&str; 5] = [CONFIG, MODEL, CHECKPOINT, STATUS, LOG];

/// The files that are derived from the model, and become stale when training continues.
pub const RESULTS: [&str; 10] = [
    SCORES,
    ICA,
    GENERATOR,
    FLOWS,
    FLOWS_PNG,
    FLOWS_GIF,
    TRAVERSALS_PNG,
    TRAVERSALS_GIF,
    TRAVERSALS_CSV,
    REPORT,
];

/// Whether the file at the canonical `path` belongs to the run or fit in its folder, or is that
/// run's training data.
pub(crate) fn is_own_file(path: &Path) -> bool {
    let config = path.with_file_name(CONFIG);
    let is_run = read_toml(&config).is_ok_and(|values| values.contains_key("fingerprint"))
        || path.with_file_name(MODEL).exists();
    let mut names = RECORDS
        .iter()
        .chain(&RESULTS)
        .chain(&[FLOW_NAMES, SKIPPED, ERROR]);
    let is_source = |source: &String| {
        file_of(source)
            .is_some_and(|file| Path::new(file).canonicalize().is_ok_and(|own| own == path))
    };
    is_run && (names.any(|name| path.ends_with(name)) || places::all(&config).iter().any(is_source))
}

/// Every path at which the training data of the run or fit in `folder` may be, including that of
/// the run on whose codes a fit was made. Fails if `out` has the name of a source that has moved,
/// since it may be that source.
pub fn sources_to_protect(folder: &Path, out: &Path) -> Result<Vec<String>> {
    let mut sources = places::all(&folder.join(CONFIG));
    let of_runs = (sources.iter()).flat_map(|source| places::all(&Path::new(source).join(CONFIG)));
    sources.extend(Vec::from_iter(of_runs));
    let is_namesake = |source: &&String| {
        let ends = source.match_indices(':').map(|(colon, _)| colon);
        let mut files = ends
            .chain([source.len()])
            .map(|end| Path::new(&source[..end]));
        files.any(|file| file.is_absolute() && file.file_name() == out.file_name())
    };
    let namesakes = Vec::from_iter(sources.iter().filter(is_namesake));
    let is_lost = namesakes.iter().all(|source| file_of(source).is_none());
    match namesakes.first() {
        Some(source) if is_lost && out.is_file() => Err(Error::Setting(format!(
            "'{}' may be the training data, which is no longer at '{source}'; choose another name",
            out.display()
        ))),
        _ => Ok(sources),
    }
}
