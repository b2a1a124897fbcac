//! Places: variables, captures, fields, indexing and assignment.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, ExprIndex, Ident, Result, UnOp, parse_quote, parse_quote_spanned};

use super::expression::member_name;
use super::{Code, Copy, Translator, line, unsupported};
use crate::names::{bare, hidden, mentions, parenthesized, private};

impl Translator<'_> {
    /// Translates what may be a place, which is about to be written or not.
    pub(super) fn place(&mut self, expr: &Expr, writing: bool) -> Result<Code> {
        if let Some(path) = self.free_path(expr) {
            return self.captured(&path, writing);
        }
        match expr {
            Expr::Paren(_) | Expr::Group(_) => {
                let Code { rust, tree } = self.place(bare(expr), writing)?;
                Ok(Code { rust: parenthesized(rust, expr.span()), tree })
            }
            Expr::Path(path) => Ok(match path.path.get_ident().and_then(|name| Some((name, self.variable(name)?))) {
                Some((name, variable)) => Code { rust: self.variable_name(name), tree: quote!(E::Variable(#variable)) },
                None if writing => {
                    let Code { rust, tree } = self.constant(expr);
                    Code { rust, tree: quote!(E::Copy(&#tree)) }
                }
                None => self.constant(expr),
            }),
            Expr::Field(field) => {
                let Code { rust, tree } = self.place(&field.base, writing)?;
                let (dot, member, name) = (field.dot_token, &field.member, member_name(&field.member));
                Ok(Code { rust: quote!(#rust #dot #member), tree: quote!(E::Field(&#tree, #name)) })
            }
            Expr::Unary(syn::ExprUnary { op: op @ UnOp::Deref(_), expr, .. }) => {
                let Code { rust, tree } = self.place(expr, writing)?;
                Ok(Code { rust: quote!(#op #rust), tree: quote!(E::Deref(&#tree)) })
            }
            Expr::Index(index) => self.index(index, writing),
            _ => self.expression(expr),
        }
    }

    /// The dead copy is a closure that has its own `self`.
    pub(crate) fn variable_name(&self, name: &Ident) -> TokenStream {
        if name != "self" || self.copy != Copy::Dead {
            return name.to_token_stream();
        }
        let mut this = hidden("self");
        this.set_span(this.span().located_at(name.span()));
        this.into_token_stream()
    }

    fn index(&mut self, access: &ExprIndex, writing: bool) -> Result<Code> {
        let span = access.bracket_token.span.join();
        let private = private(span);
        let (base, index, proved, axes) = match self.free_path(&access.expr) {
            Some(path) => self.captured_access(&path, access, writing)?,
            None => (self.place(&access.expr, writing)?, (*access.index).clone(), quote!(#private::Proved::NOTHING), 0),
        };
        let index = if let Expr::Array(axes) = &index { self.array(axes, true) } else { self.expression(&index) };
        let (Code { rust: base, tree: base_tree }, Code { rust: index, tree: index_tree }) = (base, index?);
        let ((number, slot), line) = (self.slot("callee", span), line(span));
        let mode = if writing { quote!(#private::Write) } else { quote!(#private::Read) };
        Ok(Code {
            rust: quote_spanned!(span=> #base[#private::at(#index, #mode, #proved, #slot)]),
            tree: quote!(E::Index { base: &#base_tree, index: &#index_tree, slot: #number, proved: #axes, line: #line }),
        })
    }

    pub(super) fn assignment(&mut self, ExprAssign { left, eq_token, right, .. }: &ExprAssign) -> Result<Code> {
        if let Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_) = bare(left) {
            let mut assignments = Vec::new();
            let pattern = destructure(left, &mut assignments)?;
            return self.expression(&parse_quote!({ let #pattern = #right; #(#assignments)* }));
        }
        if let Some(rewritten) = self.with_early_indices(left, eq_token, right) {
            return self.expression(&rewritten);
        }
        let (Code { rust: value, tree: value_tree }, Code { rust, tree }) =
            (self.expression(right)?, self.place(left, true)?);
        Ok(Code { rust: quote!(#rust #eq_token #value), tree: quote!(E::Assign(&#tree, &#value_tree)) })
    }

    /// Rewrites `a[a[0]] = v` to evaluate such indices first. `IndexMut` borrows `a` before it evaluates the index,
    /// which the built-in indexing of an array does not.
    pub(super) fn with_early_indices(&self, place: &Expr, operator: impl ToTokens, value: &Expr) -> Option<Expr> {
        fn walk(place: &mut Expr, early: &mut Vec<(Ident, Expr)>) -> Option<Ident> {
            match place {
                Expr::Path(path) => path.path.get_ident().cloned(),
                Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                    walk(expr, early)
                }
                Expr::Field(syn::ExprField { base: expr, .. }) | Expr::Unary(syn::ExprUnary { expr, .. }) => {
                    walk(expr, early)
                }
                Expr::Index(ExprIndex { expr, index, .. }) => {
                    let root = walk(expr, early)?;
                    let axes: Vec<_> = if let Expr::Array(axes) = &mut **index {
                        axes.elems.iter_mut().collect()
                    } else {
                        vec![&mut **index]
                    };
                    for axis in axes.into_iter().filter(|axis| mentions(&**axis, &|name| *name == root)) {
                        let name = hidden(format_args!("index{}", early.len()));
                        early.push((name.clone(), std::mem::replace(axis, parse_quote!(#name))));
                    }
                    Some(root)
                }
                _ => None,
            }
        }
        let (mut place, mut early) = (place.clone(), Vec::new());
        walk(&mut place, &mut early)?;
        let (names, indices): (Vec<_>, Vec<_>) = early.into_iter().unzip();
        let right = hidden("value");
        (!names.is_empty())
            .then(|| parse_quote!({ let #right = #value; #(let #names = #indices;)* #place #operator #right; }))
    }
}

/// The pattern for the left side of a destructuring assignment, and the assignments from its variables.
fn destructure(left: &Expr, assignments: &mut Vec<TokenStream>) -> Result<TokenStream> {
    let mut parts = |parts: &syn::punctuated::Punctuated<Expr, _>| {
        parts.iter().map(|part| destructure(part, assignments)).collect::<Result<Vec<_>>>()
    };
    Ok(match bare(left) {
        Expr::Tuple(tuple) => parts(&tuple.elems).map(|parts| quote!((#(#parts,)*)))?,
        Expr::Array(array) => parts(&array.elems).map(|parts| quote!([#(#parts),*]))?,
        Expr::Infer(_) => quote!(_),
        Expr::Range(_) => return unsupported(left, "`..` is not supported in an assignment in a kernel: write `_`"),
        place => {
            let name = hidden(format_args!("part{}", assignments.len()));
            let assignment: Expr = parse_quote_spanned!(place.span()=> #place = #name);
            assignments.push(quote!(#assignment;));
            quote!(#name)
        }
    })
}
