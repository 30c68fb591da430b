//! Calls in a JavaScript filter, and the functions that are harmless only with certain arguments.

use super::{INPUT_STREAM, JavaScriptChecker, get_literal_text, parse_index};
use crate::syntax::scripts::filter::require;
use crate::syntax::scripts::filter::values::{ConstantKind, Value};
use crate::syntax::scripts::tree::Node;
use crate::util::lists::javascript_filter;

/// Whether `eval_library_call` handles the function with the qualified `name`.
pub fn is_callable(name: &str) -> bool {
    matches!(
        name,
        "require" | "fs.readFileSync" | "fs.readFile" | "fs.createReadStream" | "readline.createInterface"
    ) || matches!(name, "stream.Readable.on" | "stream.Readable.once")
        || javascript_filter::STREAM_METHODS.matches(name)
        || javascript_filter::CALL_ONLY_FUNCTIONS.matches(name)
}

impl<'t> JavaScriptChecker<'t, '_, '_> {
    pub(super) fn eval_call(&mut self, node: Node<'t>) -> Option<Value> {
        let function = node.get_field("function").or_else(|| node.get_field("constructor"))?;
        let arguments = match node.get_field("arguments") {
            Some(list) => {
                Vec::from_iter(Some(list).filter(|list| list.kind() == "arguments")?.named_children())
            }
            None => Vec::new(),
        };
        let callee = match function.kind() {
            "member_expression" => {
                let object = self.eval_field(function, "object")?;
                let method = function.get_field("property")?.text();
                if let (Some(list), "slice", [start]) =
                    (object.as_constant(ConstantKind::List), method, arguments.as_slice())
                    && let Some(start) = parse_index(*start)
                {
                    return Some(list.slice_from(start));
                }
                self.resolve_method(&object, method)?
            }
            "subscript_expression" => return None,
            _ => self.eval_node(function)?,
        };
        match &callee {
            Value::Library(name) => return self.eval_library_call(name, &arguments),
            Value::Function(name) if only_converts_arguments(name, &arguments) => {
                arguments.iter().try_for_each(|argument| self.check_printable(*argument))?
            }
            _ => {
                self.state.require_data(&callee)?;
                arguments.iter().try_for_each(|argument| self.check_data(*argument))?;
            }
        }
        Some(Value::Data)
    }

    fn resolve_method(&mut self, object: &Value, method: &str) -> Option<Value> {
        match object {
            Value::Library(_) | Value::Function(_) => self.resolve_property(object, method),
            _ if javascript_filter::VALUE_METHODS.matches(method) => {
                self.state.require_printable(object).map(|()| Value::Data)
            }
            _ => {
                require(javascript_filter::METHODS.matches(method))?;
                self.state.require_data(object).map(|()| Value::Data)
            }
        }
    }

    /// Node's built-in modules take precedence over files, so nothing can shadow them.
    pub(super) fn resolve_module(&mut self, specifier: Node) -> Option<Value> {
        let name = get_literal_text(specifier)?;
        let name = name.strip_prefix("node:").unwrap_or(name);
        javascript_filter::MODULES.matches(name).then(|| Value::Library(name.to_owned()))
    }

    fn eval_library_call(&mut self, name: &str, arguments: &[Node<'t>]) -> Option<Value> {
        let stream = Value::Library(INPUT_STREAM.to_owned());
        let (result, unchecked_arguments) = match (name, arguments) {
            ("require", [specifier]) => return self.resolve_module(*specifier),
            ("fs.readFileSync" | "fs.createReadStream", [path, options @ ..]) => {
                self.check_file_read(*path, options)?;
                return Some(if name == "fs.readFileSync" { Value::Data } else { stream });
            }
            ("fs.readFile", [path, options @ .., callback]) => {
                // Anything but a function literal could be the options.
                require(matches!(callback.kind(), "arrow_function" | "function_expression"))?;
                self.check_file_read(*path, options)?;
                (Value::Data, std::slice::from_ref(callback))
            }
            ("readline.createInterface", [options]) => {
                return self.check_readline_options(*options).map(|()| stream);
            }
            // Other events pass Node's own objects to the listener.
            ("stream.Readable.on" | "stream.Readable.once", [event, rest @ ..]) => {
                require(matches!(get_literal_text(*event)?, "data" | "end" | "line" | "close" | "error"))?;
                (stream, rest)
            }
            _ if javascript_filter::STREAM_METHODS.matches(name) => (stream, arguments),
            _ if javascript_filter::CALL_ONLY_FUNCTIONS.matches(name) => (Value::Data, arguments),
            _ => return None,
        };
        unchecked_arguments.iter().try_for_each(|argument| self.check_data(*argument))?;
        Some(result)
    }

    /// An options object may name only the encoding, because `flag: "w"` would truncate the file.
    fn check_file_read(&mut self, path: Node<'t>, options: &[Node<'t>]) -> Option<()> {
        match self.eval_node(path)? {
            Value::Library(name) if name == "stream.Readable.fd" => {}
            _ if path.text() == "0" => self.state.filter.reads_stdin = true,
            path => self.state.read_file(&path)?,
        }
        match options {
            [] => Some(()),
            [encoding] if encoding.kind() == "string" => Some(()),
            [object] => require(
                list_properties(*object)?
                    .iter()
                    .all(|(key, value)| *key == "encoding" && value.kind() == "string"),
            ),
            _ => None,
        }
    }

    fn check_readline_options(&mut self, options: Node<'t>) -> Option<()> {
        let is_library =
            |value: Value, expected: &str| matches!(value, Value::Library(name) if name == expected);
        if options.kind() != "object" {
            return require(is_library(self.eval_node(options)?, INPUT_STREAM));
        }
        list_properties(options)?.into_iter().try_for_each(|(key, value)| match key {
            "input" => require(is_library(self.eval_node(value)?, INPUT_STREAM)),
            "output" => require(is_library(self.eval_node(value)?, "process.stdout")),
            "crlfDelay" | "terminal" => self.check_data(value),
            _ => None,
        })
    }
}

/// Whether the function `name` neither returns its arguments nor passes them to a callback.
fn only_converts_arguments(name: &str, arguments: &[Node]) -> bool {
    match name {
        "JSON.stringify" => arguments.get(1).is_none_or(|replacer| replacer.kind() == "null"),
        _ => javascript_filter::CONVERSIONS.matches(name),
    }
}

/// Returns the source of each key and the value of an object literal that has only `key: value` members.
fn list_properties(object: Node<'_>) -> Option<Vec<(&str, Node<'_>)>> {
    require(object.kind() == "object")?;
    object
        .named_children()
        .map(|pair| Some((pair.get_field("key")?.text(), pair.get_field("value")?)))
        .collect()
}
