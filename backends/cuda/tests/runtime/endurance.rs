//! Long runs, in which leaks and rare races show.

use std::time::{Duration, Instant};

use granum::Result;
use granum::prelude::*;
use granum_conformance::assert_refused;
use granum_cuda::Cuda;

use crate::{Line, add, assert_all, length, on_threads, zeros};

cases!(faults_in_a_row_are_each_reported, threads_mix_all_kinds_of_work, launches_and_allocations_leave_memory_flat);

fn faults_in_a_row_are_each_reported(space: &Cuda) -> Result<()> {
    const LEN: usize = 70_000;
    let (mut bad, mut counter) = (Line::zeros(space, "bad", [LEN])?, zeros(space, LEN)?);
    for round in 0..length(1000) as usize {
        add(space, &mut counter, 1)?;
        let (culprit, index) = (round * 7919 % LEN, LEN + round);
        let result = if round % 2 == 0 {
            let write = kernel!(|i| bad[i] = counter[if i == culprit { index } else { i }]);
            space
                .parallel_for("write", 0..LEN, write)
                .and_then(|()| add(space, &mut counter, 1000))
                .and_then(|()| space.fence())
        } else {
            space
                .parallel_reduce("read", 0..LEN, Sum, kernel!(|i| counter[if i == culprit { index } else { i }]))
                .map(drop)
        };
        let words = [["\"write\"", "\"read\""][round % 2], &format!(r#"index [{index}] is outside view "line""#)];
        assert_refused(result, granum::ErrorKind::Fault, &words);
        assert_all(space, &counter, round as u64 + 1)?;
    }
    Ok(())
}

/// Half of the threads share an instance, and each of the others has its own. All read one view.
fn threads_mix_all_kinds_of_work(shared: &Cuda) -> Result<()> {
    let common = Line::from_slice(shared, "common", &[7; 1000])?;
    let end = Instant::now() + Duration::from_millis(length(60_000));
    on_threads(8, |thread| {
        let space = &if thread % 2 == 0 { shared.clone() } else { Cuda::new(0)? };
        let (mut total, mut rounds) = (zeros(space, 1000)?, 0);
        while rounds < 50 || Instant::now() < end {
            rounds += 1;
            let mark = 8 * rounds + thread as u64;
            let len = 1 + (mark.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (43 + mark % 19)) as usize;
            let mut view = zeros(space, len)?;
            add(space, &mut view, mark)?;
            add(space, &mut total, 1)?;
            match rounds % 5 {
                0 => assert!(view.to_vec()? == vec![mark; len]),
                1 => assert_all(space, &view.try_clone()?, mark)?,
                2 => assert_all(space, &common, 7)?,
                3 => view.copy_from_slice(&vec![!mark; len]).and_then(|()| assert_all(space, &view, !mark))?,
                _ => assert_eq!(space.parallel_reduce("sum", 0..len, Sum, kernel!(|i| view[i]))?, mark * len as u64),
            }
        }
        println!("thread {thread}: {rounds} rounds");
        assert_all(space, &total, rounds)
    })
}

fn launches_and_allocations_leave_memory_flat(space: &Cuda) -> Result<()> {
    /// Enough to fill the driver's queue and the journal.
    const WARM_UP: u64 = 20_000;
    let mut total = zeros(space, 256)?;
    // Memory is read with no wait before it, so what only a wait frees counts as a leak.
    let mut run = |rounds: u64| {
        for round in 0..rounds as usize {
            let fresh = Line::zeros(space, "fresh", [256 << (round % 7)])?;
            space.parallel_for("take", 0..256, kernel!(|i| total[i] += fresh[i] + 1))?;
        }
        let (host, device) = (memory_stats::memory_stats().expect("the system tells"), space.memory_use()?);
        Result::<_>::Ok((host.physical_mem, device.used + device.pooled))
    };
    let (before, after) = (run(WARM_UP)?, run(length(1_000_000))?);
    println!("bytes on host and device: {before:?}, then {after:?}");
    assert!(after.0 <= before.0 + (2 << 20) && after.1 <= before.1);
    assert_all(space, &total, WARM_UP + length(1_000_000))
}
