//! What a device provides to the threads of a group. On the host, a group is one thread.

use granum_macros::library;

use crate::Element;
use crate::lang::describe::GroupOp;
use crate::types::{Type, Value};

/// The threads that run the calling code together. `THREADS` names the smaller groups that a loop uses: the team's
/// threads, each with its vector of lanes, or else single lanes.
pub(crate) enum Group {}

#[library]
impl Group {
    /// Whether the group is one lane. A branch on this is resolved before any code is generated.
    #[builtin(Group(GroupOp::IsSingle, Type::UNIT))]
    pub(super) fn is_single() -> bool {
        true
    }

    /// Whether this is a device's code.
    #[host(false)]
    pub(super) fn is_on_device() -> bool {
        true
    }

    /// The number of lanes, a power of two.
    #[builtin(Group(GroupOp::Width, Type::UNIT))]
    pub(super) fn width() -> usize {
        1
    }

    /// The number of lanes in each of the smaller groups.
    #[builtin(Group(GroupOp::Part(THREADS), Type::UNIT))]
    pub(super) fn part<const THREADS: bool>() -> usize {
        1
    }

    /// The calling lane's number. Control flow that depends on it belongs [`within`](Self::within) smaller groups.
    #[builtin(Group(GroupOp::Rank, Type::UNIT))]
    pub(super) fn rank() -> usize {
        0
    }

    /// Runs `work` with the calling lane's smaller group as the group.
    #[builtin(Group(GroupOp::Within(THREADS), Type::UNIT))]
    pub(super) fn within<const THREADS: bool, T: Value>(mut work: impl FnMut() -> T) -> T {
        work()
    }

    /// Tells a device that the calling loop is worth unrolling, so that the loads of its iterations overlap.
    #[builtin(Group(GroupOp::Overlap, Type::UNIT))]
    pub(crate) fn overlap() {}

    /// Waits for the whole group, whose writes are then visible.
    #[builtin(Group(GroupOp::Sync, Type::UNIT))]
    pub(super) fn sync() {}

    /// The `value` of the lane with rank `from`, which lies in the caller's aligned run of `span` lanes. If a lane has
    /// faulted, it may be any bits until the next `sync`.
    #[builtin(Group(GroupOp::Shuffle, Type::UNIT))]
    pub(super) fn shuffle<T: Element>(value: T, _from: usize, _span: usize) -> T {
        value
    }

    /// Zeroes `size` units of 16 bytes at `offset` units in the team's scratch, and gives their address. The host
    /// instead keeps a buffer for each `number` among a kernel's scratch views.
    #[builtin(Group(GroupOp::Scratch(LARGE), <*mut T>::TYPE))]
    pub(super) fn scratch<T: Element, const LARGE: bool>(_offset: usize, size: usize, number: usize) -> *mut T {
        super::scratch::on_host(number, size).cast()
    }

    /// A value that must be overwritten before it is read.
    #[builder(Blank)]
    pub(super) fn blank<T: Element>() -> T {
        // SAFETY: all-zero bytes are an element.
        unsafe { std::mem::zeroed() }
    }
}
