//! Descriptions of structs and enums.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, Generics, Ident, Member, Result, Type, parse_quote, parse_quote_spanned};

use crate::names::{allow_all, mentions};

/// How much to derive. Each level includes the earlier ones.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Level {
    Value,
    DeviceType,
    Element,
}

/// A variant, or a struct as its only variant.
struct Variant<'a> {
    name: String,
    path: TokenStream,
    members: Vec<Member>,
    types: Vec<&'a Type>,
}

impl<'a> Variant<'a> {
    fn new(name: &Ident, path: TokenStream, fields: &'a Fields) -> Self {
        Self {
            name: name.unraw().to_string(),
            path,
            members: fields.members().collect(),
            types: fields.iter().map(|field| &field.ty).collect(),
        }
    }

    /// A pattern that binds the fields to `prefix0`, `prefix1` and so on, and those names.
    fn pattern(&self, prefix: &str) -> (TokenStream, Vec<Ident>) {
        let names: Vec<_> =
            self.types.iter().enumerate().map(|(k, ty)| format_ident!("{prefix}{k}", span = ty.span())).collect();
        let (path, members) = (&self.path, &self.members);
        (quote!(#path { #(#members: #names),* }), names)
    }

    fn fields(&self, with_offsets: bool, described: &dyn Fn(&Type) -> TokenStream) -> TokenStream {
        let fields = self.members.iter().zip(&self.types).map(|(member, ty)| {
            let name = member.to_token_stream().to_string().trim_start_matches("r#").to_owned();
            let offset = if with_offsets { quote!(::core::mem::offset_of!(Self, #member)) } else { quote!(0) };
            let ty = described(ty);
            quote!(::granum::__private::Field { name: #name, ty: #ty, offset: #offset })
        });
        quote!(&[#(#fields),*])
    }
}

fn variants(input: &DeriveInput) -> Result<Vec<Variant<'_>>> {
    match &input.data {
        Data::Struct(data) => Ok(vec![Variant::new(&input.ident, quote!(Self), &data.fields)]),
        Data::Enum(data) => Ok(data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields, .. }| Variant::new(ident, quote!(Self::#ident), fields))
            .collect()),
        Data::Union(data) => Err(Error::new_spanned(data.union_token, "a union cannot be used in a kernel")),
    }
}

fn is_generic(input: &DeriveInput, ty: &Type) -> bool {
    mentions(ty, &|name| input.generics.type_params().any(|parameter| parameter.ident == *name))
}

/// The type's generics, with `bound` on each field whose type depends on them.
fn bounded(input: &DeriveInput, variants: &[Variant<'_>], bound: TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    for ty in variants.iter().flat_map(|variant| &variant.types).filter(|ty| is_generic(input, ty)) {
        generics.make_where_clause().predicates.push(parse_quote_spanned!(ty.span()=> #ty: #bound));
    }
    generics
}

fn header(input: &DeriveInput, generics: &Generics, implemented: TokenStream) -> TokenStream {
    let ((impl_generics, arguments, where_clause), name) = (generics.split_for_impl(), &input.ident);
    quote!(impl #impl_generics #implemented for #name #arguments #where_clause)
}

pub(crate) fn expand(input: &DeriveInput, level: Level) -> Result<TokenStream> {
    let repr = |word: &str| {
        input
            .attrs
            .iter()
            .find(|attribute| attribute.path().is_ident("repr") && mentions(attribute, &|name| name == word))
    };
    if let (Some(attribute), Data::Enum(_)) = (repr("align"), &input.data) {
        return Err(Error::new_spanned(
            attribute,
            "an enum in a kernel cannot have `repr(align)`: align a struct around it",
        ));
    }
    if let Some(attribute) = repr("packed") {
        return Err(Error::new_spanned(
            attribute,
            "a packed struct cannot be used in a kernel, since devices need aligned fields",
        ));
    }
    let impls = describe(input, level)?;
    // A device would not run these traits where rustc calls them unasked.
    let refusals = ["Drop", "Deref"].map(|name| {
        let (refused, marker) = (format_ident!("{name}"), format_ident!("KernelTypesCannotImplement{name}"));
        let header = header(input, &input.generics, quote!(#marker));
        quote!(trait #marker {} impl<T: ::core::ops::#refused> #marker for T {} #header {})
    });
    let allow = allow_all();
    Ok(quote! {
        #allow
        const _: () = {
            #impls
            #(#refusals)*
        };
    })
}

pub(crate) fn foreign(input: TokenStream) -> Result<TokenStream> {
    let all = |input: ParseStream<'_>| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect::<Result<Vec<DeriveInput>>>()
    };
    let (impls, allow) = (
        all.parse2(input)?.iter().map(|input| describe(input, Level::DeviceType)).collect::<Result<TokenStream>>()?,
        allow_all(),
    );
    Ok(quote!(#allow const _: () = { #impls };))
}

fn describe(input: &DeriveInput, level: Level) -> Result<TokenStream> {
    let (variants, private) = (variants(input)?, quote!(::granum::__private));
    let implement =
        |implemented: TokenStream| header(input, &bounded(input, &variants, implemented.clone()), implemented);
    let arms = |body: &dyn Fn(usize, Vec<Ident>, &Variant<'_>) -> TokenStream| {
        let arm = |(k, variant): (usize, &Variant<'_>)| {
            let (pattern, names) = variant.pattern("field");
            let body = body(k, names, variant);
            quote!(#pattern => { #body })
        };
        variants.iter().enumerate().map(arm).collect::<TokenStream>()
    };
    let fieldless = matches!(&input.data, Data::Enum(data) if data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit)));

    // Asking for the trait that is needed anyway makes a wrong field one error.
    let described = |ty: &Type| match level == Level::Value || is_generic(input, ty) {
        true => quote!(<#ty as #private::Value>::TYPE),
        false => quote!(<#ty as ::granum::DeviceType>::DESCRIPTION),
    };
    let ty = if let Data::Struct(_) = input.data {
        let fields = variants[0].fields(true, &described);
        quote!(#private::Type::host_struct(#fields, ::core::mem::size_of::<Self>(), ::core::mem::align_of::<Self>()))
    } else {
        let listed = variants.iter().enumerate().map(|(k, variant @ Variant { name, path, .. })| {
            let (tag, fields) = (if fieldless { quote!(#path) } else { quote!(#k) }, variant.fields(false, &described));
            quote!(#private::Variant { name: #name, tag: #tag as i128, fields: #fields })
        });
        let arms = arms(&|k, names, _| quote!(visit(#k, &[#(::core::ptr::from_ref(#names).cast()),*])));
        let size = if fieldless { quote!(::core::mem::size_of::<Self>()) } else { quote!(0) };
        quote! {
            #private::Type::host_enum(&[#(#listed),*], #size, |value, visit| {
                match unsafe { &*value.cast::<Self>() } { #arms _ => {} }
            })
        }
    };
    let value = implement(quote!(#private::Value));
    let mut output = quote!(unsafe #value { const TYPE: &'static #private::Type<'static> = &#ty; });

    let types: Vec<_> = variants.iter().flat_map(|variant| &variant.types).collect();
    if level >= Level::DeviceType {
        let each = |call: fn(&Type, &Ident) -> TokenStream| {
            arms(&|_, names, variant| variant.types.iter().zip(&names).map(|(ty, name)| call(ty, name)).collect())
        };
        let visit = each(|ty, name| quote!(<#ty as ::granum::DeviceType>::visit_views(#name, visitor);));
        let localize =
            each(|ty, name| quote!(unsafe { <#ty as ::granum::DeviceType>::localize(#name, near, far, unit) };));
        let device_type = implement(quote!(::granum::DeviceType));
        output.extend(quote! {
            unsafe #device_type {
                const INDIRECT: usize = 0 #(+ <#types as ::granum::DeviceType>::INDIRECT)*;

                #[inline(always)]
                fn visit_views(&self, visitor: &mut impl #private::ViewVisitor) {
                    match self { #visit _ => {} }
                }

                #[inline(always)]
                unsafe fn localize(this: *mut Self, near: &mut #private::Cursor, far: &mut #private::Cursor, unit: #private::UnitStrides) {
                    match unsafe { &mut *this } { #localize _ => {} }
                }
            }
        });
    }
    if level == Level::Element {
        let (mut generics, name) = (bounded(input, &variants, quote!(::granum::Element)), &input.ident);
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
        for ty in &types {
            generics.make_where_clause().predicates.push(parse_quote_spanned!(ty.span()=> #ty: ::granum::Element));
        }
        let element = header(input, &generics, quote!(::granum::Element));
        output.extend(quote!(unsafe #element {}));
        if let Data::Enum(data) = &input.data {
            if !fieldless || data.variants.len() < 2 {
                return Err(Error::new_spanned(
                    name,
                    "only an enum of two or more variants without fields can be an element: derive `DeviceType`",
                ));
            }
            let names = data.variants.iter().map(|variant| &variant.ident);
            output.extend(quote_spanned! {name.span()=>
                const _: () = ::core::assert!(#(#name::#names as i128 == 0)||*, "new views hold zeros, so one variant must have the value 0");
            });
        }
    }
    Ok(output)
}

/// `#[device]` on a struct or enum: the kernel twins of what `#[derive]` gives it on the host.
pub(crate) fn derived_traits(input: &DeriveInput) -> Result<TokenStream> {
    let derives = |name: &str| {
        input
            .attrs
            .iter()
            .any(|attribute| attribute.path().is_ident("derive") && mentions(attribute, &|derived| derived == name))
    };
    let variants = variants(input)?;
    let twin = |implemented: TokenStream| {
        let header = header(input, &bounded(input, &variants, implemented.clone()), implemented);
        quote!(#[::granum::__private::library] #header)
    };
    let mut output = input.to_token_stream();
    if !derives("DeviceType") && !derives("Element") {
        output.extend(expand(input, Level::DeviceType)?);
    }
    if derives("PartialEq") {
        let arms = variants.iter().map(|variant| {
            let ((left, lefts), (right, rights)) = (variant.pattern("left"), variant.pattern("right"));
            quote!((#left, #right) => true #(&& *#lefts == *#rights)*,)
        });
        let twin = twin(quote!(::granum::ops::DevicePartialEq));
        output.extend(
            quote!(#twin { fn eq(&self, other: &Self) -> bool { match (self, other) { #(#arms)* _ => false } } }),
        );
    }
    if derives("Default") {
        let chosen = match &input.data {
            Data::Enum(data) => {
                data.variants.iter().position(|variant| crate::function::attribute(&variant.attrs, "default").is_some())
            }
            _ => Some(0),
        };
        let twin = twin(quote!(::granum::ops::DeviceDefault));
        output.extend(chosen.map(|k| {
            let Variant { path, members, .. } = &variants[k];
            quote!(#twin { fn default() -> Self { #path { #(#members: Default::default()),* } } })
        }));
    }
    Ok(output)
}
