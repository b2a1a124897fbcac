//! Rank 1 fails while the others wait for it.

use granum::Result;
use granum::prelude::*;
use granum_distributed::{Grid, Halo, Stencil, World};

/// Each failure, and what the job says of it.
pub(crate) const FAILURES: &[(&str, &[&str])] = &[
    ("an_error", &["error on rank 1: cannot copy"]),
    ("a_panic", &["on purpose", "error on rank 1: it panicked"]),
    ("an_early_return", &["rank 0 wants to wait at a barrier, and rank 1 to end the job"]),
    ("a_fault_during_an_exchange", &["error on rank 1: kernel \"stray\" failed"]),
    ("an_error_in_a_scope", &["error on rank 1: cannot copy"]),
    ("a_caught_panic_in_a_scope", &["on purpose", "error on rank 1: it panicked"]),
];

pub(crate) fn fail(world: &World, space: &AnySpace, failure: &str) -> Result<()> {
    let mut halo = Halo::new(&Grid::new(world, [9], [true]), space, Stencil::Star(1))?;
    let mut field = View::<f64, 1>::zeros(space, "field", halo.extents())?;
    let error = || View::<u8, 1>::zeros(space, "two", [2])?.copy_from_slice(&[1]);
    match failure {
        "an_early_return" => return if world.rank() == 1 { Ok(()) } else { world.barrier() },
        _ if world.rank() != 1 => halo.exchange(&mut field)?,
        "an_error" => error()?,
        "a_panic" => panic!("on purpose"),
        "a_fault_during_an_exchange" => {
            let mut next = field.try_clone()?;
            halo.exchange_during(&mut field, |now| {
                space.parallel_for("stray", 0..5, kernel!(|i| next[i] = now[i + 1]))
            })?;
            space.fence()?;
        }
        // These two ignore the failure, which would leave MPI with a view that is no longer borrowed.
        "an_error_in_a_scope" => {
            drop(world.scope(|messages| messages.receive(&mut field, 0, 0).and_then(|()| error())))
        }
        _ => drop(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            world.scope::<()>(|messages| messages.receive(&mut field, 0, 0).map(|()| panic!("on purpose")))
        }))),
    }
    world.receive(&mut field, 1, 0)
}
