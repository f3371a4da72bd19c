"""A reporter or a node on Linux: a systemd unit of the user whose agents it watches."""

from pathlib import Path

from agentx_cli.service.launch import launch_of
from agentx_cli.service.systemd import UnitFile, start_lines
from agentx_core.home import Home, user_folder

_UNIT = """\
[Unit]
Description=AgentX {role}

[Service]
# No sandbox: it must see your agents' files, their processes and their sockets in /tmp.
{start}

[Install]
WantedBy=default.target
"""


class UserUnit:
    def __init__(self, home: Home, role: str) -> None:
        self._home, self._role = home, role
        config = Path(home.env.get("XDG_CONFIG_HOME") or user_folder(home.env) / ".config")
        self._file = UnitFile(
            config / f"systemd/user/agentx-{role}.service",
            ("systemctl", "--user"),
            "Run this in a login of your own, not under sudo or su. "
            "Without systemd, use `agentx daemon start --detach`.",
        )

    def definition(self) -> str:
        return _UNIT.format(role=self._role, start=start_lines(launch_of(self._home, self._role)))

    def is_installed(self) -> bool:
        return self._file.path.exists()

    def install(self) -> str:
        self._file.check_manager()
        self._file.install(self.definition())
        return (
            f"Its log: journalctl --user --unit {self._file.path.stem}\n"
            "It runs while you are logged in. To run from boot: loginctl enable-linger"
        )

    def uninstall(self) -> None:
        self._file.uninstall()
