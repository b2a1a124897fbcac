//! The core of Granum: views, kernels, reducers and the interface that backends implement.
//!
//! Applications use the `granum` crate, which re-exports this one together with the backends. A library that depends
//! on this crate alone writes `extern crate granum_core as granum;`, because the macros name `::granum`.

extern crate self as granum;

mod atomic;
pub mod backend;
mod direct;
mod domain;
mod error;
mod graph;
mod host;
pub mod ir;
mod kernel;
mod lang;
mod launch;
mod lower;
pub mod math;
mod partition;
mod pinned;
pub mod profile;
mod reach;
mod reduce;
mod scan;
mod space;
mod team;
mod types;
mod unroll;
mod view;

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Granum needs a 64-bit little-endian host, since host and device share the layout of data");

pub use atomic::{Appended, Appender, Appending, AtomicNumber, AtomicView, ScatterAdd, ScatterAdding, ScatterView};
pub use domain::{Coordinates, Domain};
pub use error::{Cause, Error, ErrorKind, Fault, Result};
pub use granum_macros::{DeviceType, Element, device, kernel};
pub use graph::{Graph, Lend};
pub use kernel::{Body, Function, Functor, Kernel};
pub use lang::ops;
pub use num_complex::Complex;
pub use partition::{Offsets, OtherSlabs, Outputs, Partition, UniqueIndices};
pub use pinned::Pinned;
pub use reduce::{
    All, Any, BitAnd, BitOr, BitXor, Max, MaxLoc, Min, MinLoc, Product, Reducer, Reduction, Sum, Summand,
};
pub use space::{Host, HostSpace, Space, Unchecked};
pub use team::{
    Fixed, League, MAX_LARGE_SCRATCH, NestedOutputs, NestedRange, Scan, Scratch, ScratchShape, lane_for, lane_reduce,
    lane_scan, large_scratch, once, scratch, thread_for, thread_reduce, thread_scan,
};
pub use types::{Bits, DeviceType, Element, Int, Number, Real, Scalar};
pub use unroll::unrolled;
pub use view::{
    Axis, Constructors, ForeignView, Layout, MAX_RANK, OwnedView, ReadGuard, Selection, Stepped, SubView, SubViewMut,
    View, ViewIndex, WriteGuard, deep_copy, step,
};

/// The names that most programs need, apart from views, whose default space the `granum` crate sets.
pub mod prelude {
    pub use crate::{
        All, Any, BitAnd, BitOr, BitXor, Body, Constructors, DeviceType, Element, Fixed, Function, Functor, Host,
        HostSpace, Int, Kernel, Layout, League, Max, MaxLoc, Min, MinLoc, Number, Offsets, Pinned, Product, Real,
        Reducer, Scan, Space, Sum, Summand, UniqueIndices, deep_copy, device, kernel, lane_for, lane_reduce, lane_scan,
        large_scratch, once, scratch, step, thread_for, thread_reduce, thread_scan,
    };
}

/// What the macros expand to. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use crate::kernel::{Signature, Site, capture, kernel, own};
    pub use crate::lang::describe::*;
    pub use crate::lang::index::{At, Builtin, ByImpl, DeviceIndex, DeviceIndexMut, Proved, Read, Write, at};
    pub use crate::lang::library::{Attempt, Failure, Inclusive, IntoWalk, Walk, chunk_index, methods, std_functions};
    pub use crate::lang::syntax;
    pub use crate::partition::{WrittenByKernel, written};
    pub use crate::reach::Reach;
    pub use crate::types::{Cursor, Field, Shape, Type, UnitStrides, Value, Variant, ViewVisitor};
    pub use granum_macros::library;
}
