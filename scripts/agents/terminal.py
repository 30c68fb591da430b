"""Runs a client's interactive interface on a pseudo-terminal."""

import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable
from pathlib import Path

WAIT_TIMEOUT_SECONDS = 120
ESCAPE_SEQUENCE = re.compile(rb"\x1b\[[0-9;?<>=]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


class Terminal:
    def __init__(self, argv: list[str], cwd: Path, variables: dict[str, str]) -> None:
        self.primary, secondary = os.openpty()
        termios.tcsetwinsize(secondary, (50, 140))
        self.output = b""
        self.process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=variables | {"TERM": "xterm-256color"},
            stdin=secondary,
            stdout=secondary,
            stderr=secondary,
            start_new_session=True,
        )
        os.close(secondary)

    def has_shown(self, text: str) -> bool:
        """Ignores whitespace, which the interface replaces with cursor movements."""
        return b"".join(text.encode().split()) in b"".join(ESCAPE_SEQUENCE.sub(b"", self.output).split())

    def read_output(self, duration_seconds: float) -> None:
        deadline = time.monotonic() + duration_seconds
        while select.select([self.primary], [], [], max(deadline - time.monotonic(), 0))[0]:
            self.output += os.read(self.primary, 1 << 16)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                screen = ESCAPE_SEQUENCE.sub(b" ", self.output).decode(errors="replace")
                raise TimeoutError(f"the condition was not met in {WAIT_TIMEOUT_SECONDS} s:\n{screen[-2000:]}")
            self.read_output(0.2)

    def send_keys(self, keys: str) -> None:
        os.write(self.primary, keys.encode())

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.primary)
