"""`agentx.json`. Fields are spelt as in the file; every section is optional."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentx_core.calendar import zone_named
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import read_json_file

_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class NodeSettings:
    name: str = ""


@dataclass(frozen=True, slots=True)
class DashboardSettings:
    port: int = 4202
    bind: str = "127.0.0.1"
    token: str = ""
    allowedHosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise ValueError("`port` must be between 0 and 65535")
        if not self.bind:
            raise ValueError("`bind` must name an address, such as 127.0.0.1")


@dataclass(frozen=True, slots=True)
class CollectorSettings:
    roots: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Settings:
    node: NodeSettings = NodeSettings()
    dashboard: DashboardSettings = DashboardSettings()
    collectors: dict[str, CollectorSettings] = field(default_factory=dict)
    timezone: str = ""

    def __post_init__(self) -> None:
        zone_named(self.timezone)


def load_settings(home: Home) -> tuple[Settings, list[str]]:
    """Return the settings and their problems. A broken file gives the defaults, which are safe."""
    try:
        found = read_json_file(home.settings_file, Settings, lambda value: _fill(value, home.env))
    except AgentXError as error:
        return Settings(), [
            f"{error} Default settings apply until you fix it and start AgentX again."
        ]
    return found or Settings(), []


def _fill(value: Any, env: Mapping[str, str]) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(lambda found: env.get(found[1], ""), value)
        case list():
            return [_fill(item, env) for item in value]
        case dict():
            return {key: _fill(item, env) for key, item in value.items() if item is not None}
    return value
