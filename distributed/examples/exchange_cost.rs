//! Times a halo exchange, and a step of `heat` without it, after it and during it, for blocks of a fixed size.
//!
//! ```text
//! cargo build --release --example exchange_cost
//! mpirun -n 4 target/release/examples/exchange_cost [--rounds K] [SIDE...]
//! ```

#![forbid(unsafe_code)]

#[path = "../../examples/heat.rs"]
#[expect(dead_code, reason = "only the kernel is needed")]
mod single;

use std::num::NonZeroU32;
use std::time::Instant;

use clap::Parser;
use granum::prelude::*;
use granum_distributed::{Grid, Halo, Stencil, World};
use single::step;

const SAMPLES: usize = 5;

/// Prints microseconds for each call on the slowest rank. The grid is periodic, so each rank has four neighbours.
#[derive(Parser)]
struct Options {
    /// The number of calls in each of the five samples
    #[arg(long, value_name = "K", default_value = "20")]
    rounds: NonZeroU32,
    /// The numbers of cells along a side of one rank's block
    #[arg(value_name = "SIDE", default_values_t = [256, 1024, 4096])]
    sides: Vec<u32>,
}

fn main() {
    let options = Options::parse();
    granum_distributed::run(|world| {
        let space = world.space()?;
        if world.rank() == 0 {
            println!("backend,ranks,side,exchange_us,update_us,in_turn_us,overlapped_us");
        }
        options.sides.iter().try_for_each(|&side| measure(world, &space, side as usize, options.rounds.get()))
    });
}

fn measure(world: &World, space: &AnySpace, side: usize, rounds: u32) -> granum::Result<()> {
    let ranks = Grid::new(world, [side; 2], [true; 2]).ranks();
    let grid = Grid::new(world, ranks.map(|along| along * side), [true; 2]).with_ranks(ranks)?;
    let mut halo = Halo::new(&grid, space, Stencil::Star(1))?;
    let mut now = View::<f64, 2>::zeros(space, "now", halo.extents())?;
    let mut next = View::<f64, 2>::zeros(space, "next", halo.extents())?;
    now.fill(1.0)?;
    let (owned, inner) = (halo.owned(), halo.inner());

    let median = |call: &mut dyn FnMut() -> granum::Result<()>| -> granum::Result<f64> {
        call()?;
        let mut samples = [0.0; SAMPLES];
        for sample in &mut samples {
            space.fence()?;
            world.barrier()?;
            let start = Instant::now();
            (0..rounds).try_for_each(|_| call())?;
            space.fence()?;
            *sample = world.all_reduce(Max, 1e6 * start.elapsed().as_secs_f64() / f64::from(rounds))?;
        }
        samples.sort_by(f64::total_cmp);
        Ok(samples[SAMPLES / 2])
    };
    let exchange = median(&mut || halo.exchange(&mut now))?;
    let update = median(&mut || step(space, owned.clone(), &now, &mut next))?;
    let in_turn = median(&mut || {
        halo.exchange(&mut now)?;
        step(space, owned.clone(), &now, &mut next)
    })?;
    let overlapped = median(&mut || {
        halo.exchange_during(&mut now, |now| step(space, inner.clone(), now, &mut next))?;
        halo.rim().try_for_each(|cells| step(space, cells, &now, &mut next))
    })?;
    if world.rank() == 0 {
        println!("{},{},{side},{exchange:.1},{update:.1},{in_turn:.1},{overlapped:.1}", space.name(), world.size());
    }
    Ok(())
}
