//! What a row of the scoreboard consists of.

use std::num::NonZeroUsize;

use anyhow::Result;
use granum::prelude::*;

use crate::backend::Backend;
use crate::timing::Micros;

/// Sets up a problem of side `n`, times Granum on it, and checks the result.
pub(crate) type GranumRun = fn(&AnySpace, usize) -> Result<Micros>;

/// The same for a peer written in Rust.
pub(crate) type PeerRun = fn(usize) -> Result<Micros>;

/// A problem, with Granum's solution and those of the Rust peers. Peer programs find theirs by its name.
pub(crate) struct Workload {
    /// The name, in lower case.
    pub(crate) name: &'static str,
    /// The sizes at which it runs.
    pub(crate) sizes: Sizes,
    /// Granum's solution.
    pub(crate) granum: GranumRun,
    /// The Rust peers of all backends.
    pub(crate) peers: Vec<Peer>,
}

/// A peer written in Rust.
pub(crate) struct Peer {
    /// The name in the report.
    pub(crate) name: &'static str,
    /// The backend that it competes with.
    pub(crate) backend: Backend,
    /// Its solution.
    pub(crate) time: PeerRun,
}

impl Workload {
    /// A workload without Rust peers.
    pub(crate) fn new(name: &'static str, sizes: Sizes, granum: GranumRun) -> Self {
        Self { name, sizes, granum, peers: Vec::new() }
    }

    /// Adds the hand-written loop that competes with Serial.
    pub(crate) fn serial(self, time: PeerRun) -> Self {
        self.peer("slice-loop", Backend::Serial, time)
    }

    /// Adds the idiomatic rayon code that competes with Rayon.
    pub(crate) fn rayon(self, time: PeerRun) -> Self {
        self.peer("rayon", Backend::Rayon, time)
    }

    /// Adds any other peer.
    pub(crate) fn peer(mut self, name: &'static str, backend: Backend, time: PeerRun) -> Self {
        self.peers.push(Peer { name, backend, time });
        self
    }
}

/// The sizes of a workload, as sides: the length of a vector, or of each axis of a grid.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    /// The number of axes.
    pub(crate) rank: u32,
    /// The default sides on a CPU. With none, the workload does not run there.
    pub(crate) cpu: &'static [usize],
    /// The same on a GPU.
    pub(crate) gpu: &'static [usize],
    /// The least and the greatest side that `--size` can ask for.
    pub(crate) limits: (usize, usize),
}

impl Sizes {
    /// The usual sizes of a vector: in the first cache, in the second, and in memory.
    pub(crate) const VECTOR: Self =
        Self { rank: 1, cpu: &[1 << 10, 1 << 16, 1 << 25], gpu: &[1 << 27], limits: (1, usize::MAX) };

    /// One length that is part of the workload's definition.
    pub(crate) const fn fixed(length: &'static [usize; 1]) -> Self {
        Self { rank: 1, cpu: length, gpu: length, limits: (length[0], length[0]) }
    }

    /// The same sizes, on CPU backends alone.
    pub(crate) const fn cpu_only(self) -> Self {
        Self { gpu: &[], ..self }
    }

    /// The same sizes, on a GPU alone.
    pub(crate) const fn gpu_only(self) -> Self {
        Self { cpu: &[], ..self }
    }

    /// The sides to run on `backend`: the defaults, or the one that comes closest to `elements`.
    pub(crate) fn sides(&self, backend: Backend, elements: Option<NonZeroUsize>) -> Vec<usize> {
        let defaults = if matches!(backend, Backend::Cuda(_)) { self.gpu } else { self.cpu };
        match elements {
            Some(elements) if !defaults.is_empty() => {
                let root = (elements.get() as f64).powf(f64::from(self.rank).recip()).round() as usize;
                vec![root.clamp(self.limits.0, self.limits.1)]
            }
            _ => defaults.to_vec(),
        }
    }

    /// The number of elements at a side.
    pub(crate) fn elements(&self, side: usize) -> usize {
        side.saturating_pow(self.rank)
    }
}
