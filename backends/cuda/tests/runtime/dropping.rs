//! Spaces, views, threads and processes that end in any order, with work in flight.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use granum::prelude::*;
use granum::{OwnedView, Result};
use granum_conformance::child;
use granum_cuda::Cuda;

use crate::{HEAVY, Line, add, assert_all, keep_busy, length, on_threads, zeros};

cases!(
    memory_is_reused_only_after_its_work,
    a_stranger_thread_drops_everything,
    a_thread_local_works_in_its_destructor,
    a_panic_drops_everything,
    processes_end_with_live_views_and_queued_work,
);

/// A space with work in flight, and views in it. Dropping it does more work, and sends what that found.
struct Busy {
    space: Cuda,
    view: OwnedView<u64, 1, Cuda>,
    stage: OwnedView<u64, 1, Pinned>,
    farewell: Option<Sender<Result<bool>>>,
}

impl Busy {
    fn new(farewell: Option<Sender<Result<bool>>>) -> Result<Self> {
        let space = Cuda::new(0)?;
        let (mut view, stage) = (zeros(&space, HEAVY)?, Line::zeros(&Pinned::new(&space), "stage", [1])?);
        keep_busy(&space, &mut view)?;
        Ok(Self { space, view, stage, farewell })
    }

    fn is_intact(&mut self) -> Result<bool> {
        add(&self.space, &mut self.view, 1)?;
        deep_copy(&mut self.stage, &*self.view.subview(..1)?)?;
        Ok(self.stage[0] == 101 && self.view.to_vec()? == vec![101; HEAVY])
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        if let Some(farewell) = self.farewell.take() {
            farewell.send(self.is_intact()).expect("the test listens");
        }
    }
}

thread_local!(static LOCAL: RefCell<Option<Busy>> = const { RefCell::new(None) });

/// Checks that a [`Busy`] which `end` disposes of on another thread works to the last, and leaves no memory behind.
fn ends_cleanly(space: &Cuda, end: fn(Sender<Result<bool>>)) -> Result<()> {
    space.release_pool()?;
    let (before, (farewell, heard)) = (space.memory_use()?.used, channel());
    drop(thread::spawn(move || end(farewell)).join());
    assert!(heard.recv().expect("the destructor has run")?);
    space.release_pool()?;
    assert_eq!(space.memory_use()?.used, before);
    Ok(())
}

fn memory_is_reused_only_after_its_work(space: &Cuda) -> Result<()> {
    let second = Cuda::new(0)?;
    for successor in [space, &second].repeat(3) {
        let mut dropped = zeros(space, HEAVY)?;
        keep_busy(space, &mut dropped)?;
        drop(dropped);
        let view = zeros(successor, HEAVY)?;
        space.fence()?;
        assert_all(successor, &view, 0)?;
    }
    Ok(())
}

fn a_stranger_thread_drops_everything(space: &Cuda) -> Result<()> {
    ends_cleanly(space, |farewell| {
        for farewell in [None, Some(farewell)] {
            let busy = Busy::new(farewell);
            thread::spawn(move || drop(busy)).join().expect("dropping does not panic");
        }
    })
}

fn a_thread_local_works_in_its_destructor(space: &Cuda) -> Result<()> {
    // The slot exists before the thread first uses the GPU, so it is the last to be destroyed.
    ends_cleanly(space, |farewell| LOCAL.with_borrow_mut(|slot| *slot = Busy::new(Some(farewell)).ok()))
}

fn a_panic_drops_everything(space: &Cuda) -> Result<()> {
    ends_cleanly(space, |farewell| {
        let (_checked, mut guarded) = (Busy::new(Some(farewell)), Busy::new(None).expect("the GPU works"));
        let _guard = guarded.view.write();
        resume_unwind(Box::new(()))
    })
}

/// The ways in which a process ends, with its exit code.
const ENDINGS: [(&str, i32); 8] = [
    ("return", 0),
    ("exit", 3),
    ("forget", 0),
    ("local", 0),
    ("panic", 101),
    ("thread", 3),
    ("working", 0),
    ("fault", 3),
];

pub(crate) fn end(ending: &str) -> Result<()> {
    let mut busy = Busy::new(None)?;
    match ending {
        "return" => {}
        "exit" => std::process::exit(3),
        "forget" => std::mem::forget(busy),
        "local" => LOCAL.set(Some(busy)),
        "panic" => resume_unwind(Box::new(())),
        "thread" => drop(thread::spawn(|| std::process::exit(3)).join()),
        "working" => {
            let (started, heard) = channel();
            for _ in 0..2 {
                let (space, started) = (busy.space.clone(), started.clone());
                // These threads are inside the driver when it shuts down, and end with its error.
                thread::spawn(move || -> Result<()> {
                    loop {
                        let mut view = zeros(&space, HEAVY)?;
                        keep_busy(&space, &mut view)?;
                        view.subview(..HEAVY / 4)?.to_vec()?;
                        let _ = started.send(());
                    }
                });
            }
            drop(started);
            heard.recv().expect("a thread works");
            std::mem::forget(busy);
        }
        "fault" => {
            let view = &mut *busy.view;
            busy.space.parallel_for("spoil", 0..HEAVY + 1, kernel!(|i| view[i] = 666))?;
            std::process::exit(3)
        }
        _ => panic!("there is no ending {ending:?}"),
    }
    Ok(())
}

fn processes_end_with_live_views_and_queued_work(_: &Cuda) -> Result<()> {
    on_threads(ENDINGS.len(), |kind| {
        let (ending, code) = ENDINGS[kind];
        for _ in 0..length(200).div_ceil(ENDINGS.len() as u64) {
            let ended = child::run(ending, &[]);
            assert!(ended.code == Some(code) && ended.stderr.is_empty(), "{ending}: {ended:?}");
        }
        Ok(())
    })
}
