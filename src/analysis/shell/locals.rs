//! Local variables. The values that they shadow are stored in the scope, so they follow branches and subshells.

use crate::analysis::key::Key;
use crate::analysis::scope::Scope;

impl Scope<'_> {
    fn get_function_depth(&self) -> usize {
        if self.is_set_by_call(Key::FunctionDepth) {
            self.get_number(Key::FunctionDepth).unwrap_or(1)
        } else {
            0
        }
    }

    pub(super) fn is_in_function(&self) -> bool {
        self.get_function_depth() > 0
    }

    pub(super) fn enter_function(&mut self) {
        self.set_number(Key::FunctionDepth, self.get_function_depth() + 1);
    }

    pub(super) fn declare_local(&mut self, name: &str) {
        let shadowed_key = Key::Shadowed { depth: self.get_function_depth(), name };
        if self.is_in_function() && !self.is_set_by_call(shadowed_key) {
            self.set_alternatives(shadowed_key, self.get_alternatives(name));
        }
    }

    /// Restores the shadowed variables, and the positional parameters of `caller`.
    pub(super) fn leave_function(&mut self, caller: &Self) {
        let current_depth = self.get_function_depth();
        for key in &self.find_differing_keys(caller) {
            if let Key::Shadowed { depth, name } = key.as_key_ref()
                && depth == current_depth
            {
                let shadowed_values = self.get_alternatives(key);
                if shadowed_values == caller.get_alternatives(name) {
                    self.restore(name, caller);
                } else {
                    self.set_alternatives(name, shadowed_values);
                }
                self.restore(key, caller);
            }
        }
        self.restore(Key::FunctionDepth, caller);
        self.restore(Key::Arguments, caller);
    }
}
