//! The tiles of a scan or a compaction, and the chain of `chain.cu` that links them.

use granum_core::Scan;
use granum_core::backend::{Launch, RADIX};

/// The threads of a block.
const THREADS: usize = RADIX * RADIX;

/// What the compiled code of a scan or a compaction depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Chain {
    kind: Option<Scan>,
    /// The iterations of a thread.
    each: usize,
    /// The bytes that a tile publishes.
    link: usize,
}

impl Chain {
    pub(crate) fn of(launch: &Launch<'_>) -> Option<Self> {
        /// The bytes of a tile in shared memory. Large tiles keep memory busy while others wait for their prefix.
        const TILE: usize = 32 << 10;
        let reduce = launch.reduction.as_ref()?;
        let prefixes = reduce.prefixes.as_ref()?;
        let fitting = (TILE / THREADS / prefixes.element.size()).clamp(1, 2 * RADIX);
        let each = match prefixes.kind {
            None => fitting,
            Some(_) if !reduce.ordered && fitting == 2 * RADIX => fitting,
            Some(_) => RADIX,
        };
        Some(Self { kind: prefixes.kind, each, link: 8 * reduce.layout.size().div_ceil(4) })
    }

    /// A number below 3 that tells apart the chains of one kernel and reducer.
    pub(crate) fn key(self) -> usize {
        self.kind.map_or(2, |kind| kind as usize)
    }

    pub(crate) fn skeleton(self) -> String {
        let run = if self.kind.is_some() { include_str!("device/scan.cu") } else { include_str!("device/compact.cu") };
        let (each, inclusive, chain) = (self.each, self.kind == Some(Scan::Inclusive), include_str!("device/chain.cu"));
        format!("constexpr u32 EACH = {each};\nconstexpr bool INCLUSIVE = {inclusive};\n{chain}{run}")
    }

    /// The number of tiles, and the bytes of zeros that link them.
    pub(crate) fn tiles(self, len: usize) -> (usize, usize) {
        /// The counters ahead of the tiles' words.
        const HEAD: usize = 256;
        let tiles = len.div_ceil(THREADS * self.each);
        (tiles, if tiles > 1 { HEAD + tiles * self.link } else { 0 })
    }
}
