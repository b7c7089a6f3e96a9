//! Turns a Rust function into the constant that a module's table lists.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, FnArg, ItemFn, LitStr, Pat, Path, Type};

use crate::parameter::{Parameter, doc_text};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    State,
}

#[derive(Default)]
struct Options {
    name: Option<String>,
    aliases: Vec<String>,
    unsupported: Vec<String>,
    strict: bool,
    watch: Option<Path>,
}

impl Options {
    fn parse(kind: Kind, tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self { strict: kind == Kind::Function, ..Self::default() };
        let parser = syn::meta::parser(|option| {
            let text = || Ok::<_, Error>(option.value()?.parse::<LitStr>()?.value());
            match option.path.require_ident()?.to_string().as_str() {
                "name" => options.name = Some(text()?),
                "alias" => options.aliases.push(text()?),
                "unsupported" => {
                    options.unsupported.extend(text()?.split_whitespace().map(String::from))
                }
                "lenient" if kind == Kind::Function => options.strict = false,
                "strict" if kind == Kind::State => options.strict = true,
                "watch" if kind == Kind::State => options.watch = Some(option.value()?.parse()?),
                _ => return Err(option.error("unknown option")),
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { name, aliases, unsupported, strict, watch } = Options::parse(kind, options)?;
    let mut item: ItemFn = syn::parse2(item)?;
    let (takes_context, parameters) = take_parameters(&mut item)?;
    let (visibility, ident, doc) = (&item.vis, &item.sig.ident, doc_text(&item.attrs));
    if doc.is_empty() {
        return Err(Error::new_spanned(ident, "a function needs a doc comment, which users read"));
    }
    let constant =
        format_ident!("{}", ident.unraw().to_string().to_uppercase(), span = ident.span());
    let name = name.unwrap_or_else(|| ident.unraw().to_string());

    let descriptions = parameters.iter().map(Parameter::description);
    let signature = quote! {
        ::brine_function::Signature {
            name: #name,
            aliases: &[#(#aliases),*],
            doc: #doc,
            parameters: ::brine_function::Parameters(&[#(#descriptions),*]),
            unsupported: &[#(#unsupported),*],
            strict: #strict,
            source: ::core::option::Option::None,
        }
    };
    let context = takes_context.then(|| quote!(_cx,));
    let locals: Vec<_> =
        (0..parameters.len()).map(|index| format_ident!("argument{index}")).collect();
    let bindings = parameters.iter().map(Parameter::binding);
    let body = quote! {
        |_cx, binder| {
            #(let #locals = #bindings;)*
            binder.finish()?;
            ::brine_function::Returned::into_result(#ident(#context #(#locals),*))
        }
    };
    let declaration = match kind {
        Kind::Function => quote! {
            #visibility const #constant: ::brine_function::Function =
                ::brine_function::Function { signature: #signature, body: &#body };
        },
        Kind::State => {
            let watch = watch.map_or(quote!(None), |watch| quote!(Some(&#watch)));
            quote! {
                #visibility const #constant: ::brine_function::State =
                    ::brine_function::State { signature: #signature, planner: &#body, watch: #watch };
            }
        }
    };
    Ok(quote!(#item #declaration))
}

/// Also strips the parameters' attributes, which Rust does not allow there.
fn take_parameters(item: &mut ItemFn) -> syn::Result<(bool, Vec<Parameter>)> {
    let mut takes_context = false;
    let mut parameters = Vec::new();
    for (index, input) in item.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a method cannot be declared"));
        };
        match (&*input.pat, &*input.ty) {
            (_, Type::Reference(_)) if index == 0 => takes_context = true,
            (Pat::Ident(pattern), ty) => {
                parameters.push(Parameter::parse(
                    &pattern.ident,
                    ty,
                    &std::mem::take(&mut input.attrs),
                )?);
            }
            _ => return Err(Error::new_spanned(input, "a parameter needs a plain name")),
        }
    }
    Ok((takes_context, parameters))
}
