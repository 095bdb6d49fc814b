//! From the options to the tables and metrics of one audit.

use std::collections::HashSet;

use indexmap::IndexMap;
use unbraid_core::suggest::unknown;
use unbraid_core::text::listed;
use unbraid_core::{Error, Result};

use super::AuditOptions;
use super::builder::{self, CaseBuilder};
use super::cases::{CASES, Case, CaseSpec, FAMILIES, Family, Subject};
use crate::{Factor, FactorKind, Metric};

const ROWS: usize = 10_000;
/// Beyond this, more rows change no score that is audited.
const MOST_LIKE_ROWS: usize = 100_000;
const ALLOWED_ROWS: std::ops::RangeInclusive<usize> = 20..=1_000_000;
/// The cases have a latent or more for each factor, and the metrics compare every pair.
const MOST_FACTORS: usize = 64;

pub(super) struct AuditPlan {
    pub builder: CaseBuilder,
    pub metrics: Vec<&'static Metric>,
    pub cases: Vec<&'static Case>,
    pub families: Vec<&'static Family>,
    /// Each distinct table of the cases and the families, with a name for messages.
    pub tables: Vec<(CaseSpec, String)>,
    /// The same tables, repeated under every name that they have.
    pub named: Vec<(CaseSpec, String)>,
    pub notes: Vec<String>,
}

impl AuditPlan {
    pub fn new(options: &AuditOptions) -> Result<Self> {
        let AuditOptions { high, low, .. } = *options;
        if !(0.0 <= low && low < high && high <= 1.0) {
            return Err(Error::Setting(format!(
                "--low is {low} and --high is {high}; both must lie from 0 to 1, with --low the smaller"
            )));
        }
        let metrics = metrics(options)?;
        let mut notes = Vec::new();
        let builder = builder(options, &mut notes)?;
        let (cases, families) = chosen(&options.cases, &builder, &mut notes)?;
        let of_cases = cases.iter().filter_map(|case| match case.subject {
            Subject::Table(spec) => Some((spec, case.name.to_owned())),
            Subject::Importance(_) => None,
        });
        let of_families = families.iter().flat_map(|family| {
            let level = |&level: &f64| ((family.spec)(level), format!("{}-{level}", family.name));
            family.levels.iter().map(level)
        });
        let mut tables: Vec<(CaseSpec, String)> = Vec::new();
        let named = Vec::from_iter(of_cases.chain(of_families));
        for table in named.iter().cloned() {
            if tables.iter().all(|known| known.0 != table.0) {
                tables.push(table);
            }
        }
        let has_fitted = metrics.iter().any(|metric| builder::is_fitted(metric));
        if has_fitted && !options.full && builder.rows() > builder::FITTED_ROWS {
            notes.push("to save time, DCI reads 1,500 of the rows; --full gives it as many as `score` does".into());
        }
        Ok(Self {
            builder,
            metrics,
            cases,
            families,
            tables,
            named,
            notes,
        })
    }

    /// The index of `spec` in [`Self::tables`].
    pub fn place(&self, spec: CaseSpec) -> usize {
        let place = self.tables.iter().position(|table| table.0 == spec);
        place.expect("a spec of this plan")
    }
}

fn metrics(options: &AuditOptions) -> Result<Vec<&'static Metric>> {
    let mut names = Vec::from_iter(options.metrics.iter().flat_map(|list| list.split(',')));
    names.extend(names.is_empty().then_some("default"));
    let metrics = builder::metrics(&names)?;
    let mut keys = Vec::from_iter(crate::METRICS.iter().map(|metric| metric.key));
    for key in options.custom.iter().map(|custom| &*custom.key) {
        if keys.contains(&key) {
            let message = format!("there is a metric '{key}' already; give yours another key");
            return Err(Error::Setting(message));
        }
        keys.push(key);
    }
    Ok(metrics)
}

fn builder(options: &AuditOptions, notes: &mut Vec<String>) -> Result<CaseBuilder> {
    let (least, most) = ALLOWED_ROWS.into_inner();
    if let Some(rows) = options.rows.filter(|rows| !ALLOWED_ROWS.contains(rows)) {
        return Err(Error::Setting(format!(
            "--rows must be from {least} to {most}, not {rows}"
        )));
    }
    let Some(given) = &options.like else {
        return Ok(CaseBuilder::new(options.rows.unwrap_or(ROWS), options.seed));
    };
    let rows = given.first().map_or(0, |factor| factor.values().len());
    given
        .iter()
        .try_for_each(|factor| check_factor(factor, rows))?;
    let builder = CaseBuilder::like(given, options.rows.unwrap_or(MOST_LIKE_ROWS), options.seed);
    let used = builder.factors().unwrap_or_default();
    if !(2..=MOST_FACTORS).contains(&used.len()) || rows < least {
        return Err(Error::Data(format!(
            "an audit needs from 2 to {MOST_FACTORS} factors that vary, on {least} rows or more, and \
             the table has {} such factor(s){}; choose columns as FILE:a,b, or give another table",
            used.len(),
            if used.is_empty() {
                String::new()
            } else {
                format!(" on {rows} rows")
            }
        )));
    }
    let dropped = given
        .iter()
        .filter(|factor| used.iter().all(|own| own.name != factor.name()));
    notes
        .extend(dropped.map(|factor| format!("'{}' never varies, and is left out", factor.name())));
    if builder.rows() < rows {
        notes.push(format!(
            "the cases have a random {} of the {rows} rows",
            builder.rows()
        ));
    } else if options.rows.is_some_and(|wanted| wanted > rows) {
        notes.push(format!(
            "the factors have only {rows} rows, and the cases no more"
        ));
    }
    Ok(builder)
}

/// A warning of factors with too few rows for their classes, on which most metrics fail.
pub(super) fn sparse_factors(builder: &CaseBuilder) -> Option<String> {
    const ROWS_PER_CLASS: usize = 20;
    let sparse = builder.factors()?.iter().filter_map(|factor| {
        let known = || factor.values.iter().filter(|value| !value.is_nan());
        let classes = match factor.kind {
            FactorKind::Continuous => 1,
            _ => HashSet::<_>::from_iter(known().map(|value| value.to_bits())).len(),
        };
        let rows = known().count();
        (rows < ROWS_PER_CLASS * classes)
            .then(|| format!("'{}' ({classes} classes in {rows} rows)", factor.name))
    });
    let sparse = Some(listed(sparse)).filter(|names| !names.is_empty())?;
    Some(format!(
        "there are few rows for {sparse}, which alone can make a metric fail; \
         name measurements with --continuous, or choose other columns as FILE:a,b"
    ))
}

fn check_factor(factor: &Factor, rows: usize) -> Result<()> {
    let (name, values) = (factor.name(), factor.values());
    let fault = match values
        .iter()
        .position(|value| value.abs() > f32::MAX.into())
    {
        _ if values.len() != rows => format!("has {} rows, but the first has {rows}", values.len()),
        Some(row) => format!(
            "is {:e} in row {row} (counting from 0); leave that cell empty",
            values[row]
        ),
        None => return Ok(()),
    };
    Err(Error::Data(format!("the factor '{name}' {fault}")))
}

fn chosen(
    names: &[String],
    builder: &CaseBuilder,
    notes: &mut Vec<String>,
) -> Result<(Vec<&'static Case>, Vec<&'static Family>)> {
    let names = Vec::from_iter(
        names
            .iter()
            .map(|name| name.trim().to_lowercase().replace('_', "-")),
    );
    let known = || (CASES.iter().map(|case| case.name)).chain(FAMILIES.iter().map(|f| f.name));
    if let Some(name) = names.iter().find(|name| known().all(|own| own != *name)) {
        return Err(Error::Setting(unknown("case or family", name, known())));
    }
    let mut left_out = IndexMap::<_, Vec<_>>::new();
    let mut is_made = |own: &'static str, subject| {
        let is_named = names.is_empty() || names.iter().any(|name| name == own);
        let obstacle = builder.obstacle(subject).filter(|_| is_named);
        obstacle.inspect(|&reason| left_out.entry(reason).or_default().push(own));
        is_named && obstacle.is_none()
    };
    let cases = Vec::from_iter(CASES.iter().filter(|case| is_made(case.name, case.subject)));
    let first = |family: &Family| Subject::Table((family.spec)(family.levels[0]));
    let families = Vec::from_iter(FAMILIES.iter().filter(|f| is_made(f.name, first(f))));
    for (reason, all) in left_out {
        let text = format!(
            "{} cannot be built on your factors: {reason}",
            all.join(", ")
        );
        match names.is_empty() {
            true => notes.push(text),
            false => return Err(Error::Setting(format!("{text}; name other cases"))),
        }
    }
    Ok((cases, families))
}
