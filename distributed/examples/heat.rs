//! Granum's `heat` example on any number of ranks, with the same kernel and the same result.
//!
//! ```text
//! cargo build --release --example heat
//! mpirun -n 4 target/release/examples/heat [--size N] [--steps K] [--png FILE] [--raw FILE]
//! ```

#![forbid(unsafe_code)]

#[path = "../../examples/heat.rs"]
#[expect(dead_code, reason = "that program has its own `main` and time loop")]
mod single;

use std::mem;
use std::time::Instant;

use clap::Parser;
use granum::prelude::*;
use granum_distributed::{Grid, Halo, Stencil, World};
use single::{Options, interior, report, step};

fn main() {
    let options = Options::parse();
    granum_distributed::run(|world| simulate(world, &options));
}

fn simulate(world: &World, options: &Options) -> anyhow::Result<()> {
    let (n, space) = (options.size, world.space()?);
    // The grid is the plate's interior. Its border is the ghost cells that no exchange fills.
    let grid = Grid::new(world, [interior(n).len(); 2], [false; 2]);
    let mut halo = Halo::new(&grid, &space, Stencil::Star(1))?;
    let mut now = View::<f64, 2>::zeros(&space, "plate", halo.extents())?;
    let mut next = View::<f64, 2>::zeros(&space, "next", halo.extents())?;
    now.subview_mut(halo.owned())?.fill(1.0)?;

    // A GPU compiles a kernel at its first launch, which this step keeps off the clock. Its result is overwritten.
    advance(&space, &mut halo, &mut now, &mut next)?;
    space.fence()?;
    world.barrier()?;
    let start = Instant::now();
    for _ in 0..options.steps {
        advance(&space, &mut halo, &mut now, &mut next)?;
        mem::swap(&mut now, &mut next);
    }
    space.fence()?;
    world.barrier()?;
    let elapsed = start.elapsed();

    if let Some(whole) = grid.gather(&*now.subview(halo.owned())?, 0)? {
        println!("backend {} on {:?} ranks", space.name(), grid.ranks());
        let mut plate = View::<f64, 2>::zeros(&Host, "plate", [n, n])?;
        if !whole.is_empty() {
            deep_copy(&mut *plate.subview_mut([interior(n), interior(n)])?, &whole)?;
        }
        report(&Host, &plate, options, elapsed)?;
    }
    Ok(())
}

/// One time step, whose inner cells are updated while the ghost cells travel.
fn advance<S: Space>(
    space: &S,
    halo: &mut Halo<'_, f64, 2, S>,
    now: &mut View<f64, 2, S>,
    next: &mut View<f64, 2, S>,
) -> granum::Result<()> {
    let inner = halo.inner();
    halo.exchange_during(now, |now| step(space, inner, now, next))?;
    halo.rim().try_for_each(|cells| step(space, cells, now, next))
}
