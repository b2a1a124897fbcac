//! Scatter-add, appenders, scatter views and histograms.

use granum::ErrorKind::Invalid;
use granum::prelude::*;
use granum::{Appended, Cause, Result, View};
use granum_algorithms::histogram;

use crate::support::{assert_elements, assert_refused, fault_of, scramble};
use crate::teams::leagues;

cases!(
    scatter_add_adds_to_what_was_there,
    scatter_add_can_be_replayed,
    an_appender_reports_the_size_that_it_needed,
    teams_and_lanes_append,
    a_scatter_view_writes_at_computed_indices,
    histograms_count_each_element_once,
);

fn scatter_add_adds_to_what_was_there<S: Space>(space: &S) -> Result<()> {
    const N: usize = 200_000;
    // The host copies the first two, and adds atomically to the last.
    for (columns, layout) in [(9, Layout::RowMajor), (9, Layout::ColumnMajor), (400_000, Layout::RowMajor)] {
        let mut whole = View::<f64, 2, S>::with_layout(space, "sums", [4, columns + 1], layout)?;
        whole.fill(-0.0)?;
        whole.subview_mut((0, ..))?.fill(7.0)?;
        let mut expected = whole.to_vec()?;
        let cell = |i| [scramble(i) as usize % 3, (scramble(i) >> 8) as usize % columns];
        (0..N).for_each(|i| expected[cell(i)[0] * (columns + 1) + cell(i)[1] + 1] += (i % 5) as f64);
        let total = whole.subview_mut((.., 1..))?.scatter_add(|sums| {
            let add = kernel!(sums = sums, |i| {
                sums.add([scramble(i) as usize % 3, (scramble(i) >> 8) as usize % columns], (i % 5) as f64);
                i % 5
            });
            space.parallel_reduce("add", 0..N, Sum, add)
        })?;
        assert_eq!(total, 2 * N);
        let bits = Vec::from_iter(whole.to_vec()?.into_iter().map(f64::to_bits));
        assert_elements(&bits, expected.into_iter().map(f64::to_bits), (columns, layout));
    }
    Ok(())
}

fn scatter_add_can_be_replayed<S: Space>(space: &S) -> Result<()> {
    let mut sums = View::<u32, 1, S>::zeros(space, "sums", [2])?;
    let launch = |sums: granum::ScatterAdding<'_, u32, 1, S>| {
        space.parallel_for("add", 0..50_000, kernel!(sums = sums, |i| sums.add(i % 2, 1)))
    };
    let mut graph = space.record("twice", || sums.scatter_add(launch))?;
    graph.replay(&mut sums)?;
    graph.replay(&mut sums)?;
    assert_eq!(sums.to_vec()?, [50_000; 2]);
    if let granum::backend::Backend::Host(_) = space.backend() {
        assert_refused(sums.scatter_add(|sums| space.record("late", || launch(sums))), Invalid, &["borrowed memory"]);
    }
    Ok(())
}

fn an_appender_reports_the_size_that_it_needed<S: Space>(space: &S) -> Result<()> {
    for capacity in [0, 1, 9_999, 10_000, 10_001] {
        let mut whole = View::<(usize, u8), 1, S>::zeros(space, "list", [capacity + 1])?;
        let mut positions = View::<usize, 1, S>::zeros(space, "positions", [30_000])?;
        let appended = whole.subview_mut(..capacity)?.append(|list| {
            let push = kernel!(list = list, |i| if i % 3 == 0 {
                positions[i] = list.push((i, 1)).map_or(0, |position| position + 1);
            });
            space.parallel_for("push", 0..30_000, push)
        })?;
        assert_eq!(appended, Appended { len: capacity.min(10_000), needed: 10_000 });
        let mut expected = vec![(0, 0); capacity + 1];
        let placed = Vec::from_iter(positions.to_vec()?.into_iter().enumerate().filter(|&(_, position)| position > 0));
        placed.iter().for_each(|&(i, position)| expected[position - 1] = (i, 1));
        assert_eq!(placed.len(), appended.len);
        assert!(expected[..appended.len].iter().all(|item| item.1 == 1));
        assert_elements(&whole.to_vec()?, expected, capacity);
    }
    Ok(())
}

fn teams_and_lanes_append<S: Space>(space: &S) -> Result<()> {
    for league in leagues(0..4) {
        let mut items = View::<usize, 1, S>::zeros(space, "items", [400])?;
        let appended = items.append(|list| {
            let push = kernel!(list = list, |team: usize| {
                list.push(100 * team);
                lane_for(1..100, (), |k, ()| _ = list.push(100 * team + k));
            });
            space.parallel_for("push", league.clone(), push)
        })?;
        assert_eq!(appended, Appended { len: 400, needed: 400 });
        let mut items = items.to_vec()?;
        items.sort_unstable();
        assert_elements(&items, 0..400, league);
    }
    Ok(())
}

fn a_scatter_view_writes_at_computed_indices<S: Space>(space: &S) -> Result<()> {
    let mut targets = View::from_slice(space, "targets", &Vec::from_iter((0..1000).map(|i| 7 * i % 1000)))?;
    let mut out = View::<usize, 1, S>::zeros(space, "out", [1000])?;
    let permute = |out: &mut View<usize, 1, S>, targets: &View<usize, 1, S>| {
        // SAFETY: the targets differ, or the checks stop the second iteration before it touches the element.
        let write = kernel!(out = unsafe { out.scatter() }?, |i| {
            out.set(targets[i], i);
            out.set(targets[i], out.get(targets[i]) + 1);
        });
        space.parallel_for("permute", 0..1000, write)
    };
    permute(&mut out, &targets)?;
    assert_elements(&out.to_vec()?, (0..1000).map(|k| 143 * k % 1000 + 1), "a permutation");
    if cfg!(debug_assertions) {
        targets.write()?[900] = 21;
        let message = "iterations 3 and 900 both use element [21] of a scatter view";
        assert_eq!(fault_of(space, permute(&mut out, &targets)).cause, Cause::Panic(message.into()));
        // SAFETY: as above.
        let write = kernel!(out = unsafe { out.scatter() }?, |[i, j]| out.set(if i + j == 1 { 5 } else { i }, j));
        let fault = fault_of(space, space.parallel_for("grid", [0..2, 0..2], write));
        assert_eq!(fault.cause, Cause::Panic("two iterations use element [5] of a scatter view".into()));
    }
    targets.write()?[900] = 1000;
    let outside = Cause::OutsideView { view: "out".into(), index: vec![1000], extents: vec![1000] };
    assert_eq!(fault_of(space, permute(&mut out, &targets)).cause, outside);
    Ok(())
}

fn histograms_count_each_element_once<S: Space>(space: &S) -> Result<()> {
    let values = Vec::from_iter((0..50_000).map(|i| scramble(i) as u32));
    let all = View::from_slice(space, "values", &values)?;
    let sizes =
        [(0, 3), (1, 0), (4095, 256), (4096, 256), (4097, 1), (8191, 8192), (12_289, 0), (25_000, 8193), (25_000, 77)];
    for (len, bins) in sizes {
        for stride in [1, 2] {
            let (input, spread) = (all.subview(step(..len * stride, stride))?, bins + 2);
            let mut counts = View::from_slice(space, "counts", &vec![9u64; bins])?;
            histogram(space, &input, &mut counts, kernel!(|x| x as usize % spread))?;
            let mut expected = vec![0; spread];
            values.iter().step_by(stride).take(len).for_each(|&x| expected[x as usize % spread] += 1);
            assert_elements(&counts.to_vec()?, expected.into_iter().take(bins), (len, bins, stride));
        }
    }
    Ok(())
}
