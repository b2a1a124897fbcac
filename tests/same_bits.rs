//! Each backend against Serial, bit for bit, through `AnySpace`.

use granum::Result;
use granum::prelude::*;
use granum_conformance::{is_skipped, trial};

type Program = fn(&AnySpace) -> Result<Vec<u64>>;

fn main() {
    let programs: [(&str, Program); 4] =
        [("chaos_f32", chaos::<f32>), ("chaos_f64", chaos::<f64>), ("relaxation", relaxation), ("transfer", transfer)];
    let trials = ["rayon", "cuda"].into_iter().flat_map(|backend| {
        let skipped = is_skipped(backend, backend.parse::<AnySpace>());
        programs.map(|(name, program)| {
            trial(backend, name, skipped, move || {
                let (expected, found) = (program(&"serial".parse()?)?, program(&backend.parse()?)?);
                assert_eq!(found.len(), expected.len());
                assert_eq!(found.iter().zip(&expected).position(|(a, b)| a != b), None, "the first difference");
                Ok(())
            })
        })
    });
    granum_conformance::main(trials.collect());
}

/// The logistic map, in which a single different rounding soon changes every digit.
#[device]
fn orbit<T: Real>(rate: T, start: T) -> T {
    let mut x = start;
    for _ in 0..40 {
        x = rate * x - rate * x * x;
    }
    x.mul_add(x, start).sqrt() / rate
}

fn chaos<T: Real + From<f32> + Into<f64>>(space: &AnySpace) -> Result<Vec<u64>> {
    let (n, rate) = (30_011, <T as From<f32>>::from(3.99));
    let starts = Vec::from_iter((1..=n).map(|i| <T as From<f32>>::from(i as f32 / 30_013.0)));
    let mut x = View::from_slice(space, "x", &starts)?;
    space.parallel_for("orbit", 0..n, kernel!(|i| x[i] = orbit(rate, x[i])))?;
    let (sum, max) = space.parallel_reduce("moments", 0..n, (Sum, Max), kernel!(|i| (x[i] * x[i], x[i])))?;
    Ok(x.to_vec()?.into_iter().chain([sum, max]).map(|x| x.into().to_bits()).collect())
}

/// Jacobi sweeps in the backend's preferred layout, each scaled by the residual of the one before.
fn relaxation(space: &AnySpace) -> Result<Vec<u64>> {
    let (m, n) = (203, 157);
    let grid = |label| View::<f64, 2>::with_layout(space, label, [m, n], Layout::Preferred);
    let (mut old, mut new, mut residual) = (grid("old")?, grid("new")?, 1.0);
    for _ in 0..10 {
        let sweep = kernel!(|[i, j]| {
            let source = (i as f64 / j as f64).sqrt() / residual;
            new[[i, j]] = 0.25 * (old[[i - 1, j]] + old[[i + 1, j]] + old[[i, j - 1]] + old[[i, j + 1]]) + source;
            (new[[i, j]] - old[[i, j]]).abs()
        });
        residual = space.parallel_reduce("sweep", [1..m - 1, 1..n - 1], Sum, sweep)?;
        std::mem::swap(&mut old, &mut new);
    }
    Ok(old.to_vec()?.into_iter().chain([residual]).map(f64::to_bits).collect())
}

/// Copies keep every bit, also of NaNs and subnormal numbers.
fn transfer(space: &AnySpace) -> Result<Vec<u64>> {
    let bits = Vec::from_iter((0..300 * 200u32).map(|k| k.wrapping_mul(0x9e37_79b9)));
    let floats = Vec::from_iter(bits.iter().copied().map(f32::from_bits));
    let mut there = View::<f32, 2>::with_layout(space, "there", [300, 200], Layout::ColumnMajor)?;
    deep_copy(&mut there, &*View::from_shape(&Serial::new(), "here", [300, 200], &floats)?)?;
    let back = Vec::from_iter(there.to_vec()?.into_iter().map(f32::to_bits));
    assert!(back == bits);
    Ok(there.permuted([1, 0])?.to_vec()?.into_iter().map(|x| x.to_bits().into()).collect())
}
