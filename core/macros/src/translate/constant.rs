//! Constants, and the references to them that Rust makes `'static`.

use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprReference, UnOp};

use super::expression::number;
use super::{Code, Copy, Translator};
use crate::names::{bare, is_capitalized, is_primitive, parenthesized, private};

impl Translator<'_> {
    /// A value that rustc computes, which is baked into the device code.
    pub(super) fn constant(&mut self, expr: impl ToTokens) -> Code {
        let span = expr.span();
        let ((number, slot), private) = (self.slot("constant", span), private(span));
        let rust = match self.copy {
            Copy::Dead => quote_spanned!(span=> #private::constant(|| const { #expr }, #slot)),
            _ => expr.into_token_stream(),
        };
        Code { rust, tree: quote!(E::Constant(#number)) }
    }

    /// `&value`, if the value is a constant: then it outlives the function, on a device too.
    pub(super) fn promoted(&mut self, reference: &ExprReference) -> Option<Code> {
        let ExprReference { and_token, mutability: None, expr, .. } = reference else { return None };
        (!matches!(bare(expr), Expr::Index(_)) && self.is_constant(expr)).then(|| {
            let Code { rust, tree } = self.constant(bare(expr));
            let rust = parenthesized(rust, expr.span());
            Code { rust: quote!(#and_token #rust), tree: quote!(E::Promoted(&#tree)) }
        })
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        let names_constant = |path: &syn::Path| {
            path.segments.last().is_some_and(|last| is_capitalized(&last.ident))
                && path.get_ident().is_none_or(|name| self.resolve(name).flatten().is_none())
        };
        match bare(expr) {
            Expr::Const(_) | Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(_), .. }) => true,
            Expr::Path(path) => names_constant(&path.path),
            Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
                elems.iter().all(|element| self.is_constant(element))
            }
            Expr::Repeat(syn::ExprRepeat { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. }) => self.is_constant(expr),
            Expr::Index(access) => self.is_constant(&access.expr) && is_primitive_constant(&access.index),
            Expr::Struct(literal) => literal
                .fields
                .iter()
                .map(|field| &field.expr)
                .chain(literal.rest.as_deref())
                .all(|part| self.is_constant(part)),
            Expr::Call(call) => {
                matches!(bare(&call.func), Expr::Path(path) if names_constant(&path.path))
                    && call.args.iter().all(|argument| self.is_constant(argument))
            }
            _ => is_primitive_constant(expr),
        }
    }
}

/// Arithmetic whose operands are surely primitives, so that it calls no operator of the user's.
fn is_primitive_constant(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(path) => path.path.segments.len() == 2 && is_primitive(&path.path.segments[0].ident),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_primitive_constant(&unary.expr),
        Expr::Binary(binary) => {
            matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Shl(_))
                && is_primitive_constant(&binary.left)
                && is_primitive_constant(&binary.right)
        }
        _ => matches!(number(expr), Ok(Some(_))),
    }
}
