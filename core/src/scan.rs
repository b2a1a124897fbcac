//! Scans and compactions: launches in which each iteration's place or result depends on all before it.

use std::alloc::Layout;
use std::ops::Range;

use crate::backend::{Backend, Capture, Reduce, refuse_while_recording};
use crate::domain::Bounds;
use crate::error::invalid;
use crate::lang::describe::{Slot, description_of};
use crate::profile::{self, Kind, Span};
use crate::{
    Body, Element, Function, Kernel, Reduction, Result, Scan, Space, SubViewMut, Sum, View, device, host, launch,
};

/// How many items make a run, runs a group, and groups a tile, in the order of [`Prefixes`].
pub const RADIX: usize = 16;

/// What a scan or a compaction adds to a [`Reduce`](crate::backend::Reduce). Its launch has one axis.
///
/// A scan has an order of its own. [`RADIX`] items make a run, as many runs a group, and as many groups a tile. The
/// total of each is the fold of its parts from the left, which starts from the identity. The result for an item is
/// `t + (g + (r + l))`, where `+` combines and each term is such a fold: `t` of the earlier tiles, `g` of the earlier
/// groups in its tile, `r` of the earlier runs in its group, and `l` of its run up to the item. The total of the
/// launch is the fold of all tiles.
#[derive(Clone, Copy)]
pub struct Prefixes {
    /// The kind of scan, or `None` for a compaction. There the kernel returns an `Option`, and the total is the number
    /// of values. `lift` takes the option and a `&mut` for its value, and says whether it had one.
    pub kind: Option<Scan>,
    /// The device address of the output's first element. The output is among the captures, and the kernel may read the
    /// element at its own index, so no element is written before that iteration has run.
    pub output: *mut u8,
    /// The distance between the output's elements, in elements.
    pub stride: isize,
    /// The number of the output's elements: one for each iteration of a scan. A compaction drops what does not fit.
    pub len: usize,
    /// The size and alignment of an element, which takes from one byte to 1 KiB.
    pub element: Layout,
}

impl Prefixes {
    fn of<T: Element, S: Space>(kind: Option<Scan>, view: &View<T, 1, S>) -> Self {
        const { assert!(matches!(size_of::<T>(), 1..=1024), "a scan or a compaction takes values of 1 to 1024 bytes") };
        let (output, [stride]) = (view.header.data.cast(), view.strides());
        Self { kind, output, stride, len: view.len(), element: Layout::new::<T>() }
    }
}

#[device]
impl Sum {
    /// The `lift` of a compaction.
    fn keep<T: Element>(&self, item: Option<T>, slot: &mut T) -> bool {
        if let Some(value) = item {
            *slot = value;
        }
        item.is_some()
    }
}

fn begin(backend: &Backend, label: &str, range: &Range<usize>) -> Result<(Bounds<usize>, Span)> {
    refuse_while_recording(|| format!("bring the total of {label:?} to the host"))?;
    let bounds = Bounds::of(label, range)?;
    Ok((bounds, profile::begin(Kind::Scan, label, backend, bounds.len)?))
}

pub(crate) fn scan<S: Space, T: Element, R: Reduction<T>, B: Body<usize, Output = T>>(
    space: &S,
    label: &str,
    range: Range<usize>,
    reducer: &R,
    kind: Scan,
    output: &mut View<R::Partial, 1, impl Space>,
    kernel: &Kernel<usize, B>,
) -> Result<R::Output<usize>> {
    let (bounds, _span) = begin(space.backend(), label, &range)?;
    if bounds.len > 0 && range.end > output.len() {
        let (end, view, len) = (range.end, output.label(), output.len());
        return Err(invalid!("cannot launch {label:?}: the range ends at {end}, but view {view:?} has {len} elements"));
    }
    let output = &mut *output.subview_mut(if bounds.len > 0 { range } else { 0..0 })?;
    let prefixes = Prefixes::of(Some(kind), output);
    let total = match space.backend() {
        Backend::Host(executor) if const { S::HOST } => {
            host::scan(&**executor, label, &bounds, reducer, kind, output, &kernel.body)?
        }
        Backend::Device(device) if const { S::DEVICE } => {
            let view = output.as_view();
            let amend = |reduce| Reduce { prefixes: Some(prefixes), ..reduce };
            launch::reduce_on_device(&**device, label, &bounds, reducer, kernel, Capture::new(&view, true), amend)?
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    };
    Ok(reducer.finish(total, &bounds))
}

pub(crate) fn scan_in_place<S: Space, Q: Space, T: Element, R: Reduction<T, Partial = T>>(
    space: &S,
    label: &str,
    reducer: &R,
    kind: Scan,
    view: &mut View<T, 1, Q>,
) -> Result<R::Output<usize>> {
    // SAFETY: an iteration reads only its own element, which a scan writes afterwards.
    let mut output = unsafe { SubViewMut::<T, 1, Q>::new(view.header) };
    let (range, items) = (0..view.len(), view.elements());
    scan(space, label, range, reducer, kind, &mut output, &crate::kernel!(item = items, |_: usize| *item))
}

pub(crate) fn compact<S: Space, T: Element, B: Body<usize, Output = Option<T>>>(
    space: &S,
    label: &str,
    range: Range<usize>,
    output: &mut View<T, 1, impl Space>,
    kernel: &Kernel<usize, B>,
) -> Result<usize> {
    let (bounds, _span) = begin(space.backend(), label, &range)?;
    let prefixes = Prefixes::of(None, output);
    let count = match space.backend() {
        Backend::Host(executor) if const { S::HOST } => {
            host::compact(&**executor, label, &bounds, output, &kernel.body)?
        }
        Backend::Device(device) if const { S::DEVICE } => {
            let keep = description_of(|| {
                Sum::keep_marked_as_device::<T>(Slot::NEW.value(), Slot::NEW.value(), Slot::NEW.value())
            });
            let view = output.as_view();
            let amend = |reduce| Reduce { prefixes: Some(prefixes), lift: keep, ..reduce };
            launch::reduce_on_device::<_, usize, _, _>(
                &**device,
                label,
                &bounds,
                &Sum,
                kernel,
                Capture::new(&view, true),
                amend,
            )?
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    };
    if count > output.len() {
        let (view, len) = (output.label(), output.len());
        return Err(invalid!("{label:?} keeps {count} values, but view {view:?} has only {len} elements"));
    }
    Ok(count)
}

pub(crate) fn compact_in_place<S: Space, Q: Space, T: Element>(
    space: &S,
    label: &str,
    range: Range<usize>,
    view: &mut View<T, 1, Q>,
    keep: &Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    // SAFETY: an iteration reads only its own element, which a compaction writes only afterwards.
    let mut output = unsafe { SubViewMut::<T, 1, Q>::new(view.header) };
    let kernel = crate::kernel!(item = view.elements(), |_: usize| {
        let value = *item;
        if keep.call(value) { Some(value) } else { None }
    });
    compact(space, label, range, &mut output, &kernel)
}
