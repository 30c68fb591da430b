//! The abstract values and variables of a filter proof.
//!
//! The analysis ignores control flow. A variable has the value of its first binding, and a constant records the
//! variables that it came through. The proof fails at the end if it relied on a variable that may change.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Filter, require};
use crate::model::value::SymbolicString;

/// A constant with more strings than this is plain data.
const MAX_CONSTANT_STRINGS: usize = 64;
/// A longer concatenation is plain data.
const MAX_CONCATENATION_BYTES: usize = 256;
/// A constant that came through more variables than this is plain data.
const MAX_CONSTANT_ORIGINS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct VariableId(usize);

/// The origin of `sys.argv` or `process.argv`.
const ARGV: VariableId = VariableId(0);

#[derive(Clone, Debug)]
pub enum Value {
    /// Anything from which no capability can be reached. It may be stored, passed and called.
    Data,
    /// Data whose content is known.
    Constant(Constant),
    /// Data that is the library function with this qualified name.
    Function(String),
    /// A module, or a function whose arguments must be checked, by its qualified name. It is never data.
    Library(String),
    /// Possibly a class or a prototype. It may be printed and compared, but it is never data.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantKind {
    Number,
    /// One of the strings.
    Text,
    /// A mutable sequence of the strings.
    List,
    /// A `pathlib.Path` of one of the strings. It can write, so it is never data.
    Path,
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub kind: ConstantKind,
    strings: Rc<[SymbolicString]>,
    origins: BTreeSet<VariableId>,
}

impl Value {
    pub fn create_number() -> Self {
        Self::create_constant(ConstantKind::Number, Vec::new(), BTreeSet::new())
    }

    fn create_constant(
        kind: ConstantKind,
        strings: Vec<SymbolicString>,
        origins: BTreeSet<VariableId>,
    ) -> Self {
        let has_valid_length =
            kind == ConstantKind::Number || (1..=MAX_CONSTANT_STRINGS).contains(&strings.len());
        if has_valid_length && origins.len() <= MAX_CONSTANT_ORIGINS {
            Self::Constant(Constant { kind, strings: strings.into(), origins })
        } else {
            Self::Data
        }
    }

    pub fn as_constant(&self, kind: ConstantKind) -> Option<&Constant> {
        match self {
            Self::Constant(constant) if constant.kind == kind => Some(constant),
            _ => None,
        }
    }

    /// Returns the sum if both values are numbers.
    pub fn add_number(&self, addend: &Self) -> Option<Self> {
        let (left, right) =
            (self.as_constant(ConstantKind::Number)?, addend.as_constant(ConstantKind::Number)?);
        Some(Self::create_constant(ConstantKind::Number, Vec::new(), &left.origins | &right.origins))
    }

    /// Returns the concatenation if both values are text, and otherwise `Data`.
    pub fn concatenate(&self, suffix: &Self) -> Self {
        let (Some(left), Some(right)) =
            (self.as_constant(ConstantKind::Text), suffix.as_constant(ConstantKind::Text))
        else {
            return Self::Data;
        };
        let mut strings = Vec::new();
        for (prefix, suffix) in
            left.strings.iter().flat_map(|prefix| right.strings.iter().map(move |suffix| (prefix, suffix)))
        {
            if strings.len() >= MAX_CONSTANT_STRINGS
                || prefix.text.len() + suffix.text.len() > MAX_CONCATENATION_BYTES
            {
                return Self::Data;
            }
            let mut joined =
                SymbolicString { may_split: prefix.may_split || suffix.may_split, ..prefix.clone() };
            joined.append(suffix);
            strings.push(joined);
        }
        Self::create_constant(ConstantKind::Text, strings, &left.origins | &right.origins)
    }
}

impl Constant {
    pub fn with_kind(&self, kind: ConstantKind) -> Value {
        Value::Constant(Self { kind, ..self.clone() })
    }

    /// Returns the elements of a list from `index` on, unless an earlier shell word may expand to several.
    fn get_elements_from(&self, index: usize) -> &[SymbolicString] {
        let split = self.strings.split_at_checked(index);
        let exact = split.filter(|(skipped, _)| skipped.iter().all(|word| !word.may_split && !word.is_glob));
        exact.map_or(&[], |(_, rest)| rest)
    }

    pub fn get_element(&self, index: usize) -> Value {
        let element = self.get_elements_from(index).first().filter(|word| !word.may_split);
        Value::create_constant(ConstantKind::Text, Vec::from_iter(element.cloned()), self.origins.clone())
    }

    pub fn slice_from(&self, index: usize) -> Value {
        Value::create_constant(
            ConstantKind::List,
            self.get_elements_from(index).to_vec(),
            self.origins.clone(),
        )
    }
}

#[derive(Default)]
struct Variable {
    /// `None` until the first use or binding.
    value: Option<Value>,
    /// The constant may be replaced or mutated.
    may_change: bool,
    /// The proof depends on the constant.
    is_relied_on: bool,
}

pub struct ProofState<'p> {
    program: &'p SymbolicString,
    variables: Vec<Variable>,
    pub filter: Filter,
}

impl<'p> ProofState<'p> {
    pub fn new(program: &'p SymbolicString, argv: &[SymbolicString]) -> Self {
        let value = Some(Value::create_constant(ConstantKind::List, argv.to_vec(), BTreeSet::new()));
        Self {
            program,
            variables: vec![Variable { value, ..Variable::default() }],
            filter: Filter::default(),
        }
    }

    pub fn into_filter(self) -> Option<Filter> {
        self.variables
            .iter()
            .all(|variable| !variable.may_change || !variable.is_relied_on)
            .then_some(self.filter)
    }

    /// Returns the value of a string literal with the content `text`.
    pub fn create_text(&self, text: &str) -> Value {
        Value::create_constant(ConstantKind::Text, vec![self.program.with_text(text)], BTreeSet::new())
    }

    /// Returns the value of a list literal, which is a constant if each of `elements` is one known string.
    pub fn create_list(&mut self, elements: &[Value]) -> Option<Value> {
        elements.iter().try_for_each(|element| self.require_data(element))?;
        // The list is its own origin, so that a mutation through one alias reaches the others.
        let (mut strings, mut origins) = (Vec::new(), BTreeSet::from([self.create_variable(None)]));
        for element in elements {
            let Some(text) = element.as_constant(ConstantKind::Text).filter(|text| text.strings.len() == 1)
            else {
                return Some(Value::Data);
            };
            strings.extend(text.strings.iter().cloned());
            origins.extend(&text.origins);
        }
        Some(Value::create_constant(ConstantKind::List, strings, origins))
    }

    pub fn create_variable(&mut self, value: Option<Value>) -> VariableId {
        self.variables.push(Variable { value, ..Variable::default() });
        VariableId(self.variables.len() - 1)
    }

    pub fn read_argv(&mut self) -> Option<Value> {
        self.read_variable(ARGV)
    }

    /// A variable that is read before its first binding is data, so it can only be bound to data.
    pub fn read_variable(&mut self, id: VariableId) -> Option<Value> {
        let variable = self.variables.get_mut(id.0)?;
        let mut value = variable.value.get_or_insert(Value::Data).clone();
        if let Value::Constant(constant) = &mut value {
            constant.origins.insert(id);
            require(constant.origins.len() <= 2 * MAX_CONSTANT_ORIGINS)?;
        }
        Some(value)
    }

    pub fn bind_variable(&mut self, id: VariableId, value: Value) -> Option<()> {
        let variable = self.variables.get_mut(id.0)?;
        let Some(previous) = variable.value.clone() else {
            variable.value = Some(value);
            return Some(());
        };
        match (&previous, &value) {
            (Value::Library(old) | Value::Function(old), Value::Library(new) | Value::Function(new))
                if old == new =>
            {
                Some(())
            }
            (Value::Library(_) | Value::Function(_), _) => None,
            (Value::Opaque, _) => self.require_printable(&value),
            _ => {
                match (previous.as_constant(ConstantKind::Number), value.as_constant(ConstantKind::Number)) {
                    (Some(_), Some(number)) => {
                        let mut number = number.clone();
                        number.origins.remove(&id);
                        self.rely_on(&number).map(drop)
                    }
                    _ => {
                        variable.value = Some(Value::Data);
                        variable.may_change = true;
                        self.require_data(&previous)?;
                        self.require_data(&value)
                    }
                }
            }
        }
    }

    /// Ends the tracking of `value`, which is stored or passed to other code.
    pub fn require_data(&mut self, value: &Value) -> Option<()> {
        match value {
            Value::Library(_)
            | Value::Opaque
            | Value::Constant(Constant { kind: ConstantKind::Path, .. }) => None,
            Value::Constant(Constant { kind: ConstantKind::List, origins, .. }) => origins
                .iter()
                .try_for_each(|id| self.variables.get_mut(id.0).map(|origin| origin.may_change = true)),
            _ => Some(()),
        }
    }

    /// Accepts a `value` that is only converted to text or a number, tested or compared.
    pub fn require_printable(&mut self, value: &Value) -> Option<()> {
        if matches!(value, Value::Opaque) { Some(()) } else { self.require_data(value) }
    }

    /// Returns a value that is either `left` or `right`.
    pub fn join_values(&mut self, left: &Value, right: &Value) -> Option<Value> {
        self.require_printable(left)?;
        self.require_printable(right)?;
        Some(if matches!((left, right), (Value::Opaque, _) | (_, Value::Opaque)) {
            Value::Opaque
        } else {
            Value::Data
        })
    }

    /// Returns the value of each element of `iterable`.
    pub fn iterate(&mut self, iterable: &Value) -> Option<Value> {
        match iterable.as_constant(ConstantKind::List) {
            Some(list) => Some(list.with_kind(ConstantKind::Text)),
            None => self.require_data(iterable).map(|()| Value::Data),
        }
    }

    /// Returns the possible strings of `constant`, and makes the proof depend on them.
    pub fn rely_on<'c>(&mut self, constant: &'c Constant) -> Option<&'c [SymbolicString]> {
        for id in &constant.origins {
            self.variables.get_mut(id.0)?.is_relied_on = true;
        }
        Some(&constant.strings)
    }

    /// Requires `value` to be a known string that `is_valid` accepts.
    pub fn require_text(&mut self, value: &Value, is_valid: impl Fn(&str) -> bool) -> Option<()> {
        let strings = self.rely_on(value.as_constant(ConstantKind::Text)?)?;
        require(strings.iter().all(|string| string.as_literal().is_some_and(&is_valid)))
    }

    /// Records a read of the file at `path`, which must be known.
    pub fn read_file(&mut self, path: &Value) -> Option<()> {
        let constant = path.as_constant(ConstantKind::Text).or(path.as_constant(ConstantKind::Path))?;
        for path in self.rely_on(constant)? {
            require(!path.could_hold_syntax() && self.filter.files.len() < MAX_CONSTANT_STRINGS)?;
            match path.text.as_str() {
                "/dev/stdin" | "/dev/fd/0" => self.filter.reads_stdin = true,
                // Unlike most programs, `open` and `readFileSync` take `-` for a file name.
                "-" => self.filter.files.push(path.with_text("./-")),
                _ if self.filter.files.contains(path) => {}
                _ => self.filter.files.push(path.clone()),
            }
        }
        Some(())
    }
}
