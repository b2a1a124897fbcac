//! Sizes beyond 32 bits, and reductions with the deepest trees.
//!
//! No case has a new kernel after its first reduction, so a device that only compiles them meets them all.

use granum::prelude::*;
use granum::{Result, View};

use crate::reducers::{sums_heavily, sums_lightly};

cases!(
    long_light_sums_follow_the_documented_order,
    a_long_heavy_sum_follows_the_documented_order,
    a_range_has_more_than_2_to_the_32_indices,
    a_box_has_more_than_2_to_the_32_indices,
    a_view_has_more_than_2_to_the_32_elements,
);

fn long_light_sums_follow_the_documented_order<S: Space>(space: &S) -> Result<()> {
    [70_000_001, 150_000_377].into_iter().try_for_each(|len| sums_lightly(space, len))
}

fn a_long_heavy_sum_follows_the_documented_order<S: Space>(space: &S) -> Result<()> {
    sums_heavily(space, 70_000_001)
}

fn a_range_has_more_than_2_to_the_32_indices<S: Space>(space: &S) -> Result<()> {
    let found = space.parallel_reduce("count", 0..(1 << 32) + 3, (Sum, Max), kernel!(|i| (1u64, i)))?;
    assert_eq!(found, (4_294_967_299, 4_294_967_298));
    Ok(())
}

fn a_box_has_more_than_2_to_the_32_indices<S: Space>(space: &S) -> Result<()> {
    let (m, n) = (65_539, 65_537);
    let found = space.parallel_reduce("count", [0..m, 0..n], (Sum, Sum), kernel!(|[i, j]| (i, j)))?;
    assert_eq!(found, (n * m * (m - 1) / 2, m * n * (n - 1) / 2));
    Ok(())
}

/// Touches few pages, so a host needs the address space but not the memory.
fn a_view_has_more_than_2_to_the_32_elements<S: Space>(space: &S) -> Result<()> {
    let mut view = View::<u8, 2, S>::zeros(space, "wide", [65_537, 65_536])?;
    space.parallel_for("mark", [65_536..65_537, 1..2], kernel!(|[i, j]| view[[i, j]] = 7))?;
    let flat = view.reshaped([65_537 * 65_536])?;
    let found = space.parallel_reduce("find", 4_294_967_000..flat.len(), MaxLoc, kernel!(|i| flat[i]))?;
    assert_eq!(found, Some((7, 4_294_967_297)));
    assert_eq!(flat.subview(4_294_967_296..4_294_967_299)?.to_vec()?, [0, 7, 0]);
    assert_eq!(flat.subview(..3)?.to_vec()?, [0; 3]);
    Ok(())
}
