//! Finds the passwords of guarded targets in a tool's output.

use std::path::Path;

use crate::guard::Guard;
use crate::util::credentials::{Credential, CredentialKind};

/// A shorter password also occurs in unrelated text.
const MIN_KNOWN_PASSWORD_BYTES: usize = 8;

/// Whether `text` mentions a password or has a URL with one. This test needs no config.
pub fn may_contain_password(text: &str) -> bool {
    let has_user_information = |rest: &str| {
        let authority = rest.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        authority.split_once('@').is_some_and(|(user_information, _)| user_information.contains(':'))
    };
    text.contains("assword")
        || text.contains("ASSWORD")
        || text.contains("://") && text.split("://").skip(1).any(has_user_information)
}

pub struct PasswordFinder<'a> {
    guard: Guard<'a>,
    /// The passwords in the environment and in the project's env files.
    known_passwords: Vec<String>,
}

impl<'a> PasswordFinder<'a> {
    pub fn new(guard: Guard<'a>, cwd: &Path) -> Self {
        let mut known_passwords = guard.list_guarded_passwords(cwd);
        // A password such as `postgres` is also an ordinary word.
        let is_word = |password: &str| password.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        known_passwords.retain(|password| password.len() >= MIN_KNOWN_PASSWORD_BYTES && !is_word(password));
        Self { guard, known_passwords }
    }

    /// Returns each known password in `text`, and the password of each guarded target's URL. They can overlap.
    pub fn find_passwords(&self, text: &str) -> Vec<Credential> {
        let mut ranges = self.guard.find_guarded_url_passwords(text);
        for password in &self.known_passwords {
            ranges.extend(
                text.match_indices(password.as_str()).map(|(start, _)| start..start + password.len()),
            );
        }
        ranges.into_iter().map(|range| Credential { kind: CredentialKind::PASSWORD, range }).collect()
    }
}
