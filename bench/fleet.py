"""One hub with hundreds of machines and a million usage records, some of the machines frozen."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from bench import histories
from bench.programs import MIB, ROOT, Program, p95, row
from bench.serving import HUB, SERVE_PEER, appended_lines, get, is_caught_up, seconds_until

MACHINES, FROZEN = 500, 50
PAGES = (
    *("/", "/needs-you", "/live", "/machines", "/activity", "/activity?range=all", "/cost"),
    *("/cost?range=all&by=machine", "/cost?range=all&by=project", "/cost?machine=machine7"),
    *("/agents/claude-code", "/metrics"),
)


def measure(options):
    from agentx_keys.identity import Identity
    from bench.simulated import identity_of

    hub = Program("agentx", None, home="hub")
    keys = hub.home / ".agentx/machines.json"
    fingerprint = Identity.kept_in(hub.home / ".agentx/keys/hub.key").fingerprint
    entries = [
        {"name": f"machine{n}", "sha256": identity_of(n).fingerprint} for n in range(MACHINES)
    ]
    keys.write_text(json.dumps({"machines": entries}))

    with ExitStack() as stack:
        serving = ("hub", "--no-open", "--no-node", "--ingest-host", "127.0.0.1")
        process = stack.enter_context(hub.running(*serving))
        started = time.perf_counter()
        stack.enter_context(_simulating(options.seed, fingerprint, FROZEN, MACHINES - FROZEN))
        freezable = stack.enter_context(_simulating(options.seed, fingerprint, 0, FROZEN))
        while not _is_whole():
            time.sleep(2)
        requests = json.loads(get(f"{HUB}/api/cost?range=all"))["total"]["requests"]
        yield row(f"Taking in {requests:,} usage records", "s", [time.perf_counter() - started])
        yield row("Hub, on disk", "MiB", [hub.disk_mib()])
        usage = psutil.Process(process.pid)
        usage.cpu_percent()
        time.sleep(20)
        yield row("Hub, CPU with no page open", "%", [usage.cpu_percent()])

        post = json.loads(get(f"{HUB}/api/posts?status=working&machine=machine0"))["posts"][0]
        paths = {path: path for path in PAGES}
        paths |= {"a post": f"/posts/{post['id']}", "a run": f"/runs/{post['turn']['id']}"}
        first = {name: seconds_until(HUB + path, bool) * 1000 for name, path in paths.items()}
        yield row(
            f"Slowest first opening, `{max(first, key=first.get)}`", "ms", [max(first.values())]
        )
        well = _pages(paths)
        freezable.send_signal(signal.SIGSTOP)
        frozen = _pages(paths)
        freezable.send_signal(signal.SIGCONT)
        for name in paths:
            yield f"| `{name}`, p95 | {well[name]:.0f} ms; {frozen[name]:.0f} ms frozen | | |"

        yield from _real_reporter(hub, keys, options)
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        yield row("Hub, peak memory", "MiB", [int(peak[1]) / 1024])


def _is_whole():
    try:
        return is_caught_up(get(f"{HUB}/api/machines"))
    except OSError:
        return False


def _pages(paths):
    """In turn, so that each page is opened in the seconds before a freeze is noticed too."""
    samples = {name: [] for name in paths}
    for _ in range(40):
        for name, path in paths.items():
            samples[name].append(seconds_until(HUB + path, bool) * 1000)
    return {name: p95(taken) for name, taken in samples.items()}


def _real_reporter(hub, keys, options):
    history = histories.make("10mb" if options.histories == ["10mb"] else "1gb", options.seed)
    laptop, peer = Program("agentx", history), Program("agentsview", history)
    code = hub.time("mesh", "invite", "laptop").printed.decode()
    laptop.time("mesh", "add", code, "--share", "full")
    peer.time("sync")
    with peer.running(*SERVE_PEER) as other:
        for when in ("after its first read", "after a restart"):
            with laptop.running("report") as reporter:
                seconds_until(f"{HUB}/api/machines?machine=laptop", is_caught_up)
                time.sleep(20)
                ours, theirs = (psutil.Process(p.pid).memory_info().rss for p in (reporter, other))
            yield row(f"Idle reporter, {when}", "MiB", [ours / MIB], "agentsview", [theirs / MIB])
    with laptop.running("report"):
        yield from appended_lines(history.root, "Line appended on a machine to the browser, p95")

        listing = json.loads(keys.read_text())
        keys.write_text(json.dumps({"machines": listing["machines"][:-1]}))
        cut = seconds_until(f"{HUB}/api/machines?machine=laptop", lambda t: json.loads(t)["former"])
        yield row("From deleting an entry to its link being cut", "s", [cut])


@contextmanager
def _simulating(*arguments):
    command = [sys.executable, "-m", "bench.simulated", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, env={"GRPC_VERBOSITY": "NONE"}) as process:
        try:
            yield process
        finally:
            process.kill()
