//! Kernels that the host may run as one loop over dense views, and those that only look so.

use granum::prelude::*;
use granum::{OwnedView, Result, View};

use crate::support::{assert_elements, fault_of};

cases!(
    own_elements_meet_in_any_layouts,
    other_uses_of_the_index_keep_their_meaning,
    a_smaller_view_is_still_a_fault,
    an_inner_loop_is_still_checked
);

const LAYOUTS: [Layout; 2] = [Layout::RowMajor, Layout::ColumnMajor];

/// A view whose elements are their row-major positions.
fn numbered<const R: usize, S: Space>(
    space: &S,
    extents: [usize; R],
    layout: Layout,
) -> Result<OwnedView<usize, R, S>> {
    let mut view = View::<usize, R, S>::with_layout(space, "numbers", extents, layout)?;
    view.copy_from_slice(&Vec::from_iter(0..extents.iter().product()))?;
    Ok(view)
}

fn own_elements_meet_in_any_layouts<S: Space>(space: &S) -> Result<()> {
    for extents @ [l, m, n] in [[5, 4, 3], [700, 1, 3], [1, 1, 9], [9, 1, 1]] {
        for (from, to) in LAYOUTS.into_iter().flat_map(|from| LAYOUTS.map(|to| (from, to))) {
            let (a, mut b) = (numbered(space, extents, from)?, numbered(space, extents, to)?);
            let (len, all) = (a.len(), || [0..l, 0..m, 0..n]);
            space.parallel_for("whole", all(), kernel!(|index: [usize; 3]| b[index] += 2 * a[index]))?;
            assert_elements(&b.to_vec()?, (0..len).map(|k| 3 * k), (extents, from, to));
            let most = space.parallel_reduce("most", all(), MaxLoc, kernel!(|[i, j, k]| a[[i, j, k]] % (len - 1)))?;
            assert_eq!(most, Some((len - 2, [(len - 2) / (m * n), (len - 2) / n % m, (len - 2) % n])));
            for part in [[0..l, 0..m, 0..n - 1], [0..l, 0..m, n - 1..n]] {
                space.parallel_for("part", part.clone(), kernel!(|[i, j, k]| b[[i, j, k]] -= a[[i, j, k]]))?;
                let times = |k: usize| if k % n < part[2].end { 2 } else { 3 };
                assert_elements(&b.to_vec()?, (0..len).map(|k| times(k) * k), (extents, from, to, &part));
            }
        }
    }
    Ok(())
}

fn other_uses_of_the_index_keep_their_meaning<S: Space>(space: &S) -> Result<()> {
    for layout in LAYOUTS {
        let (a, mut b, all) = (numbered(space, [7, 7], layout)?, numbered(space, [7, 7], layout)?, || [0..7, 0..7]);
        let expect = |b: &View<usize, 2, S>, value: fn(usize, usize) -> usize, what: &str| {
            b.to_vec().map(|found| assert_elements(&found, (0..49).map(|k| value(k / 7, k % 7)), (what, layout)))
        };
        space.parallel_for("value", all(), kernel!(|[i, j]| b[[i, j]] = a[[i, j]] - j))?;
        expect(&b, |i, _| 7 * i, "value")?;
        space.parallel_for("swapped", all(), kernel!(|[i, j]| b[[i, j]] = a[[j, i]]))?;
        expect(&b, |i, j| 7 * j + i, "swapped")?;
        space.parallel_for("fixed", all(), kernel!(|[i, j]| b[[i, j]] = a[[i, j]] + a[[1, 2]]))?;
        expect(&b, |i, j| 7 * i + j + 9, "fixed")?;
        space.parallel_for("alias", all(), kernel!(|at @ [i, _]: [usize; 2]| b[at] = a[at] - i))?;
        expect(&b, |i, j| 6 * i + j, "alias")?;
    }
    Ok(())
}

fn a_smaller_view_is_still_a_fault<S: Space>(space: &S) -> Result<()> {
    let (a, mut b) = (numbered(space, [2, 1], Layout::RowMajor)?, numbered(space, [1, 2], Layout::RowMajor)?);
    let fault = fault_of(space, space.parallel_for("copy", [0..1, 0..2], kernel!(|[i, j]| b[[i, j]] = a[[i, j]])));
    assert_eq!(fault.cause.to_string(), r#"index [0, 1] is outside view "numbers" with extents [2, 1]"#);
    Ok(())
}

fn an_inner_loop_is_still_checked<S: Space>(space: &S) -> Result<()> {
    let whole = numbered(space, [9], Layout::RowMajor)?;
    let (table, mut b) = (whole.subview(..4)?, numbered(space, [3, 50], Layout::RowMajor)?);
    let mut add = |terms: usize| {
        let kernel = kernel!(|[i, j]| {
            for k in 0..terms {
                b[[i, j]] += table[k];
            }
        });
        space.parallel_for("add", [0..3, 0..50], kernel)
    };
    add(4)?;
    let fault = fault_of(space, add(5));
    assert_eq!(fault.cause.to_string(), r#"index [4] is outside view "numbers" with extents [4]"#);
    Ok(())
}
