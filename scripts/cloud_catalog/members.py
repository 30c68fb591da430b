"""Recognises the members of a response that may hold a secret, by their names."""

import re
from functools import cache

from .model import to_kebab_case

ENVIRONMENT = re.compile(r"(^|-)(envs?|environment|(env|environment)-(vars?|variables?)|app-settings)$")
SECRET = re.compile(
    r"""(^|-)(
        passwords?|passwd|passphrases?|passcode|pin|secrets?|credentials?|tokens?|jwt|psk|seed|sas|kube-?configs?
        |(api|access|private|secret|auth|authorization|shared|stream|license|session|signing|master|account|client
            |host|registration|activation|admin|app|consumer|server|primary|secondary|storage|service|workspace)-keys?
        |connection-strings?|(activation|auth|authorization|access|invitation|pairing|unlock)-code
        |user-?data|custom-data|(secret|token|password)-(string|value|data|binary)|plaintext
        |(signed|presigned|download|upload|login|embed|authorized|sas|callback|webhook)-(ur[li]|link)s?
    )$""",
    re.VERBOSE,
)
# A `sensitive` shape with one of these names holds more than personal data.
SENSITIVE_SECRET = re.compile(r"(^|-)(keys?|secret|signature|headers|header-value|url|material)($|-to-)")
# Tokens that only resume a listing or order requests.
CURSOR = re.compile(
    r"(next|pagination|client|page|idempotency|continuation|change|lock|request|sync|forward|backward|starting"
    r"|update|skip|version|sequence|creation|conditional|result)-(.*-)?token$"
)


@cache
def may_hold_secret(member_name: str, *, is_text: bool, is_collection: bool, is_sensitive: bool = False) -> bool:
    """`is_text` is true for a string or blob that is no enumeration, and for a collection of such values."""
    name = to_kebab_case(member_name)
    if ENVIRONMENT.search(name):
        return is_collection
    if not is_text or CURSOR.search(name):
        return False
    return bool(SECRET.search(name) or (is_sensitive and SENSITIVE_SECRET.search(name)))
