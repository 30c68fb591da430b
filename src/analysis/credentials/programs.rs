//! Programs that print a file or a variable that none of their operands names.

use std::path::Path;

use super::OutputFilter;
use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::analysis::frame::Frame;
use crate::host::paths::find_repository_root;
use crate::model::call::SearchQuery;
use crate::model::value::SymbolicString;

impl<'a> Interpreter<'a> {
    pub(in crate::analysis) fn trace_program_output(&mut self, call: &ProgramCall<'_, 'a>) {
        let (frame, command) = (call.client_frame, call.command);
        match (call.name, command.subcommand.first().map(String::as_str)) {
            _ if frame.location.has_remote_filesystem => {}
            ("git", Some("remote" | "config")) => self.trace_git_config(call),
            ("git", Some("grep")) => self.trace_git_grep(call),
            ("git", Some(subcommand @ ("diff" | "show" | "log" | "cat-file")))
                if !command.operands.is_empty() =>
            {
                self.trace_git_revisions(call, subcommand);
            }
            ("envsubst", _) => self.trace_envsubst(call),
            (_, Some("compose")) | ("docker-compose" | "podman-compose", _)
                if command.subcommand.last().is_some_and(|verb| matches!(&**verb, "config" | "convert")) =>
            {
                self.trace_compose_config(call);
            }
            // The request's headers go to standard error.
            ("curl", _) if command.has_flag("--verbose") => {
                let arguments = frame.command.argv.array_windows();
                for [_, header] in arguments.filter(|[flag, _]| matches!(&*flag.text, "-H" | "--header")) {
                    self.trace_text(frame, frame.stderr, header);
                }
            }
            // Without a dash, `e` appends each process's environment.
            ("ps", _)
                if frame.command.argv.get(1).is_some_and(|word| is_bsd_environment_option(&word.text)) =>
            {
                self.trace_environment(frame, frame.stdout);
            }
            _ => {}
        }
    }

    /// A remote's URL can hold a token.
    #[inline(never)]
    fn trace_git_config(&mut self, call: &ProgramCall<'_, 'a>) {
        let (frame, command) = (call.client_frame, call.command);
        let subcommand = Vec::from_iter(command.subcommand.iter().map(String::as_str));
        let pattern = match (&subcommand[..], &command.operands[..]) {
            (["remote"], _) if command.has_flag("--verbose") => "url",
            (["remote", "get-url"], _) | (["remote", "show"], [_, ..]) => "url",
            (["config"] | ["config", "get" | "list"], _) if command.has_flag("--name-only") => return,
            (["config"] | ["config", "list"], []) => "",
            (["config"] | ["config", "get"], [key]) => key.text.rsplit('.').next().unwrap_or_default(),
            _ => return,
        };
        let cwd = self.shell.scope.get_cwd();
        let root = cwd.as_literal().and_then(|cwd| find_repository_root(Path::new(cwd), self.host));
        if let Some(root) = root.filter(|_| !command.has_flag("--global")) {
            self.trace_matching_lines(frame, &SymbolicString::from(root).join_path(".git/config"), pattern);
        }
        if subcommand.first() == Some(&"config") && !command.has_flag("--local") {
            self.trace_matching_lines(frame, &self.shell.expand_tilde("~/.gitconfig"), pattern);
        }
    }

    fn trace_matching_lines(&mut self, frame: &Frame, path: &SymbolicString, pattern: &str) {
        let query =
            SearchQuery { pattern: pattern.to_owned(), ignores_case: true, lines_before: 0, lines_after: 0 };
        self.trace_tool_read(frame, path, Some(OutputFilter::Search(query)));
    }
}

fn is_bsd_environment_option(word: &str) -> bool {
    word.contains('e') && word.bytes().all(|letter| b"aeufwx".contains(&letter))
}
