//! Programs that overwrite files which their arguments do not name, as when an archive is unpacked.

use crate::analysis::Interpreter;
use crate::analysis::command::ProgramCall;
use crate::catalog::{Access, Role};
use crate::model::action::Effect;
use crate::model::value::SymbolicString;

impl<'a> Interpreter<'a> {
    /// Reports the directory of the `create` role, or else the working directory.
    pub(in crate::analysis) fn eval_unpack(&mut self, call: &ProgramCall<'_, 'a>) {
        let directory = call.command.get_values(Role::Create).next_back().cloned();
        let path = self.shell.to_absolute_path(&directory.unwrap_or_else(|| ".".into()));
        self.eval_overwriting_program(call, Some(path));
    }

    /// Reports the archive of `tar -c`. `-C` does not apply to it, so it is relative to `outer_cwd`.
    pub(in crate::analysis) fn eval_pack(&mut self, call: &ProgramCall<'_, 'a>, outer_cwd: &SymbolicString) {
        let archive = call.command.get_flag_values("-f").next_back().map(|archive| {
            let mut scope = self.shell.scope.clone();
            scope.set_cwd(outer_cwd.clone());
            self.with_child_scope(scope, |interpreter| interpreter.shell.to_absolute_path(archive))
        });
        self.eval_overwriting_program(call, archive);
    }

    fn eval_overwriting_program(&mut self, call: &ProgramCall<'_, 'a>, path: Option<SymbolicString>) {
        self.eval_by_roles(call);
        let location = &call.client_frame.location;
        let is_local = !location.has_remote_filesystem && location.target.is_none();
        let is_read = matches!(call.command.entry.access, Some(Access::Read | Access::Filter));
        if let Some(path) = path.filter(|_| is_local && !is_read) {
            self.emit(call.client_frame, Effect::MayOverwrite { path });
        }
    }
}
