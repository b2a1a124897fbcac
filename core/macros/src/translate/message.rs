//! The macros of `std` that kernels support. A message stays on the host; a device sends only its arguments.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, LitStr, Macro, Pat, Result, Token, parse_quote, parse_quote_spanned};

use super::{Code, Translator, line, unsupported};
use crate::names::{bare, hidden, parenthesized, private};

impl Translator<'_> {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<Code> {
        let name = &call.path.segments.last().expect("a path has a segment").ident;
        let (span, text) = (name.span(), name.to_string());
        let arguments = || call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).map(Vec::from_iter);
        match text.as_str() {
            "panic" => self.message(true, "", "explicit panic", "", &arguments()?, span),
            "unreachable" | "unimplemented" | "todo" => {
                let said = match text.as_str() {
                    "unreachable" => "internal error: entered unreachable code",
                    "unimplemented" => "not implemented",
                    _ => "not yet implemented",
                };
                self.message(true, &format!("{said}: "), said, "", &arguments()?, span)
            }
            "print" => self.message(false, "", "", "", &arguments()?, span),
            "println" => self.message(false, "", "", "\n", &arguments()?, span),
            "assert" | "assert_eq" | "assert_ne" => self.expression(&assertion(call, &text, &arguments()?, span)?),
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let (plain, tokens) = (Ident::new(&text["debug_".len()..], span), &call.tokens);
                self.expression(&parse_quote!(if cfg!(debug_assertions) { #plain!(#tokens) }))
            }
            "matches" => {
                let (value, pattern, guard) = call.parse_body_with(matches_arguments)?;
                let guard = guard.iter();
                self.expression(
                    &parse_quote_spanned!(span=> (match (#value) { #pattern #(if #guard)* => true, _ => false })),
                )
            }
            "cfg" => Ok(self.constant(call)),
            "vec" | "format" => unsupported(call, "a kernel cannot allocate: use an array such as `[0.0; 8]`"),
            _ => unsupported(call, "this macro is not supported in a kernel: write a `#[device]` function"),
        }
    }

    /// A panic or print of `before`, the formatted `arguments` (or `otherwise` without any), and `after`.
    fn message(
        &mut self,
        panics: bool,
        before: &str,
        otherwise: &str,
        after: &str,
        arguments: &[Expr],
        span: Span,
    ) -> Result<Code> {
        let (format, given) = match arguments.split_first() {
            Some((format, given)) => (
                format_string(format)
                    .map(|text| LitStr::new(&format!("{before}{}{after}", text.value()), text.span()))?,
                given,
            ),
            None => (LitStr::new(&format!("{otherwise}{after}"), span), arguments),
        };
        let mut named: Vec<(Option<Ident>, Expr)> = given.iter().map(named_argument).collect();
        for name in names_in(&format.value()) {
            if !named.iter().any(|(known, _)| known.as_ref().is_some_and(|known| *known == name)) {
                let name = Ident::new(&name, format.span());
                named.push((Some(name.clone()), parse_quote!(#name)));
            }
        }
        let (values, trees) = self.list(named.iter().map(|(_, value)| value))?;
        let values = values.iter().zip(&named).map(|(rust, (_, value))| {
            let rust = parenthesized(rust, value.span());
            quote_spanned!(value.span()=> ::granum::__private::shown(&#rust))
        });
        let parameters: Vec<_> = (0..named.len()).map(|k| hidden(format_args!("argument{k}"))).collect();
        let names = named.iter().map(|(name, _)| name.as_ref().map(|name| quote!(#name =)));
        let ((number, slot), private, line) = (self.slot("message", span), private(span), line(span));
        let (function, node) = if panics { ("panic", quote!(Panic)) } else { ("print", quote!(Print)) };
        let (function, render) =
            (Ident::new(function, span), quote!(|(#(#parameters,)*)| ::std::format!(#format, #(#names #parameters),*)));
        Ok(Code {
            rust: quote_spanned!(span=> #private::#function((#(#values,)*), #render, #slot)),
            tree: quote!(E::#node(#number, &[#(#trees),*], #line)),
        })
    }
}

fn format_string(format: &Expr) -> Result<LitStr> {
    syn::parse2(bare(format).to_token_stream())
        .or_else(|_| unsupported(format, "a message in a kernel starts with a string literal"))
}

fn named_argument(argument: &Expr) -> (Option<Ident>, Expr) {
    match argument {
        Expr::Assign(assign) => (syn::parse2(assign.left.to_token_stream()).ok(), (*assign.right).clone()),
        _ => (None, argument.clone()),
    }
}

/// The variables that a format string names, as `{x}` or as a width or precision `x$`.
fn names_in(format: &str) -> Vec<String> {
    let unescaped = format.replace("{{", "");
    let placeholders = unescaped.split('{').skip(1).filter_map(|rest| rest.split_once('}')).map(|(inside, _)| inside);
    let mut names = Vec::new();
    for inside in placeholders {
        let (name, spec) = inside.split_once(':').unwrap_or((inside, ""));
        let counts = spec
            .rmatch_indices('$')
            .filter_map(|(end, _)| spec[..end].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        let candidates = std::iter::once(name.trim()).chain(counts.map(|count| count.trim_start_matches('0')));
        names.extend(candidates.filter(|name| syn::parse_str::<Ident>(name).is_ok()).map(str::to_owned));
    }
    names
}

/// An assertion, written with `panic!`.
fn assertion(call: &Macro, name: &str, arguments: &[Expr], span: Span) -> Result<Expr> {
    let (left, right) = (hidden("left"), hidden("right"));
    match (name, arguments) {
        ("assert", [condition]) => {
            let text = format!("assertion failed: {}", source_text(condition)).replace('{', "{{").replace('}', "}}");
            Ok(parse_quote_spanned!(span=> if (#condition) {} else { panic!(#text) }))
        }
        ("assert", [condition, message @ ..]) => {
            Ok(parse_quote_spanned!(span=> if (#condition) {} else { panic!(#(#message),*) }))
        }
        ("assert_eq" | "assert_ne", [first, second, message @ ..]) => {
            let (operator, symbol): (TokenStream, _) =
                if name == "assert_eq" { (quote_spanned!(span=> ==), "==") } else { (quote_spanned!(span=> !=), "!=") };
            let own = message.first().map(format_string).transpose()?;
            let said = own.as_ref().map(|own| format!(": {}", own.value())).unwrap_or_default();
            let text =
                format!("assertion `left {symbol} right` failed{said}\n  left: {{{left}:?}}\n right: {{{right}:?}}");
            let (text, rest) = (LitStr::new(&text, own.map_or(span, |own| own.span())), message.iter().skip(1));
            Ok(parse_quote_spanned! {span=>
                match (&(#first), &(#second)) {
                    (#left, #right) => if *#left #operator *#right {} else { panic!(#text, #(#rest,)* #left = #left, #right = #right) },
                }
            })
        }
        _ => unsupported(call, "this assertion lacks an argument"),
    }
}

/// An expression as its author wrote it, as far as the compiler tells.
fn source_text(expr: &Expr) -> String {
    proc_macro::TokenStream::from(expr.to_token_stream()).to_string()
}

fn matches_arguments(input: ParseStream<'_>) -> Result<(Expr, Pat, Option<Expr>)> {
    let value = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok((value, pattern, guard))
}
