//! Writes the `extern "C"` function around a body, and its prototype.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Ident, Result, ReturnType, Type};

use crate::declaration::{self, Width};
use crate::kinds;
use crate::signature::{Options, Signature};

pub fn expand(options: &Options, signature: &Signature) -> Result<TokenStream> {
    let name = options.name.clone().unwrap_or_else(|| {
        let rust = signature.name.to_string();
        format!("MPI_{}{}", rust[..1].to_uppercase(), &rust[1..])
    });
    let mut tokens = quote!(#signature);
    tokens.extend(wrapper(&name, Width::Int, options, signature)?);
    if options.large_count {
        tokens.extend(wrapper(&format!("{name}_c"), Width::Large, options, signature)?);
    }
    Ok(tokens)
}

fn wrapper(
    name: &str,
    width: Width,
    options: &Options,
    signature: &Signature,
) -> Result<TokenStream> {
    let (mut declared, mut formals, mut conversions, mut values) = (vec![], vec![], vec![], vec![]);
    let mut error_object = None;
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let label = parameter.name.to_string();
        let label = label.trim_start_matches('_');
        let mut parts = vec![];
        for part in declaration::parameters(&parameter.kind.declaration, width) {
            let (formal, ty) = (local("raw", formals.len()), declaration::rust_type(&part));
            declared.push(part.replace('$', label));
            formals.push(quote!(#formal: #ty));
            parts.push(formal);
        }
        let raw = if let [single] = &parts[..] { quote!(#single) } else { quote!((#(#parts),*)) };
        if parameter.kind.raw {
            values.push(raw);
            continue;
        }
        let value = local("value", index);
        let conversion = quote_spanned! {parameter.ty.span()=>
            let #value = crate::args::FromC::from_c(#raw, #label)?;
        };
        values.push(quote!(#value));
        // The object comes first, so that a call before `MPI_Init` is reported as just that.
        if error_object.is_none() && kinds::handles_errors(&parameter.ty) {
            error_object = Some(raw);
            conversions.insert(0, conversion);
        } else {
            conversions.push(conversion);
        }
    }
    if options.variadic {
        declared.push("...".into());
    }

    let body = &signature.name;
    let (returned, statements) = match plain_return_type(signature)? {
        Some(ty) => (kinds::of(ty)?.declaration, quote!(#body(#(#values),*))),
        None => {
            let fixed = options.errors_to.as_ref().map(|handle| quote!(#handle));
            let error_object = fixed.or(error_object).unwrap_or_else(|| quote!(()));
            let actuals = (0..formals.len()).map(|index| local("raw", index));
            let statements = quote! {
                #[inline(always)]
                unsafe fn convert(#(#formals),*) -> ::mpi_core::Result<()> {
                    unsafe {
                        #(#conversions)*
                        #body(#(#values),*)
                    }
                }
                static ACCOUNT: ::mpi_core::explain::Procedure = ::mpi_core::explain::Procedure::new();
                ACCOUNT.begin(#name);
                let outcome = convert(#(#actuals),*);
                ::mpi_core::explain::Procedure::end();
                match outcome {
                    Ok(()) => crate::abi::MPI_SUCCESS,
                    Err(error) => crate::errors::raise(error, #name, #error_object),
                }
            };
            ("int $".into(), statements)
        }
    };

    let statements = match &options.lean {
        Some(lean) => after_lean(lean, &formals, &statements),
        None => statements,
    };

    let list = if declared.is_empty() { "void".into() } else { declared.join(", ") };
    let prototype = format!("\0tutti-prototype:{}({list});\0", returned.replace('$', name));
    let (length, prototype) = (prototype.len(), Literal::byte_string(prototype.as_bytes()));
    let (symbol, returned) = (format_ident!("P{name}"), declaration::rust_type(&returned));
    Ok(quote! {
        const _: () = {
            // `cargo xtask install` reads these to write mpi.h, and to alias each `MPI_` name to
            // its `PMPI_` name. The linker then drops them.
            #[used]
            #[unsafe(link_section = ".tutti")]
            static PROTOTYPE: [u8; #length] = *#prototype;

            #[unsafe(no_mangle)]
            #[allow(unused_unsafe, clippy::all, clippy::undocumented_unsafe_blocks)]
            unsafe extern "C" fn #symbol(#(#formals),*) -> #returned {
                // The standard binds the caller to what `FromC` requires.
                unsafe { #statements }
            }
        };
    })
}

/// Keeps `statements` in a function of their own, so that `lean` need not save their registers.
fn after_lean(lean: &Ident, formals: &[TokenStream], statements: &TokenStream) -> TokenStream {
    let actuals = Vec::from_iter((0..formals.len()).map(|index| local("raw", index)));
    quote! {
        #[inline(never)]
        unsafe extern "C" fn in_full(#(#formals),*) -> ::std::ffi::c_int {
            unsafe { #statements }
        }
        if !::mpi_core::explain::Procedure::are_followed() && lean::#lean(#(#actuals),*).is_some() {
            return crate::abi::MPI_SUCCESS;
        }
        // No jump: the report of a stall finds the procedure's name on the stack.
        ::std::hint::black_box(in_full(#(#actuals),*))
    }
}

/// The type that a procedure returns in place of an error code, as `MPI_Wtime` does.
fn plain_return_type(signature: &Signature) -> Result<Option<&Type>> {
    let ReturnType::Type(_, ty) = &signature.output else {
        return Err(Error::new(
            signature.name.span(),
            "a procedure returns `Result<()>` or a C value",
        ));
    };
    Ok(kinds::split(ty).is_none_or(|(name, _)| name != "Result").then_some(ty))
}

fn local(prefix: &str, index: usize) -> Ident {
    Ident::new(&format!("{prefix}{index}"), Span::mixed_site())
}
