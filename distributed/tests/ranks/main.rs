//! Each test starts this executable on several ranks, in a role.

mod collectives;
mod failures;
mod halo;
mod messages;
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Debug;
use std::process::Command;

use granum::{AnySpace, ErrorKind, Result};
use granum_conformance::child::{self, Ended};
use granum_conformance::trial;
use granum_distributed::World;

type Case = (&'static str, fn(&World, &AnySpace) -> Result<()>);

/// Lists functions with their names.
#[macro_export]
macro_rules! cases {
    ($($name:ident),* $(,)?) => { pub(crate) const CASES: &[$crate::Case] = &[$((stringify!($name), $name)),*]; };
}

/// A job is slow to start, so one runs all of these.
const CASES: [&[Case]; 3] = [messages::CASES, collectives::CASES, halo::CASES];

fn main() {
    if let Some(role) = child::role() {
        return granum_distributed::run(|world| match &*role {
            "cases" => all_cases(world),
            failure => failures::fail(world, &world.space()?, failure),
        });
    }
    let mut trials = Vec::new();
    for (backend, skipped) in support::backends() {
        trials.extend((1..=4).map(|ranks| {
            trial(backend, &format!("all_cases_hold_on_{ranks}_ranks"), skipped, move || {
                let ended = Ended::of(&mut job(ranks, backend, "cases"));
                let passed = ended.succeeded().lines().filter(|line| line.starts_with("passed ")).count();
                assert_eq!(passed, CASES.concat().len(), "{ended:?}");
                Ok(())
            })
        }));
        trials.extend(failures::FAILURES.iter().map(|&(role, words)| {
            trial(backend, &format!("the_job_ends_with_{role}"), skipped, move || {
                Ended::of(&mut job(3, backend, role)).refused(words);
                Ok(())
            })
        }));
    }
    trials.push(trial("settings", "an_unknown_value_is_refused", false, || {
        Ended::of(job(1, "serial", "cases").env("GRANUM_MPI_CUDA_AWARE", " Maybe ")).refused(&["=maybe", "0 or 1"]);
        Ok(())
    }));
    granum_conformance::main(trials);
}

fn job(ranks: usize, backend: &str, role: &str) -> Command {
    let child = child::command(role, &[]);
    let mut command = support::mpirun(ranks, backend, child.get_program().as_ref());
    command.args(child.get_args());
    command
}

fn all_cases(world: &World) -> Result<()> {
    let space = world.space()?;
    assert_eq!(world.local_rank(), world.rank());
    for (name, case) in CASES.concat() {
        case(world, &space)?;
        world.barrier()?;
        if world.rank() == 0 {
            println!("passed {name}");
        }
    }
    Ok(())
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "expected {words:?} in: {error}");
}
