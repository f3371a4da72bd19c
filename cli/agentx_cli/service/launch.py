"""What a service runs, whichever manager starts it."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import VARIABLES

COMMANDS = {"reporter": ("report",), "node": ("daemon", "start"), "hub": ("hub", "--no-open")}
# With -P, nothing is imported from the working folder.
AGENTX = ("-P", "-m", "agentx_cli")


@dataclass(frozen=True, slots=True)
class Launch:
    arguments: tuple[str, ...]
    env: dict[str, str]
    """Only where things are. Other users can read a definition, so it holds no secret."""

    def __post_init__(self) -> None:
        for text in (*self.command, *self.env.values()):
            if any(char < " " or "\ud800" <= char <= "\udfff" for char in text):
                raise AgentXError(
                    f"A service cannot name {text!r}, which is not plain text. Use another path."
                )

    @property
    def command(self) -> list[str]:
        return [sys.executable, *AGENTX, *self.arguments]


def launch_of(home: Home, role: str) -> Launch:
    folders = (part.strip() for part in home.env.get("CLAUDE_CONFIG_DIR", "").split(","))
    env = {
        "AGENTX_HOME": str(home.path),
        "CLAUDE_CONFIG_DIR": ",".join(_from_anywhere(folder) for folder in folders if folder),
        "XDG_CONFIG_HOME": home.env.get("XDG_CONFIG_HOME", ""),
    }
    arguments = (*COMMANDS[role], *config_option(home))
    return Launch(arguments, {name: value for name, value in env.items() if value})


def chosen_config(home: Home) -> Path | None:
    return None if home.settings_file == home.path / "agentx.json" else home.settings_file


def config_option(home: Home) -> tuple[str, ...]:
    return ("--config", str(file)) if (file := chosen_config(home)) else ()


def log_file(home: Home, role: str) -> Path:
    """For the managers that keep no log of their own."""
    return home.path / f"{role}.log"


def left_behind(home: Home) -> list[str]:
    names = ", ".join(f"${name}" for name in VARIABLES if home.env.get(name))
    problem = f"The service does not get {names}. Put what it needs in its agentx.json."
    return [problem] if names else []


def _from_anywhere(folder: str) -> str:
    return folder if folder.startswith("~") else os.path.abspath(folder)
