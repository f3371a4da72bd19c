"""What the two kinds of systemd unit share: the file's syntax, and systemctl."""

import re
from dataclasses import dataclass
from pathlib import Path

from agentx_cli.service.launch import Launch
from agentx_cli.service.manager import call


@dataclass(frozen=True, slots=True)
class UnitFile:
    path: Path
    systemctl: tuple[str, ...]
    remedy: str

    def check_manager(self) -> None:
        """Before anything is changed, so that a system without systemd is left as it was."""
        self._call("show", "--property=Version")

    def install(self, definition: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(definition, "utf-8")
        self.path.chmod(0o644)
        self._call("daemon-reload")
        # By path, since the manager's XDG_CONFIG_HOME may not be this shell's.
        self._call("enable", str(self.path))
        self._call("restart", self.path.name)

    def uninstall(self) -> None:
        self._call("stop", self.path.name)
        self._call("disable", self.path.name)
        self.path.unlink(missing_ok=True)
        self._call("daemon-reload")

    def _call(self, *arguments: str) -> None:
        call(*self.systemctl, *arguments, remedy=self.remedy)


def start_lines(launch: Launch) -> str:
    command = launch.command
    # systemd refuses these in a program's name, or expands them in argv[0], but not in arguments.
    if re.search(r"""[$'"\\]""", command[0]):
        command = ["/usr/bin/env", *command]
    return "\n".join(
        [
            # Of all the lines, only this one expands variables.
            "ExecStart=" + " ".join(quoted(word).replace("$", "$$") for word in command),
            *(f"Environment={quoted(f'{name}={value}')}" for name, value in launch.env.items()),
            "Restart=always",
            "RestartSec=5",
        ]
    )


def quoted(word: str) -> str:
    if re.fullmatch(r"[A-Za-z0-9_/.,=-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
