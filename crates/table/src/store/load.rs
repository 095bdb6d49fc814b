//! Reads the members that make a table, several at once if their format allows that.

use std::ops::Range;

use super::member::{MemberReader, SharedReader};
use super::sink::{MemberSink, Target};
use crate::limits::zeroed;
use crate::sheet::{Cell, Lane, Sink};
use crate::{Result, threads};

/// The most columns in a band. This many `f32` fill a cache line.
const MAX_BAND: usize = 16;
/// The bands of all threads together hold at most one in this many of the table's columns.
const BAND_SHARE: usize = 16;
/// The rows of a band that are copied to the matrix at a time.
const TILE_ROWS: usize = 32;

/// A member, and the columns of the sheet that it fills.
pub(super) struct Placed {
    pub member: usize,
    pub columns: Range<usize>,
    pub by_column: bool,
}

/// Reads the members that have wanted columns. The error is that of the first member that has one.
pub(super) fn load_members(
    reader: &mut dyn MemberReader,
    mut members: Vec<Placed>,
    rows: usize,
    place: &str,
    sink: &mut Sink,
) -> Result<()> {
    members.retain(|it| (it.columns.clone()).any(|column| sink.is_for_matrix(column).is_some()));
    if let Some(reader) = reader.shared()
        && let Some(lanes) = sink.lanes()
    {
        return Loader {
            reader,
            rows,
            place,
        }
        .load(&members, lanes);
    }
    members.iter().try_for_each(|it| {
        let mut out = it.sink(Target::Sink(sink, it.columns.start), rows, place);
        reader.read(it.member, &mut out)?;
        out.finish()
    })
}

impl Placed {
    fn sink<'a>(&self, target: Target<'a>, rows: usize, place: &'a str) -> MemberSink<'a> {
        MemberSink::new(target, place, [rows, self.columns.len()], self.by_column)
    }
}

/// A member and the lanes of its columns.
type Job<'a> = (&'a Placed, Vec<Lane<'a>>);

/// Shares the members among threads.
struct Loader<'a> {
    reader: &'a dyn SharedReader,
    rows: usize,
    place: &'a str,
}

impl Loader<'_> {
    fn load<'a>(&'a self, members: &'a [Placed], mut lanes: Vec<Lane<'a>>) -> Result<()> {
        let mut jobs = Vec::from_iter(members.iter().map(|it| -> Job {
            let own = lanes[it.columns.clone()].iter_mut();
            (it, own.map(std::mem::take).collect())
        }));
        let width: usize = members.iter().map(|it| it.columns.len()).sum();
        let band = (width / (BAND_SHARE * threads::count())).clamp(1, MAX_BAND);
        let is_of_matrix = |job: &Job| matches!(job.1[..], [Lane::Single(_) | Lane::Double(_)]);
        let runs = jobs.chunk_by_mut(|a, b| is_of_matrix(a) && is_of_matrix(b));
        let bands = runs.flat_map(|run| run.chunks_mut(band));
        let outcomes = threads::map(self.rows * width, bands, |band| match band {
            [(member, lanes)] => self.read(member, std::mem::take(lanes)),
            _ => self.read_band(band),
        });
        outcomes.into_iter().collect()
    }

    fn read<'a>(&'a self, member: &Placed, lanes: Vec<Lane<'a>>) -> Result<()> {
        let mut out = member.sink(Target::Lanes(lanes), self.rows, self.place);
        self.reader.read_shared(member.member, &mut out)?;
        out.finish()
    }

    /// Reads neighbouring columns of the matrix into a buffer, and copies them in tiles. Writing
    /// one column straight down a wide matrix would miss the cache at every cell.
    fn read_band(&self, band: &mut [Job]) -> Result<()> {
        let mut buffer: Vec<f64> = zeroed(self.place, band.len() * self.rows)?;
        for ((member, _), column) in band.iter().zip(buffer.chunks_mut(self.rows)) {
            self.read(member, vec![Lane::Double(column.into())])?;
        }
        for first in (0..self.rows).step_by(TILE_ROWS) {
            for ((_, lanes), column) in band.iter_mut().zip(buffer.chunks(self.rows)) {
                let (lane, tile) = (
                    &mut lanes[0],
                    (first..).zip(&column[first..]).take(TILE_ROWS),
                );
                tile.for_each(|(row, &value)| lane.put(row, Cell::Number(value)));
            }
        }
        Ok(())
    }
}
