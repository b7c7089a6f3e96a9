//! One parameter: its `#[arg(...)]` options, and the code that describes and binds it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token, Type};

pub struct Parameter {
    pub ident: Ident,
    name: String,
    aliases: Vec<String>,
    ty: Type,
    doc: String,
    role: Role,
    default: Option<TokenStream>,
    default_shown: Option<String>,
}

enum Role {
    Positional,
    Keyword,
    Rest,
    Extra,
    Flatten,
}

impl Parameter {
    pub fn parse(ident: &Ident, ty: &Type, attributes: &[Attribute]) -> syn::Result<Self> {
        let mut parameter = Self {
            ident: ident.clone(),
            name: ident.unraw().to_string(),
            aliases: Vec::new(),
            ty: ty.clone(),
            doc: doc_text(attributes),
            role: Role::Positional,
            default: None,
            default_shown: None,
        };
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("arg")) {
            attribute.parse_nested_meta(|option| {
                match option.path.require_ident()?.to_string().as_str() {
                    "name" => parameter.name = option.value()?.parse::<LitStr>()?.value(),
                    "alias" => parameter.aliases.push(option.value()?.parse::<LitStr>()?.value()),
                    "default" if option.input.peek(Token![=]) => {
                        parameter.set_default(&option.value()?.parse()?)
                    }
                    "default" => {
                        parameter.default = Some(quote!(::std::default::Default::default()))
                    }
                    "keyword" => parameter.role = Role::Keyword,
                    "rest" => parameter.role = Role::Rest,
                    "extra" => parameter.role = Role::Extra,
                    "flatten" => parameter.role = Role::Flatten,
                    _ => {
                        return Err(option.error(
                            "expected name, alias, default, keyword, rest, extra or flatten",
                        ));
                    }
                }
                Ok(())
            })?;
        }
        if parameter.doc.is_empty() && !matches!(parameter.role, Role::Flatten) {
            return Err(Error::new_spanned(
                ident,
                "a parameter needs a doc comment, which users read",
            ));
        }
        if parameter.default.is_none() && ty.to_token_stream().to_string() == "bool" {
            parameter.set_default(&syn::parse_quote!(false));
        }
        Ok(parameter)
    }

    fn set_default(&mut self, value: &Expr) {
        let (code, shown) = match value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => {
                (quote!(#text.into()), format!("{:?}", text.value()))
            }
            _ => (quote!(#value), value.to_token_stream().to_string().replace(' ', "")),
        };
        self.default = Some(code);
        self.default_shown = Some(shown);
    }

    pub fn description(&self) -> TokenStream {
        let Self { name, aliases, ty, doc, .. } = self;
        let role = match self.role {
            Role::Flatten => {
                return quote!(::brine_function::Entry::Group(<#ty as ::brine_function::Args>::PARAMETERS));
            }
            Role::Positional => quote!(Positional),
            Role::Keyword => quote!(Keyword),
            Role::Rest => quote!(Rest),
            Role::Extra => quote!(Extra),
        };
        let required = match (&self.role, &self.default) {
            (Role::Positional | Role::Keyword, None) => {
                quote!(::brine_function::is_required::<#ty>)
            }
            _ => quote!(::brine_function::is_required::<::std::option::Option<bool>>),
        };
        let default =
            self.default_shown.as_ref().map_or(quote!(None), |shown| quote!(Some(#shown)));
        quote! {
            ::brine_function::Entry::One(::brine_function::Parameter {
                name: #name,
                aliases: &[#(#aliases),*],
                doc: #doc,
                expects: <#ty as ::brine_function::FromValue>::EXPECTED,
                default: #default,
                required: #required,
                accepts: ::brine_function::accepts::<#ty>,
                role: ::brine_function::Role::#role,
            })
        }
    }

    /// An expression that takes this parameter's value from `binder`.
    pub fn binding(&self) -> TokenStream {
        let Self { name, aliases, ty, .. } = self;
        let found = match self.role {
            Role::Flatten => return quote!(<#ty as ::brine_function::Args>::bind(binder)?),
            Role::Rest => return quote!(binder.rest(#name)?),
            Role::Extra => return quote!(binder.extra()),
            Role::Positional => quote!(binder.positional(#name, &[#(#aliases),*])?),
            Role::Keyword => quote!(binder.keyword(#name, &[#(#aliases),*])),
        };
        match &self.default {
            Some(default) => {
                quote!(match #found.optional::<#ty>()? { Some(given) => given, None => #default })
            }
            None => quote!(#found.required::<#ty>()?),
        }
    }
}

pub fn doc_text(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}
