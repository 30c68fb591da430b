//! The user and the machine that a log entry names.

use std::path::Path;

use crate::host::Host;

/// Returns `$USER` or `$LOGNAME`, then the name in /etc/passwd, and then the numeric id. The binary is linked
/// statically, so `getpwuid` is not available.
pub fn get_user_name(host: &dyn Host) -> String {
    let get_variable = |name| host.get_variable(name).filter(|value| !value.is_empty());
    ["USER", "LOGNAME"].into_iter().find_map(get_variable).unwrap_or_else(|| {
        let id = rustix::process::getuid().as_raw().to_string();
        let accounts = host.read_text(Path::new("/etc/passwd")).unwrap_or_default();
        let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id));
        account.and_then(|line| line.split(':').next()).map_or(id, String::from)
    })
}

pub fn get_machine_name() -> Option<String> {
    hostname::get().ok()?.into_string().ok()
}
