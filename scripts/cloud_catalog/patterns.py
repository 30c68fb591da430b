"""Command patterns in the catalog's notation: `|` between alternatives, `*` within a word, `**` for several words."""

import re
from collections.abc import Iterable


def compile_patterns(patterns: Iterable[str]) -> re.Pattern[str]:
    """Returns an expression whose `fullmatch` accepts a command that matches any of `patterns`."""
    return re.compile("|".join(" ".join(map(translate_word, pattern.split())) for pattern in patterns) or "(?!)")


def translate_word(word: str) -> str:
    if word == "**":
        return ".+"
    alternatives = (re.escape(text).replace(r"\*", "[^ ]*").replace(r"\?", "[^ ]") for text in word.split("|"))
    return f"(?:{'|'.join(alternatives)})"


def expand_last_word(pattern: str) -> list[str]:
    """Returns one pattern for each alternative of the last word."""
    *groups, last_word = pattern.split()
    return [" ".join([*groups, alternative]) for alternative in last_word.split("|")]
