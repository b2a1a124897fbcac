//! Pieces that are chosen by a validated list of distinct indices.

use std::collections::HashMap;

use super::validated::{as_index, survey, validated_list};
use super::{Partition, Single};
use crate::error::invalid;
use crate::{Any, DeviceType, Int, Max, OwnedView, Result, Space, SubView, View, device, kernel};

/// Indices of which no two are equal, such as a permutation or the cells of one colour.
///
/// They are a copy that is validated once and cannot change. The host and kernels read them as a view.
#[repr(C)]
pub struct UniqueIndices<K, S> {
    list: OwnedView<K, 1, S>,
    greatest: usize,
}

validated_list!(UniqueIndices);

impl<K: Int, S: Space> UniqueIndices<K, S> {
    /// Validates that the indices are distinct and lie in `0..bound`, which takes `bound` bits of memory meanwhile. An
    /// error names the first bad position.
    pub fn new(indices: &View<K, 1, S>, bound: usize) -> Result<Self> {
        let (list, label) = (indices.try_clone()?, indices.label());
        let words = [bound.div_ceil(32)];
        let mut seen = OwnedView::<u32, 1, S>::dense(indices.allocation().backend(), label, words, [0], true)?;
        let check = kernel!(seen = seen.atomic(), |i: usize| {
            let index = as_index(list[i]);
            let bit = 1u32 << (index % 32);
            (index >= bound || seen.fetch_or(index / 32, bit) & bit != 0, index)
        });
        let (bad, greatest) = survey(&list, "validate indices", (Any, Max), check)?;
        if !bad {
            return Ok(Self { list, greatest });
        }
        // Which iteration notices a repeat varies, so the host finds the first.
        let mut positions = HashMap::new();
        let flaw = list.to_vec()?.into_iter().enumerate().find_map(|(position, index)| {
            let flaw = match positions.insert(index, position) {
                Some(earlier) => format!("is also at position {earlier}"),
                None if as_index(index) >= bound => format!("is outside 0..{bound}"),
                None => return None,
            };
            Some(invalid!("indices {label:?} are invalid at position {position}: {index} {flaw}"))
        });
        Err(flaw.expect("the host sees the same indices"))
    }

    /// As an output, gives iteration `i` the piece of `output` that has index `self[i]`.
    pub fn select<P: Partition<usize> + Single>(&self, output: P) -> Selected<'_, P, K, S> {
        Selected { output, indices: self.as_view(), greatest: self.greatest }
    }
}

/// Gives each iteration the piece of another output at a listed index: see [`UniqueIndices::select`].
#[derive(DeviceType)]
pub struct Selected<'a, P, K: Int, S: Space> {
    output: P,
    indices: SubView<'a, K, 1, S>,
    greatest: usize,
}

// SAFETY: the indices are distinct, and the output has a piece for the greatest and so for all.
#[device]
unsafe impl<P: Partition<usize> + Single, K: Int, S: Space> Partition<usize> for Selected<'_, P, K, S> {
    type Piece = P::Piece;

    fn has_piece(&self, index: usize) -> bool {
        index < self.indices.len() && self.output.has_piece(self.greatest)
    }

    #[host]
    fn describe(&self) -> String {
        let (label, len, greatest) = (self.indices.label(), self.indices.len(), self.greatest);
        if len == 0 || self.output.has_piece(greatest) {
            return format!("there are {len} indices in {label:?}");
        }
        format!("indices {label:?} reach {greatest}, and {}", self.output.describe())
    }

    unsafe fn piece(&mut self, index: usize) -> &mut P::Piece {
        // SAFETY: the position is in the list, and only it has its index.
        unsafe { self.output.piece((*self.indices.unchecked_address([index])).cast::<usize>()) }
    }
}

impl<P, K: Int, S: Space> Single for Selected<'_, P, K, S> {}
