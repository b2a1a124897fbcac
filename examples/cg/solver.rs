//! Conjugate gradients for the 7-point Laplacian, with every scalar kept in a view.

use granum::prelude::*;
use granum::{Graph, Result};

/// The vectors, which have a border of zeros, and the scalars.
pub(crate) struct Solver {
    space: AnySpace,
    size: usize,
    pub(crate) x: OwnedView<f64, 3>,
    r: OwnedView<f64, 3>,
    ap: OwnedView<f64, 3>,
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
        let (x, r, ap, p) = (vector("x")?, vector("r")?, vector("ap")?, [vector("p")?, vector("p")?]);
        Ok(Self { space: space.clone(), size, x, r, ap, pap: scalar("pap")?, p, rr: [scalar("rr")?, scalar("rr")?] })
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
        let Self { space, size, x, r, ap, pap, p: [even, odd], rr: [at_even, at_odd] } = self;
        let (p, old, rr, other) =
            if number.is_multiple_of(2) { (even, odd, at_even, at_odd) } else { (odd, even, at_odd, at_even) };
        // Each cell works out the new direction at its neighbours too, which saves a launch.
        let apply = kernel!(|[i, j, k]| {
            let beta = rr[[]] / other[[]];
            let residuals = r[[i - 1, j, k]]
                + r[[i + 1, j, k]]
                + r[[i, j - 1, k]]
                + r[[i, j + 1, k]]
                + r[[i, j, k - 1]]
                + r[[i, j, k + 1]];
            let olds = old[[i - 1, j, k]]
                + old[[i + 1, j, k]]
                + old[[i, j - 1, k]]
                + old[[i, j + 1, k]]
                + old[[i, j, k - 1]]
                + old[[i, j, k + 1]];
            let direction = r[[i, j, k]] + beta * old[[i, j, k]];
            let image = 6.0 * direction - (residuals + beta * olds);
            p[[i, j, k]] = direction;
            ap[[i, j, k]] = image;
            direction * image
        });
        space.parallel_reduce_into("apply", [(); 3].map(|()| 1..*size + 1), Sum, pap, apply)?;

        // The border stays zero, so this can run over all memory in one line.
        let cells = [x.len()];
        let (mut x, mut r, p, ap) =
            (x.reshaped_mut(cells)?, r.reshaped_mut(cells)?, p.reshaped(cells)?, ap.reshaped(cells)?);
        let advance = kernel!(|c| {
            let alpha = rr[[]] / pap[[]];
            x[c] += alpha * p[c];
            r[c] -= alpha * ap[c];
            r[c] * r[c]
        });
        space.parallel_reduce_into("advance", 0..cells[0], Sum, other, advance)
    }

    /// Replays a graph that was recorded from this solver.
    pub(crate) fn replay(&mut self, graph: &mut Graph) -> Result<()> {
        graph.replay((&mut self.x, &mut self.r, &mut self.ap, &mut self.pap, self.p.each_mut(), self.rr.each_mut()))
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
