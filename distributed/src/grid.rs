//! The division of a box of cells among the ranks.

use std::array::from_fn;
use std::fmt;
use std::ops::Range;

use granum::{Constructors, Element, Host, OwnedView, Result, Space, View, deep_copy};

use crate::World;

/// A box of cells with `R` axes, cut into one block for each rank. Ranks are numbered in row-major order of their
/// blocks, whose extents differ by at most one.
#[derive(Clone, Copy)]
pub struct Grid<'a, const R: usize> {
    pub(crate) world: &'a World,
    pub(crate) shape: Shape<R>,
}

/// All that ranks must agree on.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Shape<const R: usize> {
    pub(crate) cells: [usize; R],
    pub(crate) periodic: [bool; R],
    pub(crate) ranks: [usize; R],
}

impl<'a, const R: usize> Grid<'a, R> {
    /// A grid with this many cells along each axis, in the blocks that have the least surface. A periodic axis wraps
    /// around.
    pub fn new(world: &'a World, cells: [usize; R], periodic: [bool; R]) -> Self {
        const { assert!(R > 0, "a grid has at least one axis") };
        Self { world, shape: Shape { cells, periodic, ranks: best_cut(cells, world.size(), 0, [1; R]) } }
    }

    /// The same cells, cut into this many blocks along each axis.
    pub fn with_ranks(mut self, ranks: [usize; R]) -> Result<Self> {
        let size = self.world.size();
        if ranks.iter().try_fold(1, |all: usize, &along| all.checked_mul(along)) != Some(size) {
            return Err(invalid!("cannot cut a grid into {ranks:?} blocks: their product must be the {size} ranks"));
        }
        self.shape.ranks = ranks;
        Ok(self)
    }

    /// The number of blocks along each axis.
    pub fn ranks(&self) -> [usize; R] {
        self.shape.ranks
    }

    /// The cells of this rank's block, as indices into the whole grid.
    pub fn block(&self) -> [Range<usize>; R] {
        self.shape.block(self.world.rank())
    }

    /// Gives rank `root` the whole grid, from each rank's `block` of it, and the others `None`.
    pub fn gather<T: Element, S: Space>(
        &self,
        block: &View<T, R, S>,
        root: usize,
    ) -> Result<Option<OwnedView<T, R, Host>>> {
        self.world.agree(("gather grid", self.shape), || format!("gather {}", self.shape))?;
        let Some(blocks) = self.world.gather(block, root)? else { return Ok(None) };
        let mut whole = View::<T, R>::zeros(&Host, block.label(), self.shape.cells)?;
        for (rank, block) in blocks.iter().enumerate() {
            deep_copy(&mut *whole.subview_mut(self.shape.block(rank))?, block)
                .map_err(|error| invalid!("rank {rank} did not give its block of {}: {error}", self.shape))?;
        }
        Ok(Some(whole))
    }
}

impl<const R: usize> Shape<R> {
    fn position(&self, rank: usize) -> [usize; R] {
        from_fn(|axis| rank / self.ranks[axis + 1..].iter().product::<usize>() % self.ranks[axis])
    }

    fn block(&self, rank: usize) -> [Range<usize>; R] {
        let position = self.position(rank);
        from_fn(|axis| {
            let (least, longer) = (self.cells[axis] / self.ranks[axis], self.cells[axis] % self.ranks[axis]);
            let start = |block: usize| block * least + block.min(longer);
            start(position[axis])..start(position[axis] + 1)
        })
    }

    /// The rank that lies a step of -1, 0 or 1 along each axis away.
    pub(crate) fn neighbour(&self, rank: usize, step: [isize; R]) -> Option<usize> {
        let position = self.position(rank);
        (0..R).try_fold(0, |neighbour, axis| {
            let (place, count) = (position[axis] as isize + step[axis], self.ranks[axis] as isize);
            let exists = self.periodic[axis] || (0..count).contains(&place);
            exists.then(|| neighbour * self.ranks[axis] + place.rem_euclid(count) as usize)
        })
    }
}

impl<const R: usize> fmt::Display for Shape<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} cells in {:?} blocks, periodic {:?}", self.cells, self.ranks, self.periodic)
    }
}

/// Completes `cut` from `axis` on, with a product of `ranks`. Of equally good cuts, that with more blocks along the
/// earlier axes wins, since their faces have longer rows.
fn best_cut<const R: usize>(cells: [usize; R], ranks: usize, axis: usize, mut cut: [usize; R]) -> [usize; R] {
    if axis == R - 1 {
        cut[axis] = ranks;
        return cut;
    }
    let cuts = (1..=ranks).rev().filter(|&along| ranks.is_multiple_of(along)).map(|along| {
        cut[axis] = along;
        best_cut(cells, ranks / along, axis + 1, cut)
    });
    let cost = |cut: &[usize; R]| {
        let face = |axis| (0..R).filter(move |&k| k != axis).map(|k| cells[k] as u128);
        let surface = (0..R).map(|axis| face(axis).fold(cut[axis] as u128 - 1, u128::saturating_mul));
        ((0..R).any(|axis| cut[axis] > cells[axis]), surface.fold(0, u128::saturating_add))
    };
    cuts.min_by_key(cost).expect("1 divides every number")
}

#[cfg(test)]
mod tests {
    use super::best_cut;

    #[test]
    fn cuts_have_the_least_surface() {
        assert_eq!(best_cut([100, 100], 2, 0, [1; 2]), [2, 1]);
        assert_eq!(best_cut([100, 100], 4, 0, [1; 2]), [2, 2]);
        assert_eq!(best_cut([10, 1000], 4, 0, [1; 2]), [1, 4]);
        assert_eq!(best_cut([64, 64, 64], 12, 0, [1; 3]), [3, 2, 2]);
        assert_eq!(best_cut([5], 7, 0, [1]), [7]);
    }
}
