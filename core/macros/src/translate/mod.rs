//! Translates a body into Rust that routes its operations through the library, and into a static tree.
//!
//! A body is translated twice, into the host copy and the dead copy. They differ only in what they pass as slots, in
//! how they name constants, and in that the dead copy is unreachable.

mod call;
mod constant;
mod control;
mod environment;
mod expression;
mod inner;
mod message;
mod pattern;
mod place;
mod pointwise;
mod rows;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, Ident, Result};

pub(crate) use environment::Environment;

use crate::names::{hidden, hidden_at, hygienic, private};

/// A piece of a body in both forms.
pub(crate) struct Code {
    pub(crate) rust: TokenStream,
    pub(crate) tree: TokenStream,
}

/// Splits translated pieces into their two forms.
fn unzip(pieces: impl IntoIterator<Item = Result<Code>>) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
    pieces.into_iter().map(|code| code.map(|code| (code.rust, code.tree))).collect()
}

/// Which copy is being written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Copy {
    Host,
    /// A host copy inside a block labelled `'body`, which `return` leaves.
    HostBlock,
    Dead,
}

pub(crate) struct Translator<'e> {
    copy: Copy,
    /// The number of slots that the caller describes itself.
    reserved: usize,
    /// For each other slot, the `Describer` method that reads it, and where its errors belong.
    slots: Vec<(&'static str, Span)>,
    /// The names in scope, innermost last: a variable's number, or `None` for an item.
    scope: Vec<(String, Option<usize>)>,
    variables: usize,
    /// The enclosing loops and labelled blocks: name, number, and whether it is a loop.
    labels: Vec<(Option<String>, usize, bool)>,
    label_count: usize,
    /// For each enclosing closure, the number of its first variable and the earlier ones that it uses.
    closures: Vec<(usize, Vec<usize>)>,
    /// Expressions for the enclosing block to start with, which tie the constants in its patterns to their slots.
    pattern_constants: Vec<TokenStream>,
    /// The variables of inner loops with a uniform end, each with the expression for that end.
    inner_ends: Vec<(usize, TokenStream)>,
    /// That end for the parameter of the closure that is translated next.
    closure_end: Option<TokenStream>,
    /// What a kernel captures and writes. A function has none.
    environment: Option<&'e mut Environment>,
}

impl<'e> Translator<'e> {
    pub(crate) fn new(copy: Copy, reserved: usize, environment: Option<&'e mut Environment>) -> Self {
        let (slots, scope, labels, closures) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        Self {
            copy,
            reserved,
            slots,
            scope,
            variables: 0,
            labels,
            label_count: 0,
            closures,
            pattern_constants: Vec::new(),
            inner_ends: Vec::new(),
            closure_end: None,
            environment,
        }
    }

    /// A new slot: its number, and the expression to pass for it.
    pub(crate) fn slot(&mut self, reader: &'static str, span: Span) -> (usize, TokenStream) {
        let number = self.reserved + self.slots.len();
        self.slots.push((reader, span));
        let tokens = match self.copy {
            Copy::Dead => slot_variable(number, span).into_token_stream(),
            _ => quote_spanned!(span=> ::granum::__private::Slot::NEW),
        };
        (number, tokens)
    }

    /// Ties the type of a value to a new slot.
    fn see(&mut self, value: impl ToTokens, span: Span) -> (usize, TokenStream) {
        let ((number, slot), private) = (self.slot("ty", span), private(span));
        (number, quote_spanned!(span=> #private::see(#value, #slot)))
    }

    /// Unwraps the call of a sibling, and ties its callee to a new slot.
    pub(crate) fn called(&mut self, call: TokenStream, arguments: &[TokenStream], span: Span) -> Code {
        let ((number, slot), private, line) = (self.slot("callee", span), private(span), line(span));
        Code {
            rust: quote_spanned!(span=> #private::call(#call, #slot)),
            tree: quote!(E::Call(#number, &[#(#arguments),*], #line)),
        }
    }

    pub(crate) fn declare(&mut self, name: &Ident) -> usize {
        self.scope.push((hygienic(name), Some(self.variables)));
        self.variables += 1;
        self.variables - 1
    }

    /// The variable that a name means, if any. Enclosing closures capture it.
    pub(crate) fn variable(&mut self, name: &Ident) -> Option<usize> {
        let variable = self.resolve(name)??;
        if let Some(environment) = &mut self.environment {
            environment.note_variable(variable);
        }
        for (_, captures) in self.closures.iter_mut().filter(|(first, _)| variable < *first) {
            if !captures.contains(&variable) {
                captures.push(variable);
            }
        }
        Some(variable)
    }

    /// `None` for a name from outside the body, and `Some(None)` for an item in it.
    fn resolve(&self, name: &Ident) -> Option<Option<usize>> {
        let (as_variable, as_item) = (hygienic(name), name.unraw().to_string());
        self.scope.iter().rfind(|(known, _)| *known == as_variable || *known == as_item).map(|&(_, variable)| variable)
    }

    fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.scope.len();
        let result = translate(self);
        self.scope.truncate(depth);
        result
    }

    /// Starts the body of a closure or function. rustc does not borrow-check what follows `loop {}`, where the slots
    /// would make valid code fail.
    pub(crate) fn entry(&self) -> TokenStream {
        if self.copy == Copy::Dead { quote!(loop {};) } else { TokenStream::new() }
    }

    /// The statements of a describing closure, after those that describe the reserved slots. `check` type-checks the
    /// dead copy, and `function` holds the fields of its `syntax::Function` that depend on the caller.
    pub(crate) fn description(&self, check: TokenStream, function: TokenStream) -> TokenStream {
        let describer = hidden("describer");
        let slot = |(number, &(reader, span)): (usize, &(&str, Span))| {
            let (reader, slot) = (Ident::new(reader, span), slot_variable(number, span));
            (
                quote_spanned!(span=> let #slot = ::granum::__private::Slot::NEW;),
                quote_spanned!(span=> ::granum::__private::Describer::#reader(#describer, #slot);),
            )
        };
        let (slots, reads): (Vec<_>, Vec<_>) = (self.reserved..).zip(&self.slots).map(slot).unzip();
        quote! {
            #(#slots)*
            if false {
                loop {};
                #check
            }
            #(#reads)*
            #describer.define(::granum::__private::Definition::Function({
                use ::granum::__private::syntax::{self as s, Expr as E, Literal as L, Pattern as P};
                use ::core::option::Option::{None, Some};
                static FUNCTION: s::Function = s::Function {
                    file: ::core::file!(),
                    overflow_checks: ::core::cfg!(debug_assertions),
                    #function
                };
                &FUNCTION
            }));
        }
    }
}

/// The variable of a slot. All of a slot's tokens have one span, so that rustc merges their errors with the host copy's.
fn slot_variable(number: usize, span: Span) -> Ident {
    hidden_at(format_args!("slot{number}"), span)
}

/// The items that a translated body needs in scope.
pub(crate) fn preamble() -> TokenStream {
    quote! {
        #[allow(unused_imports)]
        use ::granum::__private::methods::*;
        #[allow(dead_code)]
        const __GRANUM_CHECKS: bool = ::core::cfg!(debug_assertions);
    }
}

/// The line that `Location::caller` gives for a call at `span`.
pub(crate) fn line(span: Span) -> TokenStream {
    quote_spanned!(span=> ::core::line!())
}

fn optional(tree: Option<impl ToTokens>) -> TokenStream {
    tree.map_or_else(|| quote!(None), |tree| quote!(Some(#tree)))
}

fn unsupported<T>(what: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(what, message))
}

/// The tree could not follow conditional compilation, so it is refused.
fn refuse_cfg(attributes: &[syn::Attribute]) -> Result<()> {
    match attributes.iter().find(|attribute| attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr"))
    {
        Some(cfg) => unsupported(cfg, "`#[cfg]` is not supported inside a kernel: write `if cfg!(...)`"),
        None => Ok(()),
    }
}
