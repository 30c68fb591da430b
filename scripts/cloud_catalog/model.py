"""The vendor-neutral description of a command that each model reader produces."""

import re
from dataclasses import dataclass, field
from functools import cache


@dataclass
class Operation:
    """One command of a cloud client, with the evidence that its vendor's model gives."""

    # The words after the program's name, without a release track.
    command: str
    # True if the verb reads and nothing in the model contradicts it.
    is_read: bool
    # Signs that the output holds a secret: names of response members or of called functions, in kebab case.
    secret_signals: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    # True if the response is saved to a file that an operand names.
    has_output_file: bool = False


@cache
def to_kebab_case(name: str) -> str:
    """Converts `PascalCase`, `camelCase` or `snake_case`, with the word boundaries that botocore uses."""
    plural_acronym = re.search(r"[A-Z]{2,}s$", name)
    if plural_acronym:
        name = f"{name[: plural_acronym.start()]}-{plural_acronym.group().lower()}"
    name = re.sub(r"(.)([A-Z][a-z]+)", r"\1-\2", name)
    return re.sub(r"([a-z0-9])([A-Z])", r"\1-\2", name).lower().replace("_", "-")
