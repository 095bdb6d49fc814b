//! The `unbraid` command, run as a user types it.

mod adversarial;
mod audit;
mod compare;
mod counts;
mod data;
mod edit;
mod external;
mod extremes;
mod failures;
mod fair_check;
mod fair_decisions;
mod fair_fit;
mod fair_table;
mod flows;
mod folders;
mod gap;
mod gpu;
mod hints;
mod labels;
mod linear;
mod methods;
mod onnx;
mod ordinary;
mod outputs;
#[cfg(unix)]
mod outside;
mod pictures;
mod privacy;
mod published;
mod quiet;
mod recipe;
mod resume;
mod score;
mod scratch;
mod settings;
#[cfg(target_os = "linux")]
mod slurm;
mod splits;
mod stored;
mod sweep;
mod tables;
mod train;
mod using;
mod weights;
