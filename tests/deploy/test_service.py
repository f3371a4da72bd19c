"""`agentx service`, against managers that only record what they are asked."""

import os
import plistlib
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from agentx_cli.service import hub_unit, service_for
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from tests.deploy.tools import AWKWARD
from tests.support.machine import TOKEN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The command picks systemd.")


class Managers:
    """Their folder is the whole PATH, so no real manager can be reached."""

    def __init__(self, folder):
        self.folder, self._log = folder, folder / "calls"
        folder.mkdir()
        for name in ("systemctl", "useradd", "runuser", "schtasks"):
            self.fake(name)
        self.fake("id", "exit 1")
        self.fake("launchctl", 'case "$*" in "print "*agentx*) exit 1; esac')

    def fake(self, name, then=""):
        (self.folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "{self._log}"\n{then}\n')
        (self.folder / name).chmod(0o755)

    def calls(self):
        """Since this was last asked."""
        calls = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        return calls


@pytest.fixture(autouse=True)
def managers(tmp_path, machine, monkeypatch):
    managers = Managers(tmp_path / "managers")
    machine.env["PATH"] = str(managers.folder)
    monkeypatch.setenv("PATH", str(managers.folder))
    return managers


@pytest.fixture
def system_unit(tmp_path, monkeypatch):
    """As root, on a system whose units are in a scratch folder."""
    monkeypatch.setattr(hub_unit, "UNIT", tmp_path / "system/agentx-hub.service")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(sys, "prefix", "/usr")
    monkeypatch.setattr(sys, "base_prefix", "/usr")
    monkeypatch.setattr(hub_unit, "__file__", "/usr/lib/agentx_cli/service/hub_unit.py")
    return hub_unit.UNIT


def user_unit(machine, role):
    return machine.home / f".config/systemd/user/agentx-{role}.service"


def awkward_home(machine):
    config = machine.home / f"{AWKWARD}.json"
    config.write_text("{}")
    env = {"AGENTX_HOME": str(machine.home / AWKWARD), "USERNAME": "demo", "USERDOMAIN": "PC"}
    return Home.open(machine.env | env, config)


def test_a_node_is_installed_as_printed_and_removed_without_its_data(machine, managers):
    unit, printed = user_unit(machine, "node"), machine.run("service", "install", "node", "--print")
    assert not unit.exists()
    assert managers.calls() == []

    assert "enable-linger" in machine.run("service", "install", "node").stdout
    assert unit.read_text() == printed.stdout
    assert managers.calls()[1:] == [
        "systemctl --user daemon-reload",
        f"systemctl --user enable {unit}",
        "systemctl --user restart agentx-node.service",
    ]

    machine.write("agentx.json", {})
    machine.run("service", "uninstall", "node")
    assert managers.calls()[:2] == [
        "systemctl --user stop agentx-node.service",
        "systemctl --user disable agentx-node.service",
    ]
    assert not unit.exists()
    assert (machine.state / "agentx.json").exists()
    assert "No node service" in machine.run("service", "uninstall", "node", expect=1).stderr


def test_a_reporter_needs_a_hub_and_its_command_then_reports(mesh, machine):
    assert "agentx mesh add" in machine.run("service", "install", expect=1).stderr
    machine.run("mesh", "add", mesh.invite("laptop"))
    machine.run("service", "install")

    lines = [line.partition("=") for line in user_unit(machine, "reporter").read_text().split("\n")]
    (command,) = [shlex.split(value) for key, _, value in lines if key == "ExecStart"]
    env = dict(shlex.split(value)[0].split("=") for key, _, value in lines if key == "Environment")
    machine.spawn(*command, env={"HOME": str(machine.home)} | env)
    mesh.until("laptop", state="up")


def test_places_are_carried_and_secrets_are_not(machine):
    machine.env |= {"CLAUDE_CONFIG_DIR": "work, ~/other", "AGENTX_REPORT_KEY": TOKEN}
    (machine.home / "mine.json").write_text(f'{{"dashboard": {{"token": "{TOKEN}"}}}}')
    printed = machine.run("service", "install", "--print", "--config", "mine.json")
    assert f"report --config {machine.home}/mine.json\n" in printed.stdout
    assert f"CLAUDE_CONFIG_DIR={machine.home}/work,~/other" in printed.stdout
    assert "does not get $AGENTX_TOKEN" in printed.stderr
    assert TOKEN not in printed.stdout + printed.stderr


def test_a_path_cannot_add_a_line_to_a_unit(machine):
    machine.env["AGENTX_HOME"] = str(machine.home / "a\nExecStartPre=b")
    assert "not plain text" in machine.run("service", "install", "node", expect=1).stderr
    assert not user_unit(machine, "node").exists()


def test_without_a_working_systemd_nothing_is_written(machine, managers):
    managers.fake("systemctl", "echo Failed to connect to bus >&2; exit 1")
    said = machine.run("service", "install", "node", expect=1).stderr
    assert "Failed to connect to bus. Run this in a login of your own" in said
    (managers.folder / "systemctl").unlink()
    assert "has no systemctl" in machine.run("service", "install", "node", expect=1).stderr
    assert not (machine.home / ".config").exists()


def test_the_hub_gets_a_user_and_a_home_of_its_own(machine, managers, system_unit):
    hub = service_for(Home.open(machine.env), "hub")
    assert "sudo -u agentx env AGENTX_HOME=/var/lib/agentx " in hub.install()
    _, _, added, *started = managers.calls()
    assert added.startswith("useradd --system")
    assert started[-1] == "systemctl restart agentx-hub.service"
    assert " hub --no-open --no-node\n" in system_unit.read_text()
    assert str(machine.home) not in system_unit.read_text()
    hub.uninstall()
    assert not system_unit.exists()


def test_a_hub_that_could_not_start_is_not_installed(machine, managers, system_unit, monkeypatch):
    managers.fake("runuser", "exit 1")
    with pytest.raises(AgentXError, match="Let the user agentx read"):
        service_for(awkward_home(machine), "hub").install()

    hub = service_for(Home.open(machine.env), "hub")
    (machine.home / "venv").mkdir(mode=0o700)
    monkeypatch.setattr(sys, "prefix", str(machine.home / "venv"))
    with pytest.raises(AgentXError, match=r"cannot enter .* such as /opt/agentx"):
        hub.install()

    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(AgentXError, match=r"Run: sudo .* service install hub"):
        hub.install()
    assert not system_unit.exists()


def test_the_hub_is_shown_only_its_own_installation_under_home(machine, system_unit, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/home/demo/venv")
    lines = service_for(Home.open(machine.env), "hub").definition().splitlines()
    assert "ProtectHome=tmpfs" in lines
    assert [line for line in lines if "Bind" in line] == ["BindReadOnlyPaths=/home/demo/venv"]


def test_a_launch_agent_keeps_awkward_paths(machine, managers):
    home = awkward_home(machine)
    service = service_for(home, "node", "darwin")
    service.install()
    file = machine.home / "Library/LaunchAgents/agentx.node.plist"
    assert managers.calls()[-1] == f"launchctl bootstrap gui/{os.getuid()} {file}"
    agent = plistlib.loads(file.read_bytes())
    assert agent["EnvironmentVariables"] == {"AGENTX_HOME": str(home.path)}
    assert agent["ProgramArguments"][-3:] == ["start", "--config", str(home.settings_file)]
    service.uninstall()
    assert managers.calls()[0] == f"launchctl bootout gui/{os.getuid()}/agentx.node"
    assert not file.exists()


def test_a_windows_task_keeps_awkward_paths_and_logs_to_its_home(machine, managers):
    home, kept = awkward_home(machine), machine.home / "task.xml"
    managers.fake("schtasks", f'[ "$4" != /XML ] || /bin/cp "$5" "{kept}"')
    service = service_for(home, "reporter", "win32")
    service.install()
    service.uninstall()
    verbs = [call.split()[1] for call in managers.calls()]
    assert verbs == ["/End", "/Create", "/Run", "/End", "/Delete"]

    task = ElementTree.fromstring(kept.read_text("utf-16"))
    assert task.findtext(".//{*}Principal/{*}UserId") == "PC\\demo"
    arguments = task.findtext(".//{*}Arguments")
    assert not {"%", "$"} & set(arguments)
    # Windows leaves a backslash alone unless a quote follows it.
    code = arguments.removeprefix('-P -c "').removesuffix('"').replace('\\"', '"')
    assert subprocess.list2cmdline(["-P", "-c", code]) == arguments
    subprocess.run([sys.executable, "-P", "-c", code], env=machine.env, cwd=machine.home)
    assert "has joined no hub" in (home.path / "reporter.log").read_text()
