//! Each rank sends to the next in a ring.

use granum::Result;
use granum::prelude::*;
use granum_distributed::World;

use crate::assert_refused;

crate::cases![
    every_layout_reaches_every_other,
    queued_work_is_sent,
    own_types_and_empty_views_travel,
    messages_keep_their_order_within_a_tag,
    a_blocking_call_serves_the_enclosing_scope,
    a_mismatch_is_an_error_that_changes_nothing,
    bad_addresses_are_errors,
];

fn neighbours(world: &World) -> (usize, usize) {
    ((world.rank() + world.size() - 1) % world.size(), (world.rank() + 1) % world.size())
}

fn shift<T: Element, U: Element, const R: usize, const M: usize>(
    world: &World,
    to: &mut View<T, R, impl Space>,
    from: &View<U, M, impl Space>,
) -> Result<()> {
    let (left, right) = neighbours(world);
    world.scope(|messages| {
        messages.send(from, right, 0)?;
        messages.receive(to, left, 0)
    })
}

fn numbers(rank: usize, len: usize) -> Vec<u32> {
    (0..len).map(|k| (4 * k + rank) as u32).collect()
}

fn every_layout_reaches_every_other(world: &World, space: &AnySpace) -> Result<()> {
    // MPI sends the small ones at once, and the large ones only when they are asked for.
    for extents @ [rows, columns] in [[2, 3], [130, 70], [3, 2]] {
        let all = || -> Result<_> {
            let strides = [[columns, 1], [1, rows], [2 * columns + 3, 2]];
            strides.into_iter().map(|strides| View::<u32, 2>::with_strides(space, "v", extents, strides)).collect()
        };
        let (sent, expected) = (numbers(world.rank(), rows * columns), numbers(neighbours(world).0, rows * columns));
        let sources: Vec<_> = all()?;
        for mut from in sources {
            from.copy_from_slice(&sent)?;
            for mut to in all()? {
                shift(world, &mut to, &from)?;
                assert_eq!(to.to_vec()?, expected);
            }
            let mut host = View::<u32, 2>::zeros(&Host, "host", extents)?;
            shift(world, &mut *host.reversed_mut(1)?, &*from.reversed(1)?)?;
            assert_eq!(host.to_vec()?, expected);
        }
    }
    Ok(())
}

fn queued_work_is_sent(world: &World, space: &AnySpace) -> Result<()> {
    let (rank, mut from) = (world.rank(), View::<u32, 1>::zeros(space, "from", [50_000])?);
    let mut to = from.try_clone()?;
    space.parallel_for("number", 0..50_000, kernel!(|i| from[i] = (4 * i + rank) as u32))?;
    to.fill(7)?;
    shift(world, &mut to, &from)?;
    assert_eq!(to.to_vec()?, numbers(neighbours(world).0, 50_000));
    Ok(())
}

fn own_types_and_empty_views_travel(world: &World, space: &AnySpace) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Particle {
        mass: f64,
        alive: bool,
    }
    let of = |rank| [Particle { mass: rank as f64, alive: true }];
    let mut to = View::<Particle, 0>::zeros(space, "to", [])?;
    shift(world, &mut to, &View::from_shape(space, "from", [], &of(world.rank()))?)?;
    assert_eq!(to.to_vec()?, of(neighbours(world).0));
    let empty = || View::<f64, 2>::zeros(space, "empty", [0, 3]);
    shift(world, &mut *empty()?, &*empty()?)
}

fn messages_keep_their_order_within_a_tag(world: &World, space: &AnySpace) -> Result<()> {
    let (left, right) = neighbours(world);
    let len = |k: usize| if k.is_multiple_of(3) { 9000 + k } else { k };
    let make = |value: fn(usize) -> usize| {
        (0..12).map(|k| View::from_slice(space, "v", &vec![value(k); len(k)])).collect::<Result<Vec<_>>>()
    };
    let (sent, mut received) = (make(|k| k)?, make(|_| 99)?);
    world.scope(|messages| {
        let (even, odd): (Vec<_>, Vec<_>) = received.iter_mut().enumerate().partition(|(k, _)| k % 2 == 0);
        odd.into_iter().chain(even).try_for_each(|(k, view)| messages.receive(view, left, k % 2))?;
        sent.iter().enumerate().try_for_each(|(k, view)| messages.send(view, right, k % 2))
    })?;
    for (received, sent) in received.iter().zip(&sent) {
        assert_eq!(received.to_vec()?, sent.to_vec()?);
    }
    Ok(())
}

fn a_blocking_call_serves_the_enclosing_scope(world: &World, space: &AnySpace) -> Result<()> {
    let (left, right) = neighbours(world);
    let from = View::from_slice(space, "from", &numbers(world.rank(), 100_000))?;
    let mut to = View::<u32, 1>::zeros(space, "to", [100_000])?;
    world.scope(|messages| {
        messages.receive(&mut to, left, 32767)?;
        if world.rank() > 0 {
            world.send(&from, right, 32767)?;
        }
        // The last rank reaches this barrier only if rank 0 takes its message while it waits here.
        world.barrier().and_then(|()| if world.rank() == 0 { world.send(&from, right, 32767) } else { Ok(()) })
    })?;
    assert_eq!(to.to_vec()?, numbers(left, 100_000));
    Ok(())
}

fn a_mismatch_is_an_error_that_changes_nothing(world: &World, space: &AnySpace) -> Result<()> {
    let mut to = View::from_shape(space, "to", [2, 3], &[5u32; 6])?;
    for extents in [[2, 2], [3, 2], [0, 3], [500, 300]] {
        let result = shift(world, &mut to, &View::<u32, 2>::zeros(space, "from", extents)?);
        assert_refused(result, &[&format!("cannot receive {extents:?} of u32 from rank"), "\"to\" [2, 3] of u32"]);
    }
    assert_refused(shift(world, &mut to, &View::<f32, 2>::zeros(space, "from", [2, 3])?), &["[2, 3] of f32"]);
    assert_refused(shift(world, &mut to, &View::<u32, 1>::zeros(space, "from", [6])?), &["[6] of u32"]);
    assert_eq!(to.to_vec()?, [5; 6]);
    shift(world, &mut to, &View::from_shape(space, "from", [2, 3], &[8u32; 6])?)?;
    assert_eq!(to.to_vec()?, [8; 6]);
    Ok(())
}

fn bad_addresses_are_errors(world: &World, space: &AnySpace) -> Result<()> {
    let mut view = View::<u8, 1>::zeros(space, "v", [1])?;
    assert_refused(world.send(&view, world.size(), 0), &["cannot send \"v\" to rank", "choose a rank from 0 to"]);
    assert_refused(world.receive(&mut view, 1 << 32, 0), &["cannot receive \"v\" from rank 4294967296"]);
    assert_refused(world.send(&view, 0, 32768), &["tag 32768", "0 to 32767"]);
    assert_refused(space.record("graph", || world.send(&view, 0, 0)).map(drop), &["send \"v\" to rank 0"]);
    Ok(())
}
