//! A device function: its host body, and the sibling that kernels call.
//!
//! The sibling calls the function and returns its result together with a closure that describes it. Both copies of a
//! kernel call the sibling, so one name resolution decides what runs on the host and what runs on a device.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, GenericParam, Ident, Pat, Result, ReturnType, Safety, Signature, WherePredicate,
    parse_quote,
};

use crate::names::{allow_all, hidden, hidden_at, mentions, trust};
use crate::translate::{Code, Copy, Translator, line, preamble};

pub(crate) struct Function<'a> {
    pub(crate) attributes: &'a [Attribute],
    pub(crate) signature: &'a Signature,
    pub(crate) body: &'a Block,
    pub(crate) owner: Owner<'a>,
}

/// What a function belongs to, with the generics of that, which may also have closure types.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    Module,
    Type(&'a syn::Generics),
    /// A trait, or an impl of one.
    Trait(&'a syn::Generics),
}

pub(crate) fn attribute<'a>(attributes: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.path().is_ident(name))
}

/// The attributes that a sibling shares with its function.
pub(crate) fn inherited(attributes: &[Attribute]) -> TokenStream {
    let kept = attributes
        .iter()
        .filter(|attribute| ["cfg", "track_caller"].iter().any(|name| attribute.path().is_ident(name)));
    quote!(#(#kept)* #[doc(hidden)])
}

/// The name under which a sibling receives parameter `k`.
fn argument(k: usize, parameter: &FnArg) -> TokenStream {
    match parameter {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(_) => hidden(format_args!("argument{k}")).into_token_stream(),
    }
}

/// The signature of the sibling called `name`.
pub(crate) fn sibling_signature(signature: &Signature, name: Ident) -> Signature {
    let mut sibling = Signature { ident: name, constness: None, abi: None, ..signature.clone() };
    for (k, parameter) in sibling.inputs.iter_mut().enumerate() {
        let name = argument(k, parameter);
        match parameter {
            FnArg::Typed(typed) => *typed.pat = parse_quote!(#name),
            FnArg::Receiver(_) => {}
        }
    }
    let result = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    sibling.output = parse_quote!(-> ::granum::__private::Call<#result, impl ::granum::__private::Describe>);
    sibling
}

impl Function<'_> {
    /// Refuses what no device can run.
    pub(crate) fn check(&self) -> Result<()> {
        let signature = self.signature;
        if let Some(keyword) = signature.asyncness {
            return Err(Error::new_spanned(keyword, "a device function cannot be `async`"));
        }
        if let ReturnType::Type(_, ty) = &signature.output
            && let syn::Type::Never(_) = **ty
        {
            return Err(Error::new_spanned(
                ty,
                "a device function cannot return `!`: call `panic!` where it is needed",
            ));
        }
        if let ReturnType::Type(_, ty) = &signature.output
            && mentions(ty, &|name| name == "impl")
        {
            return Err(Error::new_spanned(ty, "a device function cannot return `impl Trait`: name the type"));
        }
        Ok(())
    }

    /// The call of the function at `path` with the sibling's arguments.
    pub(crate) fn forward(&self, path: TokenStream) -> TokenStream {
        let generics = self.signature.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
                Some(ident)
            }
            GenericParam::Lifetime(_) => None,
        });
        let arguments = self.signature.inputs.iter().enumerate().map(|(k, parameter)| argument(k, parameter));
        let call = quote!(#path::<#(#generics),*>(#(#arguments),*));
        if let Safety::Unsafe(_) = self.signature.safety { quote!(unsafe { #call }) } else { call }
    }

    /// Whether a type is, or refers to, a closure. Such a type has no description.
    fn is_closure(&self, ty: &syn::Type) -> bool {
        let callable =
            |tokens: TokenStream| mentions(tokens, &|name| name == "Fn" || name == "FnMut" || name == "FnOnce");
        let outer = if let Owner::Type(generics) | Owner::Trait(generics) = self.owner { Some(generics) } else { None };
        let bounded = |name: &Ident| {
            std::iter::once(&self.signature.generics).chain(outer).any(|generics| {
                let mut predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
                generics.type_params().any(|parameter| parameter.ident == *name && callable(parameter.bounds.to_token_stream()))
                    || predicates.any(|predicate| {
                        matches!(predicate, WherePredicate::Type(bound)
                            if *name == bound.bounded_ty.to_token_stream().to_string() && callable(bound.bounds.to_token_stream()))
                    })
            })
        };
        match ty {
            syn::Type::Reference(reference) => self.is_closure(&reference.elem),
            syn::Type::ImplTrait(bounds) => callable(bounds.to_token_stream()),
            syn::Type::Path(path) => path.path.get_ident().is_some_and(bounded),
            _ => false,
        }
    }

    /// Translates the parameters' patterns and the body.
    fn translate(&self, translator: &mut Translator<'_>) -> Result<(Vec<Code>, Code)> {
        let parameters = self.signature.inputs.iter().map(|parameter| match parameter {
            FnArg::Typed(typed) => translator.pattern(&typed.pat, false),
            FnArg::Receiver(receiver) => {
                let (name, mutability) = (Ident::from(receiver.self_token), receiver.mutability);
                let pattern = Pat::Ident(syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability,
                    ident: name.clone(),
                    subpat: None,
                });
                let name = translator.variable_name(&name);
                translator.pattern(&pattern, false).map(|code| Code { rust: quote!(#mutability #name), ..code })
            }
        });
        Ok((parameters.collect::<Result<_>>()?, translator.block(self.body)?))
    }

    /// The body for the function itself.
    pub(crate) fn host_body(&self) -> Result<Block> {
        if let Some(call) = crate::recursion::find(self) {
            return Err(Error::new_spanned(call, "a device function cannot be recursive: use a loop"));
        }
        let (body, preamble) = (self.translate(&mut Translator::new(Copy::Host, 0, None))?.1.rust, preamble());
        Ok(Block {
            brace_token: self.body.brace_token,
            stmts: vec![syn::Stmt::Expr(syn::Expr::Verbatim(quote!(#preamble #body)), None)],
        })
    }

    /// The body as an expression for a sibling that has no function to call.
    pub(crate) fn inline_body(&self) -> Result<TokenStream> {
        let (patterns, body) = match self.builtin()? {
            Some(_) => (None, self.body.to_token_stream()),
            None => self
                .translate(&mut Translator::new(Copy::HostBlock, 0, None))
                .map(|(_, body)| (Some(preamble()), body.rust))?,
        };
        let bindings = self.signature.inputs.iter().enumerate().filter_map(|(k, parameter)| {
            let (FnArg::Typed(syn::PatType { pat, .. }), name) = (parameter, argument(k, parameter)) else {
                return None;
            };
            Some(quote!(let #pat = #name;))
        });
        let body = attribute(self.attributes, "host").map_or(Ok(body), Attribute::parse_args)?;
        Ok(quote!('body: { #patterns #(#bindings)* #body }))
    }

    fn result_slot(&self) -> Ident {
        hidden_at("result_slot", self.signature.output.span())
    }

    /// The `Definition` of a library function that a device has built in, whose body is then plain Rust.
    fn builtin(&self) -> Result<Option<TokenStream>> {
        let result = self.result_slot();
        let argument = |name| attribute(self.attributes, name).map(Attribute::parse_args::<TokenStream>).transpose();
        Ok(match (argument("op")?, argument("builtin")?, argument("builder")?) {
            (Some(op), ..) => Some(quote!(Intrinsic(::granum::ir::Op::#op, #result.ty()))),
            (_, Some(builtin), _) => Some(builtin),
            (.., builder) => builder.map(|builder| quote!(#builder(#result.ty()))),
        })
    }

    /// A sibling with this signature, which computes its result with `host`.
    pub(crate) fn sibling(
        &self,
        visibility: impl ToTokens,
        signature: &Signature,
        host: TokenStream,
    ) -> Result<TokenStream> {
        let (describer, result, result_slot) = (hidden("describer"), hidden("result"), self.result_slot());
        let inputs = &self.signature.inputs;
        let slots: Vec<_> =
            (0..).zip(inputs).map(|(k, input)| hidden_at(format_args!("parameter{k}"), input.span())).collect();
        let arguments = inputs.iter().enumerate().map(|(k, parameter)| argument(k, parameter));

        // The parameters and the result take the first slots, except where their type has no description.
        let mut reads = Vec::new();
        let mut read = |slot: &Ident, described: bool| {
            let span = slot.span();
            reads.extend(
                described.then(|| quote_spanned!(span=> ::granum::__private::Describer::ty(#describer, #slot);)),
            );
            let number = reads.len().wrapping_sub(1);
            if described { quote!(Some(#number)) } else { quote!(None) }
        };
        let numbers = inputs.iter().zip(&slots).map(|(parameter, slot)| match parameter {
            FnArg::Typed(typed) => read(slot, !self.is_closure(&typed.ty)),
            FnArg::Receiver(_) => read(slot, true),
        });
        let numbers: Vec<_> = numbers.collect();
        let result_number = match &self.signature.output {
            ReturnType::Type(..) => read(&result_slot, true),
            ReturnType::Default => quote!(None),
        };

        let description = if let Some(builtin) = self.builtin()? {
            quote!(#describer.define(::granum::__private::Definition::#builtin);)
        } else {
            let mut translator = Translator::new(Copy::Dead, reads.len(), None);
            let (parameters, Code { rust, tree }) = self.translate(&mut translator)?;
            let (patterns, trees) =
                (parameters.iter().map(|code| &code.rust), parameters.iter().map(|code| &code.tree));
            let (name, line) = (self.signature.ident.to_string(), line(self.signature.ident.span()));
            let (track_caller, preamble) = (attribute(self.attributes, "track_caller").is_some(), preamble());
            translator.description(
                quote!(#result_slot.returns(|| { #preamble loop {}; #(let #patterns = #slots.value();)* #rust });),
                quote! {
                    name: #name, line: #line, track_caller: #track_caller,
                    parameters: &[#(s::Binding(#trees, #numbers)),*], result: #result_number, body: #tree
                },
            )
        };
        let ty = match &self.signature.output {
            ReturnType::Type(_, ty) => quote!(#ty),
            ReturnType::Default => quote!(()),
        };
        let (inherited, allow, trust) = (inherited(self.attributes), allow_all(), trust());
        Ok(quote! {
            #inherited
            #allow
            #[inline(always)]
            #visibility #signature {
                #(let #slots = ::granum::__private::Slot::of(&#arguments);)*
                let #result: #ty = #host;
                let #result_slot = ::granum::__private::Slot::of(&#result);
                ::granum::__private::Call::new(#trust, #result, move |#describer: &mut ::granum::__private::Describer<'_>| {
                    #(#reads)*
                    #description
                })
            }
        })
    }
}
