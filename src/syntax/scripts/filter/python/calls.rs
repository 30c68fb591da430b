//! Calls in a Python filter, and the functions that are harmless only with certain arguments.

use super::PythonChecker;
use crate::syntax::scripts::filter::require;
use crate::syntax::scripts::filter::values::{ConstantKind, Value};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::python_filter;

/// Whether `eval_library_call` handles the module member `name`.
pub fn has_checked_arguments(name: &str) -> bool {
    matches!(name, "ast.parse" | "pathlib.Path") || python_filter::OPEN_FUNCTIONS.matches(name)
}

impl<'t> PythonChecker<'t, '_, '_> {
    pub(super) fn eval_call(&mut self, node: Node<'t>) -> Option<Value> {
        let (function, argument_list) = (node.get_field("function")?, node.get_field("arguments")?);
        let arguments = match argument_list.kind() {
            "argument_list" => argument_list.named_children().collect(),
            _ => vec![argument_list],
        };
        let callee = match function.kind() {
            "attribute" => self.eval_method(function)?,
            _ => self.eval_node(function)?,
        };
        match (&callee, arguments.as_slice()) {
            (Value::Library(name), _) => return self.eval_library_call(name, &arguments),
            (Value::Function(name), [argument]) if name == "len" => {
                // `len` does not mutate a list.
                let value = self.eval_node(*argument)?;
                self.state.iterate(&value)?;
            }
            (Value::Function(name), _) if name != "len" => {
                arguments.iter().try_for_each(|argument| self.check_printable(*argument))?
            }
            _ => {
                self.state.require_data(&callee)?;
                arguments.iter().try_for_each(|argument| self.check_data(*argument))?;
            }
        }
        Some(Value::Data)
    }

    /// Evaluates an attribute that is called at once.
    fn eval_method(&mut self, node: Node<'t>) -> Option<Value> {
        let (object, method) =
            (self.eval_node(node.get_field("object")?)?, node.get_field("attribute")?.text());
        if object.as_constant(ConstantKind::Path).is_some() && matches!(method, "read_text" | "read_bytes") {
            return self.state.read_file(&object).map(|()| Value::Data);
        }
        self.resolve_attribute(&object, method)
    }

    fn eval_library_call(&mut self, name: &str, arguments: &[Node<'t>]) -> Option<Value> {
        let (first, rest) = arguments.split_first()?;
        require(
            !matches!(first.kind(), "keyword_argument" | "dictionary_splat")
                && !first.text().starts_with('*'),
        )?;
        let value = self.eval_node(*first)?;
        match (name, rest) {
            // The class of a file object could open another file for writing.
            ("type", []) => self.state.require_data(&value).map(|()| Value::Opaque),
            // A second argument would name a file, from which a syntax error quotes a line.
            ("ast.parse", []) => self.state.require_data(&value).map(|()| Value::Data),
            ("pathlib.Path", []) => {
                Some(value.as_constant(ConstantKind::Text)?.with_kind(ConstantKind::Path))
            }
            _ => {
                require(python_filter::OPEN_FUNCTIONS.matches(name))?;
                if first.text() == "0" {
                    self.state.filter.reads_stdin = true;
                } else {
                    self.state.read_file(&value)?;
                }
                self.check_open_options(rest).map(|()| Value::Data)
            }
        }
    }

    /// Checks the arguments of `open` after the path.
    fn check_open_options(&mut self, arguments: &[Node<'t>]) -> Option<()> {
        for (index, argument) in arguments.iter().enumerate() {
            let (keyword, value) = match argument.kind() {
                "keyword_argument" => (argument.get_field("name")?.text(), argument.get_field("value")?),
                _ if index == 0 => ("mode", *argument),
                _ => return None,
            };
            let value = self.eval_node(value)?;
            match keyword {
                "mode" => self.state.require_text(&value, |mode| matches!(mode, "r" | "rb" | "rt"))?,
                "encoding" | "errors" | "newline" => self.state.require_data(&value)?,
                _ => return None,
            }
        }
        Some(())
    }
}
