//! Trains each method's tries. A try is the method with one value of the setting that it tunes.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use ndarray::Array2;
use rayon::prelude::*;
use unbraid_core::run_files::CHECKPOINT;
use unbraid_core::settings::{Key, Settings};
use unbraid_core::{Context, Error, Result, Stage};
use unbraid_learn::fair::{
    Classes, FairLearner, LABEL_DIMS, LAMBDA_DI, SENSITIVE_DIMS, TEMPERATURE,
};
use unbraid_learn::{Arrays, Isa, Trainer};
use unbraid_run::folder::{Folder, checkpoint};
use unbraid_run::hardware::Hardware;
use unbraid_run::train::recorder::Recording;

use super::config::{AIM, C, COMPONENTS, FitConfig, SENSITIVE_BLOCKS, TREE_RATE, TRIES};
use super::input::Problem;
use crate::model::{Fitted, Kind, Method, Rotation};

/// The subfolder that holds a run folder for each network.
pub(super) const TRIES_FOLDER: &str = "tries";

/// One try of one method.
pub(super) struct Attempt {
    pub method: &'static Method,
    /// The tuned setting, and its value.
    pub key: Key,
    pub value: f64,
    pub settings: Settings,
    /// Where its network is trained, if it has one.
    pub folder: PathBuf,
    /// The arrays fitted so far. `None` if training diverged.
    pub arrays: Option<Arrays>,
}

impl Attempt {
    /// The classifier, once it is complete. `None` if training diverged.
    pub fn fitted(&self, problem: &Problem, isa: Isa) -> Option<Fitted> {
        let (arrays, width) = (self.arrays.as_ref()?, problem.train.rows.ncols());
        let fitted = Fitted::load(self.method, arrays, width, &problem.design, isa);
        Some(fitted.expect("it was just made"))
    }
}

/// The tries of every method, with their networks trained.
pub(super) fn train(
    problem: &Problem,
    config: &FitConfig,
    folder: &Path,
    isa: Isa,
    warnings: &mut Vec<String>,
    context: &Context,
) -> Result<Vec<Attempt>> {
    let hardware = Hardware::with_isa(isa, context)?;
    let has_flow = config
        .methods
        .iter()
        .any(|method| method.kind == Kind::Latent);
    let mut settings = config.settings.clone();
    let flow = has_flow.then(|| FlowInput::new(problem, &mut settings));
    let flow = flow.transpose()?;
    let tries = config
        .methods
        .iter()
        .flat_map(|method| plan(method, &settings, folder));
    let mut tries = Vec::from_iter(tries);
    let is_network = |each: &&mut Attempt| matches!(each.method.kind, Kind::Latent | Kind::Head(_));
    let networks = Vec::from_iter(tries.iter_mut().filter(is_network));

    let (total, done) = (networks.len() as u64 * config.steps(), AtomicU64::new(0));
    let advance = |steps: u64| {
        context
            .monitor
            .advance(done.fetch_add(steps, SeqCst) + steps, &[]);
        !context.monitor.interrupted()
    };
    let train = |each: &mut Attempt| {
        let (part, settings) = (&problem.train, &each.settings);
        let (fitting, mut arrays) = match (each.method.kind, &flow) {
            (Kind::Head(contrast), _) => {
                let examples = part.examples(part.rows.view());
                (
                    FairLearner::contrastive(contrast, examples, settings, isa),
                    Arrays::new(),
                )
            }
            (_, flow) => flow
                .as_ref()
                .expect("it has a flow")
                .fitting(problem, settings, isa),
        };
        each.arrays = match run(fitting, each, config, hardware, &advance, context) {
            Ok(weights) => {
                arrays.extend(weights);
                Some(arrays)
            }
            Err(Error::Diverged { step, term, .. }) => {
                return Ok(Some(format!(
                    "{} with {}={} diverged in '{term}' at step {step}, and is left out; \
                     try a lower --set lr",
                    each.method.name, each.key.name, each.value
                )));
            }
            Err(error) => return Err(error),
        };
        Ok(None)
    };
    // Train the networks in parallel, since each is too small to keep several threads busy.
    let outcomes: Vec<_> = context.stage(Stage::Training, 0, total, || {
        networks
            .into_par_iter()
            .with_max_len(1)
            .map(train)
            .collect()
    });
    for outcome in outcomes {
        warnings.extend(outcome?);
    }
    Ok(tries)
}

/// The tries of one method. Every method gets the same number of values, spread around the
/// configured one.
fn plan(method: &'static Method, settings: &Settings, folder: &Path) -> Vec<Attempt> {
    const NEAR: [f64; 5] = [1.0, 3.0, 1.0 / 3.0, 10.0, 0.1];
    let (key, factors) = match method.kind {
        Kind::Latent => (LAMBDA_DI, NEAR),
        Kind::Head(_) => (TEMPERATURE, NEAR),
        Kind::Probe { .. } | Kind::Leace { .. } => (C, [1.0, 1e-2, 1e-4, 1e2, 1e-3]),
        Kind::Cut { .. } => (AIM, [1.0, 0.5, 0.1, 0.75, 0.25]),
        // Early stopping tunes the trees, so one try is enough.
        Kind::Boosting => (TREE_RATE, [1.0; 5]),
    };
    let mut tries = Vec::<Attempt>::new();
    for factor in factors.iter().take(settings.count(TRIES)) {
        let value = match factor * settings.number(key) {
            value if *factor == 1.0 => value,
            value => format!("{value:.1e}").parse().expect("a number"),
        };
        let mut settings = settings.clone();
        if settings.set(key, &value.into()).is_ok() && tries.iter().all(|t| t.value != value) {
            let name = format!("{},{}={value}", method.name, key.name);
            tries.push(Attempt {
                method,
                key,
                value,
                settings,
                folder: folder.join(TRIES_FOLDER).join(name),
                arrays: Some(Arrays::new()),
            });
        }
    }
    tries
}

/// Trains in the try's folder, from its checkpoint if it has one.
fn run(
    fitting: FairLearner,
    each: &Attempt,
    config: &FitConfig,
    hardware: Hardware,
    advance: &(dyn Fn(u64) -> bool + Sync),
    context: &Context,
) -> Result<Arrays> {
    context.check_interrupt()?;
    std::fs::create_dir_all(&each.folder).map_err(Error::writing(&each.folder))?;
    let folder = Folder::lock(&each.folder, &Context::default())?;
    let mut trainer = Trainer::of(fitting, &each.settings);
    let metadata = checkpoint::CheckpointMetadata::of(
        &each.settings,
        &[],
        config.fingerprint.clone(),
        hardware,
    );
    let path = folder.file(CHECKPOINT);
    if path.exists() {
        checkpoint::restore_same(&path, &metadata, &mut trainer)?;
        advance(trainer.step());
    }
    // The memory of a run matters only for sizing packs, and a fair network trains alone.
    (hardware.seat(0.0)).map_or(Ok(()), |seat| trainer.place(seat))?;
    let recording = Recording {
        failure: &|| None,
        folder: &folder,
        settings: &each.settings,
        metadata,
        on_step: &|_, _| advance(1),
        context,
        on_checkpoint: &|_| Ok(()),
    };
    recording.run(&mut trainer)?;
    Ok(trainer.weights())
}

/// The largest default size of a block. Blocks are kept small because the gradient of the distance
/// loss falls with the cube of the distance.
const MOST_DIMS: usize = 4;

/// What the flow is trained on.
struct FlowInput {
    /// If the embedding is wide, its rotation and the first components of the training rows.
    reduced: Option<(Rotation, Array2<f32>)>,
    /// The variable of each sensitive block, and its number of classes.
    sensitive: Vec<(Vec<usize>, usize)>,
}

impl FlowInput {
    /// Prepares the flow's input, and sets `label_dims` and `sensitive_dims` in `settings` if they
    /// are unset.
    fn new(problem: &Problem, settings: &mut Settings) -> Result<Self> {
        let (design, train) = (&problem.design, &problem.train);
        let sensitive: Vec<(_, usize)> = match settings.choice(SENSITIVE_BLOCKS) {
            "separate" => (design.variables().enumerate().skip(1))
                .map(|(k, attribute)| (design.classes(k, &train.cells), attribute.labels.len()))
                .collect(),
            _ => vec![(train.cells.groups.clone(), design.groups.len())],
        };
        let (blocks, components) = (sensitive.len(), settings.count(COMPONENTS));
        let rotation = (train.rows.ncols() > components)
            .then(|| Rotation::fit(train.rows.view(), components, 1 + blocks));
        let reduced = rotation.flatten().map(|rotation| {
            let components = rotation.components(train.rows.view());
            (rotation, components)
        });
        let width = reduced
            .as_ref()
            .map_or(&train.rows, |(_, rows)| rows)
            .ncols();

        let dims = [LABEL_DIMS, SENSITIVE_DIMS];
        let needed = |s: &Settings| s.count(dims[0]) + blocks * s.count(dims[1]);
        let groups = sensitive.iter().map(|&(_, classes)| classes).max();
        let classes = [design.target.labels.len(), groups.unwrap_or(2)];
        let room = (width / (1 + blocks)).clamp(1, MOST_DIMS);
        for (key, classes) in dims.into_iter().zip(classes) {
            if settings.optional_integer(key).is_none() {
                let dims = classes.min(room) as i64;
                settings.set(key, &dims.into()).expect("a few");
            }
        }
        if needed(settings) > width {
            return Err(Error::Setting(format!(
                "fair-latent needs {} coordinates for the label and the attributes, and the flow \
                 has {width}; lower label_dims or sensitive_dims, raise components, or leave it \
                 out with --methods",
                needed(settings)
            )));
        }
        Ok(Self { reduced, sensitive })
    }

    /// The network to train, and what is stored beside its weights.
    fn fitting<'a>(
        &'a self,
        problem: &'a Problem,
        settings: &Settings,
        isa: Isa,
    ) -> (FairLearner<'a>, Arrays) {
        let (arrays, rows) = match &self.reduced {
            Some((rotation, rows)) => (rotation.store(), rows),
            None => (Arrays::new(), &problem.train.rows),
        };
        let classes = |(values, count): &'a (Vec<usize>, usize)| Classes {
            values,
            count: *count,
        };
        let sensitive = Vec::from_iter(self.sensitive.iter().map(classes));
        let examples = problem.train.examples(rows.view());
        (
            FairLearner::fair_latent(examples, &sensitive, settings, isa),
            arrays,
        )
    }
}
