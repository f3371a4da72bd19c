"""A service on Windows: a scheduled task of the user whose agents it watches."""

import html
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from agentx_cli.service.launch import launch_of, log_file
from agentx_cli.service.manager import call, succeeds
from agentx_core.errors import AgentXError
from agentx_core.home import Home

_REMEDY = "If tasks are restricted here, use a terminal that runs as administrator."
_TASK = """\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>AgentX {role}</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <!-- Starts it again after a crash. While it runs, IgnoreNew makes this do nothing. -->
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>"{python}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
# A task can set no variables, and pythonw, which opens no window, has nowhere to print.
_START = (
    "import os, sys; os.environ.update({env!a}); "
    "sys.stdout = sys.stderr = open({log!a}, 'a', 1, 'utf-8'); "
    "from agentx_cli.main import main; main({arguments!a}, 'agentx')"
)


class ScheduledTask:
    def __init__(self, home: Home, role: str) -> None:
        self._home, self._role = home, role
        account = [home.env.get("USERDOMAIN", ""), home.env.get("USERNAME", "")]
        self._user = "\\".join(filter(None, account))
        # All users share one list of tasks.
        self._name = ("/TN", f"AgentX {role} ({account[1]})")

    def definition(self) -> str:
        launch, log = launch_of(self._home, self._role), str(log_file(self._home, self._role))
        code = _START.format(env=launch.env, log=log, arguments=list(launch.arguments))
        # The scheduler expands %NAME% and $(Arg0), and has no escape for them. Python has.
        code = code.replace("%", r"\x25").replace("$", r"\x24")
        python = str(Path(sys.executable).with_name("pythonw.exe"))
        if re.search("%.+%", python):
            raise AgentXError(f"A task would misread the % in {python}. Install AgentX elsewhere.")
        arguments = subprocess.list2cmdline(["-P", "-c", code])
        parts = {"role": self._role, "user": self._user, "python": python, "arguments": arguments}
        return _TASK.format_map({key: html.escape(part, False) for key, part in parts.items()})

    def is_installed(self) -> bool:
        return succeeds("schtasks", "/Query", *self._name)

    def install(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "task.xml")
            file.write_text(self.definition(), "utf-16")
            succeeds("schtasks", "/End", *self._name)
            call("schtasks", "/Create", *self._name, "/XML", str(file), "/F", remedy=_REMEDY)
        call("schtasks", "/Run", *self._name, remedy=_REMEDY)
        return f"It runs while you are logged in. Its log: {log_file(self._home, self._role)}"

    def uninstall(self) -> None:
        succeeds("schtasks", "/End", *self._name)
        call("schtasks", "/Delete", *self._name, "/F", remedy=_REMEDY)
