//! The items that `#[device]` and `#[library]` stand on.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, Block, Error, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Result, Signature, TraitItem, parse_quote,
};

use crate::function::{Function, Owner, attribute, inherited, sibling_signature};
use crate::names::{allow_all, allow_style, mentions, sibling};

/// The operators of `std` whose twins have one method, `apply`.
const OPERATORS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];
/// The other traits of `std` that have a twin in `granum::ops`.
const TWINS: [&str; 4] = ["PartialEq", "PartialOrd", "Default", "From"];

pub(crate) fn device(arguments: TokenStream, input: TokenStream) -> Result<TokenStream> {
    match (syn::parse2(input.clone())?, arguments.is_empty()) {
        (Item::Fn(function), true) => free_function(function, None),
        (_, false) => Err(Error::new_spanned(arguments, "`#[device]` takes no arguments")),
        (Item::Impl(block), _) => implementation(block, false),
        (Item::Trait(declaration), _) => trait_declaration(declaration, false),
        (Item::Struct(_) | Item::Enum(_), _) => crate::derive::derived_traits(&syn::parse2(input)?),
        _ => Err(Error::new_spanned(input, "`#[device]` goes on a function, an `impl`, a trait, a struct or an enum")),
    }
}

pub(crate) fn library(arguments: TokenStream, input: TokenStream) -> Result<TokenStream> {
    match syn::parse2(input.clone())? {
        Item::Fn(function) => free_function(function, Some(syn::parse2::<syn::MetaNameValue>(arguments)?.value)),
        Item::Impl(block) if !arguments.is_empty() => {
            Ok([declaration_of(&block), implementation(block, true)?].into_iter().collect())
        }
        Item::Impl(block) => implementation(block, true),
        Item::Trait(declaration) => trait_declaration(declaration, true),
        _ => Err(Error::new_spanned(input, "`#[library]` goes on a function, an `impl` or a trait")),
    }
}

/// Rewrites a function's body in place, and gives its sibling. `path` names the function, or is `None` if only the
/// sibling is kept.
///
/// After an error in the body, the function keeps its signature, so that the error is the only one.
fn rewrite(
    (attributes, signature, body): (&mut Vec<Attribute>, &Signature, &mut Block),
    owner: Owner<'_>,
    (visibility, sibling): (TokenStream, Signature),
    path: Option<TokenStream>,
) -> Result<TokenStream> {
    let mut function = Function { attributes, signature, body, owner };
    function.check()?;
    // A `const fn` stays as it is, since it could not call the library.
    let Some(path) = path.filter(|_| signature.constness.is_none()) else {
        return function.sibling(visibility, &sibling, function.inline_body()?);
    };
    let stub = parse_quote!({ loop {} });
    let (host, error) = match function.host_body() {
        Ok(host) => (host, None),
        Err(error) => {
            function.body = &stub;
            let error = error.into_compile_error();
            (parse_quote!({ #error }), Some(allow_all()))
        }
    };
    let sibling = function.sibling(visibility, &sibling, function.forward(path))?;
    *body = host;
    // Inlining gives a function the instruction set of the loop that calls it.
    if attribute(attributes, "inline").is_none() {
        attributes.push(parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))]));
    }
    let allow = error.unwrap_or_else(allow_style);
    attributes.push(parse_quote!(#allow));
    Ok(sibling)
}

/// With `host`, the function's body serves devices only, and the host calls that function instead.
fn free_function(mut function: ItemFn, host: Option<syn::Expr>) -> Result<TokenStream> {
    let (name, visibility) = (function.sig.ident.clone(), function.vis.to_token_stream());
    let signature = sibling_signature(&function.sig, format_ident!("marked_as_device"));
    let parts = (&mut function.attrs, &function.sig, &mut *function.block);
    let sibling = rewrite(parts, Owner::Module, (quote!(pub), signature), Some(quote!(#name)))?;
    if let Some(host) = host {
        let patterns = function
            .sig
            .inputs
            .iter()
            .filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(&typed.pat) } else { None });
        function.block = parse_quote!({ #host(#(#patterns),*) });
    }
    let (allow, conditions) = (allow_all(), function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg")));
    let conditions = quote!(#(#conditions)*);
    Ok(quote! {
        #function

        #conditions
        #[doc(hidden)]
        #allow
        #visibility enum #name {}

        #conditions
        #[allow(unreachable_pub)]
        impl #name { #sibling }
    })
}

/// Removes a plain `#[host]`, and tells whether there was one.
fn take_host(attributes: &mut Vec<Attribute>) -> bool {
    attributes
        .extract_if(.., |attribute| matches!(&attribute.meta, syn::Meta::Path(path) if path.is_ident("host")))
        .count()
        > 0
}

/// An impl without `#[device]` lacks this method, so it cannot override a function and leave its sibling behind. The
/// parameter keeps code that does not name `__private` from writing the method by hand.
fn marker() -> TokenStream {
    quote!(#[doc(hidden)] fn impl_marked_as_device(_: ::granum::__private::Trust) where Self: ::core::marker::Sized)
}

/// A trait has this beside each `#[host]` function, so an impl cannot make another one `#[host]`: the host would run
/// that, and a device the trait's own.
fn host_marker(attributes: &[Attribute], function: &syn::Ident) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let (name, allow) = (format_ident!("{function}_marked_as_host", span = function.span()), allow_all());
    quote_spanned!(function.span()=> #(#conditions)* #[doc(hidden)] #allow fn #name(_: ::granum::__private::Trust) where Self: ::core::marker::Sized {})
}

fn implementation(mut block: ItemImpl, library: bool) -> Result<TokenStream> {
    let implemented = block.trait_.as_ref().map(|(path, _)| path.clone());
    let last = implemented.as_ref().and_then(|path| path.segments.last());
    let name = last.map(|last| last.ident.to_string()).unwrap_or_default();
    let operator = OPERATORS.contains(&name.strip_suffix("Assign").unwrap_or(&name));
    let indexing = name == "Index" || name == "IndexMut";
    let has_twin = operator || indexing || TWINS.contains(&name.as_str());

    let (mut siblings, generics) = (Vec::new(), block.generics.clone());
    // Whether the impl's functions could replace those that a device would run.
    let overrides = implemented.is_some() && !(library || has_twin);
    let mut kept = Vec::new();
    for mut item in std::mem::take(&mut block.items) {
        if let (ImplItem::Macro(call), true) = (&item, overrides) {
            let message =
                "`#[device]` cannot see the functions that a macro writes: let the macro write the whole `impl`";
            siblings.push(Error::new_spanned(call, message).into_compile_error());
        }
        if let ImplItem::Fn(function) = &mut item
            && !take_host(&mut function.attrs)
        {
            let method = &function.sig.ident;
            let mut signature =
                sibling_signature(&function.sig, if operator { format_ident!("apply") } else { sibling(method) });
            signature.inputs.extend(operator.then(|| -> syn::FnArg { parse_quote!(_: bool) }));
            let path = match &implemented {
                // The trait's arguments may hold elided lifetimes, which only inference can repeat.
                Some(path) if has_twin => {
                    let mut path = path.clone();
                    path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
                    quote!(#path::#method)
                }
                Some(path) => quote!(<Self as #path>::#method),
                None => quote!(Self::#method),
            };
            let parts = (&mut function.attrs, &function.sig, &mut function.block);
            siblings.push(rewrite(
                parts,
                if implemented.is_some() { Owner::Trait(&generics) } else { Owner::Type(&generics) },
                (function.vis.to_token_stream(), signature),
                (!library).then_some(path),
            )?);
            if library {
                continue;
            }
        } else if let (ImplItem::Fn(function), true) = (&item, overrides) {
            siblings.push(host_marker(&function.attrs, &function.sig.ident));
        }
        kept.push(item);
    }
    block.items = kept;

    let Some(last) = last.filter(|_| has_twin) else {
        let marker = marker();
        siblings.extend((implemented.is_some() && !library).then(|| quote!(#marker {})));
        block.items.extend(siblings.into_iter().map(ImplItem::Verbatim));
        return Ok(block.into_token_stream());
    };
    let (twin, arguments, self_ty) =
        (format_ident!("Device{name}", span = last.ident.span()), &last.arguments, &block.self_ty);
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let types = block.items.iter().filter(|item| matches!(item, ImplItem::Type(_)));
    let module = if indexing { quote!(__private) } else { quote!(ops) };
    let quiet = library.then(|| quote!(#[diagnostic::do_not_recommend]));
    let mut output = quote! {
        #quiet
        impl #impl_generics ::granum::#module::#twin #arguments for #self_ty #where_clause { #(#types)* #(#siblings)* }
    };
    if let (true, syn::PathArguments::AngleBracketed(index)) = (indexing, arguments) {
        output.extend(kernel_indexing(&block, &index.args, name == "IndexMut", false));
        // A method's receiver is borrowed mutably after its description is chosen. That is harmless only for the
        // library's impls, whose two methods agree.
        output.extend((library && name == "IndexMut").then(|| kernel_indexing(&block, &index.args, true, true)));
    }
    output.extend((!library).then(|| block.into_token_stream()));
    Ok(output)
}

/// The impls through which a kernel's `a[at(i, ..)]` reaches a device `Index` or `IndexMut`.
fn kernel_indexing(block: &ItemImpl, index: impl ToTokens, mutable: bool, as_receiver: bool) -> TokenStream {
    let ((impl_generics, _, where_clause), self_ty, private) =
        (block.generics.split_for_impl(), &block.self_ty, quote!(::granum::__private));
    let mode = if mutable && !as_receiver { quote!(#private::Write) } else { quote!(#private::Read) };
    let at = quote!(#private::At<#index, #mode, #private::ByImpl<#self_ty, #index, #mode>>);
    let mutation = mutable.then(|| quote! {
        impl #impl_generics ::core::ops::IndexMut<#at> for #self_ty #where_clause {
            #[inline(always)]
            fn index_mut(&mut self, at: #at) -> &mut Self::Output {
                #private::call(#private::DeviceIndexMut::index_mut_marked_as_device(self, at.index), #private::Slot::NEW)
            }
        }
    });
    if as_receiver {
        return quote!(#mutation);
    }
    quote! {
        impl #impl_generics ::core::ops::Index<#at> for #self_ty #where_clause {
            type Output = <Self as #private::DeviceIndex<#index>>::Output;

            #[inline(always)]
            fn index(&self, at: #at) -> &Self::Output {
                #private::call(#private::DeviceIndex::index_marked_as_device(self, at.index), #private::Slot::NEW)
            }
        }
        #mutation
    }
}

fn trait_declaration(mut declaration: ItemTrait, library: bool) -> Result<TokenStream> {
    let (name, generics) = (&declaration.ident, declaration.generics.clone());
    let (_, arguments, _) = generics.split_for_impl();
    let mut items = Vec::new();
    for mut item in std::mem::take(&mut declaration.items) {
        if let TraitItem::Fn(function) = &mut item
            && !take_host(&mut function.attrs)
        {
            let method = &function.sig.ident;
            let mut signature = sibling_signature(&function.sig, sibling(method));
            if !library {
                signature
                    .generics
                    .make_where_clause()
                    .predicates
                    .push(parse_quote!(Self: ::core::marker::Sized + ::granum::__private::Value));
            }
            items.push(TraitItem::Verbatim(match &mut function.default {
                Some(body) => {
                    let path = (!library).then(|| quote!(<Self as #name #arguments>::#method));
                    rewrite(
                        (&mut function.attrs, &function.sig, body),
                        Owner::Trait(&generics),
                        (TokenStream::new(), signature),
                        path,
                    )?
                }
                None => sibling_declaration(&function.attrs, signature),
            }));
            if library {
                continue;
            }
        } else if let TraitItem::Fn(function) = &item {
            items.push(TraitItem::Verbatim(host_marker(&function.attrs, &function.sig.ident)));
        }
        items.push(item);
    }
    let marker = marker();
    items.extend((!library).then(|| TraitItem::Verbatim(quote!(#marker;))));
    declaration.items = items;
    Ok(declaration.into_token_stream())
}

fn sibling_declaration(attributes: &[Attribute], mut signature: Signature) -> TokenStream {
    if let Some(syn::FnArg::Receiver(receiver)) = signature.inputs.first_mut() {
        receiver.mutability = None;
    }
    let (inherited, allow) = (inherited(attributes), allow_all());
    quote!(#inherited #allow #signature;)
}

/// The trait that a library impl implements. Its parameters are those of the impl that it is given.
fn declaration_of(block: &ItemImpl) -> TokenStream {
    let last = block.trait_.as_ref().and_then(|(path, _)| path.segments.last()).expect("the impl names its trait");
    let given = |name: &syn::Ident| mentions(&last.arguments, &|argument| argument == name);
    let parameters = block.generics.params.iter().filter(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, .. })
        | syn::GenericParam::Const(syn::ConstParam { ident, .. }) => given(ident),
        syn::GenericParam::Lifetime(lifetime) => given(&lifetime.lifetime.ident),
    });
    let functions =
        block.items.iter().filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None });
    let methods = functions.map(|function| {
        sibling_declaration(&function.attrs, sibling_signature(&function.sig, sibling(&function.sig.ident)))
    });
    let (name, sized) = (&last.ident, (!matches!(*block.self_ty, syn::Type::Slice(_))).then(|| quote!(: Sized)));
    quote!(pub trait #name<#(#parameters),*> #sized { #(#methods)* })
}
