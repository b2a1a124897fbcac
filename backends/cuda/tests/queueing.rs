//! What a GPU adds to the conformance suite: its launches are queued, so a fault arrives late and may concern others.

extern crate granum_core as granum;

use granum::prelude::*;
use granum::{ErrorKind, OwnedView, Result, View};
use granum_conformance::{Case, child};
use granum_cuda::Cuda;

type Line = View<u64, 1, Cuda>;

fn main() -> Result<()> {
    if let Some(role) = child::role() {
        let space = Cuda::new(0)?;
        spoil_a_temporary(&space)?;
        return if role == "wait" { space.fence() } else { Ok(()) };
    }
    macro_rules! cases {
        ($($name:ident),* $(,)?) => { vec![$((stringify!($name), $name)),*] };
    }
    let cases: Vec<Case<Cuda>> = cases![
        a_fault_surfaces_at_the_next_wait_and_skips_what_was_queued,
        a_skipped_transposition_leaves_its_destination,
        initialisation_is_not_skipped,
        a_fault_survives_a_long_queue,
        a_fault_names_a_view_that_is_gone,
        a_thread_that_reads_a_spoiled_view_is_told,
        a_thread_whose_launch_was_skipped_is_told,
        a_clone_of_a_spoiled_view_is_spoiled,
        the_fault_of_a_finished_thread_reaches_a_fence,
        instances_share_views_and_hear_of_their_faults,
        a_host_view_is_refused,
        a_dropped_space_tells_of_an_unseen_fault,
        the_hardware_trap_still_names_the_fault,
    ];
    granum_conformance::main(granum_conformance::trials_of("cuda", || Cuda::new(0), cases))
}

const START: [u64; 4] = [1, 2, 3, 4];

fn line(space: &Cuda) -> Result<OwnedView<u64, 1, Cuda>> {
    Line::from_slice(space, "line", &START)
}

/// Queues a launch that writes `view` and faults.
fn spoil(space: &Cuda, view: &mut Line) -> Result<()> {
    space.parallel_for("spoil", 0..view.len() + 1, kernel!(|i| view[i] = 666))
}

fn spoil_a_temporary(space: &Cuda) -> Result<()> {
    let mut view = line(space)?;
    spoil(space, &mut view)
}

fn increment(space: &Cuda, view: &mut Line) -> Result<()> {
    space.parallel_for("increment", 0..view.len(), kernel!(|i| view[i] += 1))
}

fn sum(space: &Cuda, view: &Line) -> Result<u64> {
    space.parallel_reduce("sum", 0..view.len(), Sum, kernel!(|i| view[i]))
}

#[track_caller]
fn assert_spoiled<T>(result: Result<T>) {
    let Err(error) = result else { panic!("the fault was not reported") };
    let fault = error.fault().unwrap_or_else(|| panic!("not a fault: {error}"));
    assert_eq!(fault.kernel, "spoil");
    assert_eq!(fault.cause.to_string(), r#"index [4] is outside view "line" with extents [4]"#);
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().expect("the thread does not panic"))
}

fn a_fault_surfaces_at_the_next_wait_and_skips_what_was_queued(space: &Cuda) -> Result<()> {
    let [mut bad, mut before, mut after, mut checkpoint] = [line(space)?, line(space)?, line(space)?, line(space)?];
    increment(space, &mut before)?;
    spoil(space, &mut bad)?;
    increment(space, &mut after)?;
    deep_copy(&mut checkpoint, &bad)?;
    assert_spoiled(space.fence());
    assert_eq!([before.to_vec()?, after.to_vec()?, checkpoint.to_vec()?], [[2, 3, 4, 5], START, START]);
    increment(space, &mut after)?;
    assert_eq!(sum(space, &after)?, 14);
    Ok(())
}

fn a_skipped_transposition_leaves_its_destination(space: &Cuda) -> Result<()> {
    let from = View::<u64, 2, Cuda>::from_shape(space, "from", [64, 64], &[1; 4096])?;
    let mut to = View::<u64, 2, Cuda>::with_layout(space, "to", [64, 64], Layout::ColumnMajor)?;
    spoil_a_temporary(space)?;
    deep_copy(&mut to, &from)?;
    assert_spoiled(space.fence());
    assert_eq!(to.to_vec()?, [0; 4096]);
    Ok(())
}

fn initialisation_is_not_skipped(space: &Cuda) -> Result<()> {
    let (mut resized, mut guarded) = (line(space)?, line(space)?);
    let mut guard = guarded.write()?;
    guard[0] = 9;
    spoil_a_temporary(space)?;
    drop(guard);
    let (zeros, filled, clone) = (Line::zeros(space, "zeros", [4])?, line(space)?, resized.try_clone()?);
    resized.resize([5])?;
    assert_spoiled(space.fence());
    assert_eq!([zeros.to_vec()?, filled.to_vec()?, clone.to_vec()?], [[0; 4], START, START]);
    assert_eq!((resized.to_vec()?, guarded.to_vec()?), (vec![1, 2, 3, 4, 0], vec![9, 2, 3, 4]));
    Ok(())
}

/// The backend forgets old launches as it goes, but not one that faulted.
fn a_fault_survives_a_long_queue(space: &Cuda) -> Result<()> {
    let (mut bad, mut counter) = (line(space)?, line(space)?);
    (0..5000).try_for_each(|_| increment(space, &mut counter))?;
    spoil(space, &mut bad)?;
    assert_spoiled((0..10_000).try_for_each(|_| increment(space, &mut counter)).and_then(|()| space.fence()));
    assert_eq!(counter.to_vec()?, START.map(|start| start + 5000));
    Ok(())
}

fn a_fault_names_a_view_that_is_gone(space: &Cuda) -> Result<()> {
    spoil_a_temporary(space)?;
    let mut successor = Line::zeros(space, "successor", [4])?;
    increment(space, &mut successor)?;
    assert_spoiled(space.fence());
    assert_eq!(successor.to_vec()?, [0; 4]);
    Ok(())
}

fn a_thread_that_reads_a_spoiled_view_is_told(space: &Cuda) -> Result<()> {
    let [mut bad, mut skipped, intact] = [line(space)?, line(space)?, line(space)?];
    spoil(space, &mut bad)?;
    increment(space, &mut skipped)?;
    assert_eq!(on_another_thread(|| intact.to_vec())?, START);
    assert_spoiled(on_another_thread(|| bad.to_vec()));
    assert_spoiled(space.fence());
    assert_spoiled(on_another_thread(|| skipped.to_vec()));
    assert_spoiled(on_another_thread(|| sum(space, &bad)));
    bad.copy_from_slice(&START)?;
    assert_eq!(on_another_thread(|| sum(space, &bad))?, 10);
    Ok(())
}

fn a_thread_whose_launch_was_skipped_is_told(space: &Cuda) -> Result<()> {
    let (mut bad, mut own) = (line(space)?, line(space)?);
    spoil(space, &mut bad)?;
    on_another_thread(|| {
        increment(space, &mut own)?;
        assert_spoiled(space.fence());
        assert_eq!(sum(space, &own)?, 10);
        Result::<()>::Ok(())
    })?;
    assert_spoiled(space.fence());
    Ok(())
}

fn a_clone_of_a_spoiled_view_is_spoiled(space: &Cuda) -> Result<()> {
    let mut bad = line(space)?;
    spoil(space, &mut bad)?;
    let early = bad.try_clone()?;
    assert_spoiled(space.fence());
    for clone in [early, bad.try_clone()?] {
        assert_spoiled(on_another_thread(|| clone.to_vec()));
    }
    Ok(())
}

fn the_fault_of_a_finished_thread_reaches_a_fence(space: &Cuda) -> Result<()> {
    on_another_thread(|| spoil_a_temporary(space))?;
    assert_spoiled(space.fence());
    Ok(())
}

fn instances_share_views_and_hear_of_their_faults(space: &Cuda) -> Result<()> {
    let (second, mut view) = (Cuda::new(0)?, line(space)?);
    for _ in 0..50 {
        increment(space, &mut view)?;
        increment(&second, &mut view)?;
    }
    let mut copy = line(&second)?;
    deep_copy(&mut copy, &view)?;
    spoil(space, &mut view)?;
    assert_eq!(sum(&second, &copy)?, 410);
    assert_spoiled(sum(&second, &view));
    Ok(())
}

fn a_host_view_is_refused(space: &Cuda) -> Result<()> {
    let host = Line::from_slice(&Host, "stranger", &START)?;
    let error = space.parallel_reduce("sum", 0..4, Sum, kernel!(|i| host[i])).expect_err("the view is out of reach");
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains(r#"view "stranger" lives on host"#), "{error}");
    Ok(())
}

fn a_dropped_space_tells_of_an_unseen_fault(_: &Cuda) -> Result<()> {
    let unseen = child::run("drop", &[]);
    unseen.succeeded();
    assert!(unseen.stderr.contains(r#"dropped with a fault that nobody had seen: kernel "spoil""#), "{unseen:?}");
    let seen = child::run("wait", &[]);
    seen.refused(&[r#"kernel "spoil" failed"#]);
    assert!(!seen.stderr.contains("dropped"), "{seen:?}");
    Ok(())
}

fn the_hardware_trap_still_names_the_fault(_: &Cuda) -> Result<()> {
    child::run("wait", &[("GRANUM_ABORT", " Trap ")]).refused(&[r#"kernel "spoil" failed"#, "the CUDA driver failed"]);
    child::run("wait", &[("GRANUM_ABORT", "halt")]).refused(&["GRANUM_ABORT", "exit or trap"]);
    Ok(())
}
