//! Parses the agents' built-in tools. Agents share tool and field names, so one table covers all of them.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::value::RawValue;

use super::json::{self, RawObject};
use super::patch;
use crate::model::call::{ChangeKind, Content, FileChange, LineRange, SearchQuery, Task, Tool};

const PATH_KEYS: &[&str] =
    &["file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"];
const CONTENT_KEYS: &[&str] = &["content", "file_text", "contents"];
const OLD_TEXT_KEYS: &[&str] = &["old_string", "oldString", "old_str"];
const NEW_TEXT_KEYS: &[&str] = &["new_string", "newString", "new_str", "new_source", "newCode", "code"];
const PATCH_KEYS: &[&str] = &["command", "input", "patch", "patchText"];
const WORKING_DIRECTORY_KEYS: &[&str] = &[
    "cwd",
    "Cwd",
    "working_directory",
    "workingDirectory",
    "working_dir",
    "workingDir",
    "workdir",
    "workDir",
    "workspaceFolder",
];
/// These keys name the working directory only for a shell tool. For other tools they are operands.
const SHELL_DIRECTORY_KEYS: &[&str] = &["dir_path", "directory"];
pub const DESCRIPTION_KEYS: &[&str] = &["description", "explanation"];

enum ShellTool {
    Bash,
    PowerShell,
    /// Returns the output of a command that an earlier call started.
    BackgroundOutput,
}

fn classify_shell_tool(name: &str) -> Option<ShellTool> {
    match name {
        "Bash" | "bash" | "Shell" | "Monitor" | "run_shell_command" | "run_in_terminal"
        | "send_to_terminal" => Some(ShellTool::Bash),
        "PowerShell" | "powershell" => Some(ShellTool::PowerShell),
        "BashOutput"
        | "TaskOutput"
        | "read_bash"
        | "write_bash"
        | "stop_bash"
        | "read_background_output"
        | "get_terminal_output" => Some(ShellTool::BackgroundOutput),
        _ => None,
    }
}

/// Whether the built-in tool `name` returns the output of a command.
pub fn returns_shell_output(name: &str) -> bool {
    classify_shell_tool(name).is_some()
}

/// Returns `None` for a tool that tagout does not check.
pub fn parse_built_in_tool<'a>(name: &str, input: &RawObject<'a>) -> Option<Tool<'a>> {
    let change_file =
        |kind| Some(Tool::ChangeFiles(vec![FileChange { path: get_path(input, PATH_KEYS)?, kind }]));
    match classify_shell_tool(name) {
        Some(ShellTool::Bash) => return input.get_string(&["command"]).map(Tool::Shell),
        Some(ShellTool::PowerShell) => return input.get_string(&["command"]).map(Tool::PowerShell),
        Some(ShellTool::BackgroundOutput) | None => {}
    }
    match name {
        "Write"
        | "write"
        | "write_file"
        | "create"
        | "create_file"
        | "Edit"
        | "edit"
        | "MultiEdit"
        | "multiedit"
        | "replace"
        | "replace_string_in_file"
        | "insert_edit_into_file"
        | "StrReplace"
        | "NotebookEdit"
        | "edit_notebook_file" => change_file(parse_write_or_edit(input)),
        "multi_replace_string_in_file" => Some(Tool::ChangeFiles(parse_replacements(input))),
        "apply_patch" | "ApplyPatch" | "patch" => {
            Some(Tool::ChangeFiles(patch::parse_patch(&input.get_string(PATCH_KEYS)?)))
        }
        "run_task" | "runTask" => {
            input.get_string(&["id"]).map(|id| Tool::RunTask(Task::Id(id.into_owned())))
        }
        // Without `discard_changes`, the tool refuses to remove a worktree that has changes.
        "ExitWorktree" => {
            let discards = input.get_raw(&["discard_changes"]).is_some_and(|flag| flag.get() != "false");
            (discards && input.get_string(&["action"])? == "remove").then_some(Tool::DiscardWorktree)
        }
        "Delete" => change_file(ChangeKind::Delete),
        "Read" | "read" | "read_file" | "view" => {
            get_path(input, PATH_KEYS).map(|path| Tool::ReadFile(path, parse_line_range(input)))
        }
        "Grep" | "grep" | "rg" | "grep_search" | "search_file_content" => parse_search(name, input),
        "read_many_files" => {
            Some(Tool::Search { paths: get_paths(input, &["include", "paths"]), glob: None, query: None })
        }
        _ => None,
    }
}

/// The working directory that the `input` of a built-in `tool` names.
pub fn get_working_directory<'a>(tool: &Tool, input: &RawObject<'a>) -> Option<Cow<'a, str>> {
    let shell_keys = match tool {
        // An MCP tool's directory may be on another machine, so the analysis resolves it.
        Tool::Mcp { .. } => return None,
        Tool::Shell(_) | Tool::PowerShell(_) => SHELL_DIRECTORY_KEYS,
        _ => &[],
    };
    shell_keys
        .iter()
        .chain(WORKING_DIRECTORY_KEYS)
        .find_map(|key| input.get_string(&[key]).filter(|path| !path.is_empty()))
}

fn get_path(input: &RawObject, keys: &[&str]) -> Option<PathBuf> {
    input.get_string(keys).map(|path| path.into_owned().into())
}

fn get_paths(input: &RawObject, keys: &[&str]) -> Vec<PathBuf> {
    input
        .get_array(keys)
        .into_iter()
        .filter_map(json::decode_string)
        .map(|path| path.into_owned().into())
        .collect()
}

fn parse_write_or_edit<'a>(input: &RawObject<'a>) -> ChangeKind<'a> {
    if let Some(content) = input.get_raw(CONTENT_KEYS) {
        return ChangeKind::Write(Content::Json(content));
    }
    let edits = input.get_array(&["edits"]);
    let get_content = |keys| match input.get_raw(keys) {
        Some(text) => Content::Json(text),
        // Null represents unknown content.
        None if edits.is_empty() => Content::Json(RawValue::NULL),
        None => Content::Text(
            edits
                .iter()
                .filter_map(|edit| RawObject::parse(edit.get()).get_string(keys))
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        ),
    };
    ChangeKind::Edit { old: get_content(OLD_TEXT_KEYS), new: get_content(NEW_TEXT_KEYS) }
}

fn parse_replacements<'a>(input: &RawObject<'a>) -> Vec<FileChange<'a>> {
    let edits = input.get_array(&["replacements"]).into_iter().map(|edit| RawObject::parse(edit.get()));
    edits
        .filter_map(|edit| {
            Some(FileChange { path: get_path(&edit, PATH_KEYS)?, kind: parse_write_or_edit(&edit) })
        })
        .collect()
}

fn parse_search<'a>(name: &str, input: &RawObject<'a>) -> Option<Tool<'a>> {
    if matches!(input.get_string(&["output_mode"]).as_deref(), Some("files_with_matches" | "count")) {
        return None;
    }
    let mut paths = get_paths(input, &["paths"]);
    if paths.is_empty() {
        paths
            .push(get_path(input, &["path", "paths", "dir_path", "file_path"]).unwrap_or_else(|| ".".into()));
    }
    let glob = input.get_string(&["glob", "include", "include_pattern", "includePattern"]).map(Into::into);
    Some(Tool::Search { paths, glob, query: parse_search_query(name, input) })
}

fn get_count(input: &RawObject, key: &str) -> Option<usize> {
    input.get_raw(&[key])?.get().trim_matches('"').parse().ok()
}

/// Agents count `offset` from 0 or from 1, so the range covers both.
fn parse_line_range(input: &RawObject) -> Option<LineRange> {
    let offset = if input.has_key("offset") { get_count(input, "offset")? } else { 0 };
    let count = get_count(input, "limit").unwrap_or(usize::MAX);
    Some(LineRange { skipped_count: offset.saturating_sub(1), count: count.saturating_add(offset.min(1)) })
}

/// Only the tool `Grep` is taken to match case, unless `-i` is set.
fn parse_search_query(name: &str, input: &RawObject) -> Option<SearchQuery> {
    let is_set = |key| input.get_raw(&[key]).is_some_and(|flag| flag.get() != "false");
    let get_max_count =
        |keys: [&str; 4]| keys.into_iter().filter_map(|key| get_count(input, key)).max().unwrap_or(0);
    Some(SearchQuery {
        pattern: input.get_string(&["pattern", "query"]).filter(|_| !is_set("multiline"))?.into_owned(),
        ignores_case: name != "Grep" || is_set("-i"),
        lines_before: get_max_count(["-B", "before", "-C", "context"]),
        lines_after: get_max_count(["-A", "after", "-C", "context"]),
    })
}
