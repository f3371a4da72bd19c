#!/usr/bin/env python3
"""Write a synthetic Codex history, with the totals that a correct reader must arrive at.

    make_codex_history.py OUT --mb N --seed S [--end YYYY-MM-DD]

OUT becomes a CODEX_HOME, and OUT/truth.json holds tokens by model and by UTC day. Lines have the
shapes that Codex writes. A quarter of the threads are in the format of 0.120, and some of those
are forks that open with a copy of their parent; some newer ones have a subagent. The same
arguments give the same bytes; pass --end to make that hold across days.
"""

import argparse
import datetime as dt
import json
import random
import uuid
from collections import Counter, defaultdict
from pathlib import Path

DAYS = 60
WINDOW = 258_400
WORDS = "cart total price order item test fix parse route fare table index cache queue user"


class History:
    def __init__(self, out, seed, end):
        self.out, self.random, self.end = out, random.Random(seed), end
        self.models, self.days = defaultdict(Counter), defaultdict(Counter)
        self.sessions = self.tool_calls = self.written = 0
        words = [*WORDS.split(), "\n   ", '"name":', "return", "=", "(x)", "é"]
        self._prose = " ".join(self.random.choices(words, k=60_000))

    def text(self, chars):
        start = self.random.randrange(100_000)
        return self._prose[start : start + chars]

    def size(self, median):
        return min(int(self.random.lognormvariate(0, 1.1) * median) + 1, 40_000)

    def token(self, prefix, chars=48):
        return prefix + self.random.randbytes(chars // 2).hex()

    def session(self):
        is_old = self.random.random() < 0.25
        at = self.end - self.random.randrange(6 * 3_600_000, DAYS * 86_400_000)
        rollout = self._thread(Rollout(self, at, is_old), min(self.size(4), 30))
        self.sessions += 1
        if self.random.random() > 0.15:
            return
        child = Rollout(self, rollout.at + 60_000, is_old, parent=rollout)
        self._thread(child, 1)
        self.sessions += is_old

    def _thread(self, rollout, turns):
        for _ in range(turns):
            rollout.turn(min(self.size(5), 40))
        self.written += rollout.save(self.out)
        return rollout

    def count(self, model, at, usage):
        read = usage["cached_input_tokens"]
        fresh, output = usage["input_tokens"] - read, usage["output_tokens"]
        for sums in (self.models[model], self.days[stamp(at)[:10]]):
            sums.update(input=fresh, output=output, cache_read=read, cache_write=0)

    def truth(self):
        return {
            "models": dict(sorted(self.models.items())),
            "days": dict(sorted(self.days.items())),
            "sessions": self.sessions,
            "tool_calls": self.tool_calls,
        }


class Rollout:
    """With a parent, an old thread is a fork and a new one is a subagent."""

    def __init__(self, history, at, is_old, parent=None):
        self.history, self.at, self.is_old = history, at, is_old
        self.random, self.lines, self.started_at = history.random, [], at
        self.id, self.turn_id = self.new_id(), None
        self.session = parent.id if parent and not is_old else self.id
        self.cwd = parent.cwd if parent else f"/home/dev/{self.random.choice(WORDS.split())}"
        self.model = "gpt-5.4" if is_old else self.random.choice(["gpt-6.3-astra", "gpt-6.2-sol"])
        self.total, self.context = Counter(), 8000
        self._open(parent)

    def _open(self, parent):
        text = self.history.text
        meta = {"id": self.id, "timestamp": stamp(self.at), "cwd": self.cwd, "source": "cli"}
        meta |= {"originator": "codex-tui", "cli_version": "0.120.0", "model_provider": "openai"}
        meta |= {"base_instructions": {"text": text(16_000)}, "git": {"branch": "main"}}
        if not self.is_old:
            meta |= {"session_id": self.session, "cli_version": "0.177.4"}
        if parent and self.is_old:
            self.add("session_meta", meta | {"forked_from_id": parent.id})
            self.lines += [line | {"timestamp": stamp(self.at)} for line in parent.lines]
            self.total, self.context = parent.total.copy(), parent.context
            return
        if parent:
            spawn = {"thread_spawn": {"parent_thread_id": parent.id, "depth": 1}}
            meta |= {"source": {"subagent": spawn}, "agent_path": "/root/reviewer"}
        self.add("session_meta", meta)
        for chars in (5000,) if self.is_old else (20_000, 18_000, 5500, 2700):
            self.message("developer", text(chars))

    def new_id(self):
        bits = self.at << 80 | 7 << 76 | self.random.getrandbits(12) << 64
        return str(uuid.UUID(int=bits | 2 << 62 | self.random.getrandbits(62)))

    def add(self, kind, payload):
        self.at += self.random.randrange(2, 900)
        ordinal = {} if self.is_old else {"ordinal": len(self.lines)}
        self.lines.append(
            {"timestamp": stamp(self.at), **ordinal, "type": kind, "payload": payload}
        )

    def event(self, kind, **fields):
        self.add("event_msg", {"type": kind, **fields})

    def item(self, kind, **fields):
        item = {"type": kind, "id": self.new_id(), **fields}
        times = {"started_at_ms": self.at, "completed_at_ms": self.at + 1}
        self.event("item_completed", thread_id=self.id, turn_id=self.turn_id, item=item, **times)

    def seen(self, kind, **fields):
        if not self.is_old:
            fields["internal_chat_message_metadata_passthrough"] = {"turn_id": self.turn_id}
        self.add("response_item", {"type": kind, **fields})

    def message(self, role, text):
        kind = "output_text" if role == "assistant" else "input_text"
        self.seen("message", role=role, content=[{"type": kind, "text": text}])

    def say(self, role, text):
        self.message(role, text)
        who = "user" if role == "user" else "agent"
        if self.is_old:
            self.event(f"{who}_message", message=text)
        else:
            self.item(f"{who.title()}Message", content=[{"type": "text", "text": text}])

    def turn(self, calls):
        history = self.history
        self.at += self.random.randrange(5000, 200_000)
        self.turn_id = self.new_id()
        self.event("task_started", turn_id=self.turn_id, model_context_window=WINDOW)
        context = {"turn_id": self.turn_id, "cwd": self.cwd, "model": self.model}
        self.add("turn_context", context | {"user_instructions": history.text(1500)})
        self.say("user", history.text(history.size(150)))
        for _ in range(calls):
            self._think()
            self._run_command()
        self.say("assistant", reply := history.text(history.size(500)))
        self._count_tokens(self._pay())
        self.event("task_complete", turn_id=self.turn_id, last_agent_message=reply)

    def _think(self):
        thought, sealed = self.history.text(200), self.history.token("", self.history.size(1200))
        if self.is_old:
            self.event("agent_reasoning", text=thought)
        else:
            self.item("Reasoning", summary_text=[thought], raw_content=[])
        summary = [{"type": "summary_text", "text": thought}]
        self.seen("reasoning", summary=summary, encrypted_content=sealed)

    def _run_command(self):
        history = self.history
        command, output = f"rg {history.text(40)!r}", history.text(history.size(1500))
        id, arguments = history.token("call_", 24), json.dumps({"cmd": command})
        history.tool_calls += 1
        if self.is_old:
            self.seen("function_call", name="exec_command", arguments=arguments, call_id=id)
            last = self._pay()
            heading = "Process exited with code 0\nOutput:\n"
            self.seen("function_call_output", call_id=id, output=heading + output)
        else:
            script = f"text(await tools.exec_command({arguments}));"
            self.seen("custom_tool_call", call_id=id, name="exec", input=script)
            last = self._pay()
            ran = {"command": ["/bin/bash", "-lc", command], "aggregated_output": output}
            self.item("CommandExecution", id=f"exec-{self.new_id()}", status="completed", **ran)
            parts = ("Script completed\nOutput:\n", json.dumps({"exit_code": 0, "output": output}))
            said = [{"type": "input_text", "text": part} for part in parts]
            self.seen("custom_tool_call_output", call_id=id, output=said)
        self._count_tokens(last)
        self.context += len(output) // 4

    def _pay(self):
        if self.context > 0.9 * WINDOW:
            self.add("compacted", {"message": self.history.text(40_000)})
            self.context = 12_000
        output = self.history.size(200) // 2 + 1
        usage = {
            "input_tokens": self.context,
            "cached_input_tokens": int(self.context * self.random.uniform(0.8, 1)) // 128 * 128,
            "output_tokens": output,
            "reasoning_output_tokens": output // 3,
            "total_tokens": self.context + output,
        }
        self.total.update(usage)
        self.context += output
        if self.is_old:
            self._count_tokens(usage)
        else:
            record = {"thread_id": self.id, "turn_id": self.turn_id, "session_id": self.session}
            record |= {"response_id": self.history.token("resp_"), "model": self.model}
            totals = {f"{span}_token_usage": dict(self.total) for span in ("turn", "thread")}
            self.add("token_usage_record", record | {"usage": usage} | totals)
        self.history.count(self.model, self.at, usage)
        return usage

    def _count_tokens(self, last):
        info = {"total_token_usage": dict(self.total), "last_token_usage": last}
        limits = {
            name: {
                "used_percent": 12.0,
                "window_minutes": span,
                "resets_at": self.at // 1000 + span,
            }
            for name, span in (("primary", 300), ("secondary", 10_080))
        }
        self.event("token_count", info=info | {"model_context_window": WINDOW}, rate_limits=limits)

    def save(self, out):
        began = stamp(self.started_at)
        folder = out / "sessions" / began[:10].replace("-", "/")
        folder.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(line, separators=(",", ":"), ensure_ascii=False) for line in self.lines)
        path = folder / f"rollout-{began[:19].replace(':', '-')}-{self.id}.jsonl"
        return path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def stamp(at):
    time = dt.datetime.fromtimestamp(at // 1000, dt.UTC)
    return f"{time:%Y-%m-%dT%H:%M:%S}.{at % 1000:03}Z"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mb", type=float, required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--end", type=dt.date.fromisoformat, default=dt.datetime.now(dt.UTC).date())
    args = parser.parse_args()
    end = int(dt.datetime.combine(args.end, dt.time(), dt.UTC).timestamp() * 1000)
    history = History(args.out, args.seed, end)
    while history.written < args.mb * 1e6:
        history.session()
    (args.out / "truth.json").write_text(json.dumps(history.truth(), indent=2) + "\n")
    print(f"{args.out}: {history.written / 1e6:.1f} MB, {history.sessions} sessions")


if __name__ == "__main__":
    main()
