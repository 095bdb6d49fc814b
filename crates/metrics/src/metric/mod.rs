//! The list of metrics. To add one, write its file and name it here.

mod beta_vae;
mod dci;
mod dci_regression;
mod downstream;
mod explicitness;
mod factor_vae;
mod infomec;
mod irs;
mod jemmig;
pub(crate) mod mcc;
mod mig;
pub(crate) mod modularity;
mod purity;
mod robust_charm;
mod sap;
mod three_charm;
mod unfairness;
mod unsupervised;

use crate::definition::Metric;
pub(crate) use dci::DISENTANGLEMENT as DCI_DISENTANGLEMENT;
pub(crate) use mcc::best_matching;
pub use purity::{predictability, purity};
pub(crate) use unsupervised::{MUTUAL_INFORMATION, gaussian_total_correlation};

/// Every metric, in the order of display.
pub fn metrics() -> Vec<Metric> {
    METRICS.to_vec()
}

/// Every metric, in the order of display.
pub static METRICS: &[Metric] = &[
    dci::DISENTANGLEMENT,
    dci::COMPLETENESS,
    dci::INFORMATIVENESS_TEST,
    dci::INFORMATIVENESS_TRAIN,
    mig::MIG,
    mig::MIG_SUP,
    mig::MIG_SUP_LATENT_ENTROPY,
    three_charm::THREE_CHARM,
    robust_charm::ROBUST_CHARM,
    jemmig::JEMMIG,
    sap::DISCRETE,
    sap::CONTINUOUS,
    modularity::MODULARITY,
    purity::PURITY,
    explicitness::TEST,
    explicitness::TRAIN,
    mcc::PEARSON,
    mcc::SPEARMAN,
    irs::IRS,
    infomec::INFOM,
    infomec::INFOC,
    infomec::INFOE,
    beta_vae::BETA_VAE,
    factor_vae::FACTOR_VAE,
    dci_regression::LASSO_DISENTANGLEMENT,
    dci_regression::LASSO_COMPLETENESS,
    dci_regression::LASSO_INFORMATIVENESS,
    dci_regression::FOREST_DISENTANGLEMENT,
    dci_regression::FOREST_COMPLETENESS,
    dci_regression::FOREST_INFORMATIVENESS,
    downstream::LOGISTIC,
    downstream::LOGISTIC_1000,
    downstream::LOGISTIC_100,
    downstream::LOGISTIC_10,
    downstream::TREES,
    downstream::TREES_1000,
    downstream::TREES_100,
    downstream::TREES_10,
    unfairness::OBSERVATIONAL,
    unfairness::INTERVENTIONAL,
    unsupervised::TOTAL_CORRELATION,
    unsupervised::WASSERSTEIN,
    unsupervised::WASSERSTEIN_NORMALISED,
    unsupervised::MUTUAL_INFORMATION,
];
