//! Starts the user's browser.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::host::Host;

pub enum Browser {
    /// The colon-separated commands of `$BROWSER`.
    Configured(String),
    Desktop,
}

pub fn find_browser(host: &dyn Host) -> io::Result<Browser> {
    let get_variable = |name| host.get_variable(name).filter(|value| !value.is_empty());
    let has_desktop = cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"]
            .into_iter()
            .any(|name| get_variable(name).is_some());
    match get_variable("BROWSER") {
        Some(commands) => Ok(Browser::Configured(commands)),
        None if has_desktop => Ok(Browser::Desktop),
        None => Err(build_error("there is no browser to show the approval page")),
    }
}

impl Browser {
    /// Returns once a launcher process has started. The launcher may run as long as the browser, so a later
    /// failure is passed to `on_failure`.
    pub fn open(self, url: &str, on_failure: impl FnOnce(io::Error) + Send + 'static) -> io::Result<()> {
        let commands = match self {
            Self::Configured(commands) => {
                commands.split(':').filter_map(|text| build_command(text, url)).collect()
            }
            Self::Desktop => open::commands(url),
        };
        // A launcher can print `url`, so the agent must not receive its output.
        let spawn = |mut command: Command| {
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0)
                .spawn()
                .ok()
        };
        let mut launcher = commands
            .into_iter()
            .find_map(spawn)
            .ok_or_else(|| build_error("the browser could not be started"))?;
        std::thread::Builder::new().spawn(move || {
            if !launcher.wait().is_ok_and(|status| status.success()) {
                on_failure(build_error("the browser failed to open the approval page"));
            }
        })?;
        Ok(())
    }
}

fn build_command(text: &str, url: &str) -> Option<Command> {
    let words =
        if std::path::Path::new(text).is_file() { vec![text.to_owned()] } else { shlex::split(text)? };
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(arguments.iter().map(|word| word.replace("%s", url)));
    if !text.contains("%s") {
        command.arg(url);
    }
    Some(command)
}

fn build_error(message: &str) -> io::Error {
    io::Error::other(format!(
        "{message} (a human can set BROWSER, or set TAGOUT_OPEN=0 and use `tagout pending`)"
    ))
}
