//! `kernel!`: a closure becomes a function of its captures, its index and its outputs.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprClosure, Ident, Pat, Result, Token, parse_quote};

use crate::names::{allow_all, allow_style, bare, hidden, trust};
use crate::translate::{Code, Copy, Environment, Translator, line, preamble};

/// The slots that `Signature::describe` fills: three parameters and the result.
const SIGNATURE_SLOTS: usize = 4;

struct Input {
    outputs: Vec<(Ident, Expr)>,
    closure: ExprClosure,
}

fn parse(input: TokenStream) -> Result<Input> {
    const USAGE: &str =
        "expected a closure, after any named outputs: `kernel!(|i| ...)` or `kernel!(row = f.rows(), |i| ...)`";
    let mut arguments = Vec::from_iter(Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input.clone())?);
    let Some(Expr::Closure(closure)) = arguments.pop().as_ref().map(bare).cloned() else {
        return Err(Error::new_spanned(input, USAGE));
    };
    let output = |argument: &Expr| match bare(argument) {
        Expr::Assign(syn::ExprAssign { left, right, .. }) => Ok((syn::parse2(quote!(#left))?, (**right).clone())),
        _ => Err(Error::new_spanned(argument, USAGE)),
    };
    Ok(Input { outputs: arguments.iter().map(output).collect::<Result<_>>()?, closure })
}

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let input = parse(input)?;
    let mut environment = Environment::new(&input.closure, input.outputs.len());
    translate(&input, &mut Translator::new(Copy::Host, SIGNATURE_SLOTS, Some(&mut environment)))?;
    environment.settle()?;
    let host = translate(&input, &mut Translator::new(Copy::Host, SIGNATURE_SLOTS, Some(&mut environment)))?.rust;

    let mut translator = Translator::new(Copy::Dead, SIGNATURE_SLOTS, Some(&mut environment));
    let Code { rust: dead, tree } = translate(&input, &mut translator)?;
    let (signature, describer, reach, marker) =
        (hidden("signature"), hidden("describer"), hidden("reach"), hidden("marker"));
    let line = line(input.closure.inputs_begin.span);
    let parameter = |k: usize| quote!(s::Binding(P::Bind { variable: #k, by_ref: false, mutable: false, inner: &P::Wild }, Some(#k)));
    let parameters = (0..Environment::PARAMETERS.len()).map(parameter);
    let description = translator.description(
        quote!(::granum::__private::Signature::check(&#signature, #dead);),
        quote!(name: "kernel", line: #line, track_caller: false, parameters: &[#(#parameters),*], result: Some(3), body: #tree),
    );

    let (captures, written) = environment.values();
    let outputs = input.outputs.iter().map(|(_, partition)| quote!(#partition)).chain(written).collect();
    let (captures, outputs) = (nested_pairs(captures), nested_pairs(outputs));
    let covers = input.outputs.iter().enumerate().map(|(k, (_, partition))| {
        let output = Environment::member(2, k).rust;
        quote_spanned!(partition.span()=> #reach.partition(&#output, #marker);)
    });
    let [captures_name, _, outputs_name] = Environment::PARAMETERS.map(hidden);
    let (narrowing, trust, allow, style) = (environment.narrowing(&reach), trust(), allow_all(), allow_style());
    Ok(quote! {
        ::granum::__private::kernel(
            #allow { #trust },
            { static SITE: ::granum::__private::Site = ::granum::__private::Site::new(); &SITE },
            ::core::marker::PhantomData,
            (#captures, #outputs),
            #[inline(always)]
            #style
            #host,
            #allow
            |#signature, #describer| { ::granum::__private::Signature::describe(&#signature, #describer); #description },
            #[inline(always)]
            #allow
            |#captures_name, #outputs_name, #reach, #marker| { #(#covers)* #narrowing },
        )
    })
}

/// `(a, (b, ()))`, which has no limit on its length.
fn nested_pairs(members: Vec<TokenStream>) -> TokenStream {
    members.iter().rfold(quote!(()), |rest, member| quote!((#member, #rest)))
}

/// One copy of the kernel, as a closure.
fn translate(Input { outputs, closure }: &Input, translator: &mut Translator<'_>) -> Result<Code> {
    let parameters = Environment::PARAMETERS.map(hidden);
    parameters.iter().for_each(|parameter| _ = translator.declare(parameter));
    let index = &parameters[1];
    let pattern: Pat = match Vec::from_iter(&closure.inputs)[..] {
        [single] => single.clone(),
        ref several => {
            let split = |input: &&Pat| {
                if let Pat::Type(typed) = input {
                    ((*typed.pat).clone(), (*typed.ty).clone())
                } else {
                    ((*input).clone(), parse_quote!(_))
                }
            };
            let (patterns, types): (Vec<Pat>, Vec<syn::Type>) = several.iter().map(split).unzip();
            Pat::Type(parse_quote!((#(#patterns,)*): (#(#types,)*)))
        }
    };
    let syn::Stmt::Local(local) = parse_quote!(let #pattern = #index;) else { unreachable!("this is a `let`") };
    let Code { rust: bind, tree: bind_tree } = translator.local(&local)?;
    translator.set_index(&pattern);

    let (mut pieces, mut piece_trees) = (Vec::new(), Vec::new());
    for (k, (name, partition)) in outputs.iter().enumerate() {
        let Code { rust, tree } = Environment::member(2, k);
        let piece = quote_spanned!(partition.span()=> ::granum::Partition::piece_marked_as_device(&mut #rust, #index));
        // The launch has checked that the partition covers this index, and runs each index once.
        let Code { rust, tree } = translator.called(
            quote!(unsafe { #piece }),
            &[quote!(E::Ref(&#tree)), quote!(E::Variable(1))],
            partition.span(),
        );
        let variable = translator.declare(name);
        pieces.push(quote!(let #name = #rust;));
        piece_trees.push(quote!(E::Let(&s::Binding(P::Bind { variable: #variable, by_ref: false, mutable: false, inner: &P::Wild }, None), Some(&#tree), None)));
    }

    let body = &closure.body;
    let Code { rust, tree } = translator.block(&parse_quote!({ #body }))?;
    let (proof, output, entry, preamble) = (hidden("proof"), &closure.output, translator.entry(), preamble());
    Ok(Code {
        rust: quote!(|#(#parameters,)* #proof| #output { #preamble #entry #bind #(#pieces)* #rust }),
        tree: quote!(E::Block(&[#bind_tree, #(#piece_trees),*], &#tree)),
    })
}
