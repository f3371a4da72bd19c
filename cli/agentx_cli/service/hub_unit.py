"""A hub on Linux: a hardened systemd unit with a user and a home of its own.

It faces the network, so it sees nobody's files. Its own machine can join it as any other does.
"""

import os
import shlex
import stat
import sys
from pathlib import Path

from agentx_cli.service.launch import AGENTX, COMMANDS, Launch, chosen_config, config_option
from agentx_cli.service.manager import call, succeeds
from agentx_cli.service.systemd import UnitFile, quoted, start_lines
from agentx_core.errors import AgentXError
from agentx_core.home import Home

UNIT = Path("/etc/systemd/system/agentx-hub.service")
USER, STATE = "agentx", "/var/lib/agentx"
# What ProtectHome and PrivateTmp take away.
HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")

_UNIT = """\
[Unit]
Description=AgentX hub
Wants=network-online.target
After=network-online.target

[Service]
{start}
User={user}
StateDirectory={user}
StateDirectoryMode=0700
UMask=0077
# One for each machine.
LimitNOFILE=65536

CapabilityBoundingSet=
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=tmpfs
{shown}PrivateTmp=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
LockPersonality=yes
RemoveIPC=yes
# Netlink lists the machine's addresses, for invites and discovery.
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
"""


class HubUnit:
    def __init__(self, home: Home) -> None:
        self._home = home
        remedy = "Without systemd, run `agentx hub` from your own service manager or a container."
        self._file = UnitFile(UNIT, ("systemctl",), remedy)

    def definition(self) -> str:
        arguments = (*COMMANDS["hub"], "--no-node", *config_option(self._home))
        start = start_lines(Launch(arguments, {"AGENTX_HOME": STATE}))
        needed = {*_installation(), *filter(None, [chosen_config(self._home)])}
        shown = "".join(
            f"BindReadOnlyPaths={quoted(str(path))}\n"
            for path in sorted(needed)
            if any(map(path.is_relative_to, HIDDEN)) and needed.isdisjoint(path.parents)
        )
        return _UNIT.format(start=start, user=USER, shown=shown)

    def is_installed(self) -> bool:
        return self._file.path.exists()

    def install(self) -> str:
        config, definition = config_option(self._home), self.definition()
        _check_root("install", "hub", *config)
        _check_installation()
        self._file.check_manager()
        if not succeeds("id", USER):
            account = ("--user-group", "--home-dir", STATE, "--shell", "/usr/sbin/nologin", USER)
            call("useradd", "--system", *account, remedy=f"Add a system user {USER} yourself.")
        if file := chosen_config(self._home):
            remedy = f"Let the user {USER} read {file}, or copy it to {STATE}/agentx.json."
            call("runuser", "-u", USER, "--", "test", "-r", str(file), remedy=remedy)
        self._file.install(definition)
        as_hub = ["sudo", "-u", USER, "env", f"AGENTX_HOME={STATE}", sys.executable, *AGENTX]
        return (
            f"Its log: journalctl --unit {UNIT.stem}\n"
            f"Its home is {STATE}, so run `open`, `mesh invite` and `token` as its user:\n"
            f"  {shlex.join([*as_hub, *config])} open"
        )

    def uninstall(self) -> None:
        _check_root("uninstall", "hub")
        self._file.uninstall()


def _installation() -> set[Path]:
    """Python, its environment, and the checkout if AgentX runs from one."""
    package = Path(__file__).parents[1]
    checkout = package.parents[1]
    code = checkout if (checkout / "pyproject.toml").exists() else package.parent
    folders = (Path(sys.prefix), Path(sys.base_prefix), code)
    return {*folders, *(folder.resolve() for folder in folders)}


def _check_root(*arguments: str) -> None:
    if os.geteuid() != 0:
        again = shlex.join(["sudo", sys.executable, *AGENTX, "service", *arguments])
        raise AgentXError(f"The hub is a system service, which only root can change. Run: {again}")


def _check_installation() -> None:
    """The unit could be shown a private folder, but the owner's commands run outside the unit."""
    for path in sorted(_installation()):
        for folder in (*reversed(path.parents), path):
            if not folder.stat().st_mode & stat.S_IXOTH:
                raise AgentXError(
                    f"The hub runs as the user {USER}, who cannot enter {folder} to reach {path}. "
                    "Install AgentX with the system's Python where every user can read it, "
                    "such as /opt/agentx, and run this command from there."
                )
