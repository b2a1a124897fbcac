//! The host's source of fresh streams, and the ways in which a launch shares them out.

use std::marker::PhantomData;

use granum::prelude::*;
use granum::{Partition, ViewIndex};

use crate::{Philox4x32, Seeded};

/// A seed and a count of steps. Each [`fill`](Self::fill) and each call of [`streams`](Self::streams) is a step, and
/// has numbers of its own.
///
/// It is not `Clone`, and a kernel cannot capture it, so that no step is used twice by accident.
#[derive(Debug)]
pub struct Random<G = Philox4x32> {
    seed: u64,
    step: u64,
    generator: PhantomData<G>,
}

impl Random {
    /// A source with the default generator, at step 0.
    pub fn new(seed: u64) -> Self {
        Self::at_step(seed, 0)
    }
}

impl<G: Seeded> Random<G> {
    /// A source with any generator, that has already made `step` steps.
    pub fn at_step(seed: u64, step: u64) -> Self {
        Self { seed, step, generator: PhantomData }
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The number of steps made. With the seed, it is all that a checkpoint needs.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// Makes a step, and gives its streams: `kernel!(rng = random.streams(), |i| ...)`.
    pub fn streams(&mut self) -> Streams<G> {
        let seed = self.seed ^ scatter(self.step);
        self.step = self.step.wrapping_add(1);
        Streams { seed, current: G::new(seed, 0) }
    }
}

/// A bijection that keeps 0, so that no two steps share a seed, and nearby seeds share no steps. It is the output
/// function of SplitMix64 (Steele, Lea and Flood, 2014).
fn scatter(step: u64) -> u64 {
    let x = (step ^ step >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// The streams of one step. As an output of a launch over one axis, it gives iteration `i` a `&mut` to stream `i`.
#[derive(Debug, DeviceType)]
pub struct Streams<G: Seeded = Philox4x32> {
    seed: u64,
    current: G,
}

#[device]
impl<G: Seeded> Streams<G> {
    /// The start of any stream, for a kernel that captures this and numbers its streams itself. The same number gives
    /// the same stream each time.
    pub fn stream(&self, number: u64) -> G {
        G::new(self.seed, number)
    }

    /// As an output of a launch over several axes, gives each iteration the stream whose number is its row-major
    /// position in a grid of these extents.
    #[host]
    pub fn over<const R: usize>(self, extents: [usize; R]) -> GridStreams<R, G> {
        GridStreams { streams: self, extents }
    }
}

// SAFETY: a piece is part of the copy of `self` that the iteration has to itself.
#[device]
unsafe impl<G: Seeded> Partition<usize> for Streams<G> {
    type Piece = G;

    fn has_piece(&self, _: usize) -> bool {
        true
    }

    #[host]
    fn describe(&self) -> String {
        "each index has a random stream".to_owned()
    }

    unsafe fn piece(&mut self, index: usize) -> &mut G {
        self.current = self.stream(index as u64);
        &mut self.current
    }
}

/// The streams of one step, for the cells of a grid: see [`Streams::over`].
#[derive(Debug, DeviceType)]
pub struct GridStreams<const R: usize, G: Seeded = Philox4x32> {
    streams: Streams<G>,
    extents: [usize; R],
}

#[device]
impl<const R: usize, G: Seeded> GridStreams<R, G> {
    /// Whether the position of every cell is the number of a stream.
    fn is_numbered(&self) -> bool {
        self.extents.into_iter().fold(1usize, usize::saturating_mul) < usize::MAX
    }
}

// SAFETY: as for `Streams`.
#[device]
unsafe impl<const R: usize, G: Seeded, I: ViewIndex<R>> Partition<I> for GridStreams<R, G> {
    type Piece = G;

    fn has_piece(&self, index: I) -> bool {
        self.is_numbered() && index.axes().into_iter().zip(self.extents).all(|(index, extent)| index < extent)
    }

    #[host]
    fn describe(&self) -> String {
        let excess = if self.is_numbered() { "" } else { ", which has more cells than there are streams" };
        format!("the random streams are over a grid of {:?}{excess}", self.extents)
    }

    unsafe fn piece(&mut self, index: I) -> &mut G {
        let (axes, mut position) = (index.axes(), 0usize);
        for axis in 0..R {
            position = position * self.extents[axis] + axes[axis];
        }
        self.streams.current = self.streams.stream(position as u64);
        &mut self.streams.current
    }
}
