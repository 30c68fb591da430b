//! The counters that bound the work of one call. They count instead of timing, so load cannot change a verdict.

use std::collections::BTreeSet;
use std::time::Instant;

use super::frame::Frame;
use crate::host::EntryBudget;
use crate::model::action::{Action, Effect};
use crate::model::target::Target;
use crate::util::limits::{
    BASE_STEP_BUDGET, GIT_TIMEOUT, MAX_CALL_DEPTH, MAX_COPIED_BYTES, MAX_CREDITED_BYTES, MAX_LOOP_ITEMS,
    MAX_WRITTEN_BYTES, STEPS_PER_LOOP_ITEM,
};

/// The minimum charge for one write, since tracing a short text can cost as much as one of this size.
const MIN_WRITE_COST_BYTES: usize = 4096;

pub struct Budget {
    /// `None` after any limit is exceeded, which ends the evaluation.
    remaining_steps: Option<usize>,
    /// The item count of the longest loop so far.
    max_loop_item_count: usize,
    /// The files for which `add_for_file` has added steps.
    credited_paths: BTreeSet<String>,
    /// The total size of the text for which steps were added.
    credited_bytes: usize,
    /// The total size of the values that expansions without field splitting have copied.
    copied_bytes: usize,
    /// The estimated memory of the actions so far.
    pub action_bytes: usize,
    /// How many more bytes of written file content may be computed.
    remaining_written_bytes: usize,
    depth: usize,
    /// Set when the analysis first runs git.
    git_deadline: Option<Instant>,
    pub directory_entries: EntryBudget,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            remaining_steps: Some(BASE_STEP_BUDGET),
            max_loop_item_count: 0,
            credited_paths: BTreeSet::new(),
            credited_bytes: 0,
            copied_bytes: 0,
            action_bytes: 0,
            remaining_written_bytes: MAX_WRITTEN_BYTES,
            depth: 0,
            git_deadline: None,
            directory_entries: EntryBudget::default(),
        }
    }
}

impl Budget {
    /// Returns the deadline that all git processes of the analysis share.
    #[allow(clippy::disallowed_methods, reason = "a process deadline needs the monotonic clock")]
    pub fn get_git_deadline(&mut self) -> Instant {
        *self.git_deadline.get_or_insert_with(|| Instant::now() + GIT_TIMEOUT)
    }

    /// Subtracts `step_count`. Returns false, and subtracts nothing, if fewer steps remain.
    #[must_use]
    pub fn consume(&mut self, step_count: usize) -> bool {
        let remaining_steps = self.remaining_steps.and_then(|steps| steps.checked_sub(step_count));
        self.remaining_steps = remaining_steps.or(self.remaining_steps);
        remaining_steps.is_some()
    }

    /// Makes every later `consume` fail. Returns false if the budget was already exhausted.
    pub fn exhaust(&mut self) -> bool {
        self.remaining_steps.take().is_some()
    }

    fn add_steps(&mut self, step_count: usize) {
        self.remaining_steps = self.remaining_steps.map(|steps| steps + step_count);
    }

    /// Adds one step per byte of `text`, so below `MAX_CREDITED_BYTES` only loops and recursion can exhaust the budget.
    pub fn add_for_input(&mut self, text: &str) {
        let byte_count = text.len().min(MAX_CREDITED_BYTES - self.credited_bytes);
        self.credited_bytes += byte_count;
        self.add_steps(byte_count);
    }

    /// Records a copy of `byte_count` bytes. Returns false if the copies exceed `MAX_COPIED_BYTES`.
    #[must_use]
    pub fn record_copy(&mut self, byte_count: usize) -> bool {
        self.copied_bytes = self.copied_bytes.saturating_add(byte_count);
        self.copied_bytes <= MAX_COPIED_BYTES
    }

    /// Like `add_for_input`, but only the first time that the call reads `path`.
    pub fn add_for_file(&mut self, path: String, text: &str) {
        if self.credited_paths.insert(path) {
            self.add_for_input(text);
        }
    }

    /// Adds steps for each item by which `item_count` exceeds the longest loop so far, so that a loop over a
    /// large directory completes and nested loops still exhaust the budget.
    pub fn add_for_loop(&mut self, item_count: usize) {
        let new_item_count = item_count.min(MAX_LOOP_ITEMS).saturating_sub(self.max_loop_item_count);
        self.max_loop_item_count += new_item_count;
        self.add_steps(new_item_count * STEPS_PER_LOOP_ITEM);
    }

    pub fn is_at_max_depth(&self) -> bool {
        self.depth >= MAX_CALL_DEPTH
    }

    pub fn increment_depth(&mut self) {
        self.depth += 1;
    }

    pub fn decrement_depth(&mut self) {
        self.depth -= 1;
    }

    pub fn has_written_bytes_remaining(&self) -> bool {
        self.remaining_written_bytes > 0
    }

    /// Sets the remaining written bytes to `byte_count`, and returns the previous value.
    pub fn replace_remaining_written_bytes(&mut self, byte_count: usize) -> usize {
        std::mem::replace(&mut self.remaining_written_bytes, byte_count)
    }

    pub fn consume_written_bytes(&mut self, byte_count: usize) {
        self.remaining_written_bytes =
            self.remaining_written_bytes.saturating_sub(byte_count.max(MIN_WRITE_COST_BYTES));
    }
}

/// Returns the memory that an action with `effect` takes, with that of its command if `is_new_command`.
pub fn estimate_action_bytes(effect: &Effect, frame: &Frame, is_new_command: bool) -> usize {
    let words = frame.command.argv.iter().take_while(|_| is_new_command);
    let path_bytes = match effect {
        Effect::ReadFile { path, .. } | Effect::WriteFile { path, .. } | Effect::RemoveFile { path, .. } => {
            path.text.len()
        }
        _ => 0,
    };
    let target_bytes =
        if is_new_command && frame.location.target.is_some() { 2 * size_of::<Target>() } else { 0 };
    size_of::<Action>()
        + path_bytes
        + target_bytes
        + words.map(|word| size_of_val(word) + word.text.len()).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_remaining_steps(mut budget: Budget, expected: usize) {
        assert!(!budget.consume(expected + 1));
        assert!(budget.consume(expected));
        assert!(!budget.consume(1));
    }

    #[test]
    fn a_file_adds_steps_once() {
        let mut budget = Budget::default();
        for path in ["a.sh", "a.sh", "b.sh"] {
            budget.add_for_file(path.into(), "ls\n");
        }
        assert_remaining_steps(budget, BASE_STEP_BUDGET + 6);
    }

    #[test]
    fn input_adds_a_bounded_number_of_steps() {
        let mut budget = Budget::default();
        (0..3).for_each(|_| budget.add_for_input(&" ".repeat(MAX_CREDITED_BYTES / 2)));
        assert_remaining_steps(budget, BASE_STEP_BUDGET + MAX_CREDITED_BYTES);
    }

    #[test]
    fn only_the_longest_loop_adds_steps() {
        for (item_counts, expected) in [([10, 30, 20], 30), ([1, usize::MAX, 2], MAX_LOOP_ITEMS)] {
            let mut budget = Budget::default();
            item_counts.into_iter().for_each(|item_count| budget.add_for_loop(item_count));
            assert_remaining_steps(budget, BASE_STEP_BUDGET + expected * STEPS_PER_LOOP_ITEM);
        }
    }

    #[test]
    fn exhaustion_is_permanent_and_reported_once() {
        let mut budget = Budget::default();
        assert!(budget.exhaust());
        budget.add_for_input("ls");
        assert!(!budget.consume(0));
        assert!(!budget.exhaust());
    }

    #[test]
    fn depth_is_released() {
        let mut budget = Budget::default();
        (0..MAX_CALL_DEPTH).for_each(|_| budget.increment_depth());
        assert!(budget.is_at_max_depth());
        budget.decrement_depth();
        assert!(!budget.is_at_max_depth());
    }

    #[test]
    fn empty_writes_have_a_minimum_cost() {
        let mut budget = Budget::default();
        for _ in 0..MAX_WRITTEN_BYTES / MIN_WRITE_COST_BYTES {
            assert!(budget.has_written_bytes_remaining());
            budget.consume_written_bytes(0);
        }
        assert!(!budget.has_written_bytes_remaining());
    }
}
