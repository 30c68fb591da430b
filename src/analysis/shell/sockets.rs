//! Redirects to `/dev/tcp/HOST/PORT` and `/dev/udp/HOST/PORT`, for which Bash opens a socket.

use crate::analysis::Interpreter;
use crate::analysis::frame::Frame;
use crate::model::action::{Effect, UnknownReason};
use crate::model::value::StreamId;

/// The commands whose standard output is all that they can send. The empty one is a redirect alone.
const PROBE_COMMANDS: [&str; 5] = ["", "echo", "cat", "true", ":"];

pub struct Socket {
    /// `HOST/PORT`.
    pub address: String,
    /// The data that is sent.
    pub stream: StreamId,
}

pub fn parse_socket_address(path: &str) -> Option<&str> {
    path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"))
}

impl Interpreter<'_> {
    /// Emits the effect on `socket` of the command of `frame`, which has been evaluated.
    #[inline(never)]
    pub(super) fn emit_socket_effect(&mut self, frame: &Frame, Socket { address, stream }: &Socket) {
        let program = frame.command.argv.first().map_or("", |program| &program.text);
        // A command that sends only white space tests whether the port is open.
        let is_probe = PROBE_COMMANDS.contains(&program)
            && self.shell.scope.get_function(program).is_none()
            && frame.stdout == *stream
            && self.dataflow.peek_text(*stream, self.host).text.trim().is_empty();
        let (host, port) = address.split_once('/').unwrap_or((address, ""));
        let is_own_port = matches!(host, "localhost" | "127.0.0.1") && port.parse::<u16>().is_ok();
        if is_probe && is_own_port && frame.location.has_remote_filesystem {
            return self.emit(frame, Effect::Read);
        }
        let target = (!is_probe).then(|| self.find_first_guarded(frame, [host].into_iter())).flatten();
        let target_frame = target.map(|target| frame.with_target(target));
        self.emit(target_frame.as_ref().unwrap_or(frame), Effect::Unknown(UnknownReason::Code));
    }
}
