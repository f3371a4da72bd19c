"""`agentx.json`. Fields are spelt as in the file; every section is optional."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agentx_core.calendar import zone_named
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import read_json_file
from agentx_core.words import LEVELS, LevelName

_UNSET = (None, "", ())
_VARIABLE = re.compile(r"\$\{(\w+)\}")


# So that a container needs no file. Each replaces the setting beside it.
VARIABLES = {
    "AGENTX_NAME": "node.name",
    "AGENTX_TIMEZONE": "timezone",
    "AGENTX_HOST": "dashboard.bind",
    "AGENTX_PORT": "dashboard.port",
    "AGENTX_TOKEN": "dashboard.token",
    "AGENTX_ALLOWED_HOSTS": "dashboard.allowedHosts",
    "AGENTX_BASE_PATH": "dashboard.basePath",
    "AGENTX_TLS_CERT": "dashboard.tlsCert",
    "AGENTX_TLS_KEY": "dashboard.tlsKey",
    "AGENTX_VIEWER_PASSWORD": "dashboard.viewerPassword",
    "AGENTX_VIEWER_SHARE": "dashboard.viewerShare",
    "AGENTX_PROXY_SECRET": "dashboard.proxySecret",
    "AGENTX_EMAIL_HEADER": "dashboard.emailHeader",
    "AGENTX_OWNERS": "dashboard.owners",
    "AGENTX_INGEST_HOST": "mesh.ingestHost",
    "AGENTX_INGEST_PORT": "mesh.ingestPort",
    "AGENTX_KEYS_FILE": "mesh.keysFile",
}


def _check_address(host: str, port: int) -> None:
    if not 0 <= port <= 65535:
        raise ValueError("a port must be between 0 and 65535")
    if not host:
        raise ValueError("an address to listen on cannot be empty; try 127.0.0.1")


@dataclass(frozen=True, slots=True)
class NodeSettings:
    name: str = ""


@dataclass(frozen=True, slots=True)
class DashboardSettings:
    port: int = 4202
    bind: str = "127.0.0.1"
    token: str = ""
    allowedHosts: tuple[str, ...] = ()
    basePath: str = ""
    tlsCert: str = ""
    tlsKey: str = ""
    viewerPassword: str = ""
    viewerShare: LevelName = "metadata"
    proxySecret: str = ""
    emailHeader: str = "X-Forwarded-Email"
    owners: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _check_address(self.bind, self.port)
        if not re.fullmatch(r"[A-Za-z0-9_/-]*", self.basePath):
            raise ValueError("`basePath` must be a plain path, such as /agentx")
        if self.viewerShare not in LEVELS:
            raise ValueError(f"`viewerShare` must be one of {', '.join(LEVELS)}")


@dataclass(frozen=True, slots=True)
class MeshSettings:
    ingestHost: str = "0.0.0.0"
    ingestPort: int = 4203
    keysFile: str = "machines.json"

    def __post_init__(self) -> None:
        _check_address(self.ingestHost, self.ingestPort)


@dataclass(frozen=True, slots=True)
class CollectorSettings:
    roots: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Settings:
    node: NodeSettings = NodeSettings()
    dashboard: DashboardSettings = DashboardSettings()
    mesh: MeshSettings = MeshSettings()
    collectors: dict[str, CollectorSettings] = field(default_factory=dict)
    timezone: str = ""

    def __post_init__(self) -> None:
        zone_named(self.timezone)

    @property
    def machine_name(self) -> str:
        import socket

        return self.node.name or socket.gethostname()


def load_settings(home: Home, options: Mapping[str, Any] = {}) -> tuple[Settings, list[str]]:
    """The file's settings, under the environment's, under a command's `options`, by their paths.

    A broken file gives the defaults, which are safe, and a problem to show.
    """
    found, problems = None, []
    try:
        found = read_json_file(home.settings_file, Settings, lambda value: _fill(value, home.env))
    except AgentXError as error:
        problems = [f"{error} Default settings apply until you fix it and start AgentX again."]
    settings = found or Settings()
    given = [(name, path, home.env[name]) for name, path in VARIABLES.items() if home.env.get(name)]
    given += [("An option", path, value) for path, value in options.items() if value not in _UNSET]
    for source, path, value in given:
        try:
            settings = _replaced(settings, path, value)
        except ValueError as error:
            raise AgentXError(f"{source} has a wrong value: {error}.") from error
    return settings, problems


def _replaced(section: Any, path: str, value: Any) -> Any:
    name, _, rest = path.partition(".")
    old = getattr(section, name)
    if rest:
        value = _replaced(old, rest, value)
    elif isinstance(old, tuple) and isinstance(value, str):
        value = tuple(value.replace(",", " ").split())
    return replace(section, **{name: type(old)(value) if isinstance(old, int) else value})


def _fill(value: Any, env: Mapping[str, str]) -> Any:
    match value:
        case str():
            return _VARIABLE.sub(lambda found: env.get(found[1], ""), value)
        case list():
            return [_fill(item, env) for item in value]
        case dict():
            return {key: _fill(item, env) for key, item in value.items() if item is not None}
    return value
