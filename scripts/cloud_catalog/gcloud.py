"""Reads the commands of gcloud from its static completion tree, which has no hidden commands."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .members import may_hold_secret
from .model import Operation

RELEASE_TRACKS = ("alpha", "beta", "preview")
READ_VERB = re.compile(r"(list|describe|get|search|lookup|show|wait)(-.*)?|test-iam-permissions|read|tail|stream-logs")


def read_operations(directory: Path) -> list[Operation]:
    """Merges the release tracks, because the catalog ignores a command's track."""
    source = next(directory.glob("share/google-cloud-sdk-*/data/cli/gcloud_completions.py")).read_text()
    operations: dict[str, Operation] = {}
    for path, flags in walk_commands(json.loads(source[source.index("{") :]), []):
        words = path[1:] if path[0] in RELEASE_TRACKS else path
        command = " ".join(words)
        operation = operations.setdefault(command, Operation(command, bool(READ_VERB.fullmatch(words[-1]))))
        operation.flags.update(flags)
        # The tree does not describe responses, so the names of the verb and the resource stand in for them.
        operation.secret_signals.update(
            word for word in words[-2:] if may_hold_secret(word, is_text=True, is_collection=False)
        )
    return list(operations.values())


def walk_commands(node: dict[str, Any], path: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Yields the words and the flags of each leaf of the tree."""
    if not node["commands"]:
        yield path, list(node["flags"])
    for word, child in node["commands"].items():
        yield from walk_commands(child, [*path, word])
