//! Passes the outcome of an approval to the threads that hold HTTP requests for it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::request::Outcome;

#[derive(Default)]
pub struct OutcomeCell {
    state: Mutex<CellState>,
    changed: Condvar,
}

#[derive(Default)]
struct CellState {
    outcome: Option<Outcome>,
    subscription_count: usize,
}

/// Delays the return of [`OutcomeCell::publish`] until it is dropped.
pub struct Subscription<'a>(&'a OutcomeCell);

impl OutcomeCell {
    pub fn subscribe(&self) -> Subscription<'_> {
        self.lock_state().subscription_count += 1;
        Subscription(self)
    }

    pub fn is_set(&self) -> bool {
        self.lock_state().outcome.is_some()
    }

    /// Sets the outcome, and waits up to `timeout` for every subscription to be dropped.
    pub fn publish(&self, outcome: Outcome, timeout: Duration) {
        let mut state = self.lock_state();
        state.outcome = Some(outcome);
        self.changed.notify_all();
        drop(self.changed.wait_timeout_while(state, timeout, |state| state.subscription_count > 0));
    }

    fn lock_state(&self) -> MutexGuard<'_, CellState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Subscription<'_> {
    /// Returns the outcome, or `None` if there is none after `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<Outcome> {
        let result =
            self.0.changed.wait_timeout_while(self.0.lock_state(), timeout, |state| state.outcome.is_none());
        result.unwrap_or_else(PoisonError::into_inner).0.outcome.clone()
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        self.0.lock_state().subscription_count -= 1;
        self.0.changed.notify_all();
    }
}
