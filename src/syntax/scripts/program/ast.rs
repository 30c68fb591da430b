//! The language-neutral form of a program. It keeps what decides which calls run, and with which values.

use std::rc::Rc;

use crate::model::span::Span;

/// The member name of a class's constructor.
pub const CONSTRUCTOR: &str = "<constructor>";
/// The variable that holds the object on which a method was called.
pub const RECEIVER: &str = "<receiver>";
/// The variable that holds the block passed to a Ruby method.
pub const BLOCK: &str = "<block>";
/// The variable that holds a JavaScript module's `export default`.
pub const DEFAULT_EXPORT: &str = "default";
/// The variable that holds `module.exports`, which replaces the module for its importers.
pub const MODULE_EXPORTS: &str = "<exports>";
/// The function that a command in backticks calls.
pub const BACKTICK: &str = "`";
const SWITCH_SUBJECT: &str = "<subject>";

/// A statement is an expression whose value is unused.
#[derive(Debug, Default)]
pub enum Expression {
    #[default]
    Unknown,
    Null,
    Boolean(bool),
    Number(i64),
    Text(String),
    /// The concatenation of its parts as strings.
    Template(Vec<Expression>),
    Name(String),
    /// An attribute or a subscript.
    Member {
        object: Box<Expression>,
        key: Box<Expression>,
    },
    /// A list or a map.
    Collection(Vec<Item>),
    Call {
        callee: Box<Expression>,
        arguments: Vec<Item>,
        span: Span,
    },
    Binary {
        operator: Operator,
        left: Box<Expression>,
        right: Box<Expression>,
    },
    Not(Box<Expression>),
    /// With an `operator`, a compound assignment such as `+=`.
    Assign {
        target: Box<Pattern>,
        operator: Option<Operator>,
        value: Box<Expression>,
    },
    Function(Rc<Function>),
    Class {
        base: Box<Expression>,
        body: Box<Expression>,
    },
    /// The module that a specifier names.
    Import(Box<Expression>),
    /// Has the value of its last expression.
    Block(Vec<Expression>),
    /// Pairs of a condition and a body. The body after the first true condition runs.
    If(Vec<(Expression, Expression)>),
    /// Has the list of its body's values.
    Loop(Box<Loop>),
    /// `handlers` run after `body`, however it ends.
    Try {
        body: Box<Expression>,
        handlers: Box<Expression>,
    },
    /// Python's `with`. A change of directory that `resources` make lasts until the end of `body`.
    With {
        resources: Box<Expression>,
        body: Box<Expression>,
    },
    Yield(Box<Expression>),
    Jump(Jump, Box<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// Joins strings or lists.
    Add,
    /// Joins paths.
    Divide,
    /// Formats a string.
    Modulo,
    /// Appends to a list or a string.
    Append,
    And,
    Or,
    Equal,
    /// Whether the right operand contains the left one.
    In,
    Other,
}

/// Ordered by how much code the jump skips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    /// `break` or `continue`.
    EndIteration,
    Return,
    /// An exception, or the end of the process.
    Exit,
}

/// An argument of a call, or an element of a collection.
#[derive(Debug)]
pub enum Item {
    Positional(Expression),
    Keyed(Expression, Expression),
    Spread(Expression),
}

/// The target of an assignment.
#[derive(Debug, Default)]
pub enum Pattern {
    #[default]
    Ignore,
    /// A variable of the current function.
    Local(String),
    /// The nearest variable with this name, or else a new global one.
    Nonlocal(String),
    Member {
        object: Expression,
        key: Expression,
    },
    /// Pairs of a key or index, and the target of the member that it selects.
    Destructure(Vec<(Expression, Pattern)>),
    /// The expression replaces a missing value.
    Default(Box<Pattern>, Expression),
    /// Binds every member of a module under its own name.
    Wildcard,
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub body: Expression,
}

#[derive(Debug)]
pub enum Parameter {
    Single(Pattern),
    /// Collects the remaining positional arguments.
    Rest(Pattern),
    /// Collects the remaining keyword arguments.
    Keywords(Pattern),
}

#[derive(Debug, Default)]
pub struct Loop {
    pub target: Pattern,
    pub iterable: Expression,
    /// The condition of a comprehension.
    pub filter: Option<Expression>,
    pub body: Expression,
}

impl Expression {
    pub fn from_name(name: &str) -> Self {
        Self::Name(name.to_owned())
    }

    pub fn from_text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn from_number(digits: &str) -> Self {
        digits.parse().map_or(Self::Unknown, Self::Number)
    }

    pub fn from_template(parts: Vec<Self>) -> Self {
        match <[Self; 1]>::try_from(parts) {
            Ok([text @ Self::Text(_)]) => text,
            Ok([part]) => Self::Template(vec![part]),
            Err(parts) => Self::Template(parts),
        }
    }

    pub fn from_list(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Collection(elements.into_iter().map(Item::Positional).collect())
    }

    pub fn from_function(parameters: Vec<Parameter>, body: Self) -> Self {
        Self::Function(Rc::new(Function { parameters, body }))
    }

    /// Evaluates `operands` for their effects, and has an unknown value.
    pub fn from_opaque(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::Block(operands.into_iter().chain([Self::Unknown]).collect())
    }

    pub fn from_loop(target: Pattern, iterable: Self, body: Self) -> Self {
        Self::Loop(Box::new(Loop { target, iterable, filter: None, body }))
    }

    /// A loop that runs `parts`, its conditions and its body, an unknown number of times.
    pub fn from_while(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::from_loop(Pattern::Ignore, Self::Unknown, Self::Block(parts.into_iter().collect()))
    }

    pub fn from_ternary(condition: Self, consequence: Self, alternative: Self) -> Self {
        Self::If(vec![(condition, consequence), (Self::Boolean(true), alternative)])
    }

    /// Each of `cases` has the values that select it, none for the default, and a body. A case without a body falls
    /// through to the next one.
    pub fn from_switch(subject: Self, cases: impl IntoIterator<Item = (Vec<Self>, Option<Self>)>) -> Self {
        let (mut branches, mut default, mut pending_values) = (Vec::new(), None, Vec::new());
        for (values, body) in cases {
            let is_default = values.is_empty();
            pending_values.extend(values);
            match body {
                Some(body) if is_default => default = Some((Self::Boolean(true), body)),
                Some(body) => {
                    let values = Self::from_list(std::mem::take(&mut pending_values));
                    branches.push((Self::from_name(SWITCH_SUBJECT).combine(Operator::In, values), body));
                }
                None => {}
            }
        }
        branches.extend(default);
        // A loop with one iteration is what `break` leaves.
        Self::from_loop(Pattern::Local(SWITCH_SUBJECT.into()), Self::from_list([subject]), Self::If(branches))
    }

    pub fn from_try(body: Self, handlers: impl IntoIterator<Item = Self>) -> Self {
        Self::Try { body: body.into(), handlers: Self::Block(handlers.into_iter().collect()).into() }
    }

    /// Returns an expression that may or may not evaluate `self`.
    pub fn into_optional(self) -> Self {
        Self::If(vec![(Self::Unknown, self)])
    }

    pub fn negate(self) -> Self {
        Self::Not(self.into())
    }

    pub fn combine(self, operator: Operator, right: Self) -> Self {
        Self::Binary { operator, left: self.into(), right: right.into() }
    }

    /// Applies the binary operator that is spelled `symbol`.
    pub fn combine_by_symbol(self, symbol: &str, right: Self) -> Self {
        match symbol {
            "!=" | "!==" | "ne" | "is not" => self.combine(Operator::Equal, right).negate(),
            "not in" => self.combine(Operator::In, right).negate(),
            _ => self.combine(Operator::from_symbol(symbol), right),
        }
    }

    pub fn get_subscript(self, key: Self) -> Self {
        Self::Member { object: self.into(), key: key.into() }
    }

    pub fn get_attribute(self, name: &str) -> Self {
        self.get_subscript(Self::from_text(name))
    }

    pub fn call(self, arguments: Vec<Item>, span: Span) -> Self {
        Self::Call { callee: self.into(), arguments, span }
    }

    pub fn assign_to(self, target: Pattern) -> Self {
        Self::Assign { target: target.into(), operator: None, value: self.into() }
    }

    /// Assigns with `symbol`, which is `=` or a compound operator such as `+=`.
    pub fn assign_by_symbol(self, symbol: &str, target: Pattern) -> Self {
        let operator =
            symbol.strip_suffix('=').filter(|symbol| !symbol.is_empty()).map(Operator::from_symbol);
        Self::Assign { target: target.into(), operator, value: self.into() }
    }

    /// Returns the pattern that assigns to this variable or member. `bind_name` chooses the scope of a variable.
    pub fn into_pattern(self, bind_name: impl FnOnce(String) -> Pattern) -> Pattern {
        match self {
            Self::Name(name) => bind_name(name),
            Self::Member { object, key } => Pattern::Member { object: *object, key: *key },
            _ => Pattern::Ignore,
        }
    }
}

impl Operator {
    fn from_symbol(symbol: &str) -> Self {
        match symbol {
            "+" | "." => Self::Add,
            "<<" => Self::Append,
            "/" => Self::Divide,
            "%" => Self::Modulo,
            "&&" | "and" => Self::And,
            "||" | "or" | "??" => Self::Or,
            "==" | "===" | "eq" | "is" => Self::Equal,
            "in" => Self::In,
            _ => Self::Other,
        }
    }
}

impl Pattern {
    pub fn from_sequence(targets: impl IntoIterator<Item = Self>) -> Self {
        Self::Destructure((0..).map(Expression::Number).zip(targets).collect())
    }

    pub fn with_default(self, default: Option<Expression>) -> Self {
        match default {
            Some(default) => Self::Default(self.into(), default),
            None => self,
        }
    }
}
