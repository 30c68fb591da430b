//! VS Code's tasks, converted to the shell commands that they run.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value as Json, json};

use super::list_items;
use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::host::is_absent;
use crate::model::action::{Effect, UnknownReason};
use crate::model::call::Task;
use crate::model::value::quote_shell_word;

const TASKS_FILE: &str = ".vscode/tasks.json";
const PLATFORM_KEY: &str = if cfg!(target_os = "macos") { "osx" } else { "linux" };

impl Interpreter<'_> {
    #[inline(never)]
    pub(super) fn eval_task(&mut self, task: &Task) {
        let frame = Frame { offset: None, ..Frame::new(vec!["task".into()]) };
        // An extension or the user's profile can define a task too, so a task is never allowed.
        self.emit(&frame, Effect::Unknown(UnknownReason::Program));
        let file = self.read_tasks_file().unwrap_or_else(|error| {
            self.emit(&frame, Effect::Unchecked { cause: format!("{TASKS_FILE} cannot be read: {error}") });
            Json::Null
        });
        let workspace = self.shell.to_absolute_path(&".".into()).text.to_string();
        let mut pending = match task {
            Task::Definition(definition) => vec![definition.clone()],
            Task::Id(id) => find_tasks(&file, id),
        };
        let mut visited = BTreeSet::new();
        while let Some(definition) = pending.pop() {
            let labels = list_items(&definition["dependsOn"]).iter().filter_map(Json::as_str);
            let new_labels = labels.filter(|label| visited.insert((*label).to_owned()));
            pending.extend(new_labels.flat_map(|label| find_tasks(&file, label)));
            if let Some(script) = build_script(&definition, &file, &workspace) {
                self.budget.add_for_input(&script);
                self.with_child_scope(self.shell.scope.clone(), |interpreter| {
                    interpreter.eval_in_new_shell(&frame, &script.into())
                });
            }
        }
    }

    /// Returns null if the workspace has no tasks file.
    fn read_tasks_file(&self) -> anyhow::Result<Json> {
        match self.host.read_text(Path::new(&self.shell.to_absolute_path(&TASKS_FILE.into()).text)) {
            Err(error) if is_absent(&error) => Ok(Json::Null),
            text => Ok(jsonc_parser::parse_to_serde_value(&text?, &Default::default())?),
        }
    }
}

/// `id` is a label, `TYPE: LABEL`, an index, or the `npm: SCRIPT` of an auto-detected task.
fn find_tasks(file: &Json, id: &str) -> Vec<Json> {
    let untyped_label = id.split_once(": ").map(|(_, label)| label);
    let is_match = |(index, task): &(usize, &Json)| {
        task["label"].as_str().is_some_and(|label| label == id || Some(label) == untyped_label)
            || id.parse() == Ok(*index)
    };
    let defined = list_items(&file["tasks"]).iter().enumerate().filter(is_match);
    let detected = id.strip_prefix("npm: ").map(|script| json!({"type": "npm", "script": script}));
    defined.map(|(_, task)| task.clone()).chain(detected).collect()
}

/// Returns `None` for a task that has no command of its own.
fn build_script(task: &Json, file: &Json, workspace: &str) -> Option<String> {
    // In order of precedence.
    let layers = [&task[PLATFORM_KEY], task, &file[PLATFORM_KEY], file];
    let get_property = |pointer: &str| layers.iter().find_map(|layer| layer.pointer(pointer));
    let expand_variables = |value: &Json| {
        let text = value.get("value").unwrap_or(value).as_str()?;
        Some(text.replace("${workspaceFolder}", workspace).replace("${workspaceRoot}", workspace))
    };
    // The shell expands an argument that VS Code does not quote, which is one without a space.
    let quote_argument =
        |text: String| if text.contains(' ') { quote_shell_word(&text).to_string() } else { text };
    let (command, directory) = if task["type"] == "npm" {
        (format!("npm run {}", quote_argument(expand_variables(&task["script"])?)), task.get("path"))
    } else {
        let parts = list_items(get_property("/command")?).iter().filter_map(expand_variables);
        let arguments = get_property("/args").into_iter().flat_map(list_items).filter_map(expand_variables);
        (Vec::from_iter(parts.chain(arguments.map(quote_argument))).join(" "), get_property("/options/cwd"))
    };
    let variables = layers.iter().rev().filter_map(|layer| layer["options"]["env"].as_object()).flatten();
    let exports = variables.filter_map(|(name, value)| {
        Some(format!("export {}\n", quote_shell_word(&format!("{name}={}", expand_variables(value)?))))
    });
    let change_directory =
        directory.and_then(expand_variables).map(|path| format!("cd {}\n", quote_shell_word(&path)));
    Some(exports.chain(change_directory).chain([command.replace("${env:", "${")]).collect())
}
