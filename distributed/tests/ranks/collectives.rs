//! Calls of all ranks.

use granum::Result;
use granum::prelude::*;
use granum_distributed::World;

use crate::assert_refused;

crate::cases![
    all_reduce_has_the_bits_of_a_launch,
    all_reduce_view_combines_neighbours_first,
    broadcast_reaches_every_layout,
    gather_takes_any_extents,
    all_ranks_hear_of_a_mismatch,
];

/// The sum of these depends on its order.
const TERMS: [f64; 4] = [1e16, 1.0, -1e16, 3.0];

fn all_reduce_has_the_bits_of_a_launch(world: &World, space: &AnySpace) -> Result<()> {
    let (terms, own) = (View::from_slice(space, "terms", &TERMS)?, TERMS[world.rank()]);
    let sum = space.parallel_reduce("sum", 0..world.size(), Sum, kernel!(|i| terms[i]))?;
    assert_eq!(world.all_reduce(Sum, own)?.to_bits(), sum.to_bits());
    let least = [0, 1, 2, 2][world.size() - 1];
    let (count, lowest, any) = world.all_reduce((Sum, MinLoc, Any), (1usize, own, world.rank() == 1))?;
    assert_eq!((count, lowest, any), (world.size(), Some((TERMS[least], least)), world.size() > 1));
    Ok(())
}

fn all_reduce_view_combines_neighbours_first(world: &World, space: &AnySpace) -> Result<()> {
    let [a, b, c, d] = TERMS;
    let total = [a, a + b, (a + b) + c, (a + b) + (c + d)][world.size() - 1];
    let scaled = |value: f64| (0..6000).map(|k| value * f64::from(1 << (k % 7))).collect::<Vec<_>>();
    let mut view = View::<f64, 2>::with_layout(space, "v", [60, 100], Layout::ColumnMajor)?;
    view.copy_from_slice(&scaled(TERMS[world.rank()]))?;
    world.all_reduce_view(Sum, &mut view)?;
    assert_eq!(view.to_vec()?, scaled(total));
    Ok(())
}

fn broadcast_reaches_every_layout(world: &World, space: &AnySpace) -> Result<()> {
    for root in 0..world.size() {
        let layout = [Layout::RowMajor, Layout::ColumnMajor][world.rank() % 2];
        let of = |rank: usize| (0..9000).map(|k| k + rank).collect::<Vec<_>>();
        let mut view = View::<usize, 2>::with_layout(space, "v", [90, 100], layout)?;
        view.copy_from_slice(&of(world.rank()))?;
        world.broadcast(&mut view, root)?;
        assert_eq!(view.to_vec()?, of(root));
    }
    Ok(())
}

fn gather_takes_any_extents(world: &World, space: &AnySpace) -> Result<()> {
    let of = |rank: usize| (0..3000 * rank).map(|k| (k + rank) as i32).collect::<Vec<_>>();
    let (view, root) = (View::from_slice(space, "v", &of(world.rank()))?, world.size() - 1);
    let parts = world.gather(&view, root)?.map(|parts| parts.iter().map(|part| part.to_vec().unwrap()).collect());
    assert_eq!(parts, (world.rank() == root).then(|| (0..world.size()).map(of).collect::<Vec<_>>()));
    Ok(())
}

fn all_ranks_hear_of_a_mismatch(world: &World, space: &AnySpace) -> Result<()> {
    let odd = world.rank() == world.size() - 1;
    let mut view = View::from_slice(space, "v", &vec![world.rank(); if odd { 3 } else { 2 }])?;
    assert_refused(world.gather(&view, 4), &["on rank 4: choose a rank"]);
    if world.size() > 1 {
        assert_refused(world.broadcast(&mut view, 0), &["rank 0 wants to broadcast \"v\" [2] of usize", "[3] of"]);
        assert_refused(world.all_reduce_view(Sum, &mut view), &["all-reduce \"v\" [2]", "[3]"]);
        assert_refused(world.gather(&view, usize::from(odd)), &["on rank 0", "on rank 1"]);
        assert_refused(if odd { world.all_reduce(Min, 1) } else { world.all_reduce(Max, 1) }, &["Min", "Max"]);
        assert_refused(if odd { world.barrier() } else { world.broadcast(&mut view, 0) }, &["barrier", "broadcast"]);
    }
    assert!(view.to_vec()?.iter().all(|&element| element == world.rank()));
    Ok(())
}
