//! Hands a kernel to the host loops or to a device.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use crate::backend::{AfterFault, Backend, Capture, Device, Launch, Reduce, Team};
use crate::domain::Bounds;
use crate::error::invalid;
use crate::kernel::{Reach, Run};
use crate::lang::describe::Describe;
use crate::team::Demand;
use crate::{
    Body, Coordinates, DeviceType, Element, Kernel, OwnedView, Reduction, Result, Space, host, kernel, reduce,
};

/// The most bytes that a kernel's captures and outputs may take, with all that they refer to. CUDA allows 4 KiB of
/// parameters, of which the launch itself needs some.
pub(crate) const MAX_CAPTURED: usize = 3584;

/// The largest partial result of a reduction, in bytes.
const MAX_PARTIAL: usize = 1024;

/// Checks a launch against its outputs, where a team may have `max_scratch` bytes. Gives the part of it in which every
/// provable access is in range, as its first index and the end of each axis, and the scratch that it needs.
#[inline(always)]
pub(crate) fn admit<I: Coordinates, B: Run<I>>(
    label: &str,
    bounds: &Bounds<I>,
    body: &B,
    max_scratch: usize,
) -> Result<((I, I), Demand)> {
    const {
        let size = size_of::<B::Captures>() + B::Captures::INDIRECT + size_of::<B::Outputs>() + B::Outputs::INDIRECT;
        assert!(
            size <= MAX_CAPTURED,
            "this kernel captures more than 3.5 KiB: put its large arrays in views or constants"
        );
    }
    let (mut start, mut end) = (bounds.start, bounds.end);
    let launch = (bounds.start.as_slice(), bounds.end.as_slice());
    let (refusal, demand) = Default::default();
    let mut reach = Reach { launch, start: start.as_mut_slice(), end: end.as_mut_slice(), refusal, demand };
    body.narrow(&mut reach);
    let Reach { refusal, demand, .. } = reach;
    match refusal.or_else(|| demand.refusal(bounds.team.is_some(), max_scratch)) {
        None => Ok(((start, end), demand)),
        Some(refusal) => Err(invalid!("cannot launch {label:?}: {refusal}")),
    }
}

#[inline]
pub(crate) fn for_each<S: Space, I: Coordinates, B: Body<I, Output = ()>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
) -> Result<()> {
    match backend {
        Backend::Host(executor) if const { S::HOST } => host::for_each(&**executor, label, bounds, &kernel.body),
        Backend::Device(device) if const { S::DEVICE } => on_device(&**device, label, bounds, kernel, Results::None),
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

#[inline]
pub(crate) fn reduce<S: Space, I: Coordinates, T: Element, R: Reduction<T>, B: Body<I, Output = T>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    reducer: &R,
    kernel: &Kernel<I, B>,
) -> Result<R::Partial> {
    const { assert!(size_of::<R::Partial>() <= MAX_PARTIAL, "a reduction's value may take at most 1 KiB") };
    match backend {
        Backend::Host(executor) if const { S::HOST } => host::reduce(&**executor, label, bounds, reducer, &kernel.body),
        Backend::Device(device) if const { S::DEVICE } && bounds.len == 0 => {
            device.fence().map(|()| reducer.identity())
        }
        Backend::Device(device) if const { S::DEVICE } => {
            let mut result = MaybeUninit::<R::Partial>::uninit();
            let (identity, lift, combine) = reduce::descriptions::<T, R>();
            let (ordered, layout) = (R::ORDERED, Layout::new::<R::Partial>());
            let reduce = Reduce { identity, lift, combine, ordered, result: result.as_mut_ptr().cast(), layout };
            on_device(&**device, label, bounds, kernel, Results::Reduce(reduce, Capture::new(reducer, false)))?;
            // SAFETY: a device that succeeds has stored the result.
            Ok(unsafe { result.assume_init() })
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

/// On a device, teams store their results, and a plain reduction takes them from there.
pub(crate) fn reduce_teams<S: Space, I: Coordinates, T: Element, R: Reduction<T>, B: Body<I, Output = T>>(
    space: &S,
    label: &str,
    bounds: &Bounds<I>,
    reducer: &R,
    kernel: &Kernel<I, B>,
) -> Result<R::Partial> {
    let backend @ Backend::Device(device) = space.backend() else { unreachable!("the caller has a device") };
    let results = OwnedView::<T, 1, S>::dense(backend, label, [bounds.len], [0], false)?;
    on_device(
        &**device,
        label,
        bounds,
        kernel,
        Results::Store(results.header.data.cast(), Capture::new(&results, true)),
    )?;
    let positions = Bounds::new(label, (0, bounds.len))?;
    reduce::<S, _, _, _, _>(backend, label, &positions, reducer, &kernel!(|i: usize| results[i]))
}

/// What becomes of the values that a kernel returns on a device.
pub(crate) enum Results<'a> {
    None,
    /// They are combined by the captured reducer.
    Reduce(Reduce, Capture<'a>),
    /// Teams store them from this address, in the captured view.
    Store(*mut u8, Capture<'a>),
}

#[inline]
fn on_device<I: Coordinates, B: Body<I>>(
    device: &dyn Device,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    results: Results<'_>,
) -> Result<()> {
    // SAFETY: the library builds this launch.
    describe(label, bounds, kernel, results, device.max_scratch(), &|launch| unsafe { device.launch(launch) })
}

/// Shows `receive` the launch of a kernel, unless that is empty.
pub(crate) fn describe<I: Coordinates, B: Body<I>>(
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    results: Results<'_>,
    max_scratch: usize,
    receive: &dyn Fn(&Launch<'_>) -> Result<()>,
) -> Result<()> {
    if bounds.len == 0 {
        return Ok(());
    }
    let (safe, Demand { bytes: [scratch, large_scratch], .. }) = admit(label, bounds, &kernel.body, max_scratch)?;
    let (reduction, stored, last) = match results {
        Results::None => (None, None, Capture::new(&(), false)),
        Results::Reduce(reduce, reducer) => (Some(reduce), None, reducer),
        Results::Store(address, view) => (None, Some(address), view),
    };
    receive(&Launch {
        label,
        start: bounds.start.as_slice(),
        end: bounds.end.as_slice(),
        body: B::Description::describe,
        captures: &[Capture::new(kernel.body.captures(), false), Capture::new(kernel.body.outputs(), true), last],
        proved: safe == (bounds.start, bounds.end),
        fused: kernel.fused,
        after_fault: AfterFault::Skip,
        reduction,
        team: bounds.team.map(|shape| Team { shape, scratch, large_scratch, results: stored }),
    })
}
