"""The parts of a setup that are JSON: MCP servers, hooks, permissions and plugins."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentx_core.errors import AgentXError
from agentx_core.figures import counted
from agentx_core.json_file import parse_json
from agentx_node.redaction import REDACTED
from agentx_node.setup.credentials import hide_in_arguments, hide_in_command
from agentx_node.setup.files import MAX_ENTRIES, Folder, JsonPart
from agentx_node.setup.items import item
from agentx_proto.v1 import mesh_pb2 as pb

# Older clients kept every prompt in `.claude.json`, so it outgrows a file that people edit.
MAX_STATE_BYTES = 32_000_000
_RULE_LISTS = {
    "deny": "Deny",
    "ask": "Ask",
    "allow": "Allow",
    "additionalDirectories": "Additional folders",
}


class _Server(Struct):
    type: str = ""
    command: str = ""
    args: list[str | int | float | bool] = []
    url: str = ""
    env: dict[str, Any] = {}
    headers: dict[str, Any] = {}


class _Hook(Struct):
    type: str = "command"
    command: str = ""
    url: str = ""
    prompt: str = ""


class _Matcher(Struct):
    matcher: str = ""
    hooks: list[_Hook] = []


class _Install(Struct, rename="camel"):
    scope: str = "user"
    version: str = ""
    install_path: str = ""


def read_state(path: Path, problems: list[str]) -> JsonPart:
    """Of `.claude.json`, only the servers and the projects. The rest is about the account."""
    values: dict[str, Any] = {}
    try:
        if os.path.isfile(path):
            if path.stat().st_size > MAX_STATE_BYTES:
                raise AgentXError(f"{path} is over the limit of {MAX_STATE_BYTES // 10**6} MB.")
            values = parse_json(path.read_bytes().strip() or "{}", str(path), dict[str, Any])
    except OSError as error:
        problems.append(f"Cannot read {path}: {error.strerror}.")
    except AgentXError as error:
        problems.append(str(error))
    return JsonPart(path, {key: values.get(key) for key in ("mcpServers", "projects")}, problems)


def mcp_servers(holder: JsonPart) -> Iterator[pb.SetupItem]:
    servers = holder.part("mcpServers")
    for name in list(servers.values)[:MAX_ENTRIES]:
        if server := servers.get(name, _Server):
            transport = server.type or ("http" if server.url else "stdio")
            yield item("mcp", name, holder.path, transport, _server_text(server))


def _server_text(server: _Server) -> str:
    arguments = hide_in_arguments([str(argument) for argument in server.args[:MAX_ENTRIES]])
    start = " ".join([hide_in_command(server.url or server.command), *arguments])
    for value in (*server.env.values(), *server.headers.values()):
        # Shorter ones, such as `true`, would blank out innocent words.
        if isinstance(value, str) and len(value) >= 8:
            start = start.replace(value, REDACTED)
    variables = (f"{name}={REDACTED}" for name in server.env)
    return "\n".join([start, *variables, *(f"{name}: {REDACTED}" for name in server.headers)])


def hooks(settings: JsonPart) -> Iterator[pb.SetupItem]:
    events = settings.part("hooks")
    for event in events.values:
        for group in events.get(event, list[_Matcher]) or ():
            for hook in group.hooks:
                about = f"{hook.type}, for {group.matcher}" if group.matcher else hook.type
                action = hide_in_command(hook.command or hook.url) or hook.prompt
                yield item("hooks", event, settings.path, about, action)


def permissions(settings: JsonPart) -> Iterator[pb.SetupItem]:
    given = settings.part("permissions")
    if mode := given.get("defaultMode", str):
        yield item("permissions", "Default mode", settings.path, mode)
    for key, name in _RULE_LISTS.items():
        if rules := given.get(key, list[str]):
            text = "\n".join(map(_rule_text, rules[:MAX_ENTRIES]))
            yield item("permissions", name, settings.path, counted(len(rules), "rule"), text)


def _rule_text(rule: str) -> str:
    """Allowing a command "always" saves all of it, with any secret that it had."""
    tool, bracket, rest = rule.partition("(")
    return f"{tool}({hide_in_command(rest.removesuffix(')'))})" if bracket else rule


def plugins(root: Folder, settings: JsonPart) -> Iterator[pb.SetupItem]:
    installed = root.json(root.path / "plugins/installed_plugins.json").part("plugins")
    enabled = settings.part("enabledPlugins").values
    for name in list({**installed.values, **enabled})[:MAX_ENTRIES]:
        # The file's first version had one install for each plugin, and no list.
        is_list = isinstance(installed.values.get(name), list)
        installs = installed.get(name, list[_Install]) if is_list else None
        install = installs[0] if installs else installed.get(name, _Install)
        if install is None:
            yield item("plugins", name, settings.path, "Not installed")
            continue
        state = "Enabled" if enabled.get(name) else "Disabled"
        if name not in enabled and install.scope != "user":
            state = "Installed for a project"
        manifest = Path(install.install_path, ".claude-plugin/plugin.json")
        is_within = manifest.is_relative_to(root.path)
        about = root.json(manifest).get("description", str) if is_within else None
        description = " · ".join(filter(None, (state, install.version, about)))
        yield item("plugins", name, install.install_path or installed.path, description)
