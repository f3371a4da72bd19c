"""Many machines in one process: real keys and TLS connections, and made-up records.

python -m bench.simulated SEED FINGERPRINT FIRST COUNT
"""

import asyncio
import hashlib
import itertools
import random
import sys
import time

from agentx_core.clock import DAY_MS, MINUTE_MS, SECOND_MS, system_clock
from agentx_core.tasks import keep_trying
from agentx_keys.identity import Identity
from agentx_keys.tls import dial
from agentx_proto.protocol import HEARTBEAT_SECONDS, MAX_UPDATE_RECORDS, PROTOCOL
from agentx_proto.share import limit
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_reporter.tunnel import serve_over

INGEST = "127.0.0.1:4203"
# As in the 1 GB history: about five runs to a session, and thirteen requests to a run.
SESSIONS, RUNS, REQUESTS = 32, 5, 13
# One machine in five has an agent at work, which makes a request every five seconds.
WORKING_ONE_IN, REQUEST_EVERY_SECONDS = 5, 5.0
MODELS = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5", "claude-opus-4-6")
WORDS = "the cart total ignored **quantity** so `total()` now multiplies first and rounds".split()


def identity_of(number):
    return Identity.of("agx_key_" + hashlib.sha256(b"bench %d" % number).hexdigest())


class Simulated:
    def __init__(self, number, seed):
        self.dice, self.status = random.Random(f"{seed}/{number}"), pb.Status(system="linux")
        self.status.build.MergeFrom(pb.Build(version="0.1.0", started_at=system_clock()))
        self.level = (pb.FULL, pb.METADATA, pb.ACTIVITY)[number % 3]
        self.works = number % WORKING_ONE_IN == 0
        self.unsent, self.sent = self._history(), 0
        self.session = self.run = None
        self.due = time.monotonic() + self.dice.uniform(0, REQUEST_EVERY_SECONDS)

    async def answer(self, method, asked):
        if method == "Follow":
            reply = await self._follow(pb.FollowRequest.FromString(asked))
        elif method == "ListLanes":
            reply = pb.Lanes(now=system_clock())
            if self.works and self.run:
                reply.lanes.add(run=self.run.id, steps=self._steps())
        else:
            reply = pb.Steps(steps=self._steps())
        return limit(reply, self.level).SerializeToString()

    async def _follow(self, request):
        update, size, asked_at = (
            pb.Update(protocol=PROTOCOL, status=self.status),
            0,
            time.monotonic(),
        )
        if self.unsent is None and request.version:
            wait = self.due - asked_at if self.works else HEARTBEAT_SECONDS
            await asyncio.sleep(min(wait, HEARTBEAT_SECONDS))
            if self.works and time.monotonic() >= self.due:
                self.due = time.monotonic() + REQUEST_EVERY_SECONDS
                self.unsent = self._work()
        for _ in range(MAX_UPDATE_RECORDS):
            if self.unsent is None or size >= request.max_bytes:
                break
            if (item := next(self.unsent, None)) is None:
                self.unsent = None
            else:
                getattr(update, item[0]).append(item[1])
                size, self.sent = size + item[1].ByteSize(), self.sent + 1
        update.cursor.MergeFrom(pb.Cursor(epoch="bench", usage=self.sent, level=self.level))
        update.behind = self.unsent is not None
        update.version, update.now = int(not update.behind), system_clock()
        update.held_ms = round((time.monotonic() - asked_at) * 1000)
        return update

    def _history(self):
        dice, now = self.dice, system_clock()
        for number in range(SESSIONS):
            is_live = self.works and number == SESSIONS - 1
            at = now - (30 * MINUTE_MS if is_live else dice.randint(60 * MINUTE_MS, 90 * DAY_MS))
            self.session = session = pb.Session(
                **self._costed(RUNS * REQUESTS, at, at + RUNS * 5 * MINUTE_MS),
                agent="claude-code",
                project=f"project{int(60 * dice.random() ** 2)}",
                branch=f"branch{dice.randrange(200)}",
                title=self._text(6),
                request=self._text(25),
                result=self._text(110),
                state="working" if is_live else "ended",
                runs=RUNS,
            )
            yield "sessions", session
            for turn in range(RUNS):
                start = at + turn * 5 * MINUTE_MS
                self.run = pb.Run(
                    **self._costed(REQUESTS, start, start + 2 * MINUTE_MS),
                    session=session.id,
                    source="terminal",
                    prompt=self._text(25),
                    reply=self._text(110),
                    status="running" if is_live and turn == RUNS - 1 else "done",
                    steps=30,
                )
                yield "runs", self.run
                for request in range(REQUESTS):
                    yield "usage", self._usage(start + request * 9 * SECOND_MS)

    def _work(self):
        self.session.moved_at = self.run.moved_at = self.run.action_since = system_clock()
        self.run.action_tool = "Bash"
        yield from (("sessions", self.session), ("runs", self.run))
        yield "usage", self._usage(system_clock())

    def _steps(self):
        times = (system_clock() - seconds * SECOND_MS for seconds in range(300, 0, -10))
        tool = {"kind": "tool", "tool": "Bash", "category": "shell", "subject": "make test"}
        return [
            pb.Step(position=position, at=at, ended_at=at + 4000, **tool)
            for position, at in zip(itertools.count(1), times)
        ]

    def _usage(self, at):
        place = {
            "session": self.session.id,
            "model": self.session.model,
            "branch": self.session.branch,
        }
        counts = {"input": 5, "output": 400, "cache_read": 60_000, "cache_write": 2000}
        return pb.Usage(
            id=f"msg_01{self._id()[:22]}/62005", at=at, cost_nanousd=30_000_000, **place, **counts
        )

    def _costed(self, requests, started_at, moved_at):
        times = {"started_at": started_at, "moved_at": moved_at}
        cost = {"requests": requests, "cost_nanousd": requests * 30_000_000}
        return {"id": self._id(), "model": self.dice.choice(MODELS), **times, **cost}

    def _id(self):
        return f"{self.dice.getrandbits(128):032x}"

    def _text(self, words):
        return " ".join(self.dice.choices(WORDS, k=words))


async def report(number, seed, fingerprint):
    identity, machine = identity_of(number), Simulated(number, seed)

    async def link():
        async with await dial(identity, INGEST, fingerprint) as channel:
            await serve_over(channel, machine.answer)

    await keep_trying(link, lambda error: None)


async def main(seed, fingerprint, first, count):
    numbers = range(int(first), int(first) + int(count))
    await asyncio.gather(*(report(number, seed, fingerprint) for number in numbers))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
