//! Shuffles a table's factors, so that they are independent of its codes.

use rand::seq::SliceRandom;

use super::Prepared;
use crate::random::Stream;

impl Prepared<'_> {
    /// Moves all of a row's factors together, which keeps their correlations. Each group takes its
    /// factors from one donor group, so that a label shared by a group is still shared, and still
    /// as easy to hit by luck. A smaller donor's rows are repeated.
    pub fn shuffle_factors(&self, rng: &mut Stream) -> Self {
        let mut donors: Vec<&[usize]> = self.partition.groups().collect();
        donors.shuffle(rng);
        let mut donor_of_row = vec![0; self.rows()];
        let mut given = Vec::new();
        for (rows, donor) in self.partition.groups().zip(donors) {
            donor.clone_into(&mut given);
            given.shuffle(rng);
            for (&row, &donor_row) in rows.iter().zip(given.iter().cycle()) {
                donor_of_row[row] = donor_row;
            }
        }
        let mut shuffled = self.clone();
        shuffled.factors = self
            .factors
            .iter()
            .map(|v| v.select(&donor_of_row))
            .collect();
        shuffled
    }
}
