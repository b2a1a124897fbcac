//! The dispatch over expressions, with literals, operators and aggregates.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprRange, ExprStruct, Ident, Lit, Member, RangeLimits, Result, UnOp, parse_quote_spanned,
};

use super::{Code, Copy, Translator, line, optional, refuse_cfg, unsupported, unzip};
use crate::names::{bare, hidden, hidden_at, parenthesized, private, sibling};

pub(super) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The tree of a number, negated or inverted as given, and whether it has a suffix; `None` for any other expression.
pub(super) fn number(expr: &Expr) -> Result<Option<(TokenStream, bool)>> {
    let (operator, literal) = match bare(expr) {
        Expr::Lit(literal) => (None, &literal.lit),
        Expr::Unary(unary) => match (unary.op, bare(&unary.expr)) {
            (UnOp::Neg(_) | UnOp::Not(_), Expr::Lit(literal)) => (Some(unary.op), &literal.lit),
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let float = |digits: &str| {
        let text = format!("{}{digits}", if operator.is_some() { "-" } else { "" });
        quote!(L::Float(#text))
    };
    let integer = |bits: u128| {
        let bits = operator.map_or(bits, |op| if matches!(op, UnOp::Neg(_)) { bits.wrapping_neg() } else { !bits });
        quote!(L::Int(#bits))
    };
    Ok(match literal {
        Lit::Float(value) => Some((float(value.base10_digits()), !value.suffix().is_empty())),
        Lit::Int(value) if value.suffix().starts_with('f') => Some((float(value.base10_digits()), true)),
        // In a pattern, and from a macro, the sign is part of the literal.
        Lit::Int(value) if value.base10_digits().starts_with('-') => {
            Some((integer(value.base10_parse::<i128>()?.cast_unsigned()), !value.suffix().is_empty()))
        }
        Lit::Int(value) => Some((integer(value.base10_parse()?), !value.suffix().is_empty())),
        Lit::Byte(value) => Some((integer(value.value().into()), true)),
        _ => None,
    })
}

impl Translator<'_> {
    pub(crate) fn expression(&mut self, expr: &Expr) -> Result<Code> {
        if let Some((literal, _)) = number(expr)? {
            let (slot, rust) = self.see(bare(expr), expr.span());
            return Ok(Code { rust, tree: quote!(E::Literal(#literal, #slot)) });
        }
        match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(value), .. }) => {
                Ok(Code { rust: quote!(#value), tree: quote!(E::Bool(#value)) })
            }
            Expr::Lit(_) => {
                unsupported(expr, "text is not supported in a kernel, except in messages such as `panic!`'s")
            }
            Expr::Paren(_) | Expr::Group(_) | Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {
                self.place(expr, false)
            }
            Expr::Unary(unary) => match unary.op {
                UnOp::Neg(_) => self.operator("Neg", &[&unary.expr], unary.op.span()),
                UnOp::Not(_) => self.operator("Not", &[&unary.expr], unary.op.span()),
                _ => self.place(expr, false),
            },
            Expr::Reference(reference) => {
                if let Some(promoted) = self.promoted(reference) {
                    return Ok(promoted);
                }
                let Code { rust, tree } = self.place(&reference.expr, reference.mutability.is_some())?;
                let (and, mutability) = (reference.and_token, reference.mutability);
                Ok(Code { rust: quote!(#and #mutability #rust), tree: quote!(E::Ref(&#tree)) })
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Assign(assign) => self.assignment(assign),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Const(_) => Ok(self.constant(expr)),
            Expr::Tuple(tuple) if tuple.elems.is_empty() => Ok(Code { rust: quote!(#tuple), tree: quote!(E::Unit) }),
            Expr::Tuple(tuple) => {
                let (rust, trees) = self.list(&tuple.elems)?;
                let (slot, rust) = self.see(quote_spanned!(expr.span()=> (#(#rust,)*)), expr.span());
                let names = (0..trees.len()).map(|k| k.to_string());
                Ok(Code { rust, tree: quote!(E::Construct(#slot, "", &[#((#names, #trees)),*], None)) })
            }
            Expr::Array(array) => self.array(array, false),
            Expr::Repeat(repeat) => {
                let (Code { rust, tree }, len) = (self.expression(&repeat.expr)?, &repeat.len);
                let (slot, rust) = self.see(quote_spanned!(expr.span()=> [#rust; #len]), expr.span());
                Ok(Code { rust, tree: quote!(E::Repeat(#slot, &#tree)) })
            }
            Expr::Struct(literal) => self.structure(literal),
            Expr::Range(range) => self.expression(&range_literal(range)),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Closure(closure) => self.closure(closure),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Try(attempt) => {
                let (inner, value) = (&attempt.expr, hidden("value"));
                self.expression(&parse_quote_spanned! {attempt.question_token.span=>
                    match ::granum::__private::Attempt::branch(#inner) {
                        ::core::result::Result::Ok(#value) => #value,
                        ::core::result::Result::Err(#value) => return ::granum::__private::Failure::fail(#value),
                    }
                })
            }
            _ => self.control(expr),
        }
    }

    pub(super) fn list<'x>(
        &mut self,
        list: impl IntoIterator<Item = &'x Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        unzip(list.into_iter().map(|expr| match expr {
            // Only an argument can carry this attribute. Inlining gives the closure its caller's instruction set.
            Expr::Closure(closure) => {
                self.closure(closure).map(|Code { rust, tree }| Code { rust: quote!(#[inline(always)] #rust), tree })
            }
            _ => self.expression(expr),
        }))
    }

    /// An index needs no `see` in the host copy, where `at` hides the expected type just as well. That spares a debug
    /// build a copy of the array.
    pub(super) fn array(&mut self, array: &syn::ExprArray, is_index: bool) -> Result<Code> {
        let (elements, trees) = self.list(&array.elems)?;
        let plain = quote_spanned!(array.span()=> [#(#elements),*]);
        let (slot, seen) = self.see(&plain, array.span());
        let rust = if is_index && self.copy != Copy::Dead { plain } else { seen };
        Ok(Code { rust, tree: quote!(E::Array(#slot, &[#(#trees),*])) })
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Result<Code> {
        let (as_token, ty) = (cast.as_token, &cast.ty);
        // A literal takes its type from the cast, which it could not do from inside a call.
        if let Some((literal, false)) = number(&cast.expr)? {
            let (slot, rust) = self.see(cast, cast.span());
            return Ok(Code { rust, tree: quote!(E::Cast(&E::CastLiteral(#literal, #slot), #slot)) });
        }
        let Code { rust, tree } = self.expression(&cast.expr)?;
        let (slot, rust) = self.see(quote!(#rust #as_token #ty), cast.span());
        Ok(Code { rust, tree: quote!(E::Cast(&#tree, #slot)) })
    }

    pub(super) fn structure(&mut self, literal: &ExprStruct) -> Result<Code> {
        literal.fields.iter().try_for_each(|field| refuse_cfg(&field.attrs))?;
        let (values, trees) = unzip(literal.fields.iter().map(|field| self.expression(&field.expr)))?;
        let (rest, rest_tree) = unzip(literal.rest.iter().map(|rest| self.expression(rest)))?;
        let (path, members) = (&literal.path, literal.fields.iter().map(|field| &field.member));
        let (slot, rust) =
            self.see(quote_spanned!(literal.span()=> #path { #(#members: #values,)* #(..#rest)* }), path.span());
        let name = path.segments.last().map(|last| last.ident.unraw().to_string());
        let names = literal.fields.iter().map(|field| member_name(&field.member));
        let rest = optional(rest_tree.first().map(|rest| quote!(&#rest)));
        Ok(Code { rust, tree: quote!(E::Construct(#slot, #name, &[#((#names, #trees)),*], #rest)) })
    }

    fn operator(&mut self, name: &str, operands: &[&Expr], span: Span) -> Result<Code> {
        let (rust, trees) = unzip(operands.iter().map(|operand| self.expression(operand)))?;
        let name = format_ident!("Device{name}", span = span);
        // With the receiver's type in the path, rustc blames the operator and not also an operand.
        let right = (operands.len() == 2).then(|| quote_spanned!(span=> <_>));
        Ok(self.called(
            quote_spanned!(span=> <_ as ::granum::ops::#name #right>::apply(#(#rust,)* __GRANUM_CHECKS)),
            &trees,
            span,
        ))
    }

    fn binary(&mut self, ExprBinary { left, op, right, .. }: &ExprBinary) -> Result<Code> {
        let (span, symbol) = (op.span(), op.to_token_stream().to_string().replace(' ', ""));
        let (class, method) = match symbol.as_str() {
            "&&" | "||" => {
                let (rust, trees) = self.list([&**left, right])?;
                let node = if let BinOp::And(_) = op { quote!(And) } else { quote!(Or) };
                let (left, right) = (&rust[0], &rust[1]);
                return Ok(Code { rust: quote!(#left #op #right), tree: quote!(E::#node(#(&#trees),*)) });
            }
            "==" => ("PartialEq", "eq"),
            "!=" => ("PartialEq", "ne"),
            "<" => ("PartialOrd", "lt"),
            "<=" => ("PartialOrd", "le"),
            ">" => ("PartialOrd", "gt"),
            ">=" => ("PartialOrd", "ge"),
            _ => {
                let name = match symbol.trim_end_matches('=') {
                    "+" => "Add",
                    "-" => "Sub",
                    "*" => "Mul",
                    "/" => "Div",
                    "%" => "Rem",
                    "&" => "BitAnd",
                    "|" => "BitOr",
                    "^" => "BitXor",
                    "<<" => "Shl",
                    ">>" => "Shr",
                    _ => return unsupported(op, "this operator is not supported in a kernel"),
                };
                if !symbol.ends_with('=') {
                    return self.operator(name, &[left, right], span);
                }
                return match self.with_early_indices(left, op, right) {
                    Some(rewritten) => self.expression(&rewritten),
                    None => self.update(name, left, right, span),
                };
            }
        };
        let (rust, trees) = self.list([&**left, right])?;
        let (class, method) = (format_ident!("Device{class}", span = span), sibling(&Ident::new(method, span)));
        let operands = rust.iter().zip([left, right]).map(|(rust, operand)| {
            let rust = parenthesized(rust, operand.span());
            quote_spanned!(operand.span()=> &#rust)
        });
        let trees: Vec<_> = trees.iter().map(|tree| quote!(E::Ref(&#tree))).collect();
        Ok(self.called(quote_spanned!(span=> <_ as ::granum::ops::#class<_>>::#method(#(#operands),*)), &trees, span))
    }

    /// `place op= value`. The value is evaluated first, as for the built-in operator.
    fn update(&mut self, name: &str, place: &Expr, value: &Expr, span: Span) -> Result<Code> {
        let (Code { rust: value, tree: value_tree }, Code { rust: place, tree }) =
            (self.expression(value)?, self.place(place, true)?);
        let ((number, slot), private, line) = (self.slot("callee", span), private(span), line(span));
        let (name, right) = (format_ident!("Device{name}Assign", span = span), hidden_at("right", span));
        Ok(Code {
            rust: quote_spanned! {span=>
                match #value { #right => #private::call(<_ as ::granum::ops::#name<_>>::apply(&mut #place, #right, __GRANUM_CHECKS), #slot) }
            },
            tree: quote!(E::Update(&#tree, &#value_tree, #number, #line)),
        })
    }
}

/// A range as the literal of a struct. `RangeInclusive` hides its fields, so the library has its own.
fn range_literal(range: &ExprRange) -> Expr {
    let (span, private) = (range.limits.span(), private(range.limits.span()));
    match (&range.start, &range.end, range.limits) {
        (Some(start), Some(end), RangeLimits::Closed(_)) => {
            parse_quote_spanned!(span=> #private::Inclusive { start: #start, end: #end })
        }
        (None, Some(end), RangeLimits::Closed(_)) => {
            parse_quote_spanned!(span=> ::core::ops::RangeToInclusive { end: #end })
        }
        (Some(start), Some(end), _) => parse_quote_spanned!(span=> ::core::ops::Range { start: #start, end: #end }),
        (Some(start), None, _) => parse_quote_spanned!(span=> ::core::ops::RangeFrom { start: #start }),
        (None, Some(end), _) => parse_quote_spanned!(span=> ::core::ops::RangeTo { end: #end }),
        (None, None, _) => parse_quote_spanned!(span=> ::core::ops::RangeFull {}),
    }
}
