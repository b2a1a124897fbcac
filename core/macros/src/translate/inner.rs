//! Inner loops whose end is the same in every iteration of a launch.
//!
//! In `for j in start..n`, or `lane_reduce(start..n, _, |j| ..)`, an access `x[j]` is in range if `n` is at most the
//! extent. That is checked once before the launch, like an access at the launch's own index.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, Pat, RangeLimits};

use super::call::is_associated;
use super::{Translator, preamble};
use crate::names::{bare, sibling};

impl Translator<'_> {
    /// An expression for the narrowing closure that gives `end` as an `Option<usize>`, if `end` is uniform.
    pub(super) fn uniform_end(&mut self, end: &Expr) -> Option<TokenStream> {
        let (reach, has_items) = (quote!(::granum::__private::Reach), self.environment.as_ref()?.has_items);
        match (bare(end), self.free_path(end)) {
            (_, Some(path)) => {
                let (member, _) = self.holder(&path);
                let member = member.rust;
                Some(quote!(#reach::size(&#member)))
            }
            (Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }), _) => {
                literal.base10_parse::<usize>().ok().map(|end| quote!(::core::option::Option::Some(#end)))
            }
            (Expr::Path(path), _)
                if !has_items && path.path.get_ident().is_none_or(|name| self.resolve(name).is_none()) =>
            {
                Some(quote!(#reach::size(&#path)))
            }
            (Expr::MethodCall(call), _) if !has_items => {
                let axis = match Vec::from_iter(&call.args)[..] {
                    [] if call.method == "len" => quote!(::core::option::Option::None),
                    [Expr::Lit(axis)] if call.method == "extent" => {
                        quote!(::core::option::Option::Some(#axis as usize))
                    }
                    _ => return None,
                };
                let member = self.holder(&self.free_path(&call.receiver)?).0.rust;
                // A trait of the user's may hide the view's own method, so the loop's very call gives the end.
                let (method, arguments, preamble) = (sibling(&call.method), &call.args, preamble());
                Some(quote!(#reach::measure(&#member, #axis, || { #preamble (*#member).#method(#arguments) })))
            }
            _ => None,
        }
    }

    /// Notes that the variable of `pattern`, just declared, stays below `end`.
    pub(super) fn note_inner(&mut self, pattern: &Pat, end: Option<TokenStream>) {
        if let (Pat::Ident(syn::PatIdent { ident, by_ref: None, mutability: None, .. }), Some(end)) = (pattern, end)
            && let Some(Some(variable)) = self.resolve(ident)
        {
            self.inner_ends.push((variable, end));
        }
    }

    /// The end below which an index stays, if it is the variable of such a loop.
    pub(super) fn inner_end(&self, index: &Expr) -> Option<TokenStream> {
        let Expr::Path(path) = bare(index) else { return None };
        let variable = self.resolve(path.path.get_ident()?)??;
        self.inner_ends.iter().find(|(known, _)| *known == variable).map(|(_, end)| end.clone())
    }

    /// For a call of a nested loop, the uniform end of its range, and a statement that compiles only if the name means
    /// the library's function, which is what keeps the closure's first argument in the range.
    pub(super) fn nested_loop_end(&mut self, path: &ExprPath, call: &ExprCall) -> Option<(TokenStream, TokenStream)> {
        const LOOPS: [&str; 6] = ["lane_for", "lane_reduce", "lane_scan", "thread_for", "thread_reduce", "thread_scan"];
        let [Expr::Range(range), .., Expr::Closure(_)] = Vec::from_iter(call.args.iter().map(bare))[..] else {
            return None;
        };
        let syn::PathSegment { ident: name, arguments } = path.path.segments.last()?;
        if !LOOPS.iter().any(|known| name == known)
            || !arguments.is_none()
            || is_associated(path)
            || !matches!(range.limits, RangeLimits::HalfOpen(_))
        {
            return None;
        }
        let end = self.uniform_end(range.end.as_ref()?)?;
        Some((
            end,
            quote_spanned!(path.span()=> let _: ::core::option::Option<::granum::#name> = ::core::option::Option::<#path>::None;),
        ))
    }
}
