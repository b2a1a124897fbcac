//! The job: its start, its ranks and its end.

use std::fmt::Display;
use std::io::Write;

use granum::{AnySpace, Cuda, Result};
use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::staging::Staging;
use crate::wire::Wire;

/// Starts MPI, runs this rank's part of the job, and ends MPI.
///
/// If `job` returns an error or panics, this prints the rank and the reason, and ends every rank with status 1.
///
/// # Panics
/// If the process has started MPI before.
pub fn run<T, E: Display>(job: impl FnOnce(&World) -> Result<T, E>) -> T {
    let (_universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).expect("a process starts MPI once: call `run` only once");
    let world = ending_on_panic(World::new).unwrap_or_else(|error| end_job(error));
    let result = ending_on_panic(|| job(&world)).unwrap_or_else(|error| end_job(error));
    // A rank that returns early would leave the others in their next collective.
    world.agree("end", || "end the job".to_owned()).unwrap_or_else(|error| end_job(error));
    result
}

/// Ends all ranks.
pub(crate) fn end_job(reason: impl Display) -> ! {
    /// Ends the job also if showing the reason panics.
    struct Abort;

    impl Drop for Abort {
        fn drop(&mut self) {
            SimpleCommunicator::world().abort(1)
        }
    }

    let abort = Abort;
    // One write keeps the lines of several ranks apart, and a closed stream is no reason to stay.
    let line = format!("error on rank {}: {reason:#}\n", SimpleCommunicator::world().rank());
    let _ = std::io::stderr().write_all(line.as_bytes());
    drop(abort);
    unreachable!("MPI_Abort does not return")
}

/// Runs `work`, and ends the job before a panic in it unwinds any further.
pub(crate) fn ending_on_panic<T>(work: impl FnOnce() -> T) -> T {
    struct Guard;

    impl Drop for Guard {
        fn drop(&mut self) {
            end_job("it panicked")
        }
    }

    let guard = Guard;
    let result = work();
    std::mem::forget(guard);
    result
}

/// All ranks of the job, as one of them sees them. It stays on the thread that called [`run`].
pub struct World {
    rank: usize,
    size: usize,
    local_rank: usize,
    pub(crate) wire: Wire,
    /// Keeps the messages of collectives apart from the user's.
    pub(crate) collectives: SimpleCommunicator,
    pub(crate) staging: Staging,
}

impl World {
    fn new() -> Result<Self> {
        let all = SimpleCommunicator::world();
        Ok(Self {
            rank: all.rank() as usize,
            size: all.size() as usize,
            local_rank: all.split_shared(all.rank()).rank() as usize,
            wire: Wire::new(all.duplicate()),
            collectives: all.duplicate(),
            staging: Staging::from_env()?,
        })
    }

    /// The number of this rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of this rank among those on its machine.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    /// Like [`AnySpace::from_env`], but the ranks of a machine take its GPUs in turn, unless `GRANUM_BACKEND` gives a
    /// GPU's number.
    pub fn space(&self) -> Result<AnySpace> {
        let backend = std::env::var_os("GRANUM_BACKEND").unwrap_or_default();
        match own_gpu(&backend.to_string_lossy(), self.local_rank, Cuda::count) {
            0 => AnySpace::from_env(),
            ordinal => Cuda::new(ordinal).map(AnySpace::Cuda),
        }
    }

    /// Checks a rank that the user names.
    pub(crate) fn peer(&self, rank: usize, action: impl FnOnce() -> String) -> Result<i32> {
        if rank >= self.size {
            return Err(invalid!("cannot {} rank {rank}: choose a rank from 0 to {}", action(), self.size - 1));
        }
        Ok(rank as i32)
    }
}

/// The GPU of a rank, or 0 if the choice of a single process stands.
fn own_gpu(backend: &str, local_rank: usize, gpus: impl FnOnce() -> usize) -> usize {
    let any_gpu = ["", "cuda"].iter().any(|name| backend.trim().eq_ignore_ascii_case(name));
    if any_gpu { local_rank % gpus().max(1) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::own_gpu;

    #[test]
    fn local_ranks_take_the_gpus_in_turn() {
        let of_five_ranks = |backend, gpus| [0, 1, 2, 3, 4].map(|rank| own_gpu(backend, rank, || gpus));
        assert_eq!(of_five_ranks("", 4), [0, 1, 2, 3, 0]);
        assert_eq!(of_five_ranks(" CUDA ", 2), [0, 1, 0, 1, 0]);
        for (backend, gpus) in [("", 0), ("cuda", 1), ("cuda:1", 4), ("rayon", 4)] {
            assert_eq!(of_five_ranks(backend, gpus), [0; 5]);
        }
    }
}
