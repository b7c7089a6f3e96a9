//! The macros that declare functions and states. `brine-function` documents and re-exports them.

mod declaration;
mod parameter;

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error};

use declaration::Kind;
use parameter::Parameter;

#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    declaration::expand(Kind::Function, options.into(), item.into())
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_attribute]
pub fn state(options: TokenStream, item: TokenStream) -> TokenStream {
    declaration::expand(Kind::State, options.into(), item.into())
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

#[proc_macro_derive(Args, attributes(arg))]
pub fn args(item: TokenStream) -> TokenStream {
    syn::parse(item).and_then(derive_args).unwrap_or_else(Error::into_compile_error).into()
}

fn derive_args(item: DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(&item.ident, "only a struct can hold arguments"));
    };
    let parameters = data
        .fields
        .iter()
        .map(|field| {
            let ident = field
                .ident
                .as_ref()
                .ok_or_else(|| Error::new_spanned(field, "arguments need names"))?;
            Parameter::parse(ident, &field.ty, &field.attrs)
        })
        .collect::<syn::Result<Vec<_>>>()?;
    let name = &item.ident;
    let fields = parameters.iter().map(|parameter| &parameter.ident);
    let descriptions = parameters.iter().map(Parameter::description);
    let bindings = parameters.iter().map(Parameter::binding);
    Ok(quote! {
        impl ::brine_function::Args for #name {
            const PARAMETERS: ::brine_function::Parameters = ::brine_function::Parameters(&[#(#descriptions),*]);

            fn bind(binder: &mut ::brine_function::Binder<'_>) -> ::brine_function::Result<Self> {
                Ok(Self { #(#fields: #bindings),* })
            }
        }
    })
}
