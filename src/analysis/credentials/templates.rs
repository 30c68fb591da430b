//! The text that `envsubst` and `docker compose config` render from a template and variables.

use serde_json::{Map, Value as Json, json};

use super::SourceContent;
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::scope::Scope;
use crate::catalog::{OutputKind, Role};
use crate::model::library::split_identifiers;
use crate::model::value::{StreamId, SymbolicString};
use crate::syntax::formats::template::{TemplateSyntax, substitute_variables};
use crate::syntax::formats::yaml;

/// The input of `envsubst`, which is read only if the output reaches the conversation.
pub struct Template {
    input: StreamId,
    /// The operand, which limits the substitution to the variables that it names.
    shell_format: Option<String>,
}

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(super) fn trace_envsubst(&mut self, call: &ProgramCall<'_, 'a>) {
        let frame = call.client_frame;
        if let Some(input) = frame.stdin.filter(|_| !call.command.has_flag("--variables")) {
            let shell_format =
                call.command.operands.first().and_then(SymbolicString::as_literal).map(String::from);
            let content = SourceContent::Template(self.shell.scope.clone(), Template { input, shell_format });
            self.add_source(frame, frame.stdout, content);
        }
    }

    pub(super) fn render_template(&self, template: &Template, scope: &Scope) -> String {
        let input = self.dataflow.peek_text(template.input, self.host);
        // A filter whose output is unknown is taken to print all of its input.
        let paths = input.as_literal().is_none().then(|| self.dataflow.get_source_files(template.input));
        let files = paths.into_iter().flatten().filter_map(|path| self.host.read_text(path.as_ref()).ok());
        let text = String::from_iter([input.text].into_iter().chain(files));
        let get_value = |name: &str| {
            let is_selected = template
                .shell_format
                .as_ref()
                .is_none_or(|names| split_identifiers(names).any(|word| word == name));
            scope.get_exported(name).filter(|_| is_selected).map(|value| value.text)
        };
        substitute_variables(&text, TemplateSyntax::Envsubst, &get_value)
    }

    #[inline(never)]
    pub(super) fn trace_compose_config(&mut self, call: &ProgramCall<'_, 'a>) {
        let (frame, command) = (call.client_frame, call.command);
        if command.entry.output_kind != OutputKind::PossibleSecret
            || command.has_flag("--variables")
            || command.get_values(Role::Out).any(|path| !matches!(&*path.text, "-" | "/dev/stdout"))
        {
            return;
        }
        let Some(project) = self.load_compose_project(frame, command) else { return };
        // A password is recognized by the variables next to it, which the output may omit.
        let mut scope = self.shell.scope.clone();
        for (name, value) in &project.variables {
            if scope.get_exported(name).is_none() {
                scope.set(name, SymbolicString::from_external(value.clone()));
                scope.export(name);
            }
        }
        if command.has_flag("--environment") {
            return self.add_source(frame, frame.stdout, SourceContent::Variables(scope, Default::default()));
        }
        let skips_env_files = frame.command.argv.iter().any(|word| word.text == "--no-env-resolution");
        let mut services = Map::new();
        for name in project.list_service_names() {
            let is_selected =
                command.operands.is_empty() || command.operands.iter().any(|word| word.text == name);
            if is_selected && let Some(mut service) = self.resolve_compose_service(frame, &project, &name) {
                service.env_files.retain(|_| !skips_env_files);
                let environment = self.resolve_service_environment(frame, &project, &service);
                service.attributes.insert("environment".to_owned(), Json::from_iter(environment));
                services.insert(name, service.attributes.into());
            }
        }
        let model = json!({ "services": services });
        let is_json = command.get_flag_values("--format").next_back().is_some_and(|name| name.text == "json");
        let text = if is_json { format!("{model:#}") } else { yaml::format_document(&model) };
        self.add_source(frame, frame.stdout, SourceContent::Text(scope, text));
    }
}
