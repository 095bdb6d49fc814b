//! `model.safetensors`: the weights, and all that is needed to use them.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::Table;
use unbraid_core::settings::Settings;
use unbraid_core::{Error, Result};
use unbraid_data::{Form, Preparation};
use unbraid_learn::{Arrays, DataKind, FlowSpec, Isa, Method, ModelConfig, ModelSize};

use super::tensors;
use crate::config::{Config, keys};

const REMEDY: &str =
    "restore it from a copy, or let `unbraid train --resume` write it again from the checkpoint";

#[derive(Serialize, Deserialize)]
struct Record {
    method: String,
    network: Table,
    #[serde(flatten)]
    input: Input,
    step: u64,
}

/// The model's input: its shape or schema, and how data is preprocessed for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    #[serde(flatten)]
    pub form: Form,
    #[serde(default)]
    pub preparation: Preparation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flows: Option<FlowSpec>,
}

/// A trained network.
pub struct Model {
    pub method: Box<dyn Method>,
    pub input: Input,
    pub step: u64,
    pub size: ModelSize,
}

pub(crate) fn write(
    path: &Path,
    config: &Config,
    input: &Input,
    step: u64,
    weights: &Arrays,
) -> Result<()> {
    let value = |name: &str| Some((name.to_owned(), config.settings.table().get(name)?.clone()));
    let record = Record {
        method: config.method.name.into(),
        network: config
            .method
            .network_keys()
            .iter()
            .filter_map(|key| value(key.name))
            .collect(),
        input: input.clone(),
        step,
    };
    tensors::write(
        path,
        &record,
        weights.iter().map(|(name, array)| (name.clone(), array)),
    )
}

pub(crate) fn read(path: &Path, isa: Isa) -> Result<Model> {
    let (record, weights): (Record, _) = tensors::read(path, REMEDY)?;
    let damaged = |detail: String| Error::Damaged {
        path: path.to_owned(),
        detail: format!("{detail}; {REMEDY}"),
    };
    let info = keys::method_named(&record.method).map_err(|_| Error::Damaged {
        path: path.to_owned(),
        detail: format!(
            "its method '{}' is unknown to this version; upgrade unbraid",
            record.method
        ),
    })?;
    let settings = Settings::new(&keys::own(info), &record.network)
        .map_err(|error| damaged(error.to_string()))?;
    let model_config = ModelConfig {
        flow_spec: record.input.flows.clone(),
        ..ModelConfig::new(&settings, record.input.form.clone(), isa)
    };
    // The header must not make us allocate more than the file holds.
    let parameters: usize = weights.values().map(|array| array.values.len()).sum();
    let flows_fit = match &model_config.flow_spec {
        Some(flows) => flows.is_supported() && model_config.form.image().is_some(),
        None => match info.data {
            DataKind::ImagesOrTables => true,
            DataKind::Images => model_config.form.image().is_some(),
            DataKind::Tables => model_config.form.image().is_none(),
            DataKind::Sequences => false,
        },
    };
    let size = (flows_fit && model_config.form.is_supported()).then(|| (info.size)(&model_config));
    let size = size.filter(|size| size.parameters == parameters);
    let size =
        size.ok_or_else(|| damaged("its header describes another network than its arrays".into()))?;
    let mut method = (info.build)(&model_config);
    method
        .load_weights(&weights)
        .map_err(|error| damaged(error.to_string()))?;
    Ok(Model {
        method,
        input: record.input,
        step: record.step,
        size,
    })
}
