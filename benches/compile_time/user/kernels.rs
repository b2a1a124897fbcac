//! A user's file of 20 kernels on `AnySpace`: 14 loops and 6 reductions.

use granum::prelude::*;

const N: usize = 64;

#[device]
fn limiter(a: f64, b: f64) -> f64 {
    if a * b <= 0.0 { 0.0 } else { a.abs().min(b.abs()) * a.signum() }
}

fn vectors(space: &AnySpace) -> granum::Result<()> {
    let zeros = |label| View::<f64, 1>::zeros(space, label, [N]);
    let (mut a, mut b, mut c, scale) = (zeros("a")?, zeros("b")?, zeros("c")?, 0.4);
    let mut next = View::<usize, 1>::zeros(space, "next", [N])?;
    space.parallel_for("ramp", 0..N, kernel!(|i| a[i] = i as f64))?;
    space.parallel_for("scale", 0..N, kernel!(|i| b[i] = scale * a[i]))?;
    space.parallel_for("add", 0..N, kernel!(|i| c[i] = a[i] + b[i]))?;
    space.parallel_for("triad", 0..N, kernel!(|i| a[i] = b[i] + scale * c[i]))?;
    space.parallel_for("link", 0..N, kernel!(|i| next[i] = (7 * i + 3) % N))?;
    space.parallel_for("gather", 0..N, kernel!(|i| b[i] = a[next[i]]))?;
    space.parallel_for("slope", 1..N - 1, kernel!(|i| c[i] = limiter(b[i] - b[i - 1], b[i + 1] - b[i])))?;
    space.parallel_for("decay", 0..N, kernel!(|i| a[i] *= (-scale * c[i]).exp()))?;
    let dot: f64 = space.parallel_reduce("dot", 0..N, Sum, kernel!(|i| a[i] * b[i]))?;
    let peak: f64 = space.parallel_reduce("peak", 0..N, Max, kernel!(|i| c[i].abs()))?;
    let least: f64 = space.parallel_reduce("least", 0..N, Min, kernel!(|i| a[i] / (1.0 + b[i])))?;
    let count: u64 = space.parallel_reduce("count", 0..N, Sum, kernel!(|i| (c[i] > 0.0) as u64))?;
    println!("{dot} {peak} {least} {count}");
    Ok(())
}

fn grids(space: &AnySpace) -> granum::Result<()> {
    let (mut u, mut v) = (View::<f64, 2>::zeros(space, "u", [N, N])?, View::<f64, 2>::zeros(space, "v", [N, N])?);
    let (mut p, mut q) = (View::<f32, 3>::zeros(space, "p", [N; 3])?, View::<f32, 3>::zeros(space, "q", [N; 3])?);
    let mut rows = View::<f64, 1>::zeros(space, "rows", [N])?;
    space.parallel_for("wave", [0..N, 0..N], kernel!(|[i, j]| u[[i, j]] = (i as f64).sin() * (j as f64).cos()))?;
    let smooth = kernel!(|[i, j]| v[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]));
    space.parallel_for("smooth", [1..N - 1, 1..N - 1], smooth)?;
    space.parallel_for("transpose", [0..N, 0..N], kernel!(|[i, j]| u[[i, j]] = v[[j, i]]))?;
    let product = kernel!(|i| {
        for j in 0..N {
            rows[i] += u[[i, j]] * v[[j, i]];
        }
    });
    space.parallel_for("product", 0..N, product)?;
    space.parallel_for(
        "extrude",
        [0..N, 0..N, 0..N],
        kernel!(|[i, j, k]| p[[i, j, k]] = (u[[i, j]] * rows[k]) as f32),
    )?;
    let laplace = kernel!(|[i, j, k]| {
        let across = p[[i - 1, j, k]] + p[[i + 1, j, k]] + p[[i, j - 1, k]] + p[[i, j + 1, k]];
        q[[i, j, k]] = across + p[[i, j, k - 1]] + p[[i, j, k + 1]] - 6.0 * p[[i, j, k]];
    });
    space.parallel_for("laplace", [1..N - 1, 1..N - 1, 1..N - 1], laplace)?;
    let change: f64 = space.parallel_reduce("change", [0..N, 0..N], Max, kernel!(|[i, j]| u[[i, j]] - v[[i, j]]))?;
    let energy: f32 =
        space.parallel_reduce("energy", [0..N, 0..N, 0..N], Sum, kernel!(|[i, j, k]| p[[i, j, k]] * q[[i, j, k]]))?;
    println!("{change} {energy}");
    Ok(())
}

fn main() -> granum::Result<()> {
    let space = AnySpace::from_env()?;
    vectors(&space).and_then(|()| grids(&space))
}
