//! Classifies `chmod` modes, octal or symbolic.

use crate::model::action::UnsafeMode;

pub fn classify_mode(mode: &str) -> Option<UnsafeMode> {
    let grants = |user_classes: &[char], permission| {
        let mut clauses = mode.split(',').filter_map(|clause| clause.split_once(['+', '=']));
        clauses.any(|(users, permissions)| {
            users.contains(user_classes)
                && permissions.split('-').next().unwrap_or_default().contains(permission)
        })
    };
    let bits = u32::from_str_radix(mode, 8).ok();
    if bits.is_some_and(|bits| bits & 0o002 != 0) || grants(&['a', 'o'], 'w') {
        Some(UnsafeMode::WritableByAll)
    } else if bits.is_some_and(|bits| bits & 0o4000 != 0) || grants(&['a', 'u'], 's') || mode == "+s" {
        Some(UnsafeMode::SetUid)
    } else {
        (bits == Some(0)).then_some(UnsafeMode::NoAccess)
    }
}
