//! The pool, pinned views and staged transfers.

use granum::ErrorKind::{Invalid, OutOfMemory};
use granum::prelude::*;
use granum::{Result, View};
use granum_conformance::assert_refused;
use granum_cuda::Cuda;

use crate::{HEAVY, add, assert_all, keep_busy, zeros};

cases!(
    the_pool_keeps_freed_memory_until_it_is_released,
    a_sort_takes_one_copy_and_a_little,
    a_full_gpu_refuses_a_view_and_goes_on,
    pinned_memory_that_runs_out_is_an_error,
    a_kernel_refuses_a_pinned_view,
    views_are_aligned_like_their_elements,
    transfers_of_every_size_keep_to_their_bytes,
    a_staged_transfer_follows_queued_work,
    threads_stage_at_once,
);

type Bytes = View<u8, 1, Cuda>;

const MIB: usize = 1 << 20;

/// Bytes that do not repeat from one chunk of a transfer to another.
fn pattern(len: usize, salt: usize) -> Vec<u8> {
    let period = Vec::from_iter((salt..salt + 65_521).map(|k| ((k * k) >> 7) as u8 | 1));
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

fn the_pool_keeps_freed_memory_until_it_is_released(space: &Cuda) -> Result<()> {
    const SIZE: usize = 256 * MIB;
    space.release_pool()?;
    let before = space.memory_use()?;
    let view = Bytes::zeros(space, "bytes", [SIZE])?;
    assert_eq!(space.memory_use()?.used, before.used + SIZE);
    drop(view);
    space.fence()?;
    let freed = space.memory_use()?;
    assert!(freed.used == before.used && freed.pooled >= SIZE, "{freed:?}");
    space.release_pool()?;
    assert_eq!(space.memory_use()?.pooled, before.pooled);
    Ok(())
}

/// Single bytes, and so many that counts take 64 bits, make the counters' share the greatest.
fn a_sort_takes_one_copy_and_a_little(space: &Cuda) -> Result<()> {
    let len = 2048 * MIB + 1;
    let mut keys = Bytes::zeros(space, "keys", [len])?;
    space.parallel_for("cycle", 0..len, kernel!(|i| keys[i] = !(i as u8)))?;
    space.release_pool()?;
    let before = space.memory_use()?;
    granum_algorithms::sort(space, &mut keys)?;
    space.fence()?;
    let after = space.memory_use()?;
    assert!(after.used == before.used && after.pooled <= before.pooled + len / 100 * 115, "{before:?} {after:?}");
    assert!(space.parallel_reduce("check", 0..len, All, kernel!(|i| keys[i] as usize == (i / (8 * MIB)).min(255)))?);
    Ok(())
}

fn a_full_gpu_refuses_a_view_and_goes_on(space: &Cuda) -> Result<()> {
    let (second, mut kept) = (Cuda::new(0)?, zeros(space, HEAVY)?);
    let most = space.memory_use()?.free / 10 * 6 + 1;
    let first = Bytes::zeros(space, "first", [most])?;
    drop(Bytes::zeros(space, "pooled", [512 * MIB])?);
    assert_refused(Bytes::zeros(space, "surplus", [most]), OutOfMemory, &[r#""surplus""#, &format!("{most} bytes")]);
    assert!(space.memory_use()?.pooled < 256 * MIB);
    // The memory is freed behind this work, and another stream needs it at once.
    keep_busy(space, &mut kept)?;
    drop(first);
    let successor = Bytes::zeros(&second, "successor", [most + 64 * MIB])?;
    assert_eq!(successor.subview(most..most + 3)?.to_vec()?, [0; 3]);
    drop(successor);
    assert_all(space, &kept, 100)?;
    space.release_pool()
}

fn pinned_memory_that_runs_out_is_an_error(space: &Cuda) -> Result<()> {
    let pinned = Pinned::new(space);
    assert_refused(Bytes::zeros(&pinned, "vast", [1 << 60]), OutOfMemory, &[r#""vast""#, "1152921504606846976 bytes"]);
    assert_eq!(Bytes::zeros(&pinned, "small", [3])?.as_slice(), Some(&[0; 3][..]));
    Ok(())
}

fn a_kernel_refuses_a_pinned_view(space: &Cuda) -> Result<()> {
    let stage = Bytes::zeros(&Pinned::new(space), "stage", [4])?;
    let sum = space.parallel_reduce("sum", 0..4, Sum, kernel!(|i| stage[i]));
    assert_refused(sum, Invalid, &[r#"view "stage" lives on pinned host"#]);
    Ok(())
}

fn views_are_aligned_like_their_elements(space: &Cuda) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C, align(4096))]
    struct Page(u64);
    let (pinned, pages) = (Pinned::new(space), [Page(1), Page(2)]);
    let mut alive = Vec::new();
    for _ in 0..8 {
        let mut stage = View::<Page, 1, Cuda>::zeros(&pinned, "stage", [2])?;
        let device = View::from_slice(space, "pages", &pages)?;
        deep_copy(&mut stage, &device)?;
        assert!(stage.as_slice().is_some_and(|found| found.as_ptr().addr().is_multiple_of(4096) && found == pages));
        alive.push((stage, device, Bytes::zeros(&pinned, "odd", [1])?));
    }
    Ok(())
}

fn transfers_of_every_size_keep_to_their_bytes(space: &Cuda) -> Result<()> {
    for len in [1, MIB + 1, 8 * MIB - 1, 8 * MIB, 8 * MIB + 1, 22 * MIB, 101 * MIB + 7] {
        let (sent, mut received) = (pattern(len, len % 1000), vec![0; len + 8]);
        let padded = [&[0; 3], &sent[..], &[0; 5]].concat();
        let mut device = Bytes::zeros(space, "device", [len + 8])?;
        device.subview_mut(3..3 + len)?.copy_from_slice(&sent)?;
        assert!(device.to_vec()? == padded, "upload of {len}");

        let mut stage = Bytes::zeros(&Pinned::new(space), "stage", [len + 8])?;
        deep_copy(&mut stage, &device)?;
        assert!(stage.as_slice() == Some(&padded), "pinned download of {len}");

        device.fill(9)?;
        deep_copy(&mut *device.subview_mut(3..3 + len)?, &*stage.subview(3..3 + len)?)?;
        device.subview(3..3 + len)?.copy_to_slice(&mut received[3..3 + len])?;
        assert!(received == padded, "pinned upload and download of {len}");
    }
    Ok(())
}

fn a_staged_transfer_follows_queued_work(space: &Cuda) -> Result<()> {
    let mut view = zeros(space, HEAVY)?;
    keep_busy(space, &mut view)?;
    let host = view.to_vec()?;
    assert!(host == vec![100; HEAVY]);
    // The new view reuses memory on which work is still queued.
    keep_busy(space, &mut view)?;
    drop(view);
    let mut view = View::from_slice(space, "successor", &host)?;
    add(space, &mut view, 5)?;
    assert_all(space, &view, 105)
}

fn threads_stage_at_once(space: &Cuda) -> Result<()> {
    let round_trips = |thread: usize| {
        let sent = pattern((20 + thread) * MIB + thread, thread);
        (0..4).try_for_each(|_| {
            assert!(Bytes::from_slice(space, "bytes", &sent)?.to_vec()? == sent, "thread {thread}");
            Ok(())
        })
    };
    crate::on_threads(4, round_trips)
}
