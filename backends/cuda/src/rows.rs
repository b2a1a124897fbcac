//! Which of a launch's own rows pass through shared memory, in `rows.cu`.

use granum_core::backend::{Launch, OwnRow};

/// The threads of a block. They are few, so that the blocks of a multiprocessor load, compute and store at different times.
pub(crate) const THREADS: usize = 64;

/// Sets of the launch's rows, with a bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Staging {
    staged: u8,
    loaded: u8,
}

/// The bytes of a row in shared memory, where an odd pitch spreads the threads over the banks.
fn bytes(row: &OwnRow) -> usize {
    (row.len | 1).saturating_mul(row.size)
}

impl Staging {
    /// The staging of a launch with `len` iterations, if it gains from one.
    pub(crate) fn of(launch: &Launch<'_>, len: usize) -> Option<Self> {
        /// The bytes for a thread that any GPU has.
        const ROOM: usize = (48 << 10) / THREADS;
        /// The caches cope with rows of up to a sector, and with launches of fewer bytes than this.
        const SECTOR: usize = 32;
        const FEW: usize = 1 << 20;
        let (mut staging, mut used) = (Self::default(), 0);
        // Stores to parts of sectors cost the most, so written rows come first.
        for written in [true, false] {
            for (k, row) in launch.rows.iter().enumerate().filter(|(_, row)| row.written == written) {
                if matches!(row.size, 4 | 8 | 16) && row.len > SECTOR / row.size && bytes(row) <= ROOM - used {
                    staging.staged |= 1 << k;
                    staging.loaded |= u8::from(!row.overwritten) << k;
                    used += bytes(row);
                }
            }
        }
        (used * len >= FEW && (64 * THREADS..1 << 31).contains(&len) && !launch.reversed).then_some(staging)
    }

    /// A number of 16 bits that tells stagings apart.
    pub(crate) fn key(self) -> usize {
        usize::from(self.staged) << 8 | usize::from(self.loaded)
    }

    /// Each staged row, and whether its elements must be loaded.
    pub(crate) fn rows<'a>(self, launch: &Launch<'a>) -> impl Iterator<Item = (&'a OwnRow, bool)> + use<'a> {
        let staged = launch.rows.iter().enumerate().filter(move |(k, _)| self.staged >> k & 1 == 1);
        staged.map(move |(k, row)| (row, self.loaded >> k & 1 == 1))
    }

    /// The bytes of shared memory in a block.
    pub(crate) fn shared(self, launch: &Launch<'_>) -> usize {
        THREADS * self.rows(launch).map(|(row, _)| bytes(row)).sum::<usize>()
    }
}
