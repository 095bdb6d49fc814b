//! Reads a few named columns from one table, or from two that are paired row for row.

use super::infer::Candidates;
use super::join::Plan;
use super::locate::{Purpose, open};
use super::pair::{Pairing, open_both, unequal};
use super::sheet::Sheet;
use super::sink::Loaded;
use super::{FactorColumn, TableOptions, as_text};
use crate::Error;
use crate::source::FileSource;

const PURPOSES: [Purpose; 2] = [Purpose::Any, Purpose::Factors];

/// Returns the columns, and whether the order of their rows is in doubt.
pub(super) fn read(
    first: &str,
    second: Option<&str>,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<(Vec<FactorColumn>, bool), Error> {
    let Some(second) = second else {
        let mut sheet = open(FileSource::locate(first)?, Purpose::Any, None, notes)?;
        let (candidates, loaded) = load(&mut sheet, &options.only, &[])?;
        return Ok((candidates.infer(&sheet, loaded, notes)?, false));
    };
    let (mut left, mut right) = open_both([first, second], PURPOSES, options, notes)?;
    let is_left = |names: &Vec<String>| names.iter().any(|name| left.find(name).is_some());
    let (in_left, in_right): (Vec<_>, Vec<_>) = options.only.iter().cloned().partition(is_left);
    let plan = Plan::new(options.id.as_deref(), &left, &right)?;
    let taken = [
        Candidates::named(&left, &in_left)?.columns,
        Candidates::named(&right, &in_right)?.columns,
    ];
    let keys = plan.keys([&left, &right], [&taken[0], &taken[1]]);
    let (left_columns, left_loaded) = load(&mut left, &in_left, &keys[0])?;
    let (right_columns, right_loaded) = load(&mut right, &in_right, &keys[1])?;
    let sheets = [&left, &right];
    let loaded = [&left_loaded, &right_loaded];
    let pairing = Pairing::new(plan, options.into(), sheets, loaded, &keys, notes)?
        .ok_or_else(|| unequal(sheets, PURPOSES, false))?;
    let mut columns = left_columns.infer(&left, left_loaded, notes)?;
    columns.extend(right_columns.infer_in_order(&right, right_loaded, &pairing.order, notes)?);
    Ok((columns, pairing.order_in_doubt))
}

fn load(
    sheet: &mut Sheet,
    wanted: &[Vec<String>],
    keys: &[usize],
) -> Result<(Candidates, Loaded), Error> {
    let candidates = Candidates::named(sheet, wanted)?;
    let wants = [as_text(keys), candidates.wants(sheet)].concat();
    let loaded = sheet.load(&[], &wants)?;
    Ok((candidates, loaded))
}
