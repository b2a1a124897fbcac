//! The procedural macros of Granum. Use them through the `granum` crate.
//!
//! `translate` turns a body into Rust that calls the library, and into a static tree. `kernel` and `function` wrap
//! that for closures and functions, `item` handles what `#[device]` can stand on, and `derive` describes types.

mod derive;
mod function;
mod item;
mod kernel;
mod names;
mod recursion;
mod translate;

use proc_macro::TokenStream;

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Turns a closure into a `Kernel`, which runs on every backend.
///
/// `kernel!(|i| y[i] += a * x[i])` captures what it names. A view that it writes is an output, of which an iteration
/// may touch only its own piece: each variable of the launch index must index one axis, the same one in every access,
/// either alone (`y[i]`, `f[[i, k]]`, `f[[k, j]]`) or as a chunk (`y[4 * i + k]`).
///
/// `kernel!(row = f.rows(), |i| ...)` names outputs instead, and the body receives a `&mut` to each one's piece.
///
/// `kernel!(move |i| ...)` owns what it captures, so that a function can return it.
#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    finish(kernel::expand(input.into()))
}

/// Makes a function, or every function of an `impl` or `trait`, callable from kernels. Mark those that only the host
/// calls with `#[host]`.
///
/// Above a struct or enum and its `#[derive(PartialEq)]` or `#[derive(Default)]`, it makes those usable in kernels.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, input: TokenStream) -> TokenStream {
    finish(item::device(arguments.into(), input.into()))
}

/// Lets kernels capture and build a struct or enum whose fields they can capture, which includes views.
#[proc_macro_derive(DeviceType)]
pub fn derive_device_type(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|input| derive::expand(&input, derive::Level::DeviceType)))
}

/// Lets views hold a `Copy` struct of elements, or an enum without fields. It includes `DeviceType`.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|input| derive::expand(&input, derive::Level::Element)))
}

/// Describes a type that exists only inside kernels.
#[doc(hidden)]
#[proc_macro_derive(Value)]
pub fn derive_value(input: TokenStream) -> TokenStream {
    finish(syn::parse(input).and_then(|input| derive::expand(&input, derive::Level::Value)))
}

/// Derives `DeviceType` for types of other crates, from a copy of their definitions.
#[doc(hidden)]
#[proc_macro]
pub fn foreign_types(input: TokenStream) -> TokenStream {
    finish(derive::foreign(input.into()))
}

/// Like `#[device]`, but defines only the siblings that kernels call, for functions that the host has already.
/// `#[library(declare)]` on an `impl` also declares its trait. `#[library(host = f)]` on a function has the host call
/// `f` instead, which must mean the same.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library(arguments: TokenStream, input: TokenStream) -> TokenStream {
    finish(item::library(arguments.into(), input.into()))
}
