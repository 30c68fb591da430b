"""What the hand-written catalog already says about a program."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .patterns import compile_patterns

# The entries of this file cover commands that no model lists, so the generated lists take precedence over them.
FALLBACK_FILE = "az-extensions.toml"


@dataclass
class Catalog:
    # The commands that have an entry of their own.
    hand_written: re.Pattern[str]
    fallback: re.Pattern[str]
    # For each generated list, the long flags that its entry names.
    flags_by_list: dict[str, set[str]]


def read_catalog(directory: Path, program: str) -> Catalog:
    hand_written: list[str] = []
    fallback: list[str] = []
    flags_by_list = {}
    for path in sorted(directory.glob("*.toml")):
        for key, entry in tomllib.loads(path.read_text()).items():
            for name in key.split(","):
                programs, _, pattern = name.strip().partition(" ")
                if programs.startswith(f"@{program}/"):
                    flags_by_list[programs.partition("/")[2]] = set(re.findall(r"--[\w-]+", entry.get("flags", "")))
                # A name such as `aws * *` is the default for the commands that no list has.
                if program in programs.split("|") and pattern.strip("* "):
                    (fallback if path.name == FALLBACK_FILE else hand_written).append(pattern)
    return Catalog(compile_patterns(hand_written), compile_patterns(fallback), flags_by_list)
