//! Calls and closures.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, PathArguments, Result, parse_quote_spanned};

use super::{Code, Translator, unsupported};
use crate::names::{allow_all, bare, hidden, is_capitalized, is_primitive, sibling};

/// The methods of `std` whose last argument is a function, by the number of arguments that it gets.
const HIGHER_ORDER: [&str; 3] = [
    "then unwrap_or_else or_else",
    "map map_or and_then is_some_and is_none_or map_err filter filter_map find find_map any all position for_each \
     min_by_key max_by_key sort_by_key partition_point",
    "fold reduce min_by max_by sort_by sort_unstable_by",
];

/// The functions of `std` that the library supplies, by module and name. Only `from_fn` is known without its module:
/// the others are likely names for functions of the user's.
const STANDARD: [(&str, &str); 6] = [
    ("array", "from_fn"),
    ("mem", "swap"),
    ("mem", "replace"),
    ("cmp", "min"),
    ("cmp", "max"),
    ("hint", "select_unpredictable"),
];

/// The most arguments for which a function without `#[device]` gets an error in those words.
const MAX_EXPLAINED_ARGUMENTS: usize = 8;

impl Translator<'_> {
    pub(super) fn call(&mut self, call: &ExprCall) -> Result<Code> {
        let span = call.func.span();
        let path = match bare(&call.func) {
            Expr::Path(path) if path.path.get_ident().is_none_or(|name| self.resolve(name).flatten().is_none()) => path,
            _ => {
                let (Code { rust: closure, tree }, (rust, trees)) =
                    (self.place(&call.func, false)?, self.list(&call.args)?);
                return Ok(Code {
                    rust: quote_spanned!(span=> #closure(#(#rust),*)),
                    tree: quote!(E::CallClosure(&#tree, &[#(#trees),*])),
                });
            }
        };
        let name = &path.path.segments.last().expect("a path has a segment").ident;
        if is_capitalized(name) && !call.args.is_empty() {
            // Braces accept only a struct or variant, so a function with such a name is an error and not misread.
            let (members, values) = ((0..call.args.len()).map(syn::Index::from), call.args.iter());
            return self.structure(&parse_quote_spanned!(span=> #path { #(#members: #values),* }));
        }
        if call.args.is_empty() && (name == "size_of" || name == "align_of") {
            return Ok(self.constant(call));
        }
        let mut callee = match path.path.segments.first() {
            // An import of a function that the body declares would be ambiguous with any outer one of its name.
            Some(syn::PathSegment { ident, arguments })
                if path.path.segments.len() == 1 && self.resolve(ident).is_some() =>
            {
                quote_spanned!(span=> #ident::marked_as_device #arguments)
            }
            _ => callee(path, call.args.len()),
        };
        let (mut rust, mut trees) = self.list(call.args.iter().take(call.args.len().saturating_sub(1)))?;
        if let Some((end, check)) = self.nested_loop_end(path, call) {
            self.closure_end = Some(end);
            callee = quote_spanned!(span=> ({ #check #callee }));
        }
        let (last, last_tree) = self.list(call.args.last())?;
        rust.extend(last);
        trees.extend(last_tree);
        Ok(self.called(quote_spanned!(span=> #callee(#(#rust),*)), &trees, span))
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<Code> {
        let ExprMethodCall { receiver, dot_token, method, turbofish, args, .. } = call;
        let span = method.span();
        if let (true, Some(message @ Expr::Lit(_))) = (method == "expect", args.first()) {
            let (value, text) = (hidden("value"), syn::parse2::<syn::LitStr>(message.to_token_stream())?.value());
            let text = text.replace('{', "{{").replace('}', "}}");
            return self.expression(&parse_quote_spanned! {span=>
                match (#receiver).into_option() { ::core::option::Option::Some(#value) => #value, _ => panic!(#text) }
            });
        }
        let measures = ["len", "is_empty", "extent", "extents"].iter().any(|name| method == name);
        let Code { rust: receiver, tree } = match self.free_path(receiver) {
            Some(path) if measures => self.measured(&path),
            _ => self.expression(receiver)?,
        };
        let mut args = args.clone();
        if let Some(last) = args.last_mut()
            && let Some(closure) = self.function_as_closure(method, last)
        {
            *last = closure;
        }
        let (method, (rust, mut trees)) = (sibling(method), self.list(&args)?);
        trees.insert(0, tree);
        Ok(self.called(quote_spanned!(span=> #receiver #dot_token #method #turbofish(#(#rust),*)), &trees, span))
    }

    /// Rewrites the `f64::max` of `fold(0.0, f64::max)`, since only a call can name a function's sibling. In a kernel, a
    /// single name is taken for a capture.
    fn function_as_closure(&self, method: &syn::Ident, argument: &Expr) -> Option<Expr> {
        let Expr::Path(path) = bare(argument) else { return None };
        let arity = HIGHER_ORDER.iter().position(|names| names.split_whitespace().any(|name| method == name))?;
        let is_variable = path.path.get_ident().is_some_and(|name| match self.resolve(name) {
            Some(variable) => variable.is_some(),
            None => self.environment.is_some(),
        });
        let parameters: Vec<_> = (0..arity).map(|k| hidden(format_args!("passed{k}"))).collect();
        (!is_variable && !is_capitalized(&path.path.segments.last()?.ident))
            .then(|| parse_quote_spanned!(argument.span()=> |#(#parameters),*| #path(#(#parameters),*)))
    }

    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Code> {
        if closure.asyncness.is_some() {
            return unsupported(closure.asyncness, "`async` is not supported in a kernel");
        }
        self.closures.push((self.variables, Vec::new()));
        let outer_labels = std::mem::take(&mut self.labels);
        let (parameters, body) = self.scoped(|this| {
            let parameters =
                closure.inputs.iter().map(|input| this.binding(input, false)).collect::<Result<Vec<_>>>()?;
            let end = this.closure_end.take();
            closure.inputs.first().into_iter().for_each(|input| this.note_inner(input, end.clone()));
            Ok((parameters, this.expression(&closure.body)?))
        })?;
        self.labels = outer_labels;
        let (_, captures) = self.closures.pop().expect("pushed above");
        let (patterns, peeks, trees) = (
            parameters.iter().map(|p| &p.0.rust),
            parameters.iter().map(|p| &p.1),
            parameters.iter().map(|p| &p.0.tree),
        );
        let ExprClosure { capture, inputs_begin, inputs_end, output, .. } = closure;
        let (Code { rust, tree }, entry, by_move) = (body, self.entry(), capture.is_some());
        Ok(Code {
            rust: quote!(#capture #inputs_begin #(#patterns),* #inputs_end #output { #entry #(#peeks)* #rust }),
            tree: quote!(E::Closure(&s::Closure { parameters: &[#(#trees),*], captures: &[#(#captures),*], by_move: #by_move, body: #tree })),
        })
    }
}

/// Whether the function at `path` belongs to a type or a trait.
pub(super) fn is_associated(path: &ExprPath) -> bool {
    let owner = path.path.segments.iter().nth_back(1);
    path.qself.is_some() || owner.is_some_and(|owner| is_capitalized(&owner.ident) || is_primitive(&owner.ident))
}

/// The sibling of the function at `path`.
fn callee(path: &ExprPath, arguments: usize) -> TokenStream {
    let (span, associated, mut path) = (path.span(), is_associated(path), path.clone());
    let owner = path.path.segments.iter().nth_back(1).map(|segment| segment.ident.clone());
    let last = path.path.segments.last_mut().expect("a path has a segment");
    if associated {
        last.ident = sibling(&last.ident);
        // `Default::default()` and `From::from(x)` name a trait of `std`, whose twin has the sibling.
        return match owner.filter(|owner| owner == "Default" || owner == "From") {
            Some(owner) if path.qself.is_none() => {
                let owner = format_ident!("Device{owner}", span = span);
                quote_spanned!(span=> ::granum::ops::#owner::#last)
            }
            _ => path.into_token_stream(),
        };
    }
    // `#[device]` puts a type of the same name beside a free function. If there is none, the inner `use` imports only
    // the function, and the outer one supplies a type that explains the error.
    let (name, generics) = (last.ident.clone(), std::mem::replace(&mut last.arguments, PathArguments::None));
    let (alias, allow) = (format_ident!("__GranumCallee", span = span), allow_all());
    let fallback = if STANDARD
        .iter()
        .any(|(module, function)| name == function && owner.as_ref().map_or(name == "from_fn", |owner| owner == module))
    {
        quote!(#allow use ::granum::__private::std_functions::#name as #alias;)
    } else if arguments <= MAX_EXPLAINED_ARGUMENTS {
        let takes = format_ident!("Takes{arguments}");
        quote!(#allow use ::granum::__private::unmarked::#takes as #alias;)
    } else {
        TokenStream::new()
    };
    quote_spanned!(span=> ({ #fallback { #allow use #path as #alias; #alias::marked_as_device #generics } }))
}
