//! Segments of a view between validated offsets.

use super::validated::{as_index, survey, validated_list};
use super::{Partition, Single};
use crate::error::invalid;
use crate::{DeviceType, Element, Int, Max, Min, OwnedView, Result, Space, SubView, SubViewMut, View, device, kernel};

/// Offsets that never decrease, such as the row starts of a sparse matrix, for [`View::segments`].
///
/// They are a copy that is validated once and cannot change. The host and kernels read them as a view.
#[repr(C)]
pub struct Offsets<K, S> {
    list: OwnedView<K, 1, S>,
    end: usize,
}

validated_list!(Offsets);

impl<K: Int, S: Space> Offsets<K, S> {
    /// Validates the start of each segment followed by the end of the last. An error names the first bad position.
    pub fn new(offsets: &View<K, 1, S>) -> Result<Self> {
        let (list, label) = (offsets.try_clone()?, offsets.label());
        if offsets.is_empty() {
            return Err(invalid!("offsets {label:?} are empty: n segments need n + 1 offsets"));
        }
        let check = kernel!(|i: usize| {
            let offset = as_index(list[i]);
            let bad = offset == usize::MAX || (i > 0 && list[i] < list[i - 1]);
            (if bad { i } else { usize::MAX }, offset)
        });
        let (position, end) = survey(&list, "validate offsets", (Min, Max), check)?;
        if position == usize::MAX {
            return Ok(Self { list, end });
        }
        let entry = |position: usize| Ok::<_, crate::Error>(list.subview(position..position + 1)?.read()?[0]);
        let offset = entry(position)?;
        let flaw = match as_index(offset) {
            usize::MAX => "is outside every view".to_owned(),
            _ => format!("is below the {} before it", entry(position - 1)?),
        };
        Err(invalid!("offsets {label:?} are invalid at position {position}: {offset} {flaw}"))
    }

    /// Where the last segment ends.
    pub fn end(&self) -> usize {
        self.end
    }
}

/// Gives each iteration the elements between two offsets: see [`View::segments`].
#[derive(DeviceType)]
pub struct Segments<'a, T: Element, K: Int, S: Space> {
    view: SubViewMut<'a, T, 1, S>,
    segment: SubViewMut<'a, T, 1, S>,
    offsets: SubView<'a, K, 1, S>,
    end: usize,
}

impl<T: Element, S: Space> View<T, 1, S> {
    /// As an output, gives iteration `i` a view of the elements `offsets[i]..offsets[i + 1]`.
    pub fn segments<'a, K: Int>(&'a mut self, offsets: &'a Offsets<K, S>) -> Segments<'a, T, K, S> {
        Segments { segment: self.pointer(), view: self.as_view_mut(), offsets: offsets.as_view(), end: offsets.end }
    }
}

// SAFETY: the offsets never decrease, and `has_piece` checks that the last is within the view.
#[device]
unsafe impl<T: Element, K: Int, S: Space> Partition<usize> for Segments<'_, T, K, S> {
    type Piece = View<T, 1, S>;

    fn has_piece(&self, index: usize) -> bool {
        index < self.offsets.len() - 1 && self.end <= self.view.len()
    }

    #[host]
    fn describe(&self) -> String {
        let (offsets, count, end) = (self.offsets.label(), self.offsets.len() - 1, self.end);
        if end <= self.view.len() {
            return format!("offsets {offsets:?} give {count} segments");
        }
        let (view, len) = (self.view.label(), self.view.len());
        format!("offsets {offsets:?} reach {end} at position {count}, beyond view {view:?} with extents [{len}]")
    }

    unsafe fn piece(&mut self, index: usize) -> &mut View<T, 1, S> {
        // SAFETY: an index that has a piece has both offsets.
        let (start, end) = unsafe {
            (*self.offsets.unchecked_address([index]), *self.offsets.unchecked_address([index.wrapping_add(1)]))
        };
        self.segment.header.data = self.view.header.address([start.cast::<usize>()]);
        self.segment.header.extents = [end.cast::<usize>().wrapping_sub(start.cast::<usize>())];
        self.segment.header.strides = self.view.header.strides;
        &mut self.segment
    }
}

impl<T: Element, K: Int, S: Space> Single for Segments<'_, T, K, S> {}
