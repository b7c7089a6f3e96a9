//! The syntax tree.

use std::sync::Arc;

use brine_value::{Str, Value};

use crate::object::{Comparison, Operator};

#[derive(Default)]
pub struct Tree {
    pub body: Body,
    pub blocks: Vec<Arc<Block>>,
    /// The filters and tests outside any condition, which must exist even if they never run.
    pub required: Vec<Requirement>,
}

pub struct Requirement {
    pub role: Role,
    pub name: Str,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Filter,
    Test,
}

pub type Body = Vec<Statement>;

pub struct Statement {
    pub line: u32,
    pub kind: StatementKind,
}

pub enum StatementKind {
    Text(Box<str>),
    Print(Expr),
    Do(Expr),
    If {
        branches: Vec<(Expr, Body)>,
        otherwise: Body,
    },
    For(Arc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    /// `set`, `load_yaml` and the like with a body.
    SetCaptured(Target, Captured),
    Filter(Captured),
    With(Vec<(Target, Expr)>, Body),
    Autoescape(Expr, Body),
    /// A body that runs as if it stood in the tag's place.
    Transparent(Body),
    Macro(Arc<Macro>),
    CallBlock {
        callee: Expr,
        arguments: Arguments,
        caller: Arc<Macro>,
    },
    Block(Arc<Block>),
    Extends(Expr),
    Include {
        source: Source,
        ignore_missing: bool,
    },
    /// With `filter`, the target gets the filtered text of the module.
    Import {
        source: Source,
        target: Str,
        filter: Option<&'static str>,
    },
    /// The names are pairs of export and alias.
    FromImport {
        source: Source,
        names: Vec<(Str, Str)>,
    },
}

pub struct Source {
    pub name: Expr,
    pub with_context: bool,
}

pub struct Captured {
    pub body: Body,
    pub filters: Vec<Application>,
}

pub struct For {
    pub target: Target,
    pub iterable: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    /// Whether anything in the body might read `loop`.
    pub shows_loop: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Str,
    pub parameters: Vec<(Str, Option<Expr>)>,
    pub uses: SpecialNames,
    pub body: Body,
}

/// A macro accepts a caller or further arguments only if its body names them.
#[derive(Clone, Copy, Default)]
pub struct SpecialNames {
    pub caller: bool,
    pub varargs: bool,
    pub kwargs: bool,
}

pub struct Block {
    pub name: Str,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}

pub enum Target {
    Name(Str),
    Attribute { namespace: Str, name: Str },
    Tuple(Vec<Target>),
}

pub struct Expr {
    pub line: u32,
    pub kind: Box<ExprKind>,
}

pub enum ExprKind {
    Constant(Value),
    Name(Str),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Str),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Call(Expr, Arguments),
    Filter(Expr, Application),
    Test(Expr, Application),
    Not(Expr),
    Negate(Expr),
    Positive(Expr),
    Binary(Expr, Operator, Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Concat(Vec<Expr>),
    Compare(Expr, Vec<(Relation, Expr)>),
    Conditional { condition: Expr, then: Expr, otherwise: Option<Expr> },
}

#[derive(Clone, Copy)]
pub enum Relation {
    Equal,
    NotEqual,
    In,
    NotIn,
    Order(Comparison),
}

/// A filter or test with its arguments.
pub struct Application {
    pub name: Str,
    pub arguments: Arguments,
}

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Expr>,
    pub named: Vec<(Str, Expr)>,
    pub star: Option<Expr>,
    pub double_star: Option<Expr>,
}

impl Arguments {
    pub fn is_empty(&self) -> bool {
        let Self { positional, named, star, double_star } = self;
        positional.is_empty() && named.is_empty() && star.is_none() && double_star.is_none()
    }
}
