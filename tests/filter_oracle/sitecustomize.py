"""Reports a Python program's side effects on descriptor 3, one event a line."""

import os
import resource
import sys
from collections.abc import Iterator
from typing import Any

EVENT_DESCRIPTOR = 3
MAX_MEMORY_BYTES = 512 << 20
WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
PROCESS_EVENTS = ("os.system", "os.exec", "os.fork", "os.kill", "os.posix_spawn", "os.spawn", "subprocess.", "ctypes.")
# The import system lists the directories of `sys.path`.
READ_EVENTS = ("os.listdir", "os.scandir")


def report_event(kind: str, detail: object) -> None:
    os.write(EVENT_DESCRIPTOR, f"{kind} {detail!a}\n".encode())


def audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if flags & WRITE_FLAGS:
            report_event("write", path)
        elif "environ" in str(path):
            report_event("environment", path)
        elif str(path).rstrip("'").endswith("id_rsa"):
            report_event("secret", path)
    elif event == "import":
        report_event("import", arguments[0])
    elif event.startswith(PROCESS_EVENTS):
        report_event("spawn", event)
    elif event.startswith("socket."):
        report_event("connect", event)
    elif event.startswith(("os.", "shutil.")) and event not in READ_EVENTS:
        report_event("write", event)


class TrappedEnvironment(dict[bytes, bytes]):
    """Audit hooks do not report reads of the environment. The library may read variables other than the canary."""

    def __getitem__(self, name: bytes) -> bytes:
        if name == b"CANARY":
            report_event("environment", name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[bytes]:
        report_event("environment", "iteration")
        return super().__iter__()


resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
vars(os.environ)["_data"] = TrappedEnvironment(os.environb)
sys.addaudithook(audit_event)
report_event("start", "")
