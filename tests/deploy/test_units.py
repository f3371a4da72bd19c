"""The units, as systemd itself reads them. None is installed or started."""

import re
import shlex
import subprocess
import sys

import pytest

from agentx_cli.service import service_for
from agentx_core.home import Home
from tests.deploy.tools import AWKWARD

pytestmark = pytest.mark.deploy


def analyze(machine, role, definition, *arguments):
    unit = machine.home / f"agentx-{role}.service"
    unit.write_text(definition)
    scope = "--system" if role == "hub" else "--user"
    # At this level, `verify` prints the unit as it was understood.
    env = machine.env | {"XDG_RUNTIME_DIR": str(machine.home), "SYSTEMD_LOG_LEVEL": "debug"}
    arguments = arguments or ("verify", "--recursive-errors=no")
    command = ["systemd-analyze", scope, *arguments, unit]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("role", ["reporter", "node", "hub"])
def test_systemd_accepts_the_unit_and_would_refuse_a_misspelt_one(machine, role):
    unit = machine.run("service", "install", role, "--print").stdout
    verified = analyze(machine, role, unit)
    assert verified.returncode == 0, verified.stderr
    assert analyze(machine, role, unit.replace("RestartSec", "RestartSek")).returncode != 0


@pytest.mark.parametrize("role", ["node", "hub"])
def test_systemd_reads_awkward_paths_as_they_are(machine, role, monkeypatch):
    folder = machine.home / AWKWARD
    home = Home.open(machine.env | {"AGENTX_HOME": str(folder)}, folder / "mine.json")
    (folder / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    verified = analyze(machine, role, service_for(home, role).definition())
    assert verified.returncode == 0, verified.stderr

    # `$$` becomes `$` only as the command starts, and the dump escapes `$` as a shell would.
    line = re.search("Command Line: (.*)", verified.stdout)[1].replace(r"\$\$", "$")
    command = shlex.split(line)
    assert (command[1], command[-1]) == (sys.executable, str(home.settings_file))
    if role == "hub":
        assert f"BindReadOnlyPaths: {home.settings_file}:" in verified.stdout
    else:
        assert f"Environment: AGENTX_HOME={folder}\n" in verified.stdout


def test_the_hub_unit_is_hardened(machine):
    unit = machine.run("service", "install", "hub", "--print").stdout
    scored = analyze(machine, "hub", unit, "security", "--offline=true", "--threshold=20")
    assert scored.returncode == 0, scored.stdout
