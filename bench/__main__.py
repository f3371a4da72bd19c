import argparse
import os
import platform

from bench import canvas, codex, commands, events, fleet, histories, serving

PER_HISTORY = {"commands": commands.measure, "serving": serving.measure}
ALONE = {"codex": codex, "events": events, "canvas": canvas, "fleet": fleet}
PARTS = (*PER_HISTORY, *ALONE)

parser = argparse.ArgumentParser("scripts/bench", description="Prints Markdown tables.")
parser.add_argument("--histories", nargs="+", choices=histories.KINDS, default=histories.KINDS)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--rounds", type=int, default=7, help="for whatever takes seconds")
parser.add_argument("--slow-rounds", type=int, default=1, help="for agentsview's long first read")
options = parser.parse_args()


def table(title, rows):
    print(f"\n### {title}\n\n| | AgentX | Peer | Peer ÷ AgentX |\n|---|---|---|---|", flush=True)
    for row in rows:
        print(row, flush=True)


print(f"{os.cpu_count()} cores, Python {platform.python_version()}, seed {options.seed}")
if measures := [PER_HISTORY[part] for part in options.parts if part in PER_HISTORY]:
    for kind in options.histories:
        history = histories.make(kind, options.seed)
        table(kind, (row for measure in measures for row in measure(history, options)))
for name, part in ALONE.items():
    if name in options.parts:
        table(name, part.measure(options))
