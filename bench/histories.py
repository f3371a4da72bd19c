"""The histories that are measured, each with its known totals."""

import datetime as dt
import json
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from agentx_cli.demo.transcript import Transcript
from agentx_core.clock import DAY_MS, system_clock
from bench.programs import ROOT, WORK

KINDS = ("10mb", "1gb", "20000-files")
_MEGABYTES = {"10mb": 10, "1gb": 1000, "codex-1gb": 1000}


@dataclass
class History:
    root: Path
    output_tokens: int
    folder: str
    """Where its client keeps it, in a home."""


def make(kind, seed):
    # Dated, since what is recent decides what the pages show.
    root = WORK / f"{kind}-{seed}-{dt.date.today()}"
    is_codex = kind.startswith("codex")
    if not root.exists():
        if kind in _MEGABYTES:
            sizes = ["--mb", str(_MEGABYTES[kind]), "--seed", str(seed)]
            tool = "make_codex_history.py" if is_codex else "make_history.py"
            maker = [sys.executable, ROOT / "tests/tools" / tool, root, *sizes]
            subprocess.run(maker, check=True, stdout=sys.stderr)
        else:
            _write_tiny_files(root, random.Random(seed))
    models = json.loads((root / "truth.json").read_text())["models"]
    output = sum(model["output"] for model in models.values())
    return History(root, output, ".codex" if is_codex else ".claude")


def _write_tiny_files(root, dice):
    output = 0
    for number in range(20_000):
        at = system_clock() - dice.randint(DAY_MS, 90 * DAY_MS)
        session = Transcript(root, at, cwd=f"/src/project{number % 40}")
        session.prompt(f"Question {number}")
        session.reply(f"Answer {number}")
        reply = json.loads(session.path.read_text().splitlines()[-1])
        output += reply["message"]["usage"]["output_tokens"]
    (root / "truth.json").write_text(json.dumps({"models": {"all": {"output": output}}}))
