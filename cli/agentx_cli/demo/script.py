"""The demo's story: six weeks of history, then sessions that go on working."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path

from agentx_cli.demo.tasks import FOLLOW_UPS, TASKS, Task
from agentx_cli.demo.transcript import Transcript
from agentx_core.clock import DAY_MS, HOUR_MS, MINUTE_MS

MODELS = ("claude-opus-5-6", "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")
HISTORY_DAYS = 42

Acts = Iterator[tuple[Transcript, float]]
"""Writes some lines, then yields the transcript and the seconds until its next ones."""


class Script:
    """One machine's part in it."""

    def __init__(self, root: Path, part: int) -> None:
        self._root, self._part, self._random = root, part, random.Random(4202 + part)
        self._playing: list[tuple[int, Acts]] = []

    def write_history(self, now: int) -> None:
        dice = self._random
        for days_ago in range(HISTORY_DAYS, -1, -1):
            for task in dice.sample(TASKS, dice.randint(0, 1 if days_ago % 7 in (4, 5) else 3)):
                start = now - days_ago * DAY_MS - dice.randint(HOUR_MS, 9 * HOUR_MS)
                model = "local-coder-9b" if dice.random() < 0.02 else dice.choice(MODELS)
                for transcript, seconds in self._session(self._open(task, start, model), task):
                    transcript.at += int(seconds * 2000)

        # What each machine is in the middle of: how, on which task, and since how many minutes.
        parts = (
            [(self._keep_working, 0, 8), (self._finish, 3, 9)],
            [(self._keep_working, 1, 5), (self._ask_permission, 2, 7)],
            [(self._keep_working, 4, 6)],
        )
        for act, number, minutes in parts[self._part]:
            session = self._open(TASKS[number], now - minutes * MINUTE_MS, MODELS[number % 3])
            self._playing.append((session.at, act(session, TASKS[number])))
        self.advance(now)

    def advance(self, now: int) -> None:
        while self._playing and (first := min(self._playing, key=lambda due: due[0]))[0] <= now:
            self._playing.remove(first)
            for transcript, seconds in itertools.islice(first[1], 1):
                transcript.at += int(seconds * 1000)
                self._playing.append((transcript.at, first[1]))

    def _open(self, task: Task, at: int, model: str) -> Transcript:
        cwd = f"/home/demo/{task.project}"
        transcript = Transcript(self._root, at, cwd=cwd, branch=task.branch, model=model)
        transcript.title(task.title)
        return transcript

    def _session(self, session: Transcript, task: Task) -> Acts:
        for prompt, reply in [
            (task.prompt, task.result),
            *FOLLOW_UPS[: self._random.randint(0, 3)],
        ]:
            session.prompt(prompt)
            yield from self._work(session, task, self._random.randint(2, 6))
            if self._random.random() < 0.04:
                session.fail("API Error: 529 Overloaded. Try again in a moment.")
            else:
                session.reply(task.result if self._random.random() < 0.7 else reply)
            yield session, 40

    def _finish(self, session: Transcript, task: Task) -> Acts:
        session.prompt(task.prompt)
        yield from self._work(session, task, 3)
        session.pull_request(f"demo/{task.project}", 128)
        session.reply(task.result)
        session.set_status("idle")

    def _ask_permission(self, session: Transcript, task: Task) -> Acts:
        session.prompt(task.prompt)
        yield from self._work(session, task, 3)
        session.call("Bash", command="terraform apply -target=module.backup")
        session.set_status("waiting", "permission prompt")

    def _keep_working(self, session: Transcript, task: Task) -> Acts:
        for prompt, _ in itertools.chain([(task.prompt, "")], itertools.cycle(FOLLOW_UPS)):
            session.set_status("busy")
            session.prompt(prompt)
            steps = ("Read the code involved", "Make the change", "Run the tests")
            for done, _ in enumerate(steps):
                states = ["completed"] * done + ["in_progress", "pending", "pending"]
                todos = [{"content": s, "status": t} for s, t in zip(steps, states, strict=False)]
                session.result(session.call("TodoWrite", todos=todos), "Plan updated.")
                if done == 1:
                    yield from self._delegate(session, task)
                yield from self._work(session, task, 2)
            session.reply(task.result)
            yield session, 2

    def _delegate(self, session: Transcript, task: Task) -> Acts:
        description = f"Find the callers of {Path(task.file).name}"
        call = session.call("Agent", description=description, subagent_type="Explore")
        child = session.subagent("Explore", description, MODELS[3])
        child.prompt(description)
        for _ in range(5):
            search = child.call("Grep", pattern=Path(task.file).stem)
            yield child, self._random.uniform(2, 6)
            child.result(search, f"{task.file}:12\ntests/test_main.py:40")
            yield child, self._random.uniform(1, 4)
        child.reply("There are four callers, all in `src/`.")
        session.at = child.at
        session.result(call, "There are four callers, all in `src/`.")

    def _work(self, session: Transcript, task: Task, rounds: int) -> Acts:
        dice, path = self._random, f"{session.cwd}/{task.file}"
        old = "def total(items):\n    return sum(item.price for item in items)"
        new = "def total(items):\n    return sum(item.price * item.quantity for item in items)"
        session.think(f"{task.file} is the likeliest place, so I will start there.")
        for _ in range(rounds):
            fails = dice.random() < 0.2
            tests = "1 failed, 213 passed in 8.4s" if fails else "214 passed in 8.1s"
            calls = [
                ("Read", {"file_path": path}, old, 2),
                ("WebFetch", {"url": "https://example.com/manual"}, "The manual agrees.", 7),
                ("Edit", {"file_path": path, "old_string": old, "new_string": new}, "Updated.", 3),
                ("Bash", {"command": "make test"}, tests, 12),
            ]
            for tool, arguments, output, seconds in calls:
                if tool != "WebFetch" or dice.random() < 0.25:
                    yield session, dice.uniform(2, 7)
                    call = session.call(tool, **arguments)
                    yield session, seconds * dice.uniform(0.5, 1.5)
                    session.result(call, output, failed=fails and tool == "Bash")
