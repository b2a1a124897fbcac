//! Hands a kernel to the host loops or to a device.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use crate::backend::{AfterFault, Backend, Capture, Launch, Reduce};
use crate::domain::Bounds;
use crate::error::invalid;
use crate::kernel::{Reach, Run};
use crate::lang::describe::Describe;
use crate::{Body, Coordinates, DeviceType, Element, Kernel, Reduction, Result, Space, host, reduce};

/// The most bytes that a kernel's captures and outputs may take, with all that they refer to. CUDA allows 4 KiB of
/// parameters, of which the launch itself needs some.
pub(crate) const MAX_CAPTURED: usize = 3584;

/// The largest partial result of a reduction, in bytes.
const MAX_PARTIAL: usize = 1024;

/// The part of a launch in which every provable access is in range, as its first index and the end of each axis.
#[inline(always)]
pub(crate) fn safe_box<I: Coordinates, B: Run<I>>(label: &str, bounds: &Bounds<I>, body: &B) -> Result<(I, I)> {
    const {
        let size = size_of::<B::Captures>() + B::Captures::INDIRECT + size_of::<B::Outputs>() + B::Outputs::INDIRECT;
        assert!(
            size <= MAX_CAPTURED,
            "this kernel captures more than 3.5 KiB: put its large arrays in views or constants"
        );
    }
    let (mut start, mut end) = (bounds.start, bounds.end);
    let launch = (bounds.start.as_slice(), bounds.end.as_slice());
    let mut reach = Reach { launch, start: start.as_mut_slice(), end: end.as_mut_slice(), refusal: None };
    body.narrow(&mut reach);
    match reach.refusal {
        None => Ok((start, end)),
        Some(refusal) => Err(invalid!("cannot launch {label:?}: {refusal}")),
    }
}

#[inline]
pub(crate) fn for_each<S: Space, I: Coordinates, B: Body<I, Output = ()>>(
    backend: &Backend,
    label: &str,
    corners: (I, I),
    kernel: &Kernel<I, B>,
    after_fault: AfterFault,
) -> Result<()> {
    let bounds = Bounds::new(label, corners)?;
    match backend {
        Backend::Host(executor) if const { S::HOST } => host::for_each(&**executor, label, &bounds, &kernel.body),
        Backend::Device(device) if const { S::DEVICE } => {
            // SAFETY: the library builds this launch.
            on_device(label, &bounds, kernel, after_fault, None, &|launch| unsafe { device.launch(launch) })
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

#[inline]
pub(crate) fn reduce<S: Space, I: Coordinates, T: Element, R: Reduction<T>, B: Body<I, Output = T>>(
    backend: &Backend,
    label: &str,
    corners: (I, I),
    reducer: &R,
    kernel: &Kernel<I, B>,
) -> Result<R::Output<I>> {
    const { assert!(size_of::<R::Partial>() <= MAX_PARTIAL, "a reduction's value may take at most 1 KiB") };
    let bounds = Bounds::new(label, corners)?;
    let partial = match backend {
        Backend::Host(executor) if const { S::HOST } => {
            host::reduce(&**executor, label, &bounds, reducer, &kernel.body)?
        }
        Backend::Device(device) if const { S::DEVICE } && bounds.len == 0 => {
            device.fence().map(|()| reducer.identity())?
        }
        Backend::Device(device) if const { S::DEVICE } => {
            let mut result = MaybeUninit::<R::Partial>::uninit();
            let (identity, lift, combine) = reduce::descriptions::<T, R>();
            let (ordered, layout) = (R::ORDERED, Layout::new::<R::Partial>());
            let reduce = Reduce { identity, lift, combine, ordered, result: result.as_mut_ptr().cast(), layout };
            let reduction = Some((reduce, Capture::new(reducer, false)));
            // SAFETY: the library builds this launch, and a device that succeeds has stored the result.
            unsafe {
                on_device(label, &bounds, kernel, AfterFault::Skip, reduction, &|launch| device.launch(launch))?;
                result.assume_init()
            }
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    };
    Ok(reducer.finish(partial, &bounds))
}

pub(crate) fn on_device<I: Coordinates, B: Body<I>>(
    label: &str,
    bounds: &Bounds<I>,
    kernel: &Kernel<I, B>,
    after_fault: AfterFault,
    reduction: Option<(Reduce, Capture<'_>)>,
    launch: &dyn Fn(&Launch<'_>) -> Result<()>,
) -> Result<()> {
    if bounds.len == 0 {
        return Ok(());
    }
    let reducer = reduction.map_or(Capture::new(&(), false), |(_, reducer)| reducer);
    launch(&Launch {
        label,
        start: bounds.start.as_slice(),
        end: bounds.end.as_slice(),
        body: B::Description::describe,
        captures: &[Capture::new(kernel.body.captures(), false), Capture::new(kernel.body.outputs(), true), reducer],
        proved: safe_box(label, bounds, &kernel.body)? == (bounds.start, bounds.end),
        fused: kernel.fused,
        after_fault,
        reduction: reduction.map(|(reduce, _)| reduce),
    })
}
