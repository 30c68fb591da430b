"""Reads the commands of azure-cli from its source text. Nothing of it is imported."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .members import may_hold_secret
from .model import Operation, to_kebab_case

READ_VERB = re.compile(r"(list|show|get|check|query|search)(-.*)?|wait|exists")
HELP_ENTRY = re.compile(r"""^helps\[['"]([a-z0-9 -]+)['"]\] = ['"]{3}\s+type: command""", re.MULTILINE)
TABLE_ENTRY = re.compile(r"""command_table\[['"]([a-z0-9 -]+)['"]\]""")
GENERATED_NAME = re.compile(r'^@register_command\(\s*"([^"]+)"', re.MULTILINE)
GENERATED_METHOD = re.compile(r'def method\(self\):\s+return "(\w+)"')
GENERATED_OPTIONS = re.compile(r"options=\[([^\]]*)\]")
GENERATED_MEMBER = re.compile(r"^ +\w+\.(\w+) = AAZ(Str|List|Dict)Type\(", re.MULTILINE)
LONG_FLAG = re.compile(r"--[a-z][a-z0-9-]*")
# A call in a hand-written command that fetches a secret, changes a resource or writes a file.
NOTABLE_CALL = re.compile(
    r"(list|get|generate)_\w*(keys?|secrets?|credentials?|tokens?|sas|passwords?|connection_strings?|app_settings)$"
    r"|^(begin_)?(create|update|delete|put|patch)(_or_update)?$|^(open|write|makedirs|Popen|check_output|run_cmd)$"
)

Functions = dict[str, list[ast.FunctionDef]]


def read_operations(directory: Path) -> list[Operation]:
    operations: dict[str, Operation] = {}
    for module in sorted((directory / "azure/cli/command_modules").iterdir()):
        if module.is_dir():
            read_module(module, operations)
    return list(operations.values())


def get_operation(operations: dict[str, Operation], command: str) -> Operation:
    words = command.lower().split()
    command = " ".join(words)
    return operations.setdefault(command, Operation(command, bool(READ_VERB.fullmatch(words[-1]))))


def read_module(module: Path, operations: dict[str, Operation]) -> None:
    trees = []
    for path in sorted(module.rglob("*.py")):
        source = path.read_text(encoding="utf-8-sig")
        if "aaz" in path.relative_to(module).parts:
            read_generated_command(source, operations)
            continue
        for command in HELP_ENTRY.findall(source) + TABLE_ENTRY.findall(source):
            get_operation(operations, command)
        if "vendored_sdks" not in path.parts:
            trees.append(ast.parse(source))

    functions: Functions = defaultdict(list)
    for tree in trees:
        for node in tree.body:
            if isinstance(node, ast.FunctionDef):
                functions[node.name].append(node)
    for tree in trees:
        for group, call in find_scoped_calls(tree, "command_group"):
            read_registration(group, call, functions, operations)
    for tree in trees:
        for scope, call in find_scoped_calls(tree, "argument_context"):
            if scope in operations:
                operations[scope].flags |= get_argument_flags(call)


def read_generated_command(source: str, operations: dict[str, Operation]) -> None:
    """Reads a file that aaz-dev-tools generated from the REST API's specification."""
    name = GENERATED_NAME.search(source)
    if not name:
        return
    operation = get_operation(operations, name[1])
    # Azure Resource Manager uses POST for queries, and for every listing of secrets.
    if set(GENERATED_METHOD.findall(source)) - {"GET", "HEAD", "POST"}:
        operation.is_read = False
    operation.flags.update(LONG_FLAG.findall(" ".join(GENERATED_OPTIONS.findall(source))))
    if operation.is_read and not operation.command.endswith(" wait"):
        response = source.partition("def on_")[2]
        operation.secret_signals.update(
            to_kebab_case(member)
            for member, kind in GENERATED_MEMBER.findall(response)
            if may_hold_secret(member, is_text=kind == "Str", is_collection=kind != "Str")
        )


def find_scoped_calls(tree: ast.Module, method: str) -> Iterator[tuple[str, ast.Call]]:
    """Yields the scope and each call statement of every `with self.METHOD("scope")` block."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.With):
            continue
        opener = node.items[0].context_expr
        if isinstance(opener, ast.Call) and get_callee(opener) == method and (scope := get_strings(opener)):
            for statement in node.body:
                if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                    yield scope[0], statement.value


def read_registration(group: str, call: ast.Call, functions: Functions, operations: dict[str, Operation]) -> None:
    """Reads a call such as `g.custom_command("list", "list_vms")`, and the function that it names."""
    arguments = get_strings(call)
    if not arguments or "command" not in get_callee(call):
        return
    operation = get_operation(operations, f"{group} {arguments[0]}")
    for name in arguments[1:2]:
        callees = {name}
        for function in functions.get(name, []) if "custom" in get_callee(call) else []:
            operation.flags.update(f"--{to_kebab_case(parameter.arg)}" for parameter in function.args.args)
            callees.update(get_callee(node) for node in ast.walk(function) if isinstance(node, ast.Call))
        if operation.is_read:
            operation.secret_signals.update(map(to_kebab_case, filter(NOTABLE_CALL.search, callees)))


def get_argument_flags(call: ast.Call) -> set[str]:
    """Returns the long flags that `c.argument("name", options_list=...)` declares."""
    if get_callee(call) not in ("argument", "extra"):
        return set()
    for keyword in call.keywords:
        if keyword.arg == "options_list":
            return set(LONG_FLAG.findall(ast.unparse(keyword.value)))
    return {f"--{to_kebab_case(name)}" for name in get_strings(call)[:1]}


def get_callee(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def get_strings(call: ast.Call) -> list[str]:
    """Returns the leading arguments of `call` that are string literals."""
    strings = []
    for argument in call.args:
        if not (isinstance(argument, ast.Constant) and isinstance(argument.value, str)):
            break
        strings.append(argument.value)
    return strings
