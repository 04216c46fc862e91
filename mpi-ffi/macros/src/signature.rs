//! Parses the attribute's options and the function's signature. The body is passed on unread.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Generics, Ident, LitStr, Result, ReturnType, Token, Type, Visibility,
    parenthesized,
};

use crate::kinds::{self, Kind};

#[derive(Default)]
pub struct Options {
    pub large_count: bool,
    pub variadic: bool,
    pub name: Option<String>,
    /// The constant handle whose error handler applies, whatever the parameters.
    pub errors_to: Option<Ident>,
    /// The function that is tried first, on the C parameters.
    pub lean: Option<Ident>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let option: Ident = input.parse()?;
            match option.to_string().as_str() {
                "large_count" => options.large_count = true,
                "variadic" => options.variadic = true,
                "errors_to" => {
                    input.parse::<Token![=]>()?;
                    options.errors_to = Some(input.parse()?);
                }
                "lean" => {
                    input.parse::<Token![=]>()?;
                    options.lean = Some(input.parse()?);
                }
                "name" => {
                    input.parse::<Token![=]>()?;
                    options.name = Some(input.parse::<LitStr>()?.value());
                }
                _ => return Err(Error::new(option.span(), "unknown option")),
            }
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(options)
    }
}

pub struct Parameter {
    mutable: Option<Token![mut]>,
    pub name: Ident,
    pub ty: Type,
    pub kind: Kind,
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let (mutable, name) = (input.parse()?, input.parse()?);
        input.parse::<Token![:]>()?;
        let ty = input.parse()?;
        let kind = match attributes.iter().find(|attribute| attribute.path().is_ident("c")) {
            Some(attribute) => Kind {
                declaration: attribute.parse_args::<LitStr>()?.value(),
                raw: kinds::of(&ty).is_ok_and(|kind| kind.raw),
            },
            None => kinds::of(&ty)?,
        };
        Ok(Self { mutable, name, ty, kind })
    }
}

impl ToTokens for Parameter {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { mutable, name, ty, .. } = self;
        tokens.extend(quote!(#mutable #name: #ty));
    }
}

pub struct Signature {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    pub name: Ident,
    generics: Generics,
    pub parameters: Punctuated<Parameter, Token![,]>,
    pub output: ReturnType,
    body: TokenTree,
}

impl Parse for Signature {
    fn parse(input: ParseStream) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        input.parse::<Token![fn]>()?;
        let (name, generics) = (input.parse()?, input.parse()?);
        let list;
        parenthesized!(list in input);
        let parameters = Punctuated::parse_terminated(&list)?;
        let (output, body) = (input.parse()?, input.parse()?);
        Ok(Self { attributes, visibility, name, generics, parameters, output, body })
    }
}

impl ToTokens for Signature {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, name, generics, parameters, output, body } = self;
        tokens.extend(quote! {
            #(#attributes)*
            // The standard fixes the number of arguments.
            #[allow(clippy::too_many_arguments)]
            #visibility fn #name #generics(#parameters) #output #body
        });
    }
}
