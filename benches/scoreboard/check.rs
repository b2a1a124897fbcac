//! Comparison of results with values computed on the host.

use anyhow::{Result, ensure};
use granum::prelude::*;
use rayon::prelude::*;

use crate::inputs::Float;

/// How many elements of an output are compared. Fetching all of a large one would take longer than timing it.
const PROBES: usize = 1 << 16;

/// The most that a few operations on values near 1 can lose.
pub(crate) fn rounding<T: Float>() -> f64 {
    8.0 * Into::<f64>::into(T::epsilon())
}

/// Compares `actual` with the sum of `n` terms below 1 in magnitude, allowing for rounding in any order of addition.
pub(crate) fn check_sum<T: Float>(actual: T, n: usize, term: impl Fn(usize) -> f64 + Send + Sync) -> Result<()> {
    let (actual, expected): (f64, f64) = (actual.into(), (0..n).into_par_iter().map(term).sum());
    let root = (n as f64).sqrt();
    let tolerance = 0.5 * rounding::<T>() * root * (expected.abs() + root);
    ensure!((actual - expected).abs() <= tolerance, "the sum is {actual:?}, expected {expected:?}");
    Ok(())
}

/// Elements of an output, spread from its first to its last, each with its row-major position.
pub(crate) struct Probes(Vec<(usize, f64)>);

impl Probes {
    /// Probes host memory.
    pub(crate) fn of_slice<T: Copy + Into<f64>>(values: &[T]) -> Self {
        Self(spread(values.len(), PROBES).map(|position| (position, values[position].into())).collect())
    }

    /// Probes a view of rank 1.
    pub(crate) fn of_vector<T: Element + Into<f64>>(space: &AnySpace, view: &View<T, 1>) -> Result<Self> {
        Self::gather(space, view.len(), |out: &mut View<T, 1>, at| {
            space.parallel_for("probe", 0..at.len(), kernel!(|p| out[p] = view[at[p]]))
        })
    }

    /// Probes a view of rank 2.
    pub(crate) fn of_matrix<T: Float>(space: &AnySpace, view: &View<T, 2>) -> Result<Self> {
        let columns = view.extent(1);
        Self::gather(space, view.len(), |out: &mut View<T, 1>, at| {
            space.parallel_for("probe", 0..at.len(), kernel!(|p| out[p] = view[[at[p] / columns, at[p] % columns]]))
        })
    }

    /// Probes a view of rank 3 with equal extents.
    pub(crate) fn of_cube<T: Float>(space: &AnySpace, view: &View<T, 3>) -> Result<Self> {
        let n = view.extent(0);
        Self::gather(space, view.len(), |out: &mut View<T, 1>, at| {
            space.parallel_for(
                "probe",
                0..at.len(),
                kernel!(|p| out[p] = view[[at[p] / n / n, at[p] / n % n, at[p] % n]]),
            )
        })
    }

    /// Keeps at most `count` probes, for an answer that is costly to compute.
    pub(crate) fn thinned(&self, count: usize) -> Self {
        Self(spread(self.0.len(), count).map(|probe| self.0[probe]).collect())
    }

    /// Compares each probe with `expected` of its position.
    pub(crate) fn check(&self, tolerance: f64, expected: impl Fn(usize) -> f64) -> Result<()> {
        for &(position, actual) in &self.0 {
            let expected = expected(position);
            ensure!((actual - expected).abs() <= tolerance, "element {position} is {actual:?}, expected {expected:?}");
        }
        Ok(())
    }

    /// Compares the probes with a distribution of this mean and variance, whose tails are no longer than a normal one's.
    pub(crate) fn check_moments(&self, (mean, variance): (f64, f64)) -> Result<()> {
        let count = self.0.len() as f64;
        let moment =
            |power| self.0.iter().map(|probe| ((probe.1 - mean) / variance.sqrt()).powi(power)).sum::<f64>() / count;
        let (first, second) = (moment(1), moment(2));
        let close =
            first.abs() <= 6.0 / count.sqrt() && (second - 1.0).abs() <= 6.0 * (8.0 / count).sqrt() + 36.0 / count;
        ensure!(close, "the scores have a mean of {first:?} and a mean square of {second:?}, expected 0 and 1");
        Ok(())
    }

    /// Probes `len` elements through `fetch`, which stores those at the given positions.
    fn gather<T: Element + Into<f64>>(
        space: &AnySpace,
        len: usize,
        fetch: impl FnOnce(&mut View<T, 1>, &View<usize, 1>) -> granum::Result<()>,
    ) -> Result<Self> {
        let positions: Vec<usize> = spread(len, PROBES).collect();
        let at = View::from_slice(space, "positions", &positions)?;
        let mut values = View::<T, 1>::zeros(space, "probes", [positions.len()])?;
        fetch(&mut values, &at)?;
        Ok(Self(positions.into_iter().zip(values.to_vec()?.into_iter().map(Into::into)).collect()))
    }
}

/// At most `count` evenly spaced positions below `len`, the first and the last among them.
fn spread(len: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(len);
    (0..count).map(move |k| k * (len - 1) / (count - 1).max(1))
}
