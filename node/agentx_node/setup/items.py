"""Every item is made here, so this is where its text is redacted and bounded."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from agentx_node.redaction import one_line, safe
from agentx_proto.v1 import mesh_pb2 as pb

NAME_CHARS = 160
LINE_CHARS = 400
TEXT_CHARS = 40_000
MAX_OF_A_KIND = 300
# Once for the items' lines and once for their texts, of the 4 MiB that a reply may have.
BUDGET_BYTES = 1_000_000
NO_ROOM = "This setup is too large to show the text of every item. Open the file to read it."


def item(
    kind: str, name: str, path: Path | str, description: str = "", text: str = ""
) -> pb.SetupItem:
    return pb.SetupItem(
        kind=kind,
        name=line(name, NAME_CHARS),
        path=line(str(path)),
        description=line(description),
        text=safe(_encodable(text), TEXT_CHARS),
    )


def line(text: str, limit: int = LINE_CHARS) -> str:
    return one_line(_encodable(text), limit)


def within_bounds(items: Iterable[pb.SetupItem], problems: list[str]) -> list[pb.SetupItem]:
    kept, found, shown = [], Counter[str](), Counter[str]()
    line_bytes = text_bytes = 0
    for each in items:
        found[each.kind] += 1
        if shown[each.kind] == MAX_OF_A_KIND or line_bytes > BUDGET_BYTES:
            continue
        text, each.text = each.text, ""
        line_bytes += each.ByteSize()
        each.text = NO_ROOM if text_bytes > BUDGET_BYTES and len(text) > len(NO_ROOM) else text
        text_bytes += len(each.text.encode())
        shown[each.kind] += 1
        kept.append(each)
    problems += [f"Only the first {shown[kind]} {kind} are listed." for kind in found - shown]
    return kept


def _encodable(text: str) -> str:
    """File names and JSON escapes can hold what is not Unicode."""
    return text.encode(errors="replace").decode()
