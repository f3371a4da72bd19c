"""The one folder in which AgentX keeps everything."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agentx_core.errors import AgentXError


@dataclass(frozen=True, slots=True)
class Home:
    path: Path
    settings_file: Path
    env: Mapping[str, str]
    """The environment that names the user's folders and fills in `${VAR}`."""

    @classmethod
    def open(cls, env: Mapping[str, str], settings_file: Path | None = None) -> "Home":
        path = Path(env.get("AGENTX_HOME") or user_folder(env) / ".agentx").expanduser().absolute()
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise AgentXError(
                f"Cannot create {path}: {error.strerror}. "
                "Set AGENTX_HOME to a folder that you can write to."
            ) from error
        return cls(path, settings_file or path / "agentx.json", env)

    @property
    def node_store(self) -> Path:
        return self.path / "node.sqlite"

    @property
    def hub_store(self) -> Path:
        return self.path / "hub.sqlite"

    @property
    def custom_prices(self) -> Path:
        return self.path / "pricing" / "custom.json"

    @property
    def intake_port(self) -> Path:
        return self.path / "intake.port"

    @property
    def machine_key(self) -> Path:
        return self.keys / "machine.key"

    @property
    def local_key(self) -> Path:
        """The node's key towards its own Hub, which stays when the machine joins or leaves."""
        return self.keys / "local.key"

    @property
    def hub_key(self) -> Path:
        return self.keys / "hub.key"

    @property
    def keys(self) -> Path:
        return self.path / "keys"


def user_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or os.path.expanduser("~"))
