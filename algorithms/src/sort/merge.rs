//! A stable merge sort in the kernel language.
//!
//! Short runs are sorted first, and each round then merges pairs of neighbouring runs. An iteration fills one chunk of
//! the output, and finds its inputs by bisection. Every loop is bounded by positions alone, so a comparison that is no
//! order spoils the result and nothing else.

use std::cmp::Ordering;
use std::ops::Range;

use granum::backend::Backend;
use granum::prelude::*;
use granum::{Result, View, unrolled};

use super::scratch_for;

/// The length of the first runs, and of a lane's chunks. An odd one spreads the lanes of a GPU over the banks of scratch.
const RUN: usize = 17;
/// A host's chunks have up to `RUN << HOST_LEVEL` elements, so that a search for their inputs is rare.
const HOST_LEVEL: u32 = 8;

/// A comparison of two elements.
pub(super) trait Compare<T>: Function<(T, T), Output = Ordering> {}
impl<T, F: Function<(T, T), Output = Ordering>> Compare<T> for F {}

#[device]
#[inline(always)]
fn pick<T: Element>(condition: bool, this: T, otherwise: T) -> T {
    std::hint::select_unpredictable(condition, this, otherwise)
}

/// Two neighbouring runs. Within a tile, `u32` positions halve the instructions of a GPU.
#[derive(Clone, Copy, Element)]
struct Pair<N: Int> {
    first: N,
    middle: N,
    end: N,
}

#[device]
impl<N: Int> Pair<N> {
    /// The pair that a round merges into this one of the first runs, among `len` elements.
    fn around(run: usize, round: u32, len: usize) -> Self {
        let (first, width) = ((run >> (round + 1) << (round + 1)) * RUN, RUN << round);
        Self { first: first.cast(), middle: (first + width).min(len).cast(), end: (first + 2 * width).min(len).cast() }
    }

    /// How far the merge has come in each run when it reaches a position.
    fn split<T: Element, S: Space>(
        self,
        position: N,
        from: &View<T, 1, S>,
        compare: &Kernel<(T, T), impl Compare<T>>,
    ) -> (N, N) {
        let sum = position + self.middle;
        let (mut left, mut beyond) = (sum.max(self.first + self.end) - self.end, self.middle.min(position));
        while left < beyond {
            let probe = (left + beyond) / (N::ONE + N::ONE);
            let overtakes =
                compare.call((from[(sum - probe - N::ONE).cast::<usize>()], from[probe.cast::<usize>()])).is_lt();
            (left, beyond) = (pick(overtakes, left, probe + N::ONE), pick(overtakes, probe, beyond));
        }
        (left, sum - left)
    }

    /// Goes on with the merge from a split, and hands `emit` the next `count` elements with their numbers.
    #[inline(always)]
    fn merge<T: Element>(
        self,
        (mut left, mut right): (N, N),
        count: usize,
        from: &View<T, 1, impl Space>,
        compare: &Kernel<(T, T), impl Compare<T>>,
        mut emit: impl FnMut(usize, T),
    ) {
        let read = |at: N| from[at.min(self.end - N::ONE).cast::<usize>()];
        let (mut early, mut late) = (read(left), read(right));
        for number in 0..count {
            let overtakes = (right < self.end) & ((left >= self.middle) | compare.call((late, early)).is_lt());
            emit(number, pick(overtakes, late, early));
            let at = pick(overtakes, right, left) + N::ONE;
            let next = read(at);
            (left, right) = (pick(overtakes, left, at), pick(overtakes, at, right));
            (early, late) = (pick(overtakes, early, next), pick(overtakes, next, late));
        }
    }
}

#[device]
impl Pair<u32> {
    /// Fills the place of a run in a tile. Beyond the pair's end it stores copies of elements.
    fn fill<T: Element>(
        self,
        run: usize,
        from: &View<T, 1, impl Space>,
        to: &mut View<T, 1, impl Space>,
        compare: &Kernel<(T, T), impl Compare<T>>,
    ) {
        let mut own = [from[0]; RUN];
        self.merge(self.split((run * RUN) as u32, from, compare), RUN, from, compare, |k: usize, element: T| {
            own[k] = element
        });
        assert!(to.len() == RUN);
        unrolled::<RUN>(|k| to[k] = own[k]);
    }
}

#[device]
impl Pair<usize> {
    /// Fills a chunk that starts at a position, from both ends at once, which gives a CPU two chains of steps that do not wait for each other.
    fn fill_inwards<T: Element>(
        self,
        position: usize,
        from: &View<T, 1, impl Space>,
        to: &mut View<T, 1, impl Space>,
        compare: &Kernel<(T, T), impl Compare<T>>,
    ) {
        let (mut front, mut back) = (0, to.len());
        let (mut left, mut right) = self.split(position, from, compare);
        let (mut left_end, mut right_end) = self.split(position + back, from, compare);
        loop {
            let steps = left_end.saturating_sub(left).min(right_end.saturating_sub(right)).min((back - front) / 2);
            if steps == 0 {
                break;
            }
            for _ in 0..steps {
                let (early, late) = (from[left], from[right]);
                let overtakes = compare.call((late, early)).is_lt();
                to[front] = pick(overtakes, late, early);
                (left, right, front) = (left + !overtakes as usize, right + overtakes as usize, front + 1);

                let (early, late) = (from[left_end - 1], from[right_end - 1]);
                let overtakes = compare.call((late, early)).is_lt();
                (left_end, right_end, back) =
                    (left_end - overtakes as usize, right_end - !overtakes as usize, back - 1);
                to[back] = pick(overtakes, early, late);
            }
        }
        self.merge((left, right), back - front, from, compare, |k: usize, element: T| to[front + k] = element);
    }
}

/// Sorts the first `len` elements of a run, which are at least one, by exchanges of neighbours.
#[device]
fn sort_run<T: Element>(run: &mut View<T, 1, impl Space>, len: usize, compare: &Kernel<(T, T), impl Compare<T>>) {
    let mut own: [T; RUN] = std::array::from_fn(|k| run[k.min(len - 1)]);
    let mut exchange = |k: usize| {
        let (early, late) = (own[k], own[k + 1]);
        let overtakes = (k + 1 < len) & compare.call((late, early)).is_lt();
        (own[k], own[k + 1]) = (pick(overtakes, late, early), pick(overtakes, early, late));
    };
    for _ in 0..RUN.div_ceil(2) {
        unrolled::<{ RUN / 2 }>(|pair| exchange(2 * pair));
        unrolled::<{ RUN / 2 }>(|pair| exchange(2 * pair + 1));
    }
    unrolled::<RUN>(|k| {
        if k < len {
            run[k] = own[k];
        }
    });
}

pub(super) fn sort<T: Element, S: Space>(
    space: &S,
    label: &str,
    elements: &mut View<T, 1, S>,
    compare: &Kernel<(T, T), impl Compare<T>>,
) -> Result<()> {
    // SAFETY: a round writes all of its output, and none follows a fault.
    let (len, mut spare) = (elements.len(), unsafe { scratch_for::<T, _, _>(space, label, elements) }?);
    let (mut from, mut to, runs) = (elements, &mut *spare, len.div_ceil(RUN));
    let is_host = matches!(space.backend(), Backend::Host(_));
    let tiles = if !is_host { Tiles::of::<T>(space.max_scratch()) } else { None };
    let rounds = match tiles {
        Some(tiles) if const { S::DEVICE } => tiles.sort(space, label, from, compare).map(|()| tiles.level)?,
        _ => {
            let kernel = kernel!(run = from.chunks(RUN), |_| sort_run(run, run.len(), compare));
            space.parallel_for(label, 0..runs, kernel).map(|()| 0)?
        }
    }..runs.next_power_of_two().ilog2();
    for round in rounds.clone() {
        // SAFETY: each pair lies within the view, and its methods keep to it.
        let source = unsafe { from.unchecked() };
        match tiles {
            Some(tiles) if const { S::DEVICE } => tiles.merge(space, label, round, source, to, compare)?,
            _ => {
                let level = if is_host { HOST_LEVEL.min(round + 1) } else { 0 };
                let kernel = kernel!(to = to.chunks(RUN << level), |chunk: usize| {
                    let run = chunk << level;
                    Pair::<usize>::around(run, round, len).fill_inwards(run * RUN, source, to, compare);
                });
                space.parallel_for(label, 0..runs.div_ceil(1 << level), kernel)?;
            }
        }
        std::mem::swap(&mut from, &mut to);
    }
    if rounds.len() % 2 == 1 { deep_copy(to, from) } else { Ok(()) }
}

/// On a device, a team works on a tile of `RUN << level` elements in scratch, so that it meets main memory in order.
#[derive(Clone, Copy)]
struct Tiles {
    /// It is even, so the rounds within a tile end where they start.
    level: u32,
}

impl Tiles {
    fn of<T>(max_scratch: usize) -> Option<Self> {
        let room = if align_of::<T>() <= 16 { max_scratch.min(48 << 10) } else { 0 };
        [8, 6, 4].into_iter().find(|level| 2 * (RUN << level) * size_of::<T>() <= room).map(|level| Self { level })
    }

    fn league(self, len: usize) -> League<Range<usize>> {
        League::new(0..len.div_ceil(RUN << self.level)).team_size(1 << self.level)
    }

    fn sort<T: Element, S: Space>(
        self,
        space: &S,
        label: &str,
        elements: &mut View<T, 1, S>,
        compare: &Kernel<(T, T), impl Compare<T>>,
    ) -> Result<()> {
        let (level, size, league) = (self.level, RUN << self.level, self.league(elements.len()));
        let room = || scratch::<T, 1, S, _>(space, "tile", [size]);
        let kernel = kernel!(tile = elements.chunks(size), a = room()?, b = room()?, |_| {
            let (len, runs) = (tile.len(), tile.len().div_ceil(RUN));
            lane_for(0..len, a.elements(), |k, element: &mut T| *element = tile[k]);
            lane_for(0..runs, a.chunks(RUN), |run, own| sort_run(own, RUN.min(len - run * RUN), compare));
            for half in 0..level / 2 {
                lane_for(0..runs, b.chunks(RUN), |run, to| {
                    Pair::<u32>::around(run, 2 * half, len).fill(run, a, to, compare)
                });
                lane_for(0..runs, a.chunks(RUN), |run, to| {
                    Pair::<u32>::around(run, 2 * half + 1, len).fill(run, b, to, compare)
                });
            }
            lane_for(0..len, tile.elements(), |k, element: &mut T| *element = a[k]);
        });
        space.parallel_for(label, league, kernel)
    }

    fn merge<T: Element, S: Space>(
        self,
        space: &S,
        label: &str,
        round: u32,
        from: &View<T, 1, impl Space>,
        to: &mut View<T, 1, S>,
        compare: &Kernel<(T, T), impl Compare<T>>,
    ) -> Result<()> {
        let (level, size, len) = (self.level, RUN << self.level, from.len());
        let mut splits = View::<usize, 1, S>::zeros(space, "sort scratch", [len.div_ceil(size)])?;
        let search =
            kernel!(|tile| splits[tile] =
                Pair::<usize>::around(tile << level, round, len).split(tile * size, from, compare).0);
        space.parallel_for(label, 0..len.div_ceil(size), search)?;
        let room = || scratch::<T, 1, S, _>(space, "tile", [size]);
        let kernel = kernel!(to = to.chunks(size), a = room()?, b = room()?, |tile: usize| {
            let (pair, position, end) = (Pair::<usize>::around(tile << level, round, len), tile * size, to.len());
            let (left, right) = (splits[tile], position + pair.middle - splits[tile]);
            let left_end = if position + end < pair.end { splits[tile + 1] } else { pair.middle };
            // Whatever the comparison says, the two parts fill the tile and stay in their runs.
            let middle = left_end.saturating_sub(left).max((right + end).saturating_sub(pair.end)).min(end);
            lane_for(0..end, a.elements(), |k, element: &mut T| {
                *element = from[if k < middle { left + k } else { right + k - middle }]
            });
            lane_for(0..end.div_ceil(RUN), b.chunks(RUN), |run, to| {
                Pair { first: 0, middle: middle as u32, end: end as u32 }.fill(run, a, to, compare)
            });
            lane_for(0..end, to.elements(), |k, element: &mut T| *element = b[k]);
        });
        space.parallel_for(label, self.league(len), kernel)
    }
}
