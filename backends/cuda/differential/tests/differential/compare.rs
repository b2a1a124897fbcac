//! Runs the three forms of a program on the same inputs.

use std::cell::Cell;
use std::fmt::Debug;
use std::panic;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use granum::prelude::*;
use granum::{Cause, Error, ErrorKind, Fault, Result, View};

use crate::inputs::Inputs;
use crate::program::{AnyDevice, Forms, LABEL};
use crate::support::Outputs;

const INPUTS: usize = 256;
/// How many of a kernel's distinct faults the device repeats, each in a launch of its own.
const FAULTS: usize = 6;

static KERNELS_COMPARED: AtomicUsize = AtomicUsize::new(0);
static RESULTS_COMPARED: AtomicUsize = AtomicUsize::new(0);
static FAULTS_COMPARED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static PANIC_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn silence_expected_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !PANIC_EXPECTED.get() {
            report(panic);
        }
    }));
}

pub(crate) fn tally() -> String {
    let [kernels, results, faults] = [&KERNELS_COMPARED, &RESULTS_COMPARED, &FAULTS_COMPARED].map(|n| n.load(Relaxed));
    format!("{kernels} kernels compared with no difference, on {results} results and {faults} faults")
}

/// The outputs of plain Rust, or the message of its panic.
fn plain(forms: &Forms, input: &Inputs) -> Result<Outputs, String> {
    PANIC_EXPECTED.set(true);
    let result = panic::catch_unwind(|| (forms.plain)(input));
    PANIC_EXPECTED.set(false);
    result.map_err(|payload| match payload.downcast_ref::<&str>() {
        Some(message) => (*message).to_owned(),
        None => payload.downcast_ref::<String>().cloned().unwrap_or_default(),
    })
}

fn host(forms: &Forms, input: &Inputs) -> Result<Outputs, Fault> {
    let outputs = OnceLock::new();
    match Host.host_for(LABEL, 0..1, (), |_, ()| _ = outputs.set((forms.host)(input))) {
        Ok(()) => Ok(outputs.into_inner().expect("the iteration has run")),
        Err(error) => Err(error.fault().expect("only a fault ends this launch").clone()),
    }
}

/// Whether Rust panicked for the reason that a fault gives.
fn explains(cause: &Cause, message: &str) -> bool {
    match cause {
        Cause::Overflow(_) => message.contains("overflow"),
        Cause::DivisionByZero => message.contains("zero"),
        Cause::OutsideArray { index, len } => message.contains(&format!("the len is {len} but the index is {index}")),
        Cause::Panic(text) => {
            text == message
                || ["overflow", "min > max"].iter().any(|words| text.contains(words) && message.contains(words))
        }
        _ => false,
    }
}

pub(crate) fn compare(space: &AnyDevice, forms: &Forms) -> Result<()> {
    let differs = |input: &dyn Debug, host: &dyn Debug, name: &str, other: &dyn Debug| {
        let report = format_args!("{}\nx = {input:?}\nhost: {host:x?}\n{name}: {other:x?}", forms.source);
        Err(Error::new(ErrorKind::Backend, report))
    };
    let mut random = Rng::with_seed(forms.source.len() as u64);
    let (mut results, mut faults) = (Vec::new(), Vec::new());
    for input in (0..INPUTS).map(|_| Inputs::new(&mut random)) {
        match (host(forms, &input), plain(forms, &input)) {
            (Ok(host), Ok(plain)) if host == plain => results.push((input, host)),
            (Err(fault), Err(message)) if explains(&fault.cause, &message) => {
                if faults.len() < FAULTS && faults.iter().all(|(_, seen)| *seen != fault) {
                    faults.push((input, fault));
                }
            }
            (host, plain) => return differs(&input, &host, "plain Rust", &plain),
        }
    }

    let inputs = Vec::from_iter(results.iter().map(|result| result.0).chain(faults.iter().map(|fault| fault.0)));
    let inputs = View::<Inputs, 1, AnyDevice>::from_slice(space, "inputs", &inputs)?;
    let mut outputs = View::<Outputs, 1, AnyDevice>::zeros(space, "outputs", [inputs.len()])?;
    let mut launch = |range| (forms.launch)(space, range, &inputs, &mut outputs).and_then(|()| space.fence());
    for (k, (input, fault)) in (results.len()..).zip(&faults) {
        let device = launch(k..k + 1);
        if device != Err(fault.clone().into()) {
            return differs(input, fault, space.name(), &device);
        }
    }
    if let Err(error) = launch(0..results.len()) {
        let culprit = (0..results.len()).find(|&k| launch(k..k + 1).is_err()).map(|k| results[k].0);
        return differs(&culprit, &"no fault", space.name(), &error);
    }
    for ((input, host), device) in results.iter().zip(outputs.to_vec()?) {
        if *host != device {
            return differs(input, host, space.name(), &device);
        }
    }
    KERNELS_COMPARED.fetch_add(1, Relaxed);
    RESULTS_COMPARED.fetch_add(results.len(), Relaxed);
    FAULTS_COMPARED.fetch_add(faults.len(), Relaxed);
    Ok(())
}
