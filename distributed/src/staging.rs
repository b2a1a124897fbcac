//! Brings the elements of a view to where MPI can reach them, and back.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{c_int, c_void};

use granum::backend::Backend;
use granum::{Constructors, Element, OwnedView, Pinned, Result, Space, SubViewMut, View, deep_copy};

use crate::wire::Block;

const CUDA_AWARE: &str = "GRANUM_MPI_CUDA_AWARE";

/// Knows which memory MPI reaches, and keeps buffers, since pinned memory is slow to allocate.
pub(crate) struct Staging {
    cuda_aware: bool,
    /// Idle buffers of all element types, for host views and for a device's.
    idle: [Idle; 2],
}

impl Staging {
    pub(crate) fn from_env() -> Result<Self> {
        let setting = std::env::var_os(CUDA_AWARE).unwrap_or_default();
        let cuda_aware = match setting.to_string_lossy().trim().to_lowercase().as_str() {
            "" | "0" | "false" => false,
            "1" | "true" if mpi_reaches_gpus() => true,
            "1" | "true" => {
                return Err(invalid!("{CUDA_AWARE} is set, but this MPI reports no CUDA support: unset it"));
            }
            other => return Err(invalid!("{CUDA_AWARE}={other} is not understood: choose 0 or 1")),
        };
        Ok(Self { cuda_aware, idle: Default::default() })
    }

    /// Whether MPI can read and write the memory of this backend.
    pub(crate) fn reaches(&self, backend: &Backend) -> bool {
        matches!(backend, Backend::Host(_)) || self.cuda_aware && is_cuda(backend)
    }

    /// The view's elements in row-major order. They stay there while the view is borrowed and the parcel is kept.
    pub(crate) fn outgoing<T: Element, const R: usize, S: Space>(&self, view: &View<T, R, S>) -> Result<Parcel<'_, T>> {
        if self.reaches_whole(view) {
            return Ok(Parcel { block: Block::new(view.as_ptr()?, view.len()), buffer: None });
        }
        let mut parcel = self.buffered(view.backend(), view.len())?;
        parcel.staged(view.extents())?.map_or(Ok(()), |mut staged| deep_copy(&mut staged, view))?;
        Ok(parcel)
    }

    /// Room for the view's elements, which [`Parcel::unpack`] puts in place.
    pub(crate) fn incoming<T: Element, const R: usize, S: Space>(
        &self,
        view: &mut View<T, R, S>,
    ) -> Result<Parcel<'_, T>> {
        if self.reaches_whole(view) {
            return Ok(Parcel { block: Block::new(view.as_mut_ptr()?, view.len()), buffer: None });
        }
        self.buffered(view.backend(), view.len())
    }

    fn reaches_whole<T: Element, const R: usize, S: Space>(&self, view: &View<T, R, S>) -> bool {
        self.reaches(view.backend()) && view.is_row_major()
    }

    fn buffered<T: Element>(&self, backend: &Backend, len: usize) -> Result<Parcel<'_, T>> {
        let idle = &self.idle[usize::from(matches!(backend, Backend::Device(_)))];
        let mut buffer = match take_idle(&mut idle.borrow_mut(), len) {
            Some(buffer) => buffer,
            None => Box::new(View::<T, 1>::zeros(&Pinned::new(&Home(backend.clone())), "MPI staging", [len])?),
        };
        Ok(Parcel { block: Block::new(buffer.as_mut_ptr()?, len), buffer: Some((buffer, idle)) })
    }
}

type Buffer<T> = OwnedView<T, 1, Pinned>;
type Idle = RefCell<Vec<Box<dyn Any>>>;

/// The smallest buffer with room for `len` elements. If there is none, one that is too small is freed, so there are
/// never more buffers than were in use at once.
fn take_idle<T: Element>(idle: &mut Vec<Box<dyn Any>>, len: usize) -> Option<Box<Buffer<T>>> {
    let lens = idle.iter().enumerate().filter_map(|(k, any)| Some((k, any.downcast_ref::<Buffer<T>>()?.len())));
    let (best, room) = lens.min_by_key(|&(_, room)| (room < len, room))?;
    idle.swap_remove(best).downcast().ok().filter(|_| room >= len)
}

pub(crate) fn is_cuda(backend: &Backend) -> bool {
    backend.name().starts_with("cuda:")
}

/// Open MPI and MPICH have this query, but the standard does not, so it cannot be linked.
fn mpi_reaches_gpus() -> bool {
    // SAFETY: the symbol is null or a function of this type.
    unsafe {
        let query = libc::dlsym(libc::RTLD_DEFAULT, c"MPIX_Query_cuda_support".as_ptr());
        std::mem::transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(query).is_some_and(|query| query() != 0)
    }
}

/// The space that a view lives in.
#[derive(Clone)]
struct Home(Backend);

// SAFETY: the backend never changes.
unsafe impl Space for Home {
    fn backend(&self) -> &Backend {
        &self.0
    }
}

/// The memory that MPI uses for a view: the view's own, or a buffer.
pub(crate) struct Parcel<'a, T: Element> {
    pub(crate) block: Block,
    /// The buffer, and where it goes afterwards.
    buffer: Option<(Box<Buffer<T>>, &'a Idle)>,
}

impl<T: Element> Parcel<'_, T> {
    fn staged<const R: usize>(&mut self, extents: [usize; R]) -> Result<Option<SubViewMut<'_, T, R, Pinned>>> {
        self.buffer.as_mut().map(|(buffer, _)| part(buffer, 0, extents)).transpose()
    }

    /// Completes a receive into the view that the parcel was made for.
    pub(crate) fn unpack<const R: usize, S: Space>(mut self, view: &mut View<T, R, S>) -> Result<()> {
        self.staged(view.extents())?.map_or(Ok(()), |staged| deep_copy(view, &staged))
    }
}

impl<T: Element> Drop for Parcel<'_, T> {
    fn drop(&mut self) {
        if let Some((buffer, idle)) = self.buffer.take() {
            idle.borrow_mut().push(buffer);
        }
    }
}

/// The elements of a buffer from `start` on, as a row-major view.
pub(crate) fn part<T: Element, const R: usize, S: Space>(
    buffer: &mut View<T, 1, S>,
    start: usize,
    extents: [usize; R],
) -> Result<SubViewMut<'_, T, R, S>> {
    let len = extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent));
    buffer.subview_mut(start..start + len)?.into_reshaped(extents)
}
