//! Evaluates MCP tool calls, using the config, data/mcp/, or else the tool's name and input fields.

mod action;
mod call;
mod schema;
mod servers;
mod template;

use action::InputAction;
use call::McpCall;
use serde_json::Value as Json;
use servers::{KnownTool, ToolKind};

use super::Interpreter;
use super::frame::Frame;
use super::scope::Scope;
use crate::config::{McpAccess, McpTool};
use crate::model::action::{
    Action, Branch, Effect, GitChange, Push, PushMode, RemovalKind, SecretKind, UnknownReason,
};
use crate::model::rule::Rule;
use crate::model::sql::StatementKind;
use crate::model::target::{Target, TargetClass, TargetKind};
use crate::model::value::{Placeholder, SymbolicString, quote_shell_word};
use crate::util::lists::mcp;

impl<'a> Interpreter<'a> {
    #[inline(never)]
    pub(super) fn eval_mcp(&mut self, server: &'a str, name: &str, input: &'a Json) {
        let full_name = if server.is_empty() { name.to_owned() } else { format!("mcp__{server}__{name}") };
        let config = self.config.get_mcp_tool(&full_name).unwrap_or_default();
        let call = McpCall::new(server, name, input, config);
        let client_frame = Frame { offset: None, ..Frame::new(vec![full_name.into()]) };
        let action = call.classify_input_action();
        let target_frame = self
            .resolve_mcp_target(&call, action)
            .map_or_else(|| client_frame.clone(), |target| client_frame.with_target(target));
        if call.config.does == Some(McpAccess::Read) {
            return self.emit(&target_frame, Effect::Read);
        }
        // A config that describes the tool itself, and not only its target, overrides data/mcp/.
        let is_configured =
            McpTool { environment: None, dialect: None, ..call.config.clone() } != McpTool::default();
        let known_tool = if is_configured { None } else { servers::find_known_tool(&call) };
        if known_tool.is_some_and(|tool| self.eval_mcp_command(&call, tool, &client_frame)) {
            return;
        }
        self.emit_mcp_hazards(&call, known_tool.map(|tool| tool.kind), action, &client_frame, &target_frame);
        self.eval_mcp_access(&call, known_tool, action, &client_frame, &target_frame);
    }

    /// Emits the effects that ask by a rule of their own: a destruction, a printed secret and a push.
    fn emit_mcp_hazards(
        &mut self,
        call: &McpCall<'a>,
        kind: Option<ToolKind>,
        action: Option<InputAction>,
        client_frame: &Frame,
        target_frame: &Frame,
    ) {
        let rule = call
            .get_destructive_rule()
            .or((kind == Some(ToolKind::Delete)).then_some(Rule::MCP_DELETE))
            .or((action == Some(InputAction::Destroy)).then_some(Rule::MCP_ACTION));
        if let Some(rule) = rule {
            self.emit(target_frame, Effect::Destroy { rule });
        }
        let is_local = target_frame.location.get_target_class() == Some(TargetClass::Local);
        if call.returns_credential() && !is_local {
            self.emit(target_frame, Effect::PrintSecret(SecretKind::Credential));
        } else if call.reads_secret()
            || kind == Some(ToolKind::PrintsSecret)
            || (action == Some(InputAction::Read) && call.may_select_secret())
        {
            self.emit(target_frame, Effect::PrintSecret(SecretKind::TargetSecret));
        }
        if let Some(branch) = call.get_pushed_branch() {
            let push = Push { remote: None, branch: Branch::Named(branch.to_owned()), mode: PushMode::Plain };
            self.emit(
                client_frame,
                Effect::Git { directory: Placeholder::AnyText.into(), change: GitChange::Push(push) },
            );
        }
    }

    /// Emits whether the tool reads or writes its target, with the effects of its code and paths.
    fn eval_mcp_access(
        &mut self,
        call: &McpCall<'a>,
        known_tool: Option<KnownTool>,
        action: Option<InputAction>,
        client_frame: &Frame,
        target_frame: &Frame,
    ) {
        let kind = known_tool.map(|tool| tool.kind);
        let exact_kind = known_tool.filter(|tool| tool.is_exact_match()).map(|tool| tool.kind);
        let has_writing_action = action > Some(InputAction::Read);
        // The `query` of a known read is a search term or a metrics query, so it is not evaluated as code.
        if matches!(exact_kind, Some(ToolKind::Read | ToolKind::UnprovenRead)) && !call.has_writing_stage() {
            // A server may interpolate a value into SQL, where `;` starts another statement.
            let has_separator = call.has_input_text(&|text| text.contains(';'));
            if exact_kind == Some(ToolKind::Read) && !call.may_select_secret() && !has_separator {
                return self.emit(target_frame, Effect::Read);
            }
            return self.emit(client_frame, Effect::Unknown(UnknownReason::Program));
        }
        let has_code = self.eval_mcp_code(call, client_frame, target_frame);
        if !has_code && target_frame.location.target.is_none() {
            self.eval_mcp_paths(client_frame, call);
        }
        if has_code && !has_writing_action && call.only_runs_code(exact_kind == Some(ToolKind::RunsCode)) {
            return;
        }
        let suggests_read = match kind {
            _ if has_writing_action => false,
            Some(ToolKind::Write | ToolKind::Delete) => false,
            _ if has_code => !call.has_mutating_name(),
            Some(ToolKind::Read | ToolKind::UnprovenRead | ToolKind::PrintsSecret) => true,
            _ => action == Some(InputAction::Read) || call.has_read_name(),
        };
        if known_tool.is_some_and(|tool| tool.has_known_server && tool.kind == ToolKind::Write) {
            return self.emit(target_frame, Effect::Write);
        }
        // A name that only suggests a read proves nothing, so the agent's own permission rules decide.
        self.emit(
            if suggests_read { client_frame } else { target_frame },
            Effect::Unknown(UnknownReason::Program),
        );
    }

    /// Evaluates the command that `tool` is equivalent to. Returns false if it has none for this input.
    fn eval_mcp_command(&mut self, call: &McpCall<'a>, tool: KnownTool, client_frame: &Frame) -> bool {
        let ToolKind::Command(template) = tool.kind else { return false };
        let Some(argv) = template::expand_template(template, call) else { return false };
        argv.iter().for_each(|word| self.budget.add_for_input(word));
        // A server that is bound to a target has its own kubeconfig. Any other uses the local one.
        let server_target = match &call.config.environment {
            Some(environment) => Some(self.resolver.resolve_name(environment)),
            None => Some(call.server)
                .filter(|name| !name.is_empty())
                .map(|name| self.resolver.resolve_name(name))
                .filter(|target| target.class.is_guarded()),
        };
        let (frame, scope) = match server_target {
            Some(target) => (client_frame.with_target(target).with_remote_filesystem(), Scope::new_remote()),
            None => (client_frame.clone(), self.shell.scope.clone()),
        };
        let words = Vec::from_iter(argv.into_iter().map(SymbolicString::from));
        self.with_child_scope(scope, |interpreter| interpreter.eval_wrapped_command(&frame, &words));
        if !tool.is_exact_match() || call.may_select_secret() {
            self.emit(client_frame, Effect::Unknown(UnknownReason::Program));
        }
        true
    }

    /// Evaluates the SQL and shell commands in the input. Returns whether there were any.
    fn eval_mcp_code(&mut self, call: &McpCall<'a>, client_frame: &Frame, target_frame: &Frame) -> bool {
        let server = client_frame.with_target(get_server_target(target_frame.location.target.as_deref()));
        let start_index = self.actions.len();
        let (queries, commands) =
            (call.get_sql_texts(), call.get_strings(call.config.command.as_ref(), mcp::COMMAND_FIELDS));
        for text in &queries {
            self.budget.add_for_input(text);
            self.eval_server_sql(&server, text, call.config.dialect);
        }
        let is_sql_write = |action: &Action| matches!(&action.effect, Effect::Sql(statement) if matches!(statement.kind, StatementKind::Write | StatementKind::Destroy(_)));
        // A statement that writes is the declared write, and describes it better.
        if call.declares_write() && !self.actions.iter().skip(start_index).any(is_sql_write) {
            self.emit(&server, Effect::Write);
        }
        let argv = call.format_argv().filter(|_| queries.is_empty());
        let are_sql = queries.ends_with(&commands);
        for text in commands.iter().copied().filter(|_| !are_sql).chain(argv.as_deref()) {
            self.budget.add_for_input(text);
            let (frame, scope) = if target_frame.location.target.is_some() {
                (target_frame.with_remote_filesystem(), Scope::new_remote())
            } else if call.has_name_word(mcp::REMOTE_WORDS) || call.server.contains("ssh") {
                (server.with_remote_filesystem(), Scope::new_remote())
            } else {
                (client_frame.clone(), self.shell.scope.clone())
            };
            let script = match call.get_working_directory().filter(|_| !frame.location.has_remote_filesystem)
            {
                Some(path) => format!("cd {}\n{text}", quote_shell_word(&self.shell.expand_tilde(path).text)),
                None => text.to_owned(),
            };
            self.with_child_scope(scope, |interpreter| interpreter.eval_in_new_shell(&frame, &script.into()));
        }
        !queries.is_empty() || !commands.is_empty()
    }

    fn resolve_mcp_target(&self, call: &McpCall<'a>, action: Option<InputAction>) -> Option<Target> {
        let is_guarded = |name: &&str| self.resolver.resolve_name(name).class.is_guarded();
        let is_bare_name = |name: &&str| !name.is_empty() && !name.contains([' ', '@', '/']);
        let services = call
            .get_strings(None, mcp::SERVICE_FIELDS)
            .into_iter()
            .filter(|_| call.has_name_word(mcp::SERVICE_VERBS));
        let candidates = call
            .get_strings(None, mcp::POSSIBLE_HOST_FIELDS)
            .into_iter()
            .chain(services)
            .chain([call.server]);
        let mut names = call.get_strings(call.config.host.as_ref(), mcp::HOST_FIELDS);
        names.extend(call.config.environment.as_deref());
        names.extend(candidates.filter(is_bare_name).filter(is_guarded));
        if action > Some(InputAction::Read) {
            names.extend(call.get_strings(None, mcp::URL_FIELDS).into_iter().filter(is_guarded));
        }
        if call.config.host.is_none() {
            // With a guarded host, a plain database or namespace name is not resolved as a second target.
            let has_guarded_host = names.iter().any(is_guarded);
            names.extend(
                call.get_strings(None, mcp::SUBTARGET_FIELDS)
                    .into_iter()
                    .filter(|part| !has_guarded_host || is_guarded(part) || part.contains([':', '='])),
            );
        }
        names.retain(|name| !name.is_empty());
        (!names.is_empty()).then(|| self.resolver.resolve_names(&names))
    }

    fn resolve_mcp_path(&self, call: &McpCall<'a>, path: &str) -> SymbolicString {
        match call.get_working_directory().filter(|_| !path.starts_with(['/', '~'])) {
            Some(directory) => {
                self.shell.to_absolute_path(&self.shell.expand_tilde(&format!("{directory}/{path}")))
            }
            None => self.shell.to_absolute_path(&self.shell.expand_tilde(path)),
        }
    }

    fn eval_mcp_paths(&mut self, frame: &Frame, call: &McpCall<'a>) {
        if call.config.path.is_none() && call.has_field(mcp::FORGE_FIELDS) {
            return;
        }

        for path in call
            .get_strings(None, mcp::SOURCE_FIELDS)
            .into_iter()
            .filter(|_| call.has_name_word(mcp::FILE_MOVE_VERBS))
        {
            self.emit(
                frame,
                Effect::RemoveFile {
                    path: self.resolve_mcp_path(call, path),
                    removal_kind: RemovalKind::Moved,
                },
            );
        }
        for path in call.get_strings(call.config.path.as_ref(), mcp::PATH_FIELDS) {
            let path = self.resolve_mcp_path(call, path);
            if let Some(effect) = call.get_file_effect(path) {
                if let Effect::ReadFile { path, .. } = &effect {
                    self.trace_tool_read(frame, path, None);
                }
                self.emit(frame, effect);
            }
        }
    }
}

/// Returns `named` if its class is known. Otherwise returns an unresolved target, since the server may be production.
fn get_server_target(named: Option<&Target>) -> Target {
    let is_known =
        |target: &&Target| target.class != TargetClass::Remote || mcp::UNGUARDED_NAMES.matches(&target.name);
    named.filter(is_known).cloned().unwrap_or_else(|| build_unresolved_target(named))
}

fn build_unresolved_target(named: Option<&Target>) -> Target {
    Target {
        kind: TargetKind::Service,
        name: named.map_or_else(|| "the tool's own target".to_owned(), |target| target.name.clone()),
        resolution: "neither the call nor the config shows that it is unguarded".to_owned(),
        class: TargetClass::Unresolved,
        is_local: false,
        loopback_port: None,
        environments: Vec::new(),
        guarded_parts: Vec::new(),
        connection: None,
    }
}
