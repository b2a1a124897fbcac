//! Reductions that stay in a view, and graphs.

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{Cause, Result, SubView, View};

use crate::support::{MILLION, assert_refused, fault_of, in_documented_order, uneven};

cases!(
    a_reduction_stays_in_a_view,
    a_result_leaves_its_neighbours_alone,
    a_graph_runs_only_when_replayed,
    a_graph_keeps_its_captures_and_views,
    a_graph_holds_reductions_teams_and_copies,
    a_replay_needs_its_views,
    a_recording_refuses_what_needs_results,
    a_fault_in_a_graph_is_reported,
);

fn a_reduction_stays_in_a_view<S: Space>(space: &S) -> Result<()> {
    let mut total = View::<(f64, usize), 0, S>::zeros(space, "total", [])?;
    for len in [1, 300, 70_001, MILLION + 3, 0] {
        space.parallel_reduce_into("sum", 0..len, (Sum, Max), &mut total, kernel!(|i| (uneven(i), i)))?;
        let read = space.parallel_reduce("read", 0..1, (Sum, Sum), kernel!(|_| total[[]]))?;
        assert_eq!(read, (in_documented_order(len, 0.0, |a, b| a + b, uneven), len.saturating_sub(1)));
    }
    Ok(())
}

fn a_result_leaves_its_neighbours_alone<S: Space>(space: &S) -> Result<()> {
    let mut bytes = View::from_slice(space, "bytes", &[9u8; 4])?;
    space.parallel_reduce_into("count", 0..261, Sum, &mut *bytes.subview_mut(1)?, kernel!(|_| 1u8))?;
    assert_eq!(bytes.to_vec()?, [9, 5, 9, 9]);
    Ok(())
}

fn a_graph_runs_only_when_replayed<S: Space>(space: &S) -> Result<()> {
    let (mut a, mut b) = (View::from_slice(space, "a", &[1u32, 2, 3])?, View::<u32, 1, S>::zeros(space, "b", [3])?);
    let mut graph = space.record("turns", || {
        space.parallel_for("there", 0..3, kernel!(|i| b[i] = a[2 - i] + 1))?;
        space.parallel_for("never", 0..0, kernel!(|i| b[i] = 0))?;
        space.parallel_for("back", 0..3, kernel!(|i| a[i] = 2 * b[i]))
    })?;
    assert_eq!(b.to_vec()?, [0; 3]);
    graph.replay((&mut a, &mut b))?;
    assert_eq!(a.to_vec()?, [8, 6, 4]);
    a.copy_from_slice(&[0, 0, 1])?;
    (0..2).try_for_each(|_| graph.replay([&mut *a, &mut *b]))?;
    assert_eq!(a.to_vec()?, [6, 6, 10]);
    space.record("empty", || Ok(()))?.replay(())
}

fn a_graph_keeps_its_captures_and_views<S: Space>(space: &S) -> Result<()> {
    let mut out = View::<u64, 1, S>::zeros(space, "out", [2])?;
    let mut graph = {
        let (table, mut factors) = (View::from_slice(space, "table", &[3u64, 4])?, Box::new([10u64, 100]));
        let graph = space.record("kept", || {
            let (table, factors): (&View<u64, 1, S>, &[u64; 2]) = (&table, &factors);
            space.parallel_for("scale", 0..2, kernel!(|i| out[i] += factors[i] * table[i]))
        })?;
        *factors = [0; 2];
        std::hint::black_box(factors);
        graph
    };
    let _reuse = View::from_slice(space, "other", &[7u64, 7])?;
    std::thread::scope(|scope| scope.spawn(|| (0..2).try_for_each(|_| graph.replay(&mut out))).join().unwrap())?;
    drop(graph);
    assert_eq!(out.to_vec()?, [60, 800]);
    Ok(())
}

fn a_graph_holds_reductions_teams_and_copies<S: Space>(space: &S) -> Result<()> {
    let n = 70;
    let mut grid = View::<f64, 2, S>::zeros(space, "grid", [n, n])?;
    let mut flipped = View::<f64, 2, S>::with_layout(space, "flipped", [n, n], Layout::ColumnMajor)?;
    let (mut total, mut most) =
        (View::<f64, 0, S>::zeros(space, "total", [])?, View::<f64, 0, S>::zeros(space, "most", [])?);
    let step = |grid: &mut View<f64, 2, S>,
                flipped: &mut View<f64, 2, S>,
                total: &mut View<f64, 0, S>,
                most: &mut View<f64, 0, S>| {
        grid.subview_mut((0, ..))?.fill(0.5)?;
        let grow = kernel!(|[i, j]| {
            grid[[i, j]] += uneven(n * i + j) + 1e-3 * most[[]];
            grid[[i, j]]
        });
        space.parallel_reduce_into("grow", [0..n, 0..n], Sum, total, grow)?;
        deep_copy(flipped, grid)?;
        let rows = kernel!(row = large_scratch::<f64, 1, _, _>(space, "row", [n])?, |i| {
            lane_for(0..n, row.elements(), |j, out| *out = flipped[[i, j]] / total[[]]);
            lane_reduce(0..n, Sum, |j| row[j])
        });
        space.parallel_reduce_into("rows", League::new(0..n).team_size(4), Max, most, rows)
    };
    (0..3).try_for_each(|_| step(&mut grid, &mut flipped, &mut total, &mut most))?;
    let expected = (flipped.to_vec()?, most.to_vec()?);
    grid.fill(0.0).and(flipped.fill(0.0)).and(most.fill(0.0))?;
    let mut graph = space.record("step", || step(&mut grid, &mut flipped, &mut total, &mut most))?;
    (0..3).try_for_each(|_| graph.replay((&mut grid, &mut flipped, &mut total, &mut most)))?;
    assert_eq!((flipped.to_vec()?, most.to_vec()?), expected);
    Ok(())
}

fn a_replay_needs_its_views<S: Space>(space: &S) -> Result<()> {
    let (x, mut y) = (View::from_slice(space, "x", &[1u8, 2])?, View::<u8, 1, S>::zeros(space, "y", [2])?);
    let mut record = || space.record("add", || space.parallel_for("add", 0..2, kernel!(|i| y[i] += x[i])));
    let (mut graph, twin) = (record()?, record()?);
    let guard = y.read()?;
    assert_refused(graph.replay(&x), Invalid, &["\"add\"", "writes view \"y\"", "`&mut`"]);
    assert_refused(graph.replay((&x, &y)), Invalid, &["writes view \"y\""]);
    assert_eq!(guard.as_slice(), Some(&[0, 0][..]));
    assert_refused(graph.replay((&x, &mut *y.subview_mut(..1)?)), Invalid, &["writes view \"y\"", "whole"]);
    assert_refused(graph.replay(&mut y), Invalid, &["reads view \"x\""]);
    drop(x);
    assert_refused(graph.replay(&mut y), Invalid, &["reads view \"x\""]);
    drop(twin);
    graph.replay(&mut y)?;
    assert_eq!(y.to_vec()?, [1, 2]);
    Ok(())
}

fn a_recording_refuses_what_needs_results<S: Space>(space: &S) -> Result<()> {
    let (mut x, mut inner) = (View::from_slice(space, "x", &[1u8, 2])?, space.record("inner", || Ok(()))?);
    let refused = |action: &str, work: &mut dyn FnMut() -> Result<()>| {
        assert_refused(space.record("outer", work), Invalid, &[action, "while graph \"outer\" is recorded"]);
    };
    refused("read view \"x\"", &mut || x.to_vec().map(drop));
    refused("access view \"x\"", &mut || x.read().map(drop));
    refused("access view \"x\"", &mut || x.write().map(drop));
    refused("copy \"slice\" into \"x\"", &mut || x.copy_from_slice(&[5, 5]));
    refused("copy \"x\" into \"slice\"", &mut || x.copy_to_slice(&mut [0, 0]));
    refused("result of \"sum\"", &mut || space.parallel_reduce("sum", 0..2, Sum, kernel!(|i| x[i])).map(drop));
    refused("create view \"x\"", &mut || x.try_clone().map(drop));
    refused("fence", &mut || space.fence());
    refused("record graph", &mut || space.record("nested", || Ok(())).map(drop));
    refused("replay graph", &mut || inner.replay(()));
    refused("closure", &mut || Host.host_for("plain", 0..1, (), |_, ()| {}));
    let slice = SubView::from_slice(&[1u8, 1], [2])?;
    refused("\"borrow\"", &mut || space.parallel_for("borrow", 0..2, kernel!(|i| x[i] = slice[i])));
    assert_eq!(x.to_vec()?, [1, 2]);
    Ok(())
}

fn a_fault_in_a_graph_is_reported<S: Space>(space: &S) -> Result<()> {
    let table = View::from_slice(space, "table", &[1usize; 3])?;
    let scalar = |label| View::<usize, 0, S>::zeros(space, label, []);
    let (mut at, mut total, mut kept) = (scalar("at")?, scalar("total")?, scalar("kept")?);
    let mut graph = space.record("walk", || {
        let mut cell = at.reshaped_mut([1])?;
        space.parallel_for("advance", 0..1, kernel!(|i| cell[i] += 1))?;
        space.parallel_reduce_into(
            "look",
            0..90_000,
            Sum,
            &mut total,
            kernel!(|i| table[if i % 2048 == 0 { at[[]] } else { 0 }]),
        )?;
        deep_copy(&mut kept, &at)
    })?;
    for _ in 0..2 {
        let replayed = (0..5).try_for_each(|_| graph.replay((&table, &mut at, &mut total, &mut kept)));
        let fault = fault_of(space, replayed);
        assert_eq!((&*fault.kernel, fault.file), ("look", file!()));
        assert_eq!(fault.cause, Cause::OutsideView { view: "table".into(), index: vec![3], extents: vec![3] });
        assert_eq!((at.to_vec()?, kept.to_vec()?), (vec![3], vec![2]));
        at.fill(0).and(total.fill(0))?;
        graph.replay((&table, &mut at, &mut total, &mut kept))?;
        assert_eq!(total.to_vec()?, [90_000]);
    }
    Ok(())
}
