"""Assigns each operation to a list, from its model's evidence and the reviewed overrides."""

import re
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from .catalog import Catalog
from .model import Operation
from .patterns import compile_patterns, expand_last_word

READ, POSSIBLE_SECRET, DOWNLOAD, UNPROVEN = "read", "possible-secret", "download", "unproven"
# A flag with such a name may write a local file, reveal a secret or change something.
NOTABLE_FLAG = re.compile(
    r"(file|filepath|-dir|directory|-path|destination|secrets?|keys|-values?|user-data|-urls?)$"
    r"|^--(save|force|update|delete|auto|yes|ack|with)(-|$)"
)


class ReviewError(Exception):
    """The overrides do not fit the models."""


@dataclass
class Override:
    patterns: list[str]
    commands: re.Pattern[str]
    # The list that the commands belong to, whatever their evidence.
    list_name: str | None
    # The signals and flags that are harmless in these commands.
    harmless: re.Pattern[str]


def read_overrides(path: Path) -> list[Override]:
    overrides = []
    for table in tomllib.loads(path.read_text())["override"]:
        if table.keys() not in ({"reason", "commands", "list"}, {"reason", "commands", "harmless"}):
            raise ReviewError(f"{path.name}: expected reason, commands, and list or harmless; found {list(table)}")
        patterns = table["commands"].strip().splitlines()
        harmless = compile_patterns(table.get("harmless", "").split())
        overrides.append(Override(patterns, compile_patterns(patterns), table.get("list"), harmless))
    return overrides


def check_patterns(overrides: list[Override], operations: list[Operation]) -> None:
    """Rejects a pattern that matches nothing: it is misspelled, or its command was renamed and lost its review."""
    commands = {operation.command for operation in operations}
    patterns = (single for override in overrides for line in override.patterns for single in expand_last_word(line))
    unused = [
        pattern
        for pattern in patterns
        if pattern not in commands and not any(map(compile_patterns([pattern]).fullmatch, commands))
    ]
    if unused:
        raise ReviewError(f"no command matches these overrides: {', '.join(unused)}")


def classify_operation(operation: Operation, overrides: list[Override], catalog: Catalog) -> str:
    """Returns the name of the operation's list. The last override that names a list wins."""
    matching = [override for override in overrides if override.commands.fullmatch(operation.command)]

    def is_harmless(name: str) -> bool:
        return any(override.harmless.fullmatch(name) for override in matching)

    list_name = next((override.list_name for override in reversed(matching) if override.list_name), None)
    if list_name is None:
        if not operation.is_read:
            return UNPROVEN
        list_name = READ if all(map(is_harmless, operation.secret_signals)) else POSSIBLE_SECRET
    if list_name == UNPROVEN:
        return UNPROVEN
    if operation.has_output_file:
        return DOWNLOAD
    unlisted_flags = operation.flags - catalog.flags_by_list.get(list_name, set())
    if unreviewed := sorted(flag for flag in unlisted_flags if NOTABLE_FLAG.search(flag) and not is_harmless(flag)):
        raise ReviewError(f"{operation.command}: review {' '.join(unreviewed)}")
    return list_name


def classify_operations(
    operations: list[Operation], overrides: list[Override], catalog: Catalog
) -> dict[str, list[Operation]]:
    """Returns the operations of each list. An unproven one is listed only where a fallback entry would allow it."""
    check_patterns(overrides, operations)
    lists = defaultdict(list)
    errors = []
    for operation in operations:
        if catalog.hand_written.fullmatch(operation.command):
            continue
        try:
            list_name = classify_operation(operation, overrides, catalog)
        except ReviewError as error:
            errors.append(str(error))
            continue
        if list_name != UNPROVEN or catalog.fallback.fullmatch(operation.command):
            lists[list_name].append(operation)
    if mismatched := lists.keys() ^ catalog.flags_by_list.keys():
        errors.append(f"these lists lack either commands or a catalog entry: {', '.join(sorted(mismatched))}")
    if errors:
        raise ReviewError("\n".join(errors))
    return lists
