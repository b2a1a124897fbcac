//! Neighbour lists in a periodic cube, found through cell lists.

use granum::Result;
use granum::algorithms::bin_by_cell;
use granum::prelude::*;

pub(crate) type Vector = [f64; 3];

#[device]
pub(crate) fn square(v: Vector) -> f64 {
    v[0] * v[0] + v[1] * v[1] + v[2] * v[2]
}

/// The vector to `a` from the nearest image of `b`.
#[device]
pub(crate) fn separation(a: Vector, b: Vector, side: f64) -> Vector {
    let inverse = 1.0 / side;
    std::array::from_fn(|axis| a[axis] - b[axis] - side * ((a[axis] - b[axis]) * inverse).round_ties_even())
}

/// Cubic cells that are at least `reach` wide.
#[derive(Clone, Copy, Element)]
struct Grid {
    side: f64,
    reach: f64,
    cells: usize,
}

#[device]
impl Grid {
    fn cell_of(&self, position: Vector) -> [usize; 3] {
        position.map(|x| (((x / self.side - (x / self.side).floor()) * self.cells as f64) as usize).min(self.cells - 1))
    }

    fn number(&self, [x, y, z]: [usize; 3]) -> usize {
        (x % self.cells * self.cells + y % self.cells) * self.cells + z % self.cells
    }
}

/// The particles of each cell.
#[derive(DeviceType)]
struct CellList<'a> {
    grid: Grid,
    positions: &'a View<Vector, 1>,
    members: OwnedView<u32, 1>,
    starts: OwnedView<u32, 1>,
}

impl<'a> CellList<'a> {
    fn new(space: &AnySpace, positions: &'a View<Vector, 1>, side: f64, reach: f64) -> Result<Self> {
        let (n, grid) = (positions.len(), Grid { side, reach, cells: ((side / reach) as usize).max(1) });
        let mut cells = View::<usize, 1>::zeros(space, "cells", [n])?;
        space.parallel_for("locate", 0..n, kernel!(|i| cells[i] = grid.number(grid.cell_of(positions[i]))))?;
        let mut members = View::zeros(space, "members", [n])?;
        let mut starts = View::zeros(space, "cell starts", [grid.cells.pow(3) + 1])?;
        bin_by_cell(space, &cells, &mut members, &mut starts)?;
        Ok(Self { grid, positions, members, starts })
    }
}

#[device]
impl CellList<'_> {
    /// Calls `visit` with the count so far and each other particle within reach of particle `i`. Gives their number.
    fn scan_around(&self, i: usize, mut visit: impl FnMut(usize, u32)) -> usize {
        let (grid, own, mut count) = (self.grid, self.positions[i], 0);
        // With fewer than three cells along an axis, those on either side are the same.
        let (span, [x, y, z]) = (grid.cells.min(3), grid.cell_of(own).map(|along| along + grid.cells - 1));
        for k in 0..span * span * span {
            let cell = grid.number([x + k / (span * span), y + k / span % span, z + k % span]);
            for member in self.starts[cell]..self.starts[cell + 1] {
                let j = self.members[member as usize];
                let distance = square(separation(own, self.positions[j as usize], grid.side));
                if j as usize != i && distance < grid.reach * grid.reach {
                    visit(count, j);
                    count += 1;
                }
            }
        }
        count
    }
}

/// The neighbours of particle `i` are `others[starts[i]..starts[i + 1]]`.
pub(crate) struct Neighbours {
    pub(crate) starts: Offsets<usize, AnySpace>,
    pub(crate) others: OwnedView<u32, 1>,
}

impl Neighbours {
    /// Counts each particle's neighbours, and then lets it write them to its own segment.
    pub(crate) fn within(space: &AnySpace, positions: &View<Vector, 1>, side: f64, reach: f64) -> Result<Self> {
        let (n, cells) = (positions.len(), CellList::new(space, positions, side, reach)?);
        let mut starts = View::<usize, 1>::zeros(space, "neighbour starts", [n + 1])?;
        space.parallel_for("count", 0..n, kernel!(|i| starts[i] = cells.scan_around(i, |_, _| {})))?;
        let total = space.parallel_scan_in_place("starts", Sum, Scan::Exclusive, &mut starts)?;
        let (starts, mut others) = (Offsets::new(&starts)?, View::zeros(space, "neighbours", [total])?);
        let list = kernel!(own = others.segments(&starts), |i| _ = cells.scan_around(i, |k, j| own[k] = j));
        space.parallel_for("list", 0..n, list)?;
        Ok(Self { starts, others })
    }
}
