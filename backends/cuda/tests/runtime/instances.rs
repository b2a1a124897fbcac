//! Views that pass between instances, GPUs and threads.

use granum::ErrorKind::{Fault, Invalid};
use granum::prelude::*;
use granum::{OwnedView, ReadGuard, Result, SubView, SubViewMut, View, WriteGuard};
use granum_conformance::assert_refused;
use granum_cuda::Cuda;

use crate::{HEAVY, Line, add, assert_all, keep_busy, on_threads, zeros};

cases!(
    each_launch_sees_all_that_the_last_wrote,
    a_launch_is_ordered_with_the_home_of_its_views,
    a_copy_is_ordered_with_both_instances,
    a_copy_between_instances_reports_a_spoiled_source,
    instances_read_each_other_from_two_threads,
);

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Cuda, Pinned, OwnedView<u8, 1, Cuda>, OwnedView<u8, 1, Pinned>)>();
    crosses_threads::<(SubView<u8, 1, Cuda>, SubViewMut<u8, 1, Cuda>, ReadGuard<u8, 1>, WriteGuard<u8, 1, Cuda>)>();
};

/// A GPU may start a kernel early. Each launch here reads, from the far end, what other blocks have just written.
fn each_launch_sees_all_that_the_last_wrote(space: &Cuda) -> Result<()> {
    const STEPS: u64 = 1000;
    // The ballast keeps the GPU behind the host, so that even short ones follow each other closely.
    let mut ballast = zeros(space, HEAVY)?;
    for len in [1, 1000, 100_000, 1 << 21].repeat(2) {
        let (mut old, mut new) = (zeros(space, len)?, zeros(space, len)?);
        keep_busy(space, &mut ballast)?;
        for step in 0..STEPS {
            space.parallel_for("mirror", 0..len, kernel!(|i| new[i] = old[len - 1 - i] + 1))?;
            std::mem::swap(&mut old, &mut new);
            if step % 7 == 0 {
                new = zeros(space, len)?;
            }
        }
        assert_all(space, &old, STEPS)?;
    }
    Ok(())
}

fn a_launch_is_ordered_with_the_home_of_its_views(space: &Cuda) -> Result<()> {
    let (second, mut view, mut own) = (Cuda::new(0)?, zeros(space, HEAVY)?, zeros(space, 1)?);
    for round in 1..=5 {
        // Either stream in turn is far behind the other.
        keep_busy(space, &mut view)?;
        assert_all(&second, &view, 101 * round - 1)?;
        let mut ballast = zeros(&second, HEAVY)?;
        keep_busy(&second, &mut ballast)?;
        add(&second, &mut view, 1)?;
        space.parallel_for("last", 0..1, kernel!(|i| own[i] = view[HEAVY - 1]))?;
        assert_eq!(own.to_vec()?, [101 * round]);
    }
    Ok(())
}

/// Copies in both layouts while the source has work queued, and changes the source straight afterwards.
fn copies_in_order(to: &Cuda, from: &Cuda) -> Result<()> {
    let extents = [1 << 11, HEAVY >> 11];
    for layout in [Layout::RowMajor, Layout::ColumnMajor].repeat(2) {
        let mut source = zeros(from, HEAVY)?;
        let mut copy = View::<u64, 2, Cuda>::with_layout(to, "copy", extents, layout)?;
        from.parallel_for("number", 0..HEAVY, kernel!(|i| source[i] = i as u64))?;
        keep_busy(from, &mut source)?;
        deep_copy(&mut copy, &*source.reshaped(extents)?)?;
        source.fill(0)?;
        let [m, n] = extents;
        let is_right = kernel!(|[i, j]| copy[[i, j]] == (i * n + j + 100) as u64);
        assert!(to.parallel_reduce("compare", [0..m, 0..n], All, is_right)?, "{layout:?}");
    }
    Ok(())
}

fn a_copy_is_ordered_with_both_instances(space: &Cuda) -> Result<()> {
    copies_in_order(&Cuda::new(0)?, space)
}

fn a_copy_between_instances_reports_a_spoiled_source(space: &Cuda) -> Result<()> {
    let second = Cuda::new(0)?;
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let mut source = zeros(space, 4096)?;
        let mut copy = View::<u64, 2, Cuda>::with_layout(&second, "copy", [64, 64], layout)?;
        space.parallel_for("spoil", 0..4097, kernel!(|i| source[i] = 666))?;
        assert_refused(deep_copy(&mut copy, &*source.reshaped([64, 64])?), Fault, &[r#"kernel "spoil""#]);
        assert_eq!(copy.to_vec()?, [0; 4096]);
    }
    Ok(())
}

fn instances_read_each_other_from_two_threads(space: &Cuda) -> Result<()> {
    let spaces = [space.clone(), Cuda::new(0)?];
    let views = [Line::from_slice(&spaces[0], "a", &[0; 99])?, Line::from_slice(&spaces[1], "b", &[1; 99])?];
    on_threads(2, |own| (0..500).try_for_each(|_| assert_all(&spaces[1 - own], &views[own], own as u64)))
}

pub(crate) fn two_gpus() -> Result<()> {
    let (first, second) = (Cuda::new(0)?, Cuda::new(1)?);
    let mut view = zeros(&first, 4)?;
    assert_refused(add(&second, &mut view, 1), Invalid, &["on cuda:1", r#"view "line" lives on cuda:0"#]);
    copies_in_order(&first, &second)?;
    copies_in_order(&second, &first)
}
