//! Memory that a team has to itself.

use std::cell::{Cell, RefCell};

use granum_macros::library;

use super::group::Group;
use crate::types::{Type, Value};
use crate::{Coordinates, DeviceType, Element, OwnedView, Partition, Result, Space, View, device};

/// The most bytes of [`scratch`] that a team gets on the host.
pub(crate) const HOST_SCRATCH: usize = 1 << 20;
/// The most bytes of [`large_scratch`] that a team gets.
pub const MAX_LARGE_SCRATCH: usize = 1 << 28;
/// Scratch is handed out in units of this many bytes, and aligned to them.
const UNIT: usize = 16;

/// The extents of a scratch view: an array, or [`Fixed`].
#[device]
pub trait ScratchShape<const R: usize>: Element + sealed::Sealed {
    /// The number of indices along each axis.
    fn extents(self) -> [usize; R];
}

mod sealed {
    /// The extents must be the same whenever they are asked for.
    pub trait Sealed {}
    impl<const R: usize> Sealed for [usize; R] {}
    impl<const A: usize, const B: usize, const C: usize> Sealed for super::Fixed<A, B, C> {}
}

/// Up to three extents that are known at compile time, such as `Fixed::<32, 32>`. Checks against them cost nothing in
/// loops of constant length.
#[derive(Clone, Copy, Debug, Element)]
pub struct Fixed<const A: usize, const B: usize = { usize::MAX }, const C: usize = { usize::MAX }>;

macro_rules! shapes {
    ($([$($generic:ident)*] $rank:tt $shape:ty: |$this:pat_param| $extents:expr;)*) => {$(
        #[device]
        impl<$(const $generic: usize),*> ScratchShape<$rank> for $shape {
            fn extents(self) -> [usize; $rank] {
                let $this = self;
                $extents
            }
        }
    )*};
}
shapes! {
    [R] R [usize; R]: |extents| extents;
    [A] 1 Fixed<A>: |_| [A];
    [A B] 2 Fixed<A, B>: |_| [A, B];
    [A B C] 3 Fixed<A, B, C>: |_| [A, B, C];
}

/// As an output of a [`League`](crate::League), gives each team a row-major view of zeros that lasts for its iteration.
/// On a GPU it is shared memory; [`Space::max_scratch`] tells how much there is.
pub fn scratch<T: Element, const R: usize, S: Space, E: ScratchShape<R>>(
    space: &S,
    label: &str,
    extents: E,
) -> Result<Scratch<T, R, S, E, false>> {
    Scratch::new(space, label, extents)
}

/// Like [`scratch`], in a GPU's main memory, and up to [`MAX_LARGE_SCRATCH`] bytes for a team.
pub fn large_scratch<T: Element, const R: usize, S: Space, E: ScratchShape<R>>(
    space: &S,
    label: &str,
    extents: E,
) -> Result<Scratch<T, R, S, E, true>> {
    Scratch::new(space, label, extents)
}

/// What [`scratch`] and [`large_scratch`] give.
#[derive(DeviceType)]
pub struct Scratch<
    T: Element,
    const R: usize,
    S: Space,
    E: ScratchShape<R>,
    const LARGE: bool,
    const PREFERRED: bool = false,
> {
    /// An empty view that gives faults a label. The copy that a team gets is pointed at its memory.
    view: OwnedView<T, R, S>,
    shape: E,
    place: Place,
}

impl<T: Element, const R: usize, S: Space, E: ScratchShape<R>, const LARGE: bool> Scratch<T, R, S, E, LARGE> {
    fn new(space: &S, label: &str, shape: E) -> Result<Self> {
        if align_of::<T>() > UNIT {
            let align = align_of::<T>();
            return Err(crate::error::invalid!(
                "cannot create scratch {label:?}: its elements are aligned to {align} bytes, and the limit is {UNIT}"
            ));
        }
        Ok(Self {
            view: crate::graph::unrecorded(|| View::zeros(space, label, [0; R]))?,
            shape,
            place: Place::default(),
        })
    }

    /// The same in the [preferred layout](crate::Layout::Preferred): column-major on a GPU.
    pub fn preferred(self) -> Scratch<T, R, S, E, LARGE, true> {
        Scratch { view: self.view, shape: self.shape, place: self.place }
    }
}

/// The offset in units and the number of a scratch view among those of its kernel, which the launch sets.
#[derive(Default)]
#[repr(transparent)]
struct Place(Cell<[usize; 2]>);

// SAFETY: a cell has the layout of its contents.
unsafe impl Value for Place {
    const TYPE: &'static Type<'static> = <[usize; 2]>::TYPE;
}
// SAFETY: the cell is set before the launch starts, and a kernel only reads it.
unsafe impl DeviceType for Place {}

#[library]
impl Place {
    #[op(Cast)]
    fn get(&self) -> &[usize; 2] {
        // SAFETY: nothing sets the cell during a launch.
        unsafe { &*self.0.as_ptr() }
    }
}

/// The scratch views of a kernel, as they are counted before its launch.
#[doc(hidden)]
#[derive(Default)]
pub struct Demand {
    /// The bytes of plain and of large scratch for one team.
    pub(crate) bytes: [usize; 2],
    count: usize,
}

impl Demand {
    /// Why a launch cannot have this scratch, if it cannot.
    #[inline]
    pub(crate) fn refusal(&self, has_teams: bool, max_scratch: usize) -> Option<String> {
        match self.bytes {
            _ if self.count == 0 => None,
            _ if !has_teams => Some("only teams have scratch: launch over `League::new(range)`".to_owned()),
            [bytes, _] if bytes > max_scratch => Some(format!(
                "a team needs {bytes} bytes of scratch, and this space has {max_scratch}: use `large_scratch` for some"
            )),
            [_, bytes] if bytes > MAX_LARGE_SCRATCH => {
                Some(format!("a team needs {bytes} bytes of large scratch, and the limit is {MAX_LARGE_SCRATCH}"))
            }
            _ => None,
        }
    }
}

// SAFETY: `reserve` gives each scratch view its own part of a team's memory, and teams that run at once have their own.
#[device]
unsafe impl<
    T: Element,
    const R: usize,
    S: Space,
    E: ScratchShape<R>,
    const LARGE: bool,
    const PREFERRED: bool,
    I: Coordinates,
> Partition<I> for Scratch<T, R, S, E, LARGE, PREFERRED>
{
    type Piece = View<T, R, S>;

    fn has_piece(&self, _: I) -> bool {
        true
    }

    #[host]
    fn describe(&self) -> String {
        format!("scratch {:?} has a piece for each index", self.view.label())
    }

    #[host]
    fn reserve(&self, demand: &mut Demand) {
        let bytes = &mut demand.bytes[usize::from(LARGE)];
        self.place.0.set([*bytes / UNIT, demand.count]);
        let size = self.shape.extents().into_iter().fold(size_of::<T>(), usize::saturating_mul);
        *bytes = bytes.saturating_add(size.div_ceil(UNIT).saturating_mul(UNIT));
        demand.count += 1;
    }

    unsafe fn piece(&mut self, _: I) -> &mut View<T, R, S> {
        let (extents, [offset, number]) = (self.shape.extents(), *self.place.get());
        self.view.header.extents = extents;
        let mut stride = 1usize;
        for k in 0..R {
            let axis = if PREFERRED && Group::is_on_device() { k } else { R - 1 - k };
            self.view.header.strides[axis] = stride as isize;
            stride = stride.wrapping_mul(extents[axis]);
        }
        self.view.header.data = Group::scratch::<T, LARGE>(offset, (stride * size_of::<T>()).div_ceil(UNIT), number);
        &mut self.view
    }
}

/// Keeps the rows of a tile within cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "reached through a pointer")] [u8; 64]);

thread_local!(static BUFFERS: RefCell<Vec<Vec<Line>>> = const { RefCell::new(Vec::new()) });

/// While it lives, a thread's teams reuse their buffers. It holds those of any launch that this one was made in.
pub(crate) struct Buffers(Vec<Vec<Line>>);

impl Buffers {
    pub(crate) fn new() -> Self {
        Self(BUFFERS.take())
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        BUFFERS.set(std::mem::take(&mut self.0));
    }
}

/// The calling thread's buffer with this number, as `units` of zeros. It stays valid until that is asked for again.
#[inline]
pub(super) fn on_host(number: usize, units: usize) -> *mut u128 {
    BUFFERS.with_borrow_mut(|buffers| {
        buffers.resize_with(buffers.len().max(number + 1), Vec::new);
        buffers[number].clear();
        buffers[number].resize((units * UNIT).div_ceil(size_of::<Line>()), Line([0; 64]));
        buffers[number].as_mut_ptr().cast()
    })
}
