//! Conjugate gradients for the 7-point Laplacian, with every scalar kept in a view.

use granum::prelude::*;
use granum::{Graph, Result};

/// The vectors, which have a border of zeros, and the scalars.
pub(crate) struct Solver {
    space: AnySpace,
    size: usize,
    pub(crate) x: OwnedView<f64, 3>,
    r: OwnedView<f64, 3>,
    pap: OwnedView<f64, 0>,
    /// The directions and the squared residuals of even and odd steps.
    p: [OwnedView<f64, 3>; 2],
    rr: [OwnedView<f64, 0>; 2],
}

impl Solver {
    /// A solver for `size` cubed unknowns, which must be `reset` before its first step.
    pub(crate) fn new(space: &AnySpace, size: usize) -> Result<Self> {
        let vector = |label| View::<f64, 3>::zeros(space, label, [size.saturating_add(2); 3]);
        let scalar = |label| View::<f64, 0>::zeros(space, label, []);
        let (x, r, p) = (vector("x")?, vector("r")?, [vector("p")?, vector("p")?]);
        Ok(Self { space: space.clone(), size, x, r, pap: scalar("pap")?, p, rr: [scalar("rr")?, scalar("rr")?] })
    }

    /// Starts from 0, with a right-hand side of 1.
    pub(crate) fn reset(&mut self) -> Result<()> {
        let Self { space, size, x, r, p: [_, p], rr: [rr, before], .. } = self;
        let start = kernel!(|cell| {
            x[cell] = 0.0;
            r[cell] = 1.0;
            p[cell] = 0.0;
            1.0
        });
        space.parallel_reduce_into("start", [(); 3].map(|()| 1..*size + 1), Sum, rr, start)?;
        before.fill(1.0)
    }

    /// Makes the step with this number, in two launches.
    pub(crate) fn step(&mut self, number: usize) -> Result<()> {
        let Self { space, size, x, r, pap, p: [even, odd], rr: [at_even, at_odd] } = self;
        let (p, old, rr, other) =
            if number.is_multiple_of(2) { (even, odd, at_even, at_odd) } else { (odd, even, at_odd, at_even) };
        let cells = [(); 3].map(|()| 1..*size + 1);
        // Each cell works out the new direction at its neighbours too, which saves a launch. As the matrix is
        // symmetric, p·Ap needs only those ahead.
        let turn = kernel!(|[i, j, k]| {
            let beta = rr[[]] / other[[]];
            let direction = r[[i, j, k]] + beta * old[[i, j, k]];
            let residuals = r[[i + 1, j, k]] + r[[i, j + 1, k]] + r[[i, j, k + 1]];
            let olds = old[[i + 1, j, k]] + old[[i, j + 1, k]] + old[[i, j, k + 1]];
            p[[i, j, k]] = direction;
            direction * (6.0 * direction - 2.0 * (residuals + beta * olds))
        });
        space.parallel_reduce_into("turn", cells.clone(), Sum, pap, turn)?;
        let advance = kernel!(|[i, j, k]| {
            let (alpha, direction) = (rr[[]] / pap[[]], p[[i, j, k]]);
            let around = p[[i - 1, j, k]]
                + p[[i + 1, j, k]]
                + p[[i, j - 1, k]]
                + p[[i, j + 1, k]]
                + p[[i, j, k - 1]]
                + p[[i, j, k + 1]];
            let residual = r[[i, j, k]] - alpha * (6.0 * direction - around);
            x[[i, j, k]] += alpha * direction;
            r[[i, j, k]] = residual;
            residual * residual
        });
        space.parallel_reduce_into("advance", cells, Sum, other, advance)
    }

    /// Replays a graph that was recorded from this solver.
    pub(crate) fn replay(&mut self, graph: &mut Graph) -> Result<()> {
        graph.replay((&mut self.x, &mut self.r, &mut self.pap, self.p.each_mut(), self.rr.each_mut()))
    }

    /// The norm of the residual after this many steps, over that of the right-hand side.
    pub(crate) fn residual(&self, steps: usize) -> Result<f64> {
        Ok((self.rr[steps % 2].read()?[[]] / self.size.pow(3) as f64).sqrt())
    }

    /// The same norm, worked out from the solution.
    pub(crate) fn true_residual(&self) -> Result<f64> {
        let x = &self.x;
        let square = kernel!(|[i, j, k]| {
            let around = x[[i - 1, j, k]]
                + x[[i + 1, j, k]]
                + x[[i, j - 1, k]]
                + x[[i, j + 1, k]]
                + x[[i, j, k - 1]]
                + x[[i, j, k + 1]];
            let error: f64 = 1.0 - (6.0 * x[[i, j, k]] - around);
            error * error
        });
        let sum = self.space.parallel_reduce("residual", [(); 3].map(|()| 1..self.size + 1), Sum, square)?;
        Ok((sum / self.size.pow(3) as f64).sqrt())
    }
}
