//! Teams: several threads for each iteration of a launch.
//!
//! A kernel's code always runs on a *group* of threads, all of which do the same with the same values. In a plain
//! launch, and on a CPU, the group is one thread. A nested loop shares its iterations out among smaller groups, and the
//! whole group meets before and after it. Users cannot ask for a thread's rank or for a barrier, so control flow cannot
//! diverge within a group, and results cannot depend on its size.

mod group;
mod loops;
mod reduce;
mod scan;
mod scratch;

pub(crate) use group::Group;
pub use loops::{NestedOutputs, NestedRange, lane_for, once, thread_for};
pub use reduce::{lane_reduce, thread_reduce};
pub use scan::{Scan, lane_scan, thread_scan};
pub(crate) use scratch::{Buffers, Demand, HOST_SCRATCH};
pub use scratch::{Fixed, MAX_LARGE_SCRATCH, Scratch, ScratchShape, large_scratch, scratch};

use crate::error::invalid;
use crate::{Domain, Result};

/// A range to launch over in which each index gets a team of threads, and can have [`scratch`] memory.
///
/// The kernel's own code runs once for each team, and [`lane_for`], [`thread_for`] and their kin share work out within
/// it. The sizes only tune a GPU: no result depends on them.
#[derive(Clone, Debug)]
pub struct League<D> {
    range: D,
    shape: TeamShape,
}

impl<D: Domain> League<D> {
    /// A team for each index of `range`, of a size that the backend picks.
    pub fn new(range: D) -> Self {
        Self { range, shape: TeamShape::default() }
    }

    /// Sets the number of lanes in a team, over all its threads: a power of two up to 1024.
    #[must_use]
    pub fn team_size(self, lanes: usize) -> Self {
        Self { shape: TeamShape { size: Some(lanes), ..self.shape }, ..self }
    }

    /// Sets the number of lanes that an iteration of [`thread_for`] gets: a power of two up to 32. The default is 32,
    /// or the whole team if that is smaller.
    #[must_use]
    pub fn vector_length(self, lanes: usize) -> Self {
        Self { shape: TeamShape { vector_length: Some(lanes), ..self.shape }, ..self }
    }
}

impl<D: Domain> Domain for League<D> {
    type Index = D::Index;
    const IS_LEAGUE: bool = true;

    #[inline]
    fn corners(&self) -> (D::Index, D::Index) {
        self.range.corners()
    }

    #[inline]
    fn team(&self) -> Option<TeamShape> {
        Some(self.shape)
    }
}

/// The sizes that a [`League`] asks for, which are powers of two.
#[derive(Clone, Copy, Debug, Default)]
pub struct TeamShape {
    /// The lanes of a team, at most 1024.
    pub size: Option<usize>,
    /// The lanes of one of its threads, at most 32 and at most `size`.
    pub vector_length: Option<usize>,
}

impl TeamShape {
    pub(crate) fn check(self, label: &str) -> Result<()> {
        let limits =
            [("team size", self.size, 1024), ("vector length", self.vector_length, self.size.unwrap_or(32).min(32))];
        for (what, lanes, most) in limits {
            if let Some(lanes) = lanes.filter(|lanes| !lanes.is_power_of_two() || *lanes > most) {
                return Err(invalid!(
                    "cannot launch {label:?}: the {what} is {lanes}, and must be a power of two up to {most}"
                ));
            }
        }
        Ok(())
    }
}
