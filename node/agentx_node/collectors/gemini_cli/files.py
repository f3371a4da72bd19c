"""What the place of a transcript says: `tmp/<project>/chats/[<parent session>/]<name>.jsonl`."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\x20\x21\x23-\x7e]{1,200})"')
_HEAD_BYTES = 512


class Origin(NamedTuple):
    session: str
    subagent: str
    cwd: str


def origin_of(path: str) -> Origin:
    file = Path(path)
    name = os.fsencode(file.stem).decode(errors="replace")
    if file.parent.name != "chats":
        parent = os.fsencode(file.parent.name).decode(errors="replace")
        return Origin(parent, name, cwd_of(file.parents[2]))
    # The name holds only the start of the id.
    with file.open("rb") as opened:
        named = _SESSION_ID.search(opened.read(_HEAD_BYTES))
    return Origin(named[1].decode() if named else name, "", cwd_of(file.parents[1]))


def cwd_of(project: Path) -> str:
    """The folder that a project's sessions ran in, or "" if nothing names it."""
    with suppress(OSError):
        return (project / ".project_root").read_text("utf-8", "replace").strip()
    with suppress(OSError, ValueError, RecursionError):
        match json.loads((project.parents[1] / "projects.json").read_bytes()):
            case {"projects": dict(slugs)}:
                for cwd, slug in slugs.items():
                    # Older versions named the project by its hash.
                    if project.name in (slug, hashlib.sha256(cwd.encode()).hexdigest()):
                        return str(cwd)
    return ""
