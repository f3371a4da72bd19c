"""A service on macOS: a launch agent of the user whose agents it watches."""

import os
import plistlib
import time

from agentx_cli.service.launch import launch_of, log_file
from agentx_cli.service.manager import call, succeeds
from agentx_core.home import Home, user_folder

# launchd kills what has not stopped after 20 seconds.
STOP_SECONDS = 25


class LaunchAgent:
    def __init__(self, home: Home, role: str) -> None:
        self._home, self._role, self._label = home, role, f"agentx.{role}"
        self._path = user_folder(home.env) / f"Library/LaunchAgents/{self._label}.plist"
        self._domain = f"gui/{os.getuid()}"

    def definition(self) -> str:
        launch, log = launch_of(self._home, self._role), str(log_file(self._home, self._role))
        agent = {
            "Label": self._label,
            "ProgramArguments": launch.command,
            "EnvironmentVariables": launch.env,
            "RunAtLoad": True,
            "KeepAlive": True,
            "StandardOutPath": log,
            "StandardErrorPath": log,
            # The usual 256 would limit a hub's machines.
            "SoftResourceLimits": {"NumberOfFiles": 8192},
        }
        return plistlib.dumps(agent, sort_keys=False).decode()

    def is_installed(self) -> bool:
        return self._path.exists()

    def install(self) -> str:
        definition = self.definition()
        remedy = "Log in at this Mac's screen, and run this without sudo."
        call("launchctl", "print", self._domain, remedy=remedy)
        self._stop()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(definition, "utf-8")
        self._path.chmod(0o644)  # launchd refuses one that others can write.
        remedy = "Allow it in System Settings, under Login Items."
        call("launchctl", "bootstrap", self._domain, str(self._path), remedy=remedy)
        return f"It runs while you are logged in. Its log: {log_file(self._home, self._role)}"

    def uninstall(self) -> None:
        self._stop()
        self._path.unlink()

    def _stop(self) -> None:
        """`bootout` may return early, and `bootstrap` fails while the old one is there."""
        target, deadline = f"{self._domain}/{self._label}", time.monotonic() + STOP_SECONDS
        succeeds("launchctl", "bootout", target)
        while succeeds("launchctl", "print", target) and time.monotonic() < deadline:
            time.sleep(0.1)
