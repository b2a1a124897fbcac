//! Patterns. They stay as written in the Rust, so only their tree is built here.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Lit, Pat, Path, RangeLimits, Result, Token};

use super::expression::{member_name, number};
use super::{Code, Copy, Translator, optional, refuse_cfg, unsupported};
use crate::names::is_capitalized;

/// The state of one whole pattern.
struct Walk {
    /// A capitalised name is a constant or variant only where the pattern can fail.
    refutable: bool,
    /// Its variables may be assigned later.
    deferred: bool,
    first_variable: usize,
}

fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

impl Translator<'_> {
    pub(crate) fn pattern(&mut self, pattern: &Pat, refutable: bool) -> Result<Code> {
        self.whole_pattern(pattern, refutable, false)
    }

    fn whole_pattern(&mut self, pattern: &Pat, refutable: bool, deferred: bool) -> Result<Code> {
        let tree = self.subpattern(pattern, &Walk { refutable, deferred, first_variable: self.variables })?;
        let mut rust = pattern.clone();
        if refutable && self.copy == Copy::Dead {
            syn::visit_mut::visit_pat_mut(&mut InsistOnBindings, &mut rust);
        }
        Ok(Code { rust: quote!(#rust), tree })
    }

    /// A pattern that may have a type, and the statement that must follow it to tie that type to a slot.
    pub(crate) fn binding(&mut self, pattern: &Pat, refutable: bool) -> Result<(Code, TokenStream)> {
        self.binding_with(pattern, refutable, false)
    }

    pub(super) fn binding_with(
        &mut self,
        pattern: &Pat,
        refutable: bool,
        deferred: bool,
    ) -> Result<(Code, TokenStream)> {
        let (inner, ty) = if let Pat::Type(typed) = pattern { (&*typed.pat, Some(&typed.ty)) } else { (pattern, None) };
        let Code { rust, tree } = self.whole_pattern(inner, refutable, deferred)?;
        let (mut number, mut peek) = (None, TokenStream::new());
        match inner {
            Pat::Ident(syn::PatIdent { ident, by_ref: None, .. }) if !refutable && (deferred || ty.is_some()) => {
                let (slot_number, slot) = self.slot("ty", pattern.span());
                number = Some(slot_number);
                if self.copy == Copy::Dead {
                    peek = quote!(::granum::__private::peek(&#ident, #slot););
                }
            }
            _ if deferred => return unsupported(pattern, "in a kernel, `let` without a value takes a single name"),
            _ => {}
        }
        let (ty, number) = (ty.iter(), optional(number));
        Ok((Code { rust: quote!(#rust #(: #ty)*), tree: quote!(s::Binding(#tree, #number)) }, peek))
    }

    fn subpattern(&mut self, pattern: &Pat, walk: &Walk) -> Result<TokenStream> {
        Ok(match pattern {
            Pat::Wild(_) => quote!(P::Wild),
            Pat::Paren(inner) => self.subpattern(&inner.pat, walk)?,
            Pat::Ident(name) if walk.refutable && is_capitalized(&name.ident) => {
                self.named(&name.ident.clone().into(), pattern)
            }
            Pat::Ident(name) => {
                let inner =
                    name.subpat.as_ref().map_or(Ok(quote!(P::Wild)), |(_, inner)| self.subpattern(inner, walk))?;
                // The alternatives of an or-pattern bind the same variable.
                let known = self.resolve(&name.ident).flatten().filter(|&variable| variable >= walk.first_variable);
                let variable = known.unwrap_or_else(|| self.declare(&name.ident));
                let (by_ref, mutable) = (name.by_ref.is_some(), walk.deferred || name.mutability.is_some());
                quote!(P::Bind { variable: #variable, by_ref: #by_ref, mutable: #mutable, inner: &#inner })
            }
            Pat::Path(path) => self.named(&path.path, pattern),
            Pat::Lit(literal) => self.bound(&Expr::Lit(literal.clone())).map(|bound| quote!(P::Equal(#bound)))?,
            Pat::Range(range) => {
                let mut bound =
                    |bound: &Option<Box<Expr>>| bound.as_ref().map(|bound| self.bound(bound)).transpose().map(optional);
                let (start, end, inclusive) =
                    (bound(&range.start)?, bound(&range.end)?, matches!(range.limits, RangeLimits::Closed(_)));
                quote!(P::Range(#start, #end, #inclusive))
            }
            Pat::Reference(reference) => {
                self.subpattern(&reference.pat, walk).map(|inner| quote!(P::Deref(&#inner)))?
            }
            Pat::Or(any) => {
                let cases = any.cases.iter().map(|case| self.subpattern(case, walk)).collect::<Result<Vec<_>>>()?;
                quote!(P::Or(&[#(#cases),*]))
            }
            Pat::Tuple(tuple) => self.positions("", &tuple.elems, walk)?,
            Pat::Slice(array) => self.positions("", &array.elems, walk)?,
            Pat::TupleStruct(variant) => self.positions(&last_name(&variant.path), &variant.elems, walk)?,
            Pat::Struct(variant) => {
                let fields = variant.fields.iter().map(|field| {
                    let (name, inner) = (
                        member_name(&field.member),
                        refuse_cfg(&field.attrs).and_then(|()| self.subpattern(&field.pat, walk))?,
                    );
                    Ok(quote!((#name, #inner)))
                });
                let (fields, name) = (fields.collect::<Result<Vec<_>>>()?, last_name(&variant.path));
                quote!(P::Fields(#name, &[#(#fields),*]))
            }
            _ => return unsupported(pattern, "this pattern is not supported in a kernel"),
        })
    }

    fn positions(&mut self, name: &str, parts: &Punctuated<Pat, Token![,]>, walk: &Walk) -> Result<TokenStream> {
        let rest = parts.iter().position(|part| matches!(part, Pat::Rest(_))).unwrap_or(parts.len());
        let mut trees =
            |range: std::ops::Range<usize>| range.map(|k| self.subpattern(&parts[k], walk)).collect::<Result<Vec<_>>>();
        let (before, after) = (trees(0..rest)?, trees(rest + 1..parts.len())?);
        let exact = rest == parts.len();
        Ok(quote!(P::Positions(#name, &[#(#before),*], &[#(#after),*], #exact)))
    }

    /// A variant without fields, or a constant. A variant goes by its name where that is surely its own, since its
    /// enum may be generic; the rest go by their value.
    fn named(&mut self, path: &Path, pattern: &Pat) -> TokenStream {
        let name = last_name(path);
        if name == "None" || (path.segments.len() > 1 && name.contains(char::is_lowercase)) {
            return quote!(P::Fields(#name, &[]));
        }
        let bound = self.pattern_constant(pattern);
        quote!(P::Equal(#bound))
    }

    fn bound(&mut self, bound: &Expr) -> Result<TokenStream> {
        Ok(match (number(bound)?, bound) {
            (Some((literal, _)), _) => quote!(s::Bound::Literal(#literal)),
            (_, Expr::Lit(syn::ExprLit { lit: Lit::Bool(value), .. })) => quote!(s::Bound::Literal(L::Bool(#value))),
            (_, Expr::Lit(_)) => return unsupported(bound, "text is not supported in a kernel"),
            _ => self.pattern_constant(bound),
        })
    }

    /// A pattern cannot hold the expression that ties a constant to its slot, so the enclosing block does.
    fn pattern_constant(&mut self, constant: impl ToTokens) -> TokenStream {
        let number = self.reserved + self.slots.len();
        let Code { rust, .. } = self.constant(constant);
        if self.copy == Copy::Dead {
            self.pattern_constants.push(rust);
        }
        quote!(s::Bound::Constant(#number))
    }
}

/// Writes `name` as `name @ _`, which rustc refuses if the name is a constant that the tree would take for a variable.
struct InsistOnBindings;

impl syn::visit_mut::VisitMut for InsistOnBindings {
    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        if name.subpat.is_none() && !is_capitalized(&name.ident) {
            name.subpat = Some((Default::default(), Box::new(syn::parse_quote!(_))));
        }
    }

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        field.colon_token.get_or_insert_default();
        self.visit_pat_mut(&mut field.pat);
    }
}
