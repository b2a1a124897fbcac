//! Each cell holds its own number in the grid, so a ghost cell shows where it came from.

use std::array::from_fn;
use std::ops::Range;

use granum::Result;
use granum::prelude::*;
use granum_distributed::{Grid, Halo, Stencil, World};

use crate::assert_refused;

crate::cases![ghost_cells_come_from_their_owners, the_work_runs_while_a_neighbour_is_late, misfits_are_errors];

const UNTOUCHED: i64 = -1;

fn ghost_cells_come_from_their_owners(world: &World, space: &AnySpace) -> Result<()> {
    for stencil in [Stencil::Star(0), Stencil::Star(1), Stencil::Star(2), Stencil::Box(1), Stencil::Box(2)] {
        for wraps in [false, true] {
            check(world, space, [9], [wraps], stencil)?;
            check(world, space, [11, 9], [wraps, true], stencil)?;
            check(world, space, [9, 11], [wraps, false], stencil)?;
            check(world, space, [7, 6, 5], [true, wraps, wraps], stencil)?;
        }
    }
    check(world, space, [27, 26, 25], [true; 3], Stencil::Box(2))
}

/// The indices of a box in row-major order.
fn indices<const R: usize>(extents: [usize; R]) -> impl Iterator<Item = [usize; R]> {
    let index = move |k: usize| from_fn(|axis| k / extents[axis + 1..].iter().product::<usize>() % extents[axis]);
    (0..extents.iter().product()).map(index)
}

fn contains<const R: usize>(cells: &[Range<usize>; R], index: [usize; R]) -> bool {
    (0..R).all(|axis| cells[axis].contains(&index[axis]))
}

fn check<const R: usize>(
    world: &World,
    space: &AnySpace,
    cells: [usize; R],
    periodic: [bool; R],
    stencil: Stencil,
) -> Result<()> {
    let grid = Grid::new(world, cells, periodic);
    let mut halo = Halo::new(&grid, space, stencil)?;
    let (block, owned, extents) = (grid.block(), halo.owned(), halo.extents());
    let (Stencil::Star(width) | Stencil::Box(width)) = stencil;
    let number = |index: [usize; R]| {
        (0..R).try_fold(0, |number, axis| {
            let (at, len) = ((block[axis].start + index[axis]) as i64 - width as i64, cells[axis] as i64);
            (periodic[axis] || (0..len).contains(&at)).then(|| number * len + at.rem_euclid(len))
        })
    };
    let outside = |index: [usize; R]| (0..R).filter(|&axis| !owned[axis].contains(&index[axis])).count();
    let numbered = |most_outside| -> Vec<_> {
        indices(extents).map(|at| number(at).filter(|_| outside(at) <= most_outside).unwrap_or(UNTOUCHED)).collect()
    };

    let layout = [Layout::RowMajor, Layout::ColumnMajor][world.rank() % 2];
    let mut field = View::<i64, R>::with_layout(space, "field", extents, layout)?;
    field.copy_from_slice(&numbered(0))?;
    assert_eq!(halo.exchange_during(&mut field, |field| field.to_vec())?, numbered(0));
    assert_eq!(field.to_vec()?, numbered(if let Stencil::Star(_) = stencil { 1 } else { R }), "{stencil:?} {cells:?}");

    let (inner, rim) = (halo.inner(), halo.rim().collect::<Vec<_>>());
    for index in indices(extents) {
        let boxes = rim.iter().chain([&inner]).filter(|cells| contains(cells, index)).count();
        assert_eq!(boxes, usize::from(outside(index) == 0), "{index:?} in {inner:?} and {rim:?}");
        if contains(&inner, index) {
            let ends = (0..R).flat_map(|axis| [index[axis] - width, index[axis] + width].map(|end| (axis, end)));
            let mut reached = ends.map(|(axis, end)| from_fn(|k| if k == axis { end } else { index[k] }));
            assert!(reached.all(|at| outside(at) == 0 || number(at).is_none()), "{index:?} in {inner:?}");
        }
    }

    let whole = grid.gather(&*field.subview(owned.clone())?, 0)?.map(|whole| whole.to_vec()).transpose()?;
    assert_eq!(whole, (world.rank() == 0).then(|| (0..cells.iter().product::<usize>() as i64).collect()));
    Ok(())
}

/// The other ranks begin their exchange only once rank 0 is inside its work.
fn the_work_runs_while_a_neighbour_is_late(world: &World, space: &AnySpace) -> Result<()> {
    let mut halo = Halo::new(&Grid::new(world, [world.size()], [true]), space, Stencil::Star(1))?;
    let (rank, size) = (world.rank(), world.size());
    let mut field = View::from_slice(space, "field", &[rank; 3])?;
    if rank == 0 {
        halo.exchange_during(&mut field, |_| world.barrier())?;
    } else {
        world.barrier()?;
        halo.exchange(&mut field)?;
    }
    assert_eq!(field.to_vec()?, [(rank + size - 1) % size, rank, (rank + 1) % size]);
    Ok(())
}

fn misfits_are_errors(world: &World, space: &AnySpace) -> Result<()> {
    let grid = Grid::new(world, [8, 8], [true; 2]);
    let plan = |grid, stencil| Halo::<f64, 2, _>::new(&grid, space, stencil);
    assert_refused(grid.with_ranks([5, 1]).map(drop), &["[5, 1] blocks"]);
    assert_refused(plan(grid, Stencil::Box(9)).map(drop), &["Box(9)", "along axis 0"]);
    let mut field = View::<f64, 2>::zeros(space, "field", [1, 1])?;
    assert_refused(plan(grid, Stencil::Star(1))?.exchange(&mut field), &["\"field\" [1, 1]", "has extents"]);
    if world.size() > 1 {
        assert_refused(plan(grid, Stencil::Star(1 + world.rank() % 2)).map(drop), &["Star(1)", "Star(2)"]);
    }
    let gathered = grid.gather(&field, 0);
    if world.rank() == 0 {
        assert_refused(gathered, &["rank 0 did not give its block"]);
    }
    Ok(())
}
