//! What a method declares about itself, so that no other code needs to know it by name.

use unbraid_core::settings::{Key, Settings};

use crate::autoencoder::{autoencoder_keys, keys_of_choices};
use crate::loader::BatchSpec;
use crate::method::Method;
use crate::model_config::{ModelConfig, ModelSize};
use crate::networks::INIT;
use crate::regularisers::RegulariserInfo;
use crate::trainer::Trainer;

/// A method's entry in [`METHODS`](crate::METHODS).
#[derive(Debug)]
pub struct MethodInfo {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// How its results are evaluated.
    pub family: Family,
    /// The data that it learns from.
    pub data: DataKind,
    /// See [`Self::network_keys`], which adds the settings of each network and likelihood.
    pub(crate) model_keys: &'static [Key],
    /// The settings of its loss.
    pub loss_keys: &'static [Key],
    /// Settings of the trainer, declared again with the defaults that suit this method.
    pub trainer_defaults: &'static [Key],
    /// The values that a stored run gets for those of its settings that the run's file lacks.
    pub where_not_stored: &'static [(&'static str, &'static str)],
    /// The network setting that chooses among its variants, which a report shows.
    pub variant_key: Option<Key>,
    /// The smallest batch on which its loss is defined.
    pub min_batch: usize,
    /// Whether regularisers can be added to its loss.
    pub takes_regularisers: bool,
    /// Whether a lower loss means a better model, so that short trials can choose initial weights.
    pub loss_ranks_models: bool,
    /// The setting that limits the code's information, if the method is meant to switch latents
    /// off.
    pub setting_hint: Option<SettingHint>,
    /// A note for a run that is resumed with a new total of steps, if that moves a phase of it.
    pub new_total_note: Option<&'static str>,
    /// Refuses settings that contradict each other, with a message for the user.
    pub check: fn(&Settings) -> Result<(), String>,
    /// Tells the loader how its batches differ from `batch_size` independent samples.
    pub(crate) batches: fn(&Settings, &mut BatchSpec),
    /// The size of what `build` would make, found without allocating it.
    pub size: fn(&ModelConfig) -> ModelSize,
    /// Makes the untrained method.
    pub build: fn(&ModelConfig) -> Box<dyn Method>,
}

/// Methods whose results are evaluated alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// An encoder and a decoder that are trained to reconstruct.
    Autoencoder,
    /// A linear model that is fitted without training steps.
    Ica,
    /// An autoencoder that starts as such a linear model.
    NonlinearIca,
    /// An autoencoder with [`Flows`](crate::Flows), which move its codes.
    Flows,
    /// A GAN, which offers [`Generative`](crate::Generative).
    Adversarial,
}

impl Family {
    /// Whether its initial weights must come from a [`LinearStart`](crate::LinearStart).
    pub fn starts_linear(self) -> bool {
        matches!(self, Self::Ica | Self::NonlinearIca)
    }
}

/// The data that a method learns from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataKind {
    /// Images, or the rows of a table.
    ImagesOrTables,
    /// Images only.
    Images,
    /// The rows of a table only.
    Tables,
    /// Whole sequences of images. Its model then needs a [`FlowSpec`](crate::FlowSpec).
    Sequences,
}

/// The setting to advise when all latents have collapsed, or when none is switched off.
#[derive(Clone, Copy, Debug)]
pub struct SettingHint {
    /// The setting's name.
    pub key: &'static str,
    /// Whether it is a target for the KL term, which lets in more information as it rises.
    /// Otherwise it is a penalty's weight, which lets in less.
    pub is_capacity: bool,
}

impl SettingHint {
    pub(crate) const fn weight(key: Key) -> Option<Self> {
        Some(Self {
            key: key.name,
            is_capacity: false,
        })
    }

    pub(crate) const fn capacity(key: Key) -> Option<Self> {
        Some(Self {
            key: key.name,
            is_capacity: true,
        })
    }
}

impl MethodInfo {
    /// The entry of an autoencoder with the usual settings. A method overrides what differs.
    pub(crate) const fn new(
        name: &'static str,
        summary: &'static str,
        size: fn(&ModelConfig) -> ModelSize,
        build: fn(&ModelConfig) -> Box<dyn Method>,
    ) -> Self {
        Self {
            name,
            summary,
            family: Family::Autoencoder,
            data: DataKind::ImagesOrTables,
            model_keys: const { &autoencoder_keys(INIT) },
            loss_keys: &[],
            trainer_defaults: &[],
            where_not_stored: &[],
            variant_key: None,
            min_batch: 1,
            takes_regularisers: true,
            loss_ranks_models: true,
            setting_hint: None,
            new_total_note: None,
            check: |_| Ok(()),
            batches: |_, _| {},
            size,
            build,
        }
    }

    /// The settings that shape its networks, which are stored with the weights.
    pub fn network_keys(&self) -> Vec<Key> {
        let with_choices = |&key: &Key| [key].into_iter().chain(keys_of_choices(key));
        self.model_keys.iter().flat_map(with_choices).collect()
    }

    /// The batches that it and the regularisers among the `settings` need.
    pub fn batch_spec(&self, settings: &Settings) -> BatchSpec {
        let mut spec = BatchSpec::new(
            settings.integer(Trainer::SEED),
            settings.count(Trainer::BATCH_SIZE),
        );
        (self.batches)(settings, &mut spec);
        RegulariserInfo::among(settings).for_each(|info| (info.batches)(settings, &mut spec));
        spec
    }
}
