//! `#[derive(Element)]`. Use it through the `derive` feature of `mpi-datatype`.

use proc_macro::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Data, DeriveInput, Error, Meta, Path, Result, Token, parse_macro_input, parse_quote,
};

/// Gives a `#[repr(C)]` struct, whose fields are all elements, the datatype of those fields.
/// Padding is never sent or written.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    derive(input, &parse_quote!(::mpi_datatype))
}

/// Gives a `#[repr(C)]` struct, whose fields are all elements, the datatype of those fields.
/// Padding is never sent or written.
// `mpi-core` exports this one as `Element`, so that its users need no other dependency.
#[proc_macro_derive(CoreElement)]
pub fn derive_core_element(input: TokenStream) -> TokenStream {
    derive(input, &parse_quote!(::mpi_core))
}

fn derive(input: TokenStream, home: &Path) -> TokenStream {
    expand(parse_macro_input!(input), home).unwrap_or_else(Error::into_compile_error).into()
}

fn fixes_layout(attribute: &Attribute) -> bool {
    let hints = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let fixed = |hint: &Meta| hint.path().is_ident("C") || hint.path().is_ident("transparent");
    attribute.path().is_ident("repr") && hints.is_ok_and(|hints| hints.iter().any(fixed))
}

fn expand(mut input: DeriveInput, home: &Path) -> Result<proc_macro2::TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(name, "only a struct can derive Element"));
    };
    if !input.attrs.iter().any(fixes_layout) {
        return Err(Error::new_spanned(
            name,
            "Element needs #[repr(C)], so that every program agrees on the layout",
        ));
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#home::Element));
    }
    let (parameters, arguments, conditions) = input.generics.split_for_impl();
    let members = data.fields.members();
    let types: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    // A static would be shared by all instances of a generic type.
    let cache = input.generics.params.is_empty().then(|| {
        let cell = quote!(::std::sync::OnceLock<&'static #home::Datatype>);
        quote! {
            #[inline]
            fn cache() -> ::core::option::Option<&'static #cell> {
                static CACHE: #cell = ::std::sync::OnceLock::new();
                ::core::option::Option::Some(&CACHE)
            }
        }
    });
    Ok(quote! {
        // SAFETY: any bytes make each field, and the extent is the size of the struct.
        unsafe impl #parameters #home::Element for #name #arguments #conditions {
            const IS_DENSE: bool = #(<#types as #home::Element>::IS_DENSE &&)*
                ::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#types>())*;

            #cache

            fn describe() -> #home::Datatype {
                #home::Datatype::structure([#((
                    1,
                    ::core::mem::offset_of!(Self, #members) as isize,
                    #home::Datatype::of::<#types>(),
                )),*])
                .and_then(|fields| fields.resized(0, ::core::mem::size_of::<Self>() as isize))
                .expect("a Rust struct fits in the address space")
            }
        }
    })
}
