//! How a tool call ended.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallOutcome {
    /// `None` if the agent does not report one.
    pub exit_status: Option<i32>,
    pub has_failed: bool,
}

impl CallOutcome {
    /// The call has failed if the agent reports an error or an `exit_status` other than 0.
    pub fn new(exit_status: Option<i32>, has_error: bool) -> Self {
        Self { exit_status, has_failed: has_error || exit_status.is_some_and(|status| status != 0) }
    }
}
