//! The names and paths that generated code uses, and the conventions by which the macros read the user's.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident};

/// The library's hidden module, reported at `span`.
pub(crate) fn private(span: Span) -> TokenStream {
    quote_spanned!(span=> ::granum::__private)
}

/// The function that kernels call in place of the method `name`. It reads well in "no method named ...".
pub(crate) fn sibling(name: &Ident) -> Ident {
    format_ident!("{}_marked_as_device", name.unraw(), span = name.span())
}

/// A variable that the user's code cannot name.
pub(crate) fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__granum_{name}"), Span::mixed_site())
}

/// Parentheses that are reported at `span`.
pub(crate) fn parenthesized(inner: impl ToTokens, span: Span) -> TokenStream {
    let mut group = Group::new(Delimiter::Parenthesis, inner.into_token_stream());
    group.set_span(span);
    group.into_token_stream()
}

/// A generated variable whose errors are reported at `span`. Those of a hygienic one would cover the whole macro.
pub(crate) fn hidden_at(name: impl std::fmt::Display, span: Span) -> Ident {
    Ident::new(&format!("__granum_{name}"), span)
}

/// Silences the lints that a host copy would set off, since generated code carries the user's spans.
pub(crate) fn allow_style() -> TokenStream {
    quote!(#[allow(unused_parens, unused_braces, unused_qualifications, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// The token that lets generated code make the library's promises.
pub(crate) fn trust() -> TokenStream {
    quote!(unsafe { ::granum::__private::Trust::new() })
}

/// Silences lints about generated code, and about the dead copy of the user's.
pub(crate) fn allow_all() -> TokenStream {
    quote!(#[allow(warnings, unused, unused_qualifications, unreachable_code, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// Rust's conventions tell constants, types and constructors from variables and functions.
pub(crate) fn is_capitalized(name: &Ident) -> bool {
    name.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

/// An expression without the parentheses and invisible groups around it.
pub(crate) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// Whether any identifier among the tokens passes the test.
pub(crate) fn mentions(tokens: impl ToTokens, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => mentions(group.stream(), test),
        _ => false,
    })
}

/// Tells variables and labels apart as rustc does: by spelling, and by the `macro_rules!` expansion that wrote them.
/// Only its debug output reveals a span's expansion.
pub(crate) fn hygienic(name: &Ident) -> String {
    format!("{} {:?}", name.unraw(), Span::call_site().resolved_at(name.span()))
}

/// Whether this names a primitive type that kernels have.
pub(crate) fn is_primitive(name: &Ident) -> bool {
    const PRIMITIVES: &str = "i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool";
    PRIMITIVES.split(' ').any(|primitive| name == primitive)
}
