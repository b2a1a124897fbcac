//! The backend's own kernel for copies that change the fastest axis.

use granum_core::backend::{CopyAxis, CopyPlan};

const TILE: usize = 32;
/// The threads of a block.
pub(crate) const BLOCK: [u32; 2] = [TILE as u32, 8];
pub(crate) const NAME: &str = "granum_deep_copy";

/// A copy that `transpose.cu` can do.
pub(crate) struct Transposition {
    pub(crate) element: usize,
    pub(crate) blocks: u32,
    /// Its `Plan`, whose first word is left for the skip flag.
    pub(crate) words: Vec<u64>,
}

impl Transposition {
    /// `None` where the portable kernel does as well, or tiles would be mostly empty.
    pub(crate) fn of(plan: &CopyPlan<'_>) -> Option<Self> {
        let (element, mut outer) = (plan.element.size(), plan.axes.clone());
        let written = outer.pop()?;
        let read = outer.remove((0..outer.len()).min_by_key(|&axis| outer[axis].from.abs())?);
        let aligned =
            element.is_power_of_two() && element <= 16 && (plan.to.addr() | plan.from.addr()).is_multiple_of(element);
        if !aligned || read.from.abs() >= written.from.abs() || read.extent.min(written.extent) < TILE / 4 {
            return None;
        }
        let blocks = written.extent.div_ceil(TILE)
            * read.extent.div_ceil(TILE)
            * outer.iter().map(|axis| axis.extent).product::<usize>();
        let mut words = vec![0, plan.to.addr() as u64, plan.from.addr() as u64, outer.len() as u64];
        for CopyAxis { extent, to, from } in [written, read].into_iter().chain(outer.into_iter().rev()) {
            words.extend([extent as u64, (to / element as isize) as u64, (from / element as isize) as u64]);
        }
        words.resize(4 + 3 * granum_core::MAX_RANK, 0);
        Some(Self { element, blocks: i32::try_from(blocks).ok()? as u32, words })
    }

    pub(crate) fn source(&self) -> String {
        let element = ["unsigned char", "unsigned short", "unsigned", "unsigned long long", "uint4"]
            [self.element.ilog2() as usize];
        format!("#define GRANUM_ELEMENT {element}\n{}", include_str!("device/transpose.cu"))
    }
}
