//! The names of a model's flows, which the user may give after training without labels.

use std::path::Path;

use serde::{Deserialize, Serialize};
use unbraid_core::run_files::{FLOW_NAMES, FLOWS};
use unbraid_core::suggest::unknown;
use unbraid_core::{Error, FORMAT, Result, files};
use unbraid_data::sequences::Sequences;
use unbraid_learn::FlowSpec;

use crate::Run;

/// The file of the names that the user gave.
#[derive(Serialize, Deserialize)]
struct Record {
    format: u64,
    /// An entry for each flow. It is `null` for a flow that was given no name.
    names: Vec<Option<String>>,
}

impl Run {
    /// Renames flows that were learned without labels. Each pair has a flow's present name or its
    /// number, such as `flow_0`, and its new name. Returns the names of all the flows.
    ///
    /// Traversals use the names at once, and `flows.json` and the report when they are next written.
    ///
    /// # Errors
    ///
    /// If the model has no such flows, or a name is unknown, empty or taken.
    pub fn name_flows(&self, changes: &[(String, String)]) -> Result<Vec<String>> {
        let spec = self.model.input.flows.as_ref();
        let spec = spec.ok_or_else(|| {
            Error::Setting(format!(
                "'{}' learned no flows; train with --method flow-factorized",
                self.path.display()
            ))
        })?;
        if !is_numbered(spec) {
            return Err(Error::Setting(format!(
                "these flows are named after the labels that training saw: {}",
                spec.names.join(", ")
            )));
        }
        let (present, mut given) = (self.flow_names()?, self.given_flow_names()?);
        let mut names = present.clone();
        for (old, new) in changes.iter().map(|(old, new)| (old.trim(), new.trim())) {
            let known = || present.iter().chain(&spec.names).map(String::as_str);
            let Some(flow) = known()
                .position(|name| name == old)
                .map(|at| at % names.len())
            else {
                return Err(Error::Setting(unknown("flow", old, known())));
            };
            if new.is_empty() || new.contains([',', '+', ':']) || new.contains(char::is_control) {
                return Err(Error::Setting(format!(
                    "{new:?} cannot name a flow; give a word without the , + and : that --flow reads"
                )));
            }
            (names[flow], given[flow]) = (new.to_owned(), Some(new.to_owned()));
        }
        for (flow, name) in names.iter().enumerate() {
            let is_theirs = |other: usize| [&names[other], &spec.names[other]].contains(&name);
            if (0..names.len())
                .any(|other| other != flow && given[flow].is_some() && is_theirs(other))
            {
                return Err(Error::Setting(format!(
                    "two flows would be called '{name}'; choose another name"
                )));
            }
        }
        let record = Record {
            format: FORMAT,
            names: given,
        };
        files::write_json(&self.path.join(FLOW_NAMES), &record)?;
        Ok(names)
    }

    /// For each of the model's flows, the name that the user gave it.
    pub(super) fn given_flow_names(&self) -> Result<Vec<Option<String>>> {
        let count = (self.model.input.flows.as_ref()).map_or(0, |spec| spec.names.len());
        let path = self.path.join(FLOW_NAMES);
        if !path.exists() {
            return Ok(vec![None; count]);
        }
        let bytes = std::fs::read(&path).map_err(Error::reading(&path))?;
        let names = serde_json::from_slice(&bytes).map(|record: Record| record.names);
        names
            .ok()
            .filter(|names| names.len() == count)
            .ok_or_else(|| Error::Damaged {
                path,
                detail: format!(
                    "it does not list {count} flows; remove it, and name the flows again"
                ),
            })
    }

    /// The name of each of the model's flows, without reading its data. It is the user's, or else
    /// that of the label that the last evaluation matched to it, or else its name in training.
    pub(super) fn flow_names(&self) -> Result<Vec<String>> {
        let spec = self.model.input.flows.as_ref().expect("a model with flows");
        let matched = matched_names(&self.path).filter(|_| spec.is_inferred);
        let name = |(flow, given): (usize, Option<String>)| {
            let matched = matched.iter().flatten().find(|each| each.1 == flow);
            (given.or(matched.map(|each| each.0.clone())))
                .unwrap_or_else(|| spec.names[flow].clone())
        };
        Ok(self
            .given_flow_names()?
            .into_iter()
            .enumerate()
            .map(name)
            .collect())
    }
}

/// Whether training saw no label, so that the flows have only numbers.
pub(super) fn is_numbered(spec: &FlowSpec) -> bool {
    spec.is_inferred && spec.names == Sequences::numbered(spec.names.len())
}

fn matched_names(run: &Path) -> Option<Vec<(String, usize)>> {
    let record: serde_json::Value =
        serde_json::from_slice(&std::fs::read(run.join(FLOWS)).ok()?).ok()?;
    let each = record.get("equivariance")?.as_object()?.iter();
    each.map(|(name, each)| Some((name.clone(), each.get("flow")?.as_u64()? as usize)))
        .collect()
}
