//! Looks a call up in the library table, and dispatches on its operation.

use super::arguments::LibraryCall;
use super::value::{FileTest, UNKNOWN_PATH, Value};
use super::{Arguments, Evaluator};
use crate::analysis::script::library::Entry;
use crate::model::library::{ArgumentRole, Operation};
use crate::model::span::Span;
use crate::syntax::scripts::program::ast::Jump;

impl Evaluator<'_, '_> {
    /// Returns the value that reading the library name `path` gives.
    pub(super) fn apply_property(&mut self, path: String, connection: Option<usize>) -> Value {
        match self.library.find_property(&path) {
            Some(entry) => {
                self.apply_entry(&entry, &path, connection, &Arguments::default(), Span::default())
            }
            None => Value::from_path(path, connection),
        }
    }

    pub(super) fn apply_string_property(&mut self, text: &Value, name: &str) -> Value {
        let path = format!("String#{name}");
        let arguments = Arguments { positional: vec![text.clone()], ..Arguments::default() };
        let entry = self.library.find_property(&path);
        entry
            .map(|entry| self.apply_entry(&entry, &path, None, &arguments, Span::default()))
            .unwrap_or_default()
    }

    /// Calls the method `name` of a string or collection, which receives `receiver` as its first argument.
    pub(super) fn call_builtin_method(
        &mut self,
        type_name: &str,
        receiver: &Value,
        name: &str,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        let path = format!("{type_name}#{name}");
        let Some(entry) = self.library.find_call(&path).filter(|entry| !entry.names.starts_with('*')) else {
            // The method may add, remove or reorder elements.
            if let Some(id) = receiver.as_object() {
                self.heap[id].is_inexact = true;
            }
            self.call_callbacks(arguments, if name == "then" { receiver } else { &Value::Unknown });
            return Value::Unknown;
        };
        let mut arguments = arguments.clone();
        arguments.positional.insert(0, receiver.clone());
        self.apply_entry(&entry, &path, None, &arguments, span)
    }

    pub(super) fn call_library(
        &mut self,
        path: &str,
        connection: Option<usize>,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        let connection = connection.or_else(|| self.find_passed_connection(arguments));
        match self.library.find_call(path) {
            Some(entry) => self.apply_entry(&entry, path, connection, arguments, span),
            None => self.finish_call(Value::from_path(path, connection), arguments),
        }
    }

    /// Returns the connection of an argument, or of a member of an options object.
    fn find_passed_connection(&self, arguments: &Arguments) -> Option<usize> {
        let maps = arguments.iter_values().filter_map(|value| self.heap.get_collection(value));
        let members = maps.flat_map(|map| map.members.values().take(crate::util::limits::MAX_DEPTH));
        arguments.iter_values().chain(members).find_map(Value::get_connection)
    }

    /// Runs the callbacks of a call, which receive its `result` if that is a connection or another handle.
    pub(super) fn finish_call(&mut self, result: Value, arguments: &Arguments) -> Value {
        let is_handle = matches!(&result, Value::External(external) if external.connection.is_some() || external.path.starts_with('<'));
        self.call_callbacks(arguments, if is_handle { &result } else { &Value::Unknown });
        result
    }

    fn apply_entry(
        &mut self,
        entry: &Entry,
        path: &str,
        connection: Option<usize>,
        arguments: &Arguments,
        span: Span,
    ) -> Value {
        let (roles, values) = self.bind_roles(entry, arguments);
        self.consume_steps(values.len());
        self.map_combinations(&values, |evaluator, values| {
            evaluator.apply_operation(&LibraryCall {
                entry,
                path,
                connection,
                arguments,
                roles: &roles,
                values,
                span,
            })
        })
    }

    fn apply_operation(&mut self, call: &LibraryCall) -> Value {
        let result = Value::from_path(call.entry.result_path.unwrap_or(call.path), call.connection);
        match call.entry.operation {
            Operation::Opaque => {}
            Operation::Ignore => return result,
            Operation::Defer => {
                let callbacks =
                    call.arguments.iter_values().filter(|value| matches!(value, Value::Function(_)));
                self.deferred_callbacks.extend(callbacks.cloned());
                return result;
            }
            Operation::Exit => self.jump = Some(Jump::Exit),
            Operation::Define => {
                let name = call.get_operand(0).as_literal().unwrap_or_default();
                self.heap.set_member(self.main_scope, name, call.get_operand(1).clone());
            }
            Operation::AddImportDirectory => self.add_import_directories(&call.get_operands()),
            Operation::Evaluate => self.eval_code_string(call),
            Operation::DeclareOption => {
                self.command_line.declare_option(call);
                return Value::from_path(super::command_line::OPTIONS_PATH, None);
            }
            Operation::DeclareSubcommand => return self.declare_subcommand(call),
            Operation::SetVariable => self.apply_set_variable(call),
            Operation::LoadDotenv => self.load_dotenv(call),
            Operation::ChangeDirectory => return self.change_directory(call),
            Operation::Print => self.print_values(&call.arguments.positional),
            Operation::Serialize => {
                if let Some(map) = self.find_serialized_map(call) {
                    return map;
                }
            }
            Operation::ListVariables => {
                return self.list_entries(&Value::from_path(super::members::ENVIRONMENT_PATH, None));
            }
            Operation::Run => {
                self.run_command(call);
                return self.finish_call(Value::from_path(UNKNOWN_PATH, None), call.arguments);
            }
            Operation::Open => {
                let content = self.open_file(call);
                self.call_callbacks(call.arguments, &content);
                return content;
            }
            Operation::Remove | Operation::RemoveTree => self.remove_files(call),
            Operation::Transfer => self.transfer_files(call),
            // The handler of a route runs for a request, not when the server starts.
            Operation::Request | Operation::DeclareRoute if is_route(call) => return result,
            Operation::DeclareRoute => {}
            Operation::Request => self.send_request(call),
            Operation::Connect => {
                let connection = self.create_connection(call);
                return self.finish_call(
                    Value::from_path(call.entry.result_path.unwrap_or(call.path), connection),
                    call.arguments,
                );
            }
            Operation::Configure => {
                self.configure_connection(call);
                let handle = call.path.rsplit_once('.').map_or(call.path, |(receiver, _)| receiver);
                return self.finish_call(Value::from_path(handle, call.connection), call.arguments);
            }
            Operation::Sql => self.execute_sql(call),
            Operation::Modify => self.modify_target(call),
            Operation::CallService => {
                self.call_service(call);
                // The response is not a client, whose every method would be a request.
                return self.finish_call(Value::from_path(UNKNOWN_PATH, None), call.arguments);
            }
            Operation::RunRemote => self.run_remote_command(call),
            _ => return self.compute_value(call),
        }
        self.finish_call(result, call.arguments)
    }

    /// Returns the result of an operation that has no effect outside the program.
    fn compute_value(&mut self, call: &LibraryCall) -> Value {
        let (first, second) = (call.get_operand(0), call.get_operand(1));
        match call.entry.operation {
            Operation::Identity => first.clone(),
            Operation::Constant => Value::from_text(call.entry.text),
            Operation::Import => self.import_module(first),
            Operation::Concatenate => self.concatenate(&call.get_operands()),
            Operation::Format => self.format_call(call),
            Operation::Join => self.join_strings(call),
            Operation::Split => self.split_string(first, second),
            Operation::SplitShellWords => self.split_shell_words(first),
            Operation::QuoteShellWord => super::strings::quote_word(first),
            Operation::Trim => super::strings::trim(first, second),
            Operation::Replace => self.replace_substring(call),
            Operation::StartsWith | Operation::EndsWith => super::strings::test_affix(call),
            Operation::Contains => Value::from_truth(self.test_containment(first, second)),
            Operation::Collect => self.collect_elements(call),
            Operation::Get => self.get_with_default(first, second, call.get_operand(2)),
            Operation::First => self.get_member(first, &Value::Number(0)),
            Operation::Values => self.list_values(first),
            Operation::Entries => self.list_entries(first),
            Operation::Slice => self.slice_list(first, second, call.get_operand(2)),
            Operation::Push | Operation::Extend => self.extend_collection(call),
            Operation::Shift => self.shift_list(first),
            Operation::Map | Operation::Filter => self.iterate_with_callback(call),
            Operation::ParseJson => self.parse_json(first),
            Operation::TestFile => Value::FileTest(FileTest::Exists),
            Operation::ModuleName => {
                let is_main = self
                    .activation
                    .source
                    .get_path()
                    .is_none_or(|path| self.modules.get(path) == Some(&self.main_scope));
                Value::from_text(if is_main { "__main__" } else { "module" })
            }
            Operation::Arguments => self.list_arguments(call.entry.text),
            Operation::GetVariable => {
                self.apply_get_variable(first, call.get(ArgumentRole::Default).unwrap_or(second))
            }
            Operation::ParseDotenv => self.parse_dotenv(call),
            _ => self.compute_path(call),
        }
    }
}

/// Whether `call` declares a route or a middleware of a server, as in `app.delete("/users", handler)`.
fn is_route(call: &LibraryCall) -> bool {
    let is_route_start =
        |first: &Value| matches!(first, Value::Function(_)) || first.to_text().text.starts_with('/');
    !call.path.starts_with("<http>") && call.arguments.positional.first().is_some_and(is_route_start)
}
