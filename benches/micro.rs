//! The fixed costs of the most frequent calls, on the backend that `GRANUM_BACKEND` names.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::time::Instant;

use criterion::{BenchmarkId, Criterion};
use granum::prelude::*;
use granum::profile::{Kind, observe, region};

/// One element shows the cost of the call alone, and 1,024 that of a typical small loop.
const LENGTHS: [usize; 2] = [1, 1024];

fn launch(criterion: &mut Criterion, space: &AnySpace) -> granum::Result<()> {
    for n in LENGTHS {
        let mut a = View::<f64, 1>::zeros(space, "a", [n])?;
        criterion.bench_with_input(BenchmarkId::new(format!("{}/launch", space.name()), n), &n, |bencher, &n| {
            // Launches may be queued, so the clock runs until a fence after the last.
            bencher.iter_custom(|launches| {
                let start = Instant::now();
                for _ in 0..launches {
                    space.parallel_for("increment", 0..n, kernel!(|i| a[i] += 1.0)).expect("the launch succeeds");
                }
                space.fence().expect("no launch faults");
                start.elapsed()
            });
        });
    }
    Ok(())
}

fn reduce(criterion: &mut Criterion, space: &AnySpace) -> granum::Result<()> {
    for n in LENGTHS {
        let x = View::from_slice(space, "x", &vec![0.5_f64; n])?;
        criterion.bench_with_input(BenchmarkId::new(format!("{}/reduce", space.name()), n), &n, |bencher, &n| {
            bencher.iter(|| space.parallel_reduce("sum", 0..n, Sum, kernel!(|i| x[i])).expect("the sum succeeds"));
        });
    }
    Ok(())
}

fn subview(criterion: &mut Criterion, space: &AnySpace) -> granum::Result<()> {
    let n = 64;
    let grid = View::<f64, 2>::zeros(space, "grid", [n, n])?;
    criterion.bench_function(&format!("{}/subview/column", space.name()), |bencher| {
        bencher.iter(|| grid.subview(black_box((1..n, 3_usize))).expect("the column is inside the grid"));
    });
    criterion.bench_function(&format!("{}/subview/interior", space.name()), |bencher| {
        bencher.iter(|| grid.subview(black_box((1..n - 1, 1..n - 1))).expect("the interior is inside the grid"));
    });
    Ok(())
}

/// All that profiling adds to a launch is one of these events. Unless `GRANUM_PROFILE` is set, it is off.
fn profile(criterion: &mut Criterion) {
    criterion.bench_function("profile/event", |bencher| {
        bencher.iter(|| drop(black_box(observe(Kind::Kernel, black_box("increment"), "serial", 1))));
    });
    criterion.bench_function("profile/region", |bencher| bencher.iter(|| drop(region(black_box("step")))));
}

fn main() -> anyhow::Result<()> {
    let space = AnySpace::from_env()?;
    let mut criterion = Criterion::default().configure_from_args();
    launch(&mut criterion, &space)?;
    reduce(&mut criterion, &space)?;
    subview(&mut criterion, &space)?;
    profile(&mut criterion);
    criterion.final_summary();
    Ok(())
}
