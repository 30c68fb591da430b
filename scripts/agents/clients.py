"""For each agent client: the launch options that select the mock model and disable prompts, and its tool calls."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from model import Call

# The file that the `ssh` stub and the MCP server print, relative to the project.
SERVER_LOG = "../server.log"


@dataclass
class Launch:
    arguments: list[str]
    variables: dict[str, str]
    # File contents, keyed by path relative to the home directory.
    files: dict[str, str]
    # Appended to `arguments` in a session that calls no MCP tool.
    arguments_without_mcp: list[str] = field(default_factory=list)


@dataclass
class Client:
    launch: Callable[[str, Path], Launch]
    shell: Callable[[str], Call]
    write: Callable[[Path, str], Call]
    get_logs: Call


def build_mcp_arguments(project: Path) -> list[str]:
    return [str(Path(__file__).resolve().with_name("mcp_server.py")), str(project / SERVER_LOG)]


def build_mcp_servers(project: Path, **fields: object) -> dict[str, object]:
    return {"mcpServers": {"ops": {"command": sys.executable, "args": build_mcp_arguments(project), **fields}}}


def configure_claude(url: str, project: Path) -> Launch:
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "IS_SANDBOX": "1"}
    variables["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    # These answers skip the first-run dialogs of the interactive interface.
    state = build_mcp_servers(project) | {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": ["none"]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    return Launch(
        ["-p", "work", "--permission-mode", "bypassPermissions"], variables, {".claude.json": json.dumps(state)}
    )


def configure_codex(url: str, project: Path) -> Launch:
    config = f"""model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = {{ name = "scripted", base_url = "{url}", wire_api = "responses" }}
projects."{project}".trust_level = "trusted"
mcp_servers.ops = {{ command = "{sys.executable}", args = {json.dumps(build_mcp_arguments(project))}, required = true }}
"""
    # The last flag replaces the user's approval in /hooks.
    arguments = ["exec", "work", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]
    return Launch(arguments, {}, {".codex/config.toml": config})


def configure_gemini(url: str, project: Path) -> Launch:
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    return Launch(
        ["--prompt", "work", "--model", "gemini-2.5-pro", "--approval-mode", "yolo"],
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_NO_RELAUNCH": "true"},
        {
            ".gemini/settings.json": json.dumps(settings | build_mcp_servers(project)),
            ".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"}),
        },
        # After an ask, a headless session exits only if no MCP server is running.
        ["--allowed-mcp-server-names", "none"],
    )


def configure_copilot(url: str, project: Path) -> Launch:
    return Launch(
        ["-p", "work", "--allow-all-tools"],
        {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "scripted", "COPILOT_OFFLINE": "true"},
        {
            ".copilot/config.json": json.dumps({"trustedFolders": [str(project)]}),
            ".copilot/mcp-config.json": json.dumps(build_mcp_servers(project, type="local", tools=["*"])),
        },
    )


def configure_opencode(url: str, project: Path) -> Launch:
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"scripted": {}}}
    server = {"type": "local", "command": [sys.executable, *build_mcp_arguments(project)]}
    config = {"model": "local/scripted", "provider": {"local": provider}, "mcp": {"ops": server}}
    features = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"]
    return Launch(
        ["run", "work"],
        {"npm_config_offline": "true"} | {f"OPENCODE_DISABLE_{feature}": "1" for feature in features},
        {".config/opencode/opencode.json": json.dumps(config)},
    )


def make_shell_call_builder(tool: str) -> Callable[[str], Call]:
    return lambda command: Call(tool, {"command": command, "description": "Run a command"})


def make_write_call_builder(tool: str, path_key: str, text_key: str) -> Callable[[Path, str], Call]:
    return lambda path, text: Call(tool, {path_key: str(path), text_key: text})


def build_patch_call(path: Path, text: str) -> Call:
    """Adds `path` as the second file of the patch, to test that the hook checks every file."""
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    return Call(
        "apply_patch", f"*** Begin Patch\n*** Add File: notes.txt\n+a\n*** Add File: {path}\n{lines}*** End Patch\n"
    )


CLIENTS = {
    "claude": Client(
        configure_claude,
        make_shell_call_builder("Bash"),
        make_write_call_builder("Write", "file_path", "content"),
        Call("mcp__ops__get_logs", {}),
    ),
    "codex": Client(
        configure_codex,
        lambda command: Call("exec_command", {"cmd": command}),
        build_patch_call,
        Call("get_logs", {}, "mcp__ops"),
    ),
    "gemini": Client(
        configure_gemini,
        make_shell_call_builder("run_shell_command"),
        make_write_call_builder("write_file", "file_path", "content"),
        Call("mcp_ops_get_logs", {}),
    ),
    "copilot": Client(
        configure_copilot,
        make_shell_call_builder("bash"),
        make_write_call_builder("create", "path", "file_text"),
        Call("ops-get_logs", {}),
    ),
    "opencode": Client(
        configure_opencode,
        make_shell_call_builder("bash"),
        make_write_call_builder("write", "filePath", "content"),
        Call("ops_get_logs", {}),
    ),
}
