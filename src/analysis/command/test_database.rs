//! Test and seed scripts, which write to the database that the project's `.env` names.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::catalog::TargetParameter;
use crate::model::action::{Effect, Invocation, UnknownReason};
use crate::model::paths::get_file_name;
use crate::util::lists::tasks;

/// The catalog entry whose `variables` and `env_files` apply to a script that has no entry.
const REFERENCE_RUNNER: &str = "jest";

impl Interpreter<'_> {
    /// If the command of `frame` is a test or seed script, or runs in one, emits an unknown effect on the project's
    /// guarded database.
    pub(in crate::analysis) fn emit_on_test_database(&mut self, frame: &Frame) {
        if frame.location.target.is_none()
            && let Some(stage) = frame.command.iter_with_wrappers().find_map(find_stage)
            && let Some(runner) = self.config.programs.parse_command(REFERENCE_RUNNER, &[], self)
            && let database_frame =
                self.resolve_target(frame, &runner, &[(TargetParameter::Name, stage.into())])
            && database_frame.location.is_guarded()
        {
            self.emit(&database_frame, Effect::Unknown(UnknownReason::Program));
        }
    }
}

/// Returns the stage whose `.env` files apply to `command`, if its program or task is a test or a seed script.
pub(super) fn find_stage(command: &Invocation) -> Option<&'static str> {
    let (program, arguments) = command.argv.split_first()?;
    let name = get_file_name(&program.text);
    if name == "node" && arguments.iter().any(|word| word.text == "--test") {
        return Some("test");
    }
    let mut words = arguments.iter().map(|word| word.text.as_str());
    let task = words.find(|word| !word.starts_with('-') && !word.starts_with("run"));
    let script = name.split_once('.').map(|(stem, _)| stem);
    match task.filter(|_| tasks::RUNNERS.matches(name)).or(script)? {
        name if tasks::TESTS.matches(name) => Some("test"),
        name => tasks::SEEDS.matches(name).then_some("development"),
    }
}
