//! Hands a kernel to the host loops or to a device.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use crate::backend::{AfterFault, Backend, Capture, Device, Executor, Launch, Reduce, Team};
use crate::domain::Bounds;
use crate::error::invalid;
use crate::graph::{Receiver, Recording, is_recording, unrecorded};
use crate::kernel::Run;
use crate::lang::describe::Describe;
use crate::profile::{self, Kind};
use crate::reach::{Dense, OwnRows, Reach};
use crate::team::Demand;
use crate::{
    Body, Coordinates, DeviceType, Element, Kernel, OwnedView, Reduction, Result, Space, SubViewMut, View, host,
    kernel, reduce,
};

/// The most bytes that a kernel's captures and outputs may take, with all that they refer to. CUDA allows 4 KiB of
/// parameters, of which the launch itself needs some.
pub(crate) const MAX_CAPTURED: usize = 3584;

/// The largest partial result of a reduction, in bytes.
const MAX_PARTIAL: usize = 1024;

/// What is known of a launch that may run.
pub(crate) struct Admission<I> {
    /// The part in which every provable access is in range, as its first index and the end of each axis.
    pub(crate) safe: (I, I),
    demand: Demand,
    pub(crate) dense: Dense,
    /// Whether the kernel meets memory in a better order if its first axis runs fastest.
    pub(crate) prefers_first_axis: bool,
}

/// Checks a launch against its outputs, where a team may have `max_scratch` bytes, and lists its own `rows`.
#[inline(always)]
pub(crate) fn admit<I: Coordinates, B: Run<I>>(
    label: &str,
    bounds: &Bounds<I>,
    body: &B,
    max_scratch: usize,
    rows: Option<&mut OwnRows>,
) -> Result<Admission<I>> {
    const {
        let size = size_of::<B::Captures>() + B::Captures::INDIRECT + size_of::<B::Outputs>() + B::Outputs::INDIRECT;
        assert!(
            size <= MAX_CAPTURED,
            "this kernel captures more than 3.5 KiB: put its large arrays in views or constants"
        );
    }
    let (mut start, mut end) = (bounds.start, bounds.end);
    let launch = (bounds.start.as_slice(), bounds.end.as_slice());
    let (refusal, demand, dense, lean) = Default::default();
    let mut reach =
        Reach { launch, start: start.as_mut_slice(), end: end.as_mut_slice(), refusal, demand, dense, lean, rows };
    body.narrow(&mut reach);
    let Reach { refusal, demand, dense, lean, .. } = reach;
    // A flat loop takes every provable access as proved, those of inner loops too.
    let may_flatten = bounds.team.is_none() && (start, end) == (bounds.start, bounds.end);
    match refusal.or_else(|| demand.refusal(bounds.team.is_some(), max_scratch)) {
        None => {
            let dense = if may_flatten { dense } else { Dense::default() };
            Ok(Admission { safe: (start, end), demand, dense, prefers_first_axis: I::RANK > 1 && lean > 0 })
        }
        Some(refusal) => Err(invalid!("cannot launch {label:?}: {refusal}")),
    }
}

/// What takes a kernel's values of type `T` in a launch that nobody waits for. It borrows nothing but a view.
pub(crate) trait Sink<T>: DeviceType {
    fn on_host<I: Coordinates, B: Run<I, Result = T>>(
        &self,
        executor: &dyn Executor,
        label: &str,
        bounds: &Bounds<I>,
        body: &B,
    ) -> Result<()>;
    fn on_device(&self) -> Results<'_>;
}

impl Sink<()> for () {
    #[inline]
    fn on_host<I: Coordinates, B: Run<I, Result = ()>>(
        &self,
        executor: &dyn Executor,
        label: &str,
        bounds: &Bounds<I>,
        body: &B,
    ) -> Result<()> {
        host::for_each(executor, label, bounds, body)
    }

    #[inline]
    fn on_device(&self) -> Results<'_> {
        Results::None
    }
}

/// A reducer, and the view for its result.
impl<T: Element, R: Reduction<T, Partial = T>, S: Space> Sink<T> for (R, SubViewMut<'_, T, 0, S>) {
    fn on_host<I: Coordinates, B: Run<I, Result = T>>(
        &self,
        executor: &dyn Executor,
        label: &str,
        bounds: &Bounds<I>,
        body: &B,
    ) -> Result<()> {
        host::on_host(label, executor, self.1.allocation())?;
        // SAFETY: the view's one element is in host memory, and is borrowed exclusively.
        host::reduce(executor, label, bounds, &self.0, body).map(|total| unsafe { self.1.header.data.write(total) })
    }

    fn on_device(&self) -> Results<'_> {
        let reduce = Reduce { stays: true, ..reduction::<T, R>(self.1.header.data) };
        Results::Reduce(reduce, [Capture::new(&self.0, false), Capture::new(&self.1, true)])
    }
}

/// A view with an element for each team.
impl<T: Element, S: Space> Sink<T> for SubViewMut<'_, T, 1, S> {
    fn on_host<I: Coordinates, B: Run<I, Result = T>>(
        &self,
        _: &dyn Executor,
        _: &str,
        _: &Bounds<I>,
        _: &B,
    ) -> Result<()> {
        unreachable!("the host reduces a league like any range")
    }

    fn on_device(&self) -> Results<'_> {
        Results::Store(self.header.data.cast(), Capture::new(self, true))
    }
}

#[inline]
pub(crate) fn for_each<S: Space, I: Coordinates, B: Body<I, Output = ()>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
) -> Result<()> {
    let _span = profile::begin(Kind::Kernel, label, backend, bounds.len)?;
    run_or_record::<S, I, B, ()>(backend, label, bounds, kernel, ())
}

#[inline]
fn run_or_record<S: Space, I: Coordinates, B: Body<I>, K: Sink<B::Output>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    sink: K,
) -> Result<()> {
    if is_recording() {
        return Recording::with(|recording| recording.launch::<S, I, B, K>(backend, label, bounds, kernel, sink));
    }
    run::<S, I, B, K>(backend, label, bounds, kernel, &sink, None)
}

/// Runs a launch on the host, or shows it to `receiver`, or else queues it on the device.
#[inline]
pub(crate) fn run<S: Space, I: Coordinates, B: Body<I>, K: Sink<B::Output>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    sink: &K,
    receiver: Option<Receiver<'_>>,
) -> Result<()> {
    match backend {
        Backend::Host(executor) if const { S::HOST } => sink.on_host(&**executor, label, bounds, &kernel.body),
        Backend::Device(device) if const { S::DEVICE } => {
            on_device(&**device, label, bounds, kernel, sink.on_device(), receiver)
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

/// A reduction whose result goes to the host.
fn reduction<T: Element, R: Reduction<T>>(result: *mut R::Partial) -> Reduce {
    const { assert!(size_of::<R::Partial>() <= MAX_PARTIAL, "a reduction's value may take at most 1 KiB") };
    let (identity, lift, combine) = reduce::descriptions::<T, R>();
    let (ordered, numbered, layout) = (R::ORDERED, R::NUMBERED, Layout::new::<R::Partial>());
    Reduce { identity, lift, combine, ordered, numbered, result: result.cast(), stays: false, layout, prefixes: None }
}

#[inline]
pub(crate) fn reduce<S: Space, I: Coordinates, T: Element, R: Reduction<T>, B: Body<I, Output = T>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    reducer: &R,
    kernel: &Kernel<I, B>,
) -> Result<R::Partial> {
    match backend {
        Backend::Host(executor) if const { S::HOST } => host::reduce(&**executor, label, bounds, reducer, &kernel.body),
        Backend::Device(device) if const { S::DEVICE } => {
            reduce_on_device(&**device, label, bounds, reducer, kernel, Capture::new(&(), false), |reduce| reduce)
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

/// Waits for a reduction of `T`, which `amend` may turn into a scan or a compaction with an `output`.
#[inline]
pub(crate) fn reduce_on_device<I: Coordinates, T: Element, R: Reduction<T>, B: Body<I>>(
    device: &dyn Device,
    label: &str,
    bounds: &Bounds<I>,
    reducer: &R,
    kernel: &Kernel<I, B>,
    output: Capture<'_>,
    amend: impl FnOnce(Reduce) -> Reduce,
) -> Result<R::Partial> {
    if bounds.len == 0 {
        return device.fence().and_then(|()| host::identity(label, reducer));
    }
    let mut result = MaybeUninit::<R::Partial>::uninit();
    let reduce = amend(reduction::<T, R>(result.as_mut_ptr()));
    on_device(device, label, bounds, kernel, Results::Reduce(reduce, [Capture::new(reducer, false), output]), None)?;
    // SAFETY: a device that succeeds has stored the result.
    Ok(unsafe { result.assume_init() })
}

#[inline]
pub(crate) fn reduce_into<
    S: Space,
    I: Coordinates,
    T: Element,
    R: Reduction<T, Partial = T>,
    B: Body<I, Output = T>,
>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    reducer: R,
    result: &mut View<T, 0, S>,
    kernel: &Kernel<I, B>,
) -> Result<()> {
    if bounds.len == 0 {
        return result.fill(host::identity(label, &reducer)?);
    }
    run_or_record::<S, I, B, _>(backend, label, bounds, kernel, (reducer, result.as_view_mut()))
}

/// On a device, teams store their results, and a plain reduction over their positions takes them from there.
pub(crate) fn team_results<S: Space, I: Coordinates, T: Element, B: Body<I, Output = T>>(
    backend: &Backend,
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
) -> Result<(OwnedView<T, 1, S>, Bounds<usize>)> {
    let mut results = unrecorded(|| OwnedView::dense(backend, label, [bounds.len], [0], false))?;
    run_or_record::<S, I, B, _>(backend, label, bounds, kernel, results.as_view_mut())?;
    Ok((results, Bounds::new(label, (0, bounds.len))?))
}

/// The kernel that returns the elements of a view.
pub(crate) fn reading<T: Element, S: Space>(view: &View<T, 1, S>) -> Kernel<usize, impl Body<usize, Output = T>> {
    kernel!(move |i: usize| view[i])
}

/// What becomes of the values that a kernel returns on a device.
pub(crate) enum Results<'a> {
    None,
    /// They are combined by the first capture. The second is the view for a result that stays on the device.
    Reduce(Reduce, [Capture<'a>; 2]),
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
    receiver: Option<Receiver<'_>>,
) -> Result<()> {
    // SAFETY: the library builds this launch.
    let queue = |launch: &Launch<'_>| unsafe { device.launch(launch) };
    describe(label, bounds, kernel, results, device.max_scratch(), receiver.unwrap_or(&queue))
}

/// Shows `receive` the launch of a kernel, unless that is empty.
pub(crate) fn describe<I: Coordinates, B: Body<I>>(
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    results: Results<'_>,
    max_scratch: usize,
    receive: Receiver<'_>,
) -> Result<()> {
    if bounds.len == 0 {
        return Ok(());
    }
    let mut rows = OwnRows::default();
    let Admission { safe, demand: Demand { bytes: [scratch, large_scratch], .. }, prefers_first_axis, .. } =
        admit(label, bounds, &kernel.body, max_scratch, Some(&mut rows))?;
    let nothing = Capture::new(&(), false);
    let (reduction, stored, [reducer, destination]) = match results {
        Results::None => (None, None, [nothing; 2]),
        Results::Reduce(reduce, captures) => (Some(reduce), None, captures),
        Results::Store(address, view) => (None, Some(address), [nothing, view]),
    };
    let is_unordered = reduction.is_none_or(|reduce| !reduce.ordered && !reduce.numbered) && stored.is_none();
    let order = if is_unordered && prefers_first_axis { bounds.reversed() } else { *bounds };
    receive(&Launch {
        label,
        start: order.start.as_slice(),
        end: order.end.as_slice(),
        reversed: order.reversed,
        column_major: prefers_first_axis && !order.reversed,
        body: B::Description::describe,
        captures: &[
            Capture::new(kernel.body.captures(), false),
            Capture::new(kernel.body.outputs(), true),
            reducer,
            destination,
        ],
        rows: &rows.all[..rows.count],
        proved: safe == (bounds.start, bounds.end),
        fused: kernel.fused,
        after_fault: AfterFault::Skip,
        reduction,
        team: bounds.team.map(|shape| Team { shape, scratch, large_scratch, results: stored }),
    })
}
