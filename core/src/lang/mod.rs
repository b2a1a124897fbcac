//! The run-time half of the kernel language: what the macros' output calls.

pub(crate) mod describe;
pub(crate) mod index;
pub(crate) mod library;
pub mod ops;
pub mod syntax;
