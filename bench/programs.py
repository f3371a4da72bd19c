"""Starts the measured programs, each in a scratch home, and writes rows of results."""

import os
import shutil
import statistics
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
WORK = ROOT / "bench/work"
TOKEN = "bench"
MIB = 2**20


def executable(name):
    """The peers' own binaries, so that no launcher's start counts against them."""
    pattern = {
        "agentx": "venv/bin/agentx",
        "agentsview": "venv/lib/*/site-packages/agentsview/bin/agentsview",
        "ccusage": "node_modules/@ccusage/ccusage-*/bin/ccusage",
    }[name]
    path = min(WORK.glob(pattern))
    path.chmod(0o755)
    return path


@dataclass
class Timed:
    seconds: float
    peak_mib: float
    """Of the largest process."""
    printed: bytes


class Program:
    def __init__(self, name, history, home=None):
        self.name, self.history, self.home = name, history, WORK / f"home-{home or name}"
        self.env = {"HOME": str(self.home), "PATH": os.defpath, "TZ": "UTC", "AGENTX_TOKEN": TOKEN}
        self.env |= {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}
        self.afresh()

    def afresh(self):
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir()
        if self.history:
            (self.home / self.history.folder).symlink_to(self.history.root)
        return self

    def time(self, *arguments):
        command, env = [executable(self.name), *arguments], self.env | {"AGENTSVIEW_NO_DAEMON": "1"}
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            printed = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        assert status == 0, command
        return Timed(seconds, usage.ru_maxrss / 1024, printed)

    @contextmanager
    def running(self, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [executable(self.name), *arguments], env=self.env, **quiet
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def disk_mib(self):
        stored = (self.home / f".{self.name}").rglob("*")
        return sum(path.stat().st_size for path in stored if path.is_file()) / MIB


def p95(samples):
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def row(what, unit, ours, peer="", theirs=()):
    """Medians of both sides' samples."""

    def figure(value):
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"

    own = statistics.median(ours)
    if not theirs:
        return f"| {what} | {figure(own)} | | |"
    other = statistics.median(theirs)
    return f"| {what} | {figure(own)} | {peer} {figure(other)} | {other / own:.3g}× |"
