"""Whose rollout this is, and which of its lines are only copies of a parent's."""

import re

from msgspec import Struct

from agentx_node.collectors.codex.lines import BriefLine
from agentx_node.collectors.tail import Tail

# A copy is written in one go, so a longer pause is the thread's own time.
_COPY_PAUSE_MS = 1000
_UUID7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")


class Thread(Struct, omit_defaults=True):
    id: str
    root: str = ""
    """For a subagent, the thread that a person started."""
    cwd: str = ""
    branch: str = ""
    forked_from: str = ""
    is_script: bool = False
    created_at: int = 0
    continues: bool = False
    """It is a fork or a revert that points at earlier history, and copies none."""
    first_ordinal: int = 0
    copied_at: int = 0
    """While a copy lasts, the time of its latest line."""
    has_dated_turns: bool = False

    @property
    def session(self) -> str:
        return self.root or self.id

    @property
    def subagent(self) -> str:
        return self.id if self.root else ""

    def owns(self, line: BriefLine, tail: Tail) -> bool:
        """Takes each line in order. A copied line has a fresh time, and happened elsewhere."""
        if line.type == "session_meta":
            if not self.created_at:
                self._open(line, tail)
                return True
            if line.payload.id != self.id and not self.first_ordinal:
                self.copied_at = tail.instant(line.timestamp, self.created_at)
            return False
        if self.first_ordinal:
            return line.ordinal is None or line.ordinal >= self.first_ordinal
        if self.copied_at:
            self._follow_copy(line, tail)
        return not self.copied_at

    def _open(self, line: BriefLine, tail: Tail) -> None:
        meta = line.payload
        self.id, self.cwd = meta.id or self.id, meta.cwd if isinstance(meta.cwd, str) else ""
        self.created_at = tail.instant(meta.timestamp or line.timestamp, 0)
        self.is_script, self.continues = meta.source == "exec", bool(meta.history_base)
        self.first_ordinal = meta.subagent_history_start_ordinal or 0
        self.forked_from = "" if meta.forked_from_id == self.id else meta.forked_from_id or ""
        # Migrating an old fork drops the parent's `session_meta`, and keeps the rest of the copy.
        if meta.forked_from_id and not (self.continues or self.first_ordinal):
            self.copied_at = tail.instant(line.timestamp, self.created_at)
        match meta.git:
            case {"branch": str(branch)}:
                self.branch = branch
        match meta.source:
            case {"subagent": _} if meta.session_id and meta.session_id != self.id:
                self.root = meta.session_id
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                self.root = parent

    def _follow_copy(self, line: BriefLine, tail: Tail) -> None:
        """Nothing marks the end of an old fork's copy, but a turn's id tells when it began."""
        at = tail.instant(line.timestamp, self.copied_at)
        if dated := _UUID7.match(line.payload.turn_id or ""):
            self.has_dated_turns = True
            has_ended = int(dated[1] + dated[2], 16) >= self.created_at
        else:
            has_ended = not self.has_dated_turns and at - self.copied_at > _COPY_PAUSE_MS
        self.copied_at = 0 if has_ended else at
