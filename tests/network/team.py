"""A hub and one laptop on a LAN, with the true totals of all that was done on the laptop."""

import http.client
import re
import shutil
import time
from collections import Counter
from contextlib import closing, suppress

from tests.support.machine import PATIENCE_SECONDS, TOKEN, tokens_of

PROMISED_SECONDS = 10
NAME = "laptop"
HUB_PORT, NODE_PORT = 4203, 4204
COST = "/api/cost?range=all"
PAGES = ("/", "/needs-you", "/live", "/machines", "/activity", "/cost?range=all")


class Team:
    def __init__(self, lan, listens, record):
        """`record` takes what was waited for and how many seconds it took, for the report."""
        self.lan, self.listens, self._record = lan, listens, record
        self.owner, self.laptop = lan.machine(), lan.machine()
        self.owner.env["AGENTX_NAME"] = "office"
        self.dialled = self.laptop if listens else self.owner
        self._truth, self._seed = Counter(), 0
        lan.sit_at(self.owner)

    def start_hub(self):
        self.hub = self.owner.serve("hub")

    def join(self):
        self.start_hub()
        code = self.owner.run("mesh", "invite", NAME).stdout.strip()
        self.laptop.run("mesh", "add", code, *["--listen", f"0.0.0.0:{NODE_PORT}"] * self.listens)

    def start_reporter(self):
        self.reporter = self.laptop.launch("report")

    def start(self):
        """With some history, all of which has arrived."""
        self.work()
        self.join()
        self.start_reporter()
        self.until_exact()

    def work(self, megabytes=2):
        """Adds history that is new to the laptop. Returns its files."""
        self._seed += 1
        source = self.lan.scratch()
        truth = source.generate(megabytes, self._seed)
        self._truth += _counts(truth["models"], truth["tool_calls"])
        made, kept = source.claude / "projects", self.laptop.claude / "projects"
        files = [kept / path.relative_to(made) for path in made.rglob("*.jsonl")]
        shutil.copytree(made, kept, dirs_exist_ok=True, copy_function=shutil.move)
        return files

    def begin_session(self):
        """One that is at work, and has cost nothing yet."""
        session = self.laptop.session()
        session.prompt("Keep going")
        session.set_status("busy")
        self.until_shown(session, "working")
        return session

    def until_shown(self, session, state):
        self.hub.post(session.id, lambda post: post["session"]["state"] == state)

    def until(self, state, reason="", seconds=PROMISED_SECONDS, **expected):
        """The laptop's line on Running now, once it is in this state."""

        def holds(page):
            line = _line_in(page)
            is_expected = (expected | {"state": state}).items() <= line.items()
            return is_expected and reason in line["reason"]

        line = _line_in(self._wait(state, "/api/machines", holds, seconds))
        assert bool(line["reason"]) == (state == "unreachable"), line
        return line

    def until_exact(self):
        self._wait("exact", COST, lambda cost: _counts_in(cost) == self._truth, PATIENCE_SECONDS)
        # Totals that were right only in passing would be wrong by the time that all is in.
        self.until("up", seconds=PATIENCE_SECONDS, is_catching_up=False)
        assert _counts_in(self.hub.get(COST)) == self._truth
        logs = self.owner.log + self.laptop.log
        assert not re.search("Traceback|Task was destroyed", logs), logs

    def until_partly_there(self):
        self._wait("partly", COST, lambda cost: cost["total"]["requests"], PATIENCE_SECONDS)

    def is_partly_there(self):
        arrived = _counts_in(self.hub.get(COST))
        return Counter() < arrived < self._truth

    def check_pages_while_away(self, session):
        for path in (*PAGES, f"/posts/{session.id}"):
            self.hub.get(path)
        assert self.hub.get(f"/api/posts/{session.id}")["session"]["state"] == "offline"
        assert self.hub.get("/api/live")["sessions"] == []
        page = self.hub.get("/api/machines")
        assert (page["answering"], page["running"], _line_in(page)["active"]) == (1, {}, 0)

    def _wait(self, label, path, holds, seconds):
        """Like `RunningHub.until`, with a deadline that holds while the stream is silent."""
        began, page = time.monotonic(), None
        with closing(http.client.HTTPConnection(self.hub.authority, timeout=seconds)) as stream:
            stream.request("GET", "/api/stream", headers={"Authorization": f"Bearer {TOKEN}"})
            wire = stream.sock
            with suppress(TimeoutError):
                for _ in filter(lambda line: line.startswith(b"data"), stream.getresponse()):
                    page, waited = self.hub.get(path), time.monotonic() - began
                    if waited >= seconds:
                        break
                    if holds(page):
                        self._record(label, round(waited, 1))
                        return page
                    wire.settimeout(seconds - waited)
        shown = page and (page.get("total") or _line_in(page))
        raise AssertionError(f"Not {label} within {seconds} s: {shown}\n{self.owner.log}")


def kill(process):
    process.kill()
    process.wait()


def _line_in(page):
    return next(line for line in page["machines"] if line["name"] == NAME)


def _counts_in(cost):
    return _counts(cost["models"], cost["total"]["tool_calls"])


def _counts(models, tool_calls):
    tokens = {
        (model, kind): count
        for model, counts in tokens_of(models).items()
        for kind, count in enumerate(counts)
    }
    return Counter(tokens | {"tool calls": tool_calls})
