"""Reads the operations of the AWS CLI from botocore's service models and policy_sentry's IAM access levels."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .members import may_hold_secret
from .model import Operation, to_kebab_case

READ_VERB = re.compile(r"(batch-|admin-)?(describe|list|get|head|search|lookup)(-|$)")
READ_LEVELS = ("Read", "List")
# The services that the CLI names differently from botocore.
CLI_SERVICE_NAMES = {"s3": "s3api", "config": "configservice", "codedeploy": "deploy"}
# An item of botocore's `_xform_cache`, which lists the names that its word boundary rules get wrong.
IRREGULAR_NAME = re.compile(r"\(\s*'(\w+)',\s*'-',?\s*\): '([\w-]+)'")
SIGNED_URL = re.compile(r"pre-?signed|signed ur[li]|temporary (url|link)|download (url|link)", re.IGNORECASE)
URL_MEMBER = re.compile(r"(^|-)(ur[li]s?|links?|location|reference)$")

Json = dict[str, Any]


def read_operations(directory: Path) -> list[Operation]:
    access_levels = read_access_levels(directory)
    irregular_names = dict(IRREGULAR_NAME.findall((directory / "botocore/__init__.py").read_text()))
    operations = []
    for service_directory in sorted(path for path in (directory / "botocore/data").iterdir() if path.is_dir()):
        model_path = max(service_directory.glob("*/service-2.json.gz"))
        model = json.loads(gzip.decompress(model_path.read_bytes()))
        service = CLI_SERVICE_NAMES.get(service_directory.name, service_directory.name)
        metadata = model["metadata"]
        iam_prefixes = (metadata.get("signingName"), metadata.get("endpointPrefix"), service_directory.name)
        for name, definition in model["operations"].items():
            cli_name = irregular_names.get(name) or to_kebab_case(name)
            levels = (access_levels.get(f"{prefix}:{name.lower()}") for prefix in iam_prefixes)
            level = next(filter(None, levels), None)
            is_read = bool(READ_VERB.match(cli_name)) and (level is None or level in READ_LEVELS)
            operation = Operation(f"{service} {cli_name}", is_read)
            if "output" in definition:
                read_output(definition, model["shapes"], operation)
            operations.append(operation)
        # A waiter polls one of the service's reads and prints nothing.
        if any(model_path.parent.glob("waiters-2.json*")):
            operations.append(Operation(f"{service} wait", is_read=True))
    return operations


def read_access_levels(directory: Path) -> dict[str, str]:
    """Returns the access level of each IAM action, by `prefix:action` in lower case."""
    services = json.loads((directory / "policy_sentry/shared/data/iam-definition.json").read_bytes())
    return {
        f"{prefix}:{action.lower()}": privilege["access_level"]
        for prefix, service in services.items()
        if isinstance(service, dict)
        for action, privilege in service["privileges"].items()
    }


def read_output(definition: Json, shapes: Json, operation: Operation) -> None:
    output = shapes[definition["output"]["shape"]]
    if "payload" in output:
        payload = shapes[output["members"][output["payload"]]["shape"]]
        operation.has_output_file = payload["type"] == "blob" or "eventstream" in payload
    documents_signed_url = bool(SIGNED_URL.search(definition.get("documentation", "")))
    for name, member in walk_members(definition["output"]["shape"], shapes, set()):
        shape = shapes[member["shape"]]
        element = shapes[get_element_name(member["shape"], shapes)]
        is_text = element["type"] in ("string", "blob") and "enum" not in element
        is_signed_url = (
            is_text
            and URL_MEMBER.search(to_kebab_case(name))
            and (documents_signed_url or SIGNED_URL.search(member.get("documentation", "")))
        )
        is_sensitive = "sensitive" in shape or "sensitive" in element
        if is_signed_url or may_hold_secret(
            name, is_text=is_text, is_collection=shape is not element, is_sensitive=is_sensitive
        ):
            operation.secret_signals.add(to_kebab_case(name))


def walk_members(shape_name: str, shapes: Json, visited: set[str]) -> Iterator[tuple[str, Json]]:
    """Yields the name and definition of every member of the shape, at any depth."""
    shape_name = get_element_name(shape_name, shapes)
    if shape_name in visited:
        return
    visited.add(shape_name)
    for name, member in shapes[shape_name].get("members", {}).items():
        yield name, member
        yield from walk_members(member["shape"], shapes, visited)


def get_element_name(shape_name: str, shapes: Json) -> str:
    """Returns the shape that a list or map holds, or `shape_name` itself for any other type."""
    while (shape := shapes[shape_name])["type"] in ("list", "map"):
        shape_name = (shape.get("member") or shape["value"])["shape"]
    return shape_name
